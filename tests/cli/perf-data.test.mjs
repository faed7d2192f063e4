// perf.data: files made here, fresh recordings beside `perf report`, and other people's files.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { corpus, environment, needsCorpus, ok, report, root, run, scratch } from '../support/fireside.mjs';
import { perfData } from '../support/perf-data.mjs';

const folded = (input, ...flags) => run(['convert', '-', '--to', 'folded', ...flags], { input });
const loaded = [{ comm: 'app' }, { map: '/opt/app', start: 0x1000 }];

test('a sample meets the mapping of its own time, in whatever order they were written', () => {
  const records = [
    { map: '/opt/new.so', start: 0x1000, time: 5000 },
    { chain: [0x1010], time: 6000 },
    { map: '/opt/old.so', start: 0x1000, time: 1000 },
    { chain: [0x1010], time: 2000 },
    { chain: [0x1010], time: 3000 },
  ];
  for (const bigEndian of [false, true])
    for (const pipe of [false, true])
      assert.equal(folded(perfData(records, { bigEndian, pipe })).stdout, '[new.so] 1\n[old.so] 2\n');
});

test('records are put in order across the end of a round', () => {
  const records = [
    { map: '/opt/old.so', start: 0x1000, time: 1000 },
    { chain: [0x1010], time: 6000 },
    { endsRound: true },
    { chain: [0x1010], time: 9000 },
    { map: '/opt/new.so', start: 0x1000, time: 5000 },
    { chain: [0x1010], time: 2000 },
    { endsRound: true },
    { map: '/opt/last.so', start: 0x1000, time: 8000 },
    { endsRound: true },
    { endsRound: true },
    { chain: [0x1010], time: 10_000 },
  ];
  assert.equal(folded(perfData(records)).stdout, '[last.so] 2\n[new.so] 1\n[old.so] 1\n');
});

test('the sums of --off-cpu, which have no real time, come after every mapping', () => {
  const input = perfData([...loaded, { chain: [0x1010] }, { chain: [0x1010], time: -(2 ** 32) }]);
  assert.equal(folded(input).stdout, '[app] 2\n');
});

test('a ratio of events with modifiers is of their periods', () => {
  const sample = (event, period) => `app 7 1.0: ${period} ${event}: 1010 spin (/opt/app)\n`;
  const input = sample('cycles:u', 1000) + sample('instructions:u', 2500);
  assert.equal(JSON.parse(ok(['report', '-', '--format', 'json'], { input })).functions[0].IPC, 2.5);
});

test('losses are counted, and the time between switches is off the CPU', () => {
  const switches = [
    { switched: 'out', time: 10_000 },
    { switched: 'in', time: 17_000 },
  ];
  const input = perfData([...loaded, { chain: [0x1010] }, { lost: 12 }, ...switches]);
  assert.match(ok(['report', '-'], { input }), /Samples lost: 12/);
  assert.equal(folded(input, '--metric', 'off-cpu').stdout, '[off cpu] 7000\n');
});

test('what came before a cut is kept', () => {
  const input = perfData([...loaded, { chain: [0x1010] }, { chain: [0x1010] }]).subarray(0, -5);
  const { stdout, stderr } = folded(input);
  assert.equal(stdout, '[app] 1\n');
  assert.match(stderr, /cut short/);
});

const folder = scratch();
const env = { ...environment, HOME: folder };
const tool = (command, ...args) =>
  execFileSync(command, args, { cwd: folder, env, maxBuffer: 1 << 30, stdio: 'pipe' });
const canRecord =
  spawnSync('perf', ['record', '-qN', '-e', 'cpu-clock:u', 'true'], { cwd: folder }).status === 0;
const needsPerf = { skip: canRecord ? false : 'perf cannot record here' };

function build(name, ...flags) {
  const source = path.join(root, 'tests/workloads/stacks/shares.c');
  tool('cc', '-O2', '-g', '-fno-omit-frame-pointer', ...flags, source, '-o', name);
}

function recorded(program, ...flags) {
  const file = path.join(scratch(), 'perf.data');
  const isPipe = flags.includes('-');
  const output = tool(
    'perf',
    'record',
    '-q',
    ...(isPipe ? [] : ['-o', file]),
    ...flags,
    `./${program}`,
    '1500',
  );
  if (isPipe) fs.writeFileSync(file, output);
  return file;
}

