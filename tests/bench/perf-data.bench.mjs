// Reading a perf.data, beside perf itself.
import path from 'node:path';
import { root, scratch } from '../support/fireside.mjs';

const SAMPLES_A_SECOND = 25_000;

export default async function (bench) {
  const cwd = scratch();
  const env = { HOME: cwd };
  const inFolder = (argv) => () => bench.measure(argv, { cwd, env });
  const source = path.join(root, 'tests/workloads/stacks/shares.c');
  inFolder(['cc', '-O2', '-g', '-fno-omit-frame-pointer', source, '-o', 'app'])();
  /** The limit is on CPU time, so that a busy machine gives as many samples. */
  function record(file, seconds, ...flags) {
    const job = `ulimit -t ${seconds}; ./app 1000000000; true`;
    const { stderr } = inFolder([
      'perf',
      'record',
      '-e',
      'cpu-clock:u',
      '-o',
      file,
      ...flags,
      'sh',
      '-c',
      job,
    ])();
    bench.note(stderr.match(/wrote (.*) \]/)[1]);
    return inFolder([bench.binary, 'report', file]);
  }

  const copies = record('dwarf.data', bench.quick ? 1 : 4, '-F', '5000', '--call-graph', 'dwarf');
  const entrants = {
    fireside: copies,
    'perf script': inFolder(['perf', 'script', '-i', 'dwarf.data']),
    'perf script --no-inline': inFolder(['perf', 'script', '--no-inline', '-i', 'dwarf.data']),
  };
  const dwarf = await bench.race('copies of the stack', entrants, { repeats: 3, slow: ['perf script'] });
  for (const peer of ['perf script', 'perf script --no-inline'])
    bench.target(
      `DWARF, faster than ${peer}`,
      dwarf[peer].seconds / dwarf.fireside.seconds,
      peer === 'perf script' ? { atLeast: 5 } : {},
    );

  const seconds = Math.ceil((1.1 * bench.samples) / SAMPLES_A_SECOND);
  const chains = record('chains.data', seconds, '-F', `${SAMPLES_A_SECOND}`, '-g');
  const report = inFolder(['perf', 'report', '--stdio', '-i', 'chains.data']);
  const { fireside, perf } = await bench.race(
    'call chains',
    { fireside: chains, perf: report },
    { repeats: 3 },
  );
  bench.target('call chains, faster than perf report', perf.seconds / fireside.seconds, { atLeast: 3 });
  bench.target('call chains, less memory than perf report', perf.peakBytes / fireside.peakBytes, {
    atLeast: 1,
  });
}
