// The cost of unwinding beside plain libunwind, the share of whole stacks beside perf's DWARF mode,
// and the cost of counting calls beside callgrind.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root, scratch } from '../support/fireside.mjs';
import { unprivileged, weight } from '../support/recording.mjs';
import { eachEngine, program, recordStacks, script } from '../support/stacks.mjs';

const PYTHON = '/usr/bin/python3';
// Where a thread begins. A stack of perf's counts as whole if it ends in one of these.
const ROOT = /^(_start|_dl_start_user|_*clone3?|runtime\.(goexit|mstart|mcall|rt0_go)(\.abi0)?)$/;

/** A C file with much for the optimiser to do. */
function largeSource(functions) {
  const file = path.join(scratch(), 'large.c');
  const body = (n) =>
    `int f${n}(int *v, int k) { int s = ${n}; for (int i = 0; i < k; i++) switch (v[i] % 5) {
       case 0: s += v[i] * ${n}; break; case 1: for (int j = 0; j < i; j++) s ^= v[j] >> 2; break;
       default: s -= ${n ? `f${n - 1}(v + i, k / 2)` : 1}; } return s; }`;
  fs.writeFileSync(file, Array.from({ length: functions }, (_, n) => body(n)).join('\n'));
  return file;
}

function programs(scale) {
  const cc1 = execFileSync('gcc', ['-print-prog-name=cc1'], { encoding: 'utf8' }).trim();
  const goSources = path.join(execFileSync('go', ['env', 'GOROOT'], { encoding: 'utf8' }).trim(), 'src/net/');
  return {
    python3: [PYTHON, script('mixed.py'), `${12 * scale}`],
    cc1: [cc1, '-quiet', '-O2', largeSource(60 * scale), '-o', '/dev/null'],
    node: ['node', script('jit.mjs'), `${60 * scale}`],
    Rust: [program('names-rust'), `${200 * scale}`],
    'Go, computing': [program('names-go'), `${200 * scale}`],
    'Go, allocating (gofmt)': ['gofmt', '-l', ...Array(Math.ceil(scale / 2)).fill(goSources)],
    'static C': [program('split-static'), `${400 * scale}`],
  };
}

function ourWholeShare(command, engine) {
  const { all } = recordStacks(['--no-source', '--native-only', '--', ...command], engine);
  return 1 - weight(all, '[cut]') / weight(all);
}

function perfWholeShare(command) {
  const cwd = scratch();
  const env = { PATH: process.env.PATH, HOME: cwd };
  const options = { cwd, env, encoding: 'utf8', maxBuffer: 1 << 30, ...unprivileged };
  const flags = ['-q', '-N', '-e', 'task-clock:u', '-F', '997', '--user-callchains', '--call-graph', 'dwarf'];
  const recorded = spawnSync('perf', ['record', ...flags, '--', ...command], options);
  if (recorded.status !== 0) throw new Error(`perf record: ${recorded.stderr}`);
  const shown = ['--no-inline', '--max-stack', '4096', '-F', 'comm,ip,sym'];
  const text = execFileSync('perf', ['script', ...shown], options);
  const roots = text
    .trim()
    .split('\n\n')
    .map((sample) => sample.trim().split(/\s+/).at(-1));
  return roots.filter((name) => ROOT.test(name)).length / roots.length;
}

function wholeStacks(bench) {
  const row = (name, cells) => bench.note(name.padEnd(24) + cells.map((cell) => cell.padStart(14)).join(''));
  row('Whole stacks', ['perf engine', 'ptrace engine', 'perf, dwarf']);
  for (const [name, command] of Object.entries(programs(bench.quick ? 1 : 5))) {
    const ours = eachEngine.map(({ engine }) => 100 * ourWholeShare(command, engine));
    row(
      name,
      [...ours, 100 * perfWholeShare(command)].map((percent) => `${percent.toFixed(1)}%`),
    );
    if (name === 'python3') bench.target('python3: whole stacks', ours[0], { atLeast: 99.5, unit: '%' });
    if (name.includes('gofmt')) bench.target('gofmt: whole stacks', ours[0], { atLeast: 99, unit: '%' });
  }
}

function perFrame(bench) {
  const command = [PYTHON, script('mixed.py'), '100000'];
  const runs = Array.from({ length: bench.quick ? 1 : 5 }, () =>
    JSON.parse(execFileSync(path.join(root, 'build/bench/unwind_speed'), command, { encoding: 'utf8' })),
  );
  const each = (key) => bench.spread(runs.map((run) => run[key] / run.frames));
  const ratio = (theirs, ours) => bench.median(runs.map((run) => run[theirs] / run[ours]));
  bench.note(`ns a frame over ${runs[0].samples} samples of python3, the first time and then again`);
  bench.note(`  fireside   ${each('firstNs')}, then ${each('laterNs')}`);
  bench.note(`  libunwind  ${each('plainFirstNs')}, then ${each('plainLaterNs')}`);
  bench.target('unwinding, faster than plain libunwind', ratio('plainLaterNs', 'laterNs'), { atLeast: 10 });
  bench.target('the same while it learns every rule', ratio('plainFirstNs', 'firstNs'));
  const different = runs.reduce((sum, run) => sum + run.different, 0);
  bench.target("stacks that differ from libunwind's", different, { atMost: 0, unit: 'stacks' });
}

async function countingCalls(bench) {
  const calls = ['plain', bench.quick ? '5000000' : '50000000'];
  const output = path.join(scratch(), 'out');
  const counted = [program('counted-gcc'), ...calls];
  const plain = [program('counted-plain'), ...calls];
  const entrants = {
    bare: plain,
    fireside: [bench.binary, 'record', '--calls', '-o', output, '--', ...counted],
    callgrind: ['valgrind', '--tool=callgrind', `--callgrind-out-file=${output}`, ...plain],
  };
  const title = `counting ${Number(calls[1]).toLocaleString('en-US')} calls of an empty function`;
  const { bare, fireside, callgrind } = await bench.race(title, entrants, { repeats: 3 });
  bench.target('--calls, faster than callgrind', callgrind.seconds / fireside.seconds, { atLeast: 5 });
  bench.target('--calls adds', (1e9 * (fireside.seconds - bare.seconds)) / calls[1], { unit: 'ns a call' });
}

export default async function (bench) {
  perFrame(bench);
  wholeStacks(bench);
  await countingCalls(bench);
}
