// Branches, from callgrind's counts and from a CPU's records, in `report` and beside the source.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  corpus,
  fixture,
  needsCorpus,
  ok,
  report,
  root,
  run,
  scratch,
  scratchFile,
} from '../support/fireside.mjs';
import { needs, record } from '../support/recording.mjs';
import { perfData } from '../support/perf-data.mjs';

const branchesOf = (file, ...flags) => report(file, '--view', 'branches', ...flags);
const pairs = ({ branches }) =>
  branches.map(({ from, to, count, mispredicted }) => [from, to, count, mispredicted]);

function counted(optimisation, ...flags) {
  const cwd = scratch();
  execFileSync('cc', [optimisation, '-g', path.join(root, 'tests/workloads/stacks/jumps.c'), '-o', 'jumps'], {
    cwd,
  });
  const tool = ['-q', '--tool=callgrind', '--collect-jumps=yes', '--callgrind-out-file=out', ...flags];
  execFileSync('valgrind', [...tool, './jumps'], { cwd });
  return path.join(cwd, 'out');
}

function notesByLine(file) {
  const { lines } = report(file, '--view', 'lines', '--function', 'decide');
  return Object.fromEntries(
    lines.filter(({ branches }) => branches).map(({ line, branches }) => [line, branches]),
  );
}

test("callgrind's jumps show exactly beside the source, also when runs are summed", () => {
  const file = counted('-O0', '--dump-instr=yes');
  // Unoptimised code jumps over the body when its condition fails.
  assert.deepEqual(notesByLine(file), {
    6: 'loop of 7 trips, taken 87.5% of 8,000 to line 7',
    8: 'taken 90.0% of 1,000 to line 10',
    10: 'taken 50.0% of 1,000 to line 12',
    12: 'taken 10.0% of 1,000 to line 14',
  });
  const sum = scratchFile('sum.json', ok(['convert', file, file, '--merge', '--to', 'json']));
  assert.equal(notesByLine(sum)[6], 'loop of 7 trips, taken 87.5% of 16,000 to line 7');
  const [first] = branchesOf(file, '--function', 'decide').branches;
  assert.deepEqual(
    [first.from, first.to, first.count, first.executed, first.trips],
    ['decide (jumps.c:6)', 'decide (jumps.c:7)', 7000, 8000, 7],
  );
});

test("an optimised loop has the same trips, and callgrind's simulated mispredictions are kept", () => {
  const file = counted('-O2', '--dump-instr=yes', '--branch-sim=yes');
  assert.match(
    notesByLine(file)[6],
    /^loop of 7 trips, taken 85.7% of 7,000 to line 7, [\d.]+% mispredicted$/,
  );
  const { functions } = report(file, '--metric', 'Bcm');
  const simulated = functions.find(({ name }) => name === 'decide').self;
  const { mispredicted } = branchesOf(file, '--function', 'decide');
  assert.ok(mispredicted > 0 && mispredicted <= simulated, `${mispredicted} of ${simulated}`);
});

test("jumps with no addresses are read in valgrind's spelling and its manual's, with a warning", () => {
  const text = (jump) => `events: Ir\nfl=a.c\nfn=main\n4 20\n${jump} +2\n*\n+2 5\n`;
  for (const jump of ['jcnd=3/10', 'jcnd=10 3']) {
    const { stdout, stderr } = run(['report', '-', '--view', 'lines'], { input: text(jump) });
    assert.match(stdout, /a.c:4 +taken 3 times \(at most 30.0%\) to line 6/);
    assert.match(stderr, /can be too high; add --dump-instr=yes/);
  }
});

test("perf script's records are read in each of their spellings", () => {
  assert.deepEqual(pairs(branchesOf(fixture('perf/branches.txt'))), [
    ['[app] 0x4011f2', '[app] 0x401160', 3, 1],
    ['[app] 0x40101b', '[app] 0x401160', 1, 0],
  ]);
  const named =
    'app 7 1.1: 1 cycles:  401180 f+0x2 (/app)f+0x12(/app)/operator new+0x4(/lib/c++.so)/M/-/-/4/ \n';
  assert.deepEqual(pairs(branchesOf(scratchFile('named', named))), [['f+0x12', 'operator new+0x4', 1, 1]]);
  const bare = ' 0x10/0x20/P/-/-/0  0x10/0x20/M/-/-/0\n 0x10/0x20/P/-/-/0\n';
  assert.deepEqual(pairs(branchesOf(scratchFile('bare', bare))), [['0x10', '0x20', 3, 1]]);
});

test("the runs between a CPU's records say how often a jump was not taken", () => {
  // Newest first: a loop whose jump is taken 3 times in 4, within one that always goes round.
  const [inner, outer] = [
    [0x1020, 0x1010],
    [0x1030, 0x1008],
  ];
  const branches = [outer, inner, inner, [...inner, true], outer];
  for (const bigEndian of [false, true]) {
    const input = perfData(
      [
        { map: '/opt/app', start: 0x1000 },
        { chain: [0x1010], branches },
      ],
      { bigEndian },
    );
    const [first] = branchesOf(scratchFile('perf.data', input)).branches;
    assert.deepEqual([first.from, first.count, first.executed, first.mispredicted], ['[app] 0x20', 3, 4, 1]);
  }
});

test('a profile with no branches, or a filter, is refused with the reason', () => {
  assert.match(
    run(['report', fixture('folded/plain.txt'), '--view', 'branches']).stderr,
    /--collect-jumps=yes/,
  );
  const filtered = run(['report', fixture('perf/branches.txt'), '--view', 'branches', '--focus', 'main']);
  assert.match(filtered.stderr, /counted over the whole run/);
});

test("real records give their expected numbers, from perf.data and from perf's text", needsCorpus, () => {
  const table = fs.readFileSync(path.join(corpus, 'perf-data/expected.tsv'), 'utf8');
  const rows = table
    .split('\n')
    .map((row) => row.split('\t'))
    .filter((row) => Number(row[5]) > 0);
  assert.ok(rows.length > 0);
  for (const [name, , , , , ...expected] of rows) {
    const file = path.join(corpus, 'perf-data', name);
    const { stdout } = spawnSync('perf', ['script', '-f', '-i', file, '-F', '+brstack'], {
      maxBuffer: 1 << 28,
    });
    for (const { total, mispredicted } of [branchesOf(file), branchesOf(scratchFile('text', stdout))])
      assert.deepEqual([total, mispredicted], expected.slice(0, 2).map(Number), name);
  }
});

test(
  'record --branches records them, or else gives the command that counts them',
  needs('perf engine'),
  () => {
    const cpuHasThem =
      spawnSync('perf', ['record', '-qN', '-j', 'any,u', 'true'], { cwd: scratch() }).status === 0;
    const { status, stderr, file } = record(['--branches', '--', 'sh', '-c', 'seq 3000000 | tail -1']);
    assert.equal(status === 0, cpuHasThem, stderr);
    if (cpuHasThem) assert.ok(branchesOf(file).total > 0);
    else assert.match(stderr, /cannot record branches: .*valgrind --tool=callgrind --collect-jumps=yes/);
  },
);
