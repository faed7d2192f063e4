// Reading a perf.data, beside perf itself.
import path from 'node:path';
import { root, scratch } from '../support/fireside.mjs';

export default async function (bench) {
  const cwd = scratch();
  const inFolder =
    (...argv) =>
    () =>
      bench.measure(argv, { cwd, env: { HOME: cwd } });
  const source = path.join(root, 'tests/workloads/stacks/shares.c');
  inFolder('cc', '-O2', '-g', '-fno-omit-frame-pointer', source, '-o', 'app')();

  /** The limit is on CPU time, so that a busy machine gives as many samples. */
  function record(job, seconds, ...flags) {
    const script = `ulimit -t ${seconds}; ${job}; true`;
    const { stderr } = inFolder('perf', 'record', '-e', 'cpu-clock:u', ...flags, 'sh', '-c', script)();
    bench.note(stderr.match(/wrote (.*) \]/)[1]);
  }
  const fireside = inFolder(bench.binary, 'report', 'perf.data');

  const loop = './app 1000000000';
  const compiler = 'echo \'#include <regex>\nstd::regex r("a");\' | g++ -O2 -xc++ -S -o /dev/null -';
  for (const [name, job] of Object.entries({ 'a small loop': loop, 'a compiler': compiler })) {
    record(job, bench.quick ? 1 : 4, '-F', '4000', '--call-graph', 'dwarf');
    // With inlined frames, which we do give, perf takes minutes over the compiler.
    const entrants = { fireside, perf: inFolder('perf', 'script', '--no-inline') };
    const times = await bench.race(`copies of the stack, of ${name}`, entrants, {
      repeats: 3,
      slow: ['perf'],
    });
    bench.target(`DWARF of ${name}, faster than perf script`, times.perf.seconds / times.fireside.seconds, {
      atLeast: 5,
    });
  }

  // Taking a sample takes time too, so this rate gives about 30,000 a second.
  record(loop, Math.ceil(bench.samples / 30_000), '-F', '50000', '-g');
  const entrants = { fireside, perf: inFolder('perf', 'report', '--stdio') };
  const { fireside: ours, perf } = await bench.race('call chains', entrants, { repeats: 3 });
  bench.target('call chains, faster than perf report', perf.seconds / ours.seconds, { atLeast: 3 });
  bench.target('call chains, less memory than perf report', perf.peakBytes / ours.peakBytes, { atLeast: 1 });
}