/** For each event, each row's sum of periods. */
function perfReport(file, key) {
  const flags = ['--stdio', '--no-children', '--no-inline', '-g', 'none', '-F', `period,${key}`];
  const [, ...events] = `${tool('perf', 'report', '-i', file, ...flags)}`.split(/^# Samples: .* of event /m);
  return events.map((text) => {
    const rows = new Map();
    for (const [, period, name] of text.matchAll(/^ +(\d+) +(?:\[.\] )?(\S+)/gm))
      rows.set(name, (rows.get(name) ?? 0) + Number(period));
    return { event: text.match(/'(.*)'/)[1], rows };
  });
}

function assertAgrees(file) {
  for (const [key, group] of [
    ['sym', 'function'],
    ['dso', 'module'],
  ]) {
    const events = perfReport(file, key);
    assert.ok(events.length > 0);
    for (const { event, rows } of events) {
      const ours = report(file, '--metric', event, '--group', group, '--hide-inlined');
      assert.equal(
        ours.total,
        [...rows.values()].reduce((a, b) => a + b),
      );
      // perf has no one name for code without a symbol, and may choose another of a library's aliases.
      for (const [name, period] of rows)
        if (group === 'module' || ['spin', 'scan', 'touch', 'main'].includes(name))
          assert.equal(ours.functions.find((row) => path.basename(row.name) === name)?.self, period, name);
    }
  }
}

test('fresh recordings agree with perf report', needsPerf, async (t) => {
  build('app');
  const clock = ['-e', 'cpu-clock:u', '-F', '999'];
  for (const flags of [
    ['-g'],
    ['--call-graph', 'dwarf'],
    ['-g', '-z'],
    ['-g', '-o', '-'],
    ['-g', '-e', 'page-faults:u'],
  ])
    await t.test(flags.join(' '), () => assertAgrees(recorded('app', ...clock, ...flags)));
});

test('copies of the stack give whole stacks and source, and only from the build that ran', needsPerf, () => {
  build('plain', '-fomit-frame-pointer');
  const file = recorded('plain', '-e', 'cpu-clock:u', '-F', '999', '--call-graph', 'dwarf');
  const stacks = (options) => run(['convert', file, '--to', 'folded'], options);
  const { stdout } = stacks();
  assert.match(stdout, /^_start;.*;main;scan;.+ \d+$/m);
  for (const line of stdout.match(/^.*\b(spin|scan|touch)\b.*$/gm)) assert.match(line, /^_start;.*;main;/);
  assert.match(ok(['report', file, '--view', 'lines', '--function', 'spin']), /sink = sink \* 3 \+ 1/);

  build('plain', '-O1');
  assert.equal(stacks({ env }).stdout, stdout, "perf's cache has the build that ran");
  const stale = stacks({ env: { ...env, HOME: scratch() } });
  assert.doesNotMatch(stale.stdout, /spin/);
  assert.match(stale.stderr, /no names for .*plain: the file here is not known to be the build that ran/);
});

test("a server's import opens no program", needsPerf, () => {
  build('served');
  const input = fs.readFileSync(recorded('served', '-e', 'cpu-clock:u', '-g'));
  const index = ok(['index'], { input, encoding: 'latin1' });
  assert.ok(index.includes('[served]'));
  assert.ok(!index.includes('spin'));
});

test("other people's files give their expected numbers", needsCorpus, async (t) => {
  const [, ...rows] = fs
    .readFileSync(path.join(corpus, 'perf-data/expected.tsv'), 'utf8')
    .trimEnd()
    .split('\n');
  assert.ok(rows.length > 0);
  for (const [name, event, ...numbers] of rows.map((row) => row.split('\t')))
    await t.test(name, () => {
      const file = path.join(corpus, 'perf-data', name);
      const total = (metric) => report(file, '--metric', metric, '--top', '1').total;
      const others = ok(['report', file, '--metric', 'samples']).match(/[^ ]+ samples(?=,|\.$)/gm) ?? [];
      const all = others
        .filter((metric) => !/^[\d,]+ /.test(metric))
        .reduce((sum, one) => sum + total(one), 0);
      const found = [total('samples'), total(event), total('samples') + all];
      assert.deepEqual(found, numbers.slice(0, found.length).map(Number));
    });
  assert.match(
    run(['report', path.join(corpus, 'perf-data/intel_pt-4.14.data')]).stderr,
    /Intel PT data is not used/,
  );
});
