import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, report, run, scratch, scratchFile } from '../support/fireside.mjs';
import { hostileNames, hostileProfile, recordedProfile } from '../support/made-profile.mjs';
import { onTerminal } from '../support/terminal.mjs';

const folded = scratchFile('a.folded', 'main;walk;walk;leaf 6\nmain;walk 3\nmain;emit;leaf 1\n');
const recorded = recordedProfile();
const pick = (rows, ...keys) => rows.map((row) => keys.map((key) => row[key]));

test('the flat view lists every function, and counts recursion once', () => {
  const { metric, unit, total, functions } = report(folded);
  assert.deepEqual([metric, unit, total], ['samples', 'samples', 10]);
  const named = (name) => ({ name, display: name, signature: name, module: '' });
  assert.deepEqual(functions, [
    { ...named('leaf'), self: 7, total: 7 },
    { ...named('walk'), self: 3, total: 9 },
    { ...named('main'), self: 0, total: 10 },
    { ...named('emit'), self: 0, total: 1 },
  ]);
  const widest = report(folded, '--sort', 'total', '--top', '2').functions;
  assert.deepEqual(pick(widest, 'name'), [['main'], ['walk']]);
});

test('calls, cost per call and ratios appear where they are known', () => {
  const [parse, read] = report(recorded).functions;
  assert.deepEqual(pick([parse], 'calls', 'self_per_call', 'total_per_call', 'IPC'), [[10, 5e6, 7e6, 3]]);
  assert.equal('calls' in read, false);
  const text = ok(['report', recorded]);
  assert.match(text, /Metric: time\. Total: 100 ms, from 100 samples\. Interval: 1\.00 ms of wall-clock/);
  assert.match(text, /^ +50\.0% +50\.0 ms +70\.0% +70\.0 ms +10 +5\.00 ms +7\.00 ms +3\.00 +job +parse$/m);
});

test('rows can stand for modules', () => {
  const { functions } = report(recorded, '--group', 'module', '--metric', 'samples');
  assert.deepEqual(pick(functions, 'self', 'total'), [
    [75, 100],
    [25, 25],
  ]);
});

test('the tree goes either way, and --top keeps its heaviest rows', () => {
  const rows = (...flags) => pick(report(folded, '--view', 'tree', ...flags).tree, 'depth', 'name', 'total');
  assert.deepEqual(rows(), [
    [0, 'main', 10],
    [1, 'walk', 9],
    [2, 'walk', 6],
    [3, 'leaf', 6],
    [1, 'emit', 1],
    [2, 'leaf', 1],
  ]);
  assert.deepEqual(rows('--invert', '--depth', '2'), [
    [0, 'leaf', 7],
    [1, 'walk', 6],
    [1, 'emit', 1],
    [0, 'walk', 3],
    [1, 'main', 3],
  ]);
  assert.deepEqual(rows('--top', '2'), [
    [0, 'main', 10],
    [1, 'walk', 9],
  ]);
  assert.equal(rows('--min-share', '20').length, 4);
  assert.match(
    ok(['report', folded, '--view', 'tree']),
    /main\n.*├ walk\n.*│ └ walk\n.*│ {3}└ leaf\n.*└ emit\n/,
  );
});

test('the callers view shows both sides of a function', () => {
  const sides = report(folded, '--view', 'callers', '--function', 'leaf');
  assert.deepEqual(pick(sides.callers, 'name', 'total'), [
    ['walk', 6],
    ['emit', 1],
  ]);
  assert.deepEqual(pick(sides.functions, 'name', 'self'), [['leaf', 7]]);
  assert.deepEqual(sides.callees, []);
  assert.deepEqual(pick(report(recorded, '--function', 'parse').callers, 'name', 'calls'), [['main', 10]]);
});

test('the lines view puts cost beside source and assembly', () => {
  const flags = ['--view', 'lines', '--function', 'parse', '--metric', 'samples'];
  const { lines, instructions } = report(recorded, ...flags);
  assert.deepEqual(
    pick(
      lines.filter(({ line }) => line === 11),
      'self',
      'total',
    ),
    [[50, 50]],
  );
  assert.deepEqual(pick(instructions.slice(0, 2), 'address', 'self'), [
    ['0x1100', 0],
    ['0x1104', 50],
  ]);
  const text = ok(['report', recorded, ...flags]);
  assert.match(text, /50 +job\.c:11 {6}while \(\*text\)/);
  assert.match(text, /50 +job\.c:11 +0x1104 +add eax, ecx/);
  assert.equal(report(recorded, '--view', 'lines').lines[0].line, 11);
  assert.match(ok(['report', folded, '--view', 'lines']), /no line numbers/);
});

test("the stacks view names each stack's thread and says whether it waits", () => {
  const { stacks } = report(recorded, '--view', 'stacks', '--top', '2', '--metric', 'samples');
  assert.deepEqual(pick(stacks, 'weight', 'waiting', 'threads'), [
    [50, 0, ['job (70)']],
    [25, 25, ['loader (71)']],
  ]);
  assert.deepEqual(pick(stacks[0].frames, 'name', 'line'), [
    ['parse', 11],
    ['main', 20],
  ]);
  assert.match(ok(['report', recorded, '--view', 'stacks']), /25 samples, waiting, in thread loader \(71\)/);
});

test('system calls and regions have counts and durations', () => {
  const { syscalls } = report(recorded, '--view', 'syscalls');
  assert.deepEqual(pick(syscalls, 'name', 'calls', 'errors', 'total'), [
    ['read', 1, 0, 25e6],
    ['openat', 2, 1, 4000],
  ]);
  assert.equal(report(recorded, '--view', 'syscalls', '--thread', 'loader').syscalls.length, 1);
  assert.equal(report(recorded, '--view', 'syscalls', recorded).syscalls[1].calls, 4);
  assert.deepEqual(report(recorded, '--view', 'regions').regions, [
    { name: 'parsing', total: 50e6, count: 2, mean: 25e6, min: 20e6, max: 30e6 },
  ]);
});

test('several files get a column each, with mean and spread, or are summed', () => {
  const folder = scratch();
  ['main;f 2\n', 'main;f 4\nmain;g 3\n', 'main;f 6\n'].forEach((text, index) =>
    fs.writeFileSync(path.join(folder, `run${index}`), text),
  );
  const [f, g] = report(folder).functions;
  assert.deepEqual(pick([f], 'runs', 'mean', 'spread'), [[[2, 4, 6], 4, 2]]);
  assert.deepEqual(g.runs, [0, 3, 0]);
  assert.match(ok(['report', folder]), /^run0 +run1 +run2 +mean +spread/m);
  assert.deepEqual(report(folder, '--view', 'tree').tree[0].runs, [2, 7, 6]);
  assert.deepEqual(report(folder, '--focus', 'g').functions[0].runs, [0, 3, 0]);
  const merged = report(folder, '--merge').functions;
  assert.deepEqual(pick(merged, 'name', 'self'), [
    ['f', 12],
    ['g', 3],
    ['main', 0],
  ]);
  assert.match(run(['report', recorded, folded]).stderr, /a\.folded: .*time/);
});

test('a range after the last sample says so', () => {
  const said = (range) => ok(['report', recorded, '--range', range]);
  assert.match(said('5:6'), /The range begins after the last sample/);
  assert.doesNotMatch(said('0:6'), /The range begins/);
});

test('every view takes an empty profile in every format', () => {
  const empty = scratchFile('empty.json', ok(['convert', recorded, '--to', 'json', '--range', '5:6']));
  for (const view of ['flat', 'tree', 'lines', 'stacks']) {
    assert.match(ok(['report', empty, '--view', view]), /There are no samples/);
    assert.equal(report(empty, '--view', view).total, 0);
    assert.equal(ok(['report', empty, '--view', view, '--format', 'csv']).split('\n').length, 2);
  }
});

test('hostile names stay text', () => {
  const file = hostileProfile();
  const names = report(file).functions.map(({ name }) => name);
  assert.deepEqual(names.sort(), [...hostileNames, 'main'].sort());
  for (const flags of [['flat'], ['tree'], ['lines'], ['stacks'], ['callers', '--function', 'main']]) {
    const write = (format) => ok(['report', file, '--format', format, '--view', ...flags]);
    assert.doesNotMatch(write('text').replaceAll('\n', ''), /\p{Cc}/u);
    assert.doesNotMatch(write('text'), /^break/m);
    assert.doesNotMatch(write('csv'), /(^|,)"?=/m);
    assert.doesNotMatch(write('markdown'), /<script|[^\\]\| y/);
    JSON.parse(write('json'));
  }
});

test('text fits a terminal, and is whole in a pipe', () => {
  const long = `${'ns::'.repeat(40)}漢字${'漢'.repeat(60)}`;
  const file = scratchFile('long.folded', `${Array(40).fill(long).join(';')} 5\nmain;${long} 3\n`);
  const columnsOf = (line) =>
    [...line].reduce((sum, character) => sum + (/[漢字]/.test(character) ? 2 : 1), 0);
  const cases = [[file], [file, '--view', 'tree'], [file, '--view', 'stacks'], [file, file], [recorded]];
  for (const args of cases)
    for (const width of [50, 80]) {
      const widest = Math.max(
        ...onTerminal(['report', ...args], width)
          .split('\n')
          .map(columnsOf),
      );
      assert.ok(widest <= width && widest > width / 2, `${args} is ${widest} wide on ${width}`);
    }
  assert.ok(ok(['report', file]).includes(long));
});

test('a wrong request names the way out', () => {
  const cases = [
    [[], /needs a file/],
    [[folded, '--view', 'callers'], /needs --function/],
    [[folded, '--function', 'waalk'], /did you mean 'walk'/],
    [[folded, '--focus', '('], /not a regular expression: missing closing/],
    [[folded, '--view', 'flat', '--invert'], /try --view tree/],
    [[folded, '--view', 'syscalls'], /record --syscalls/],
    [[folded, '--view', 'regions'], /fireside_region_begin/],
    [[folded, folded, '--focus', 'absent'], /every file lacks something that the filters name/],
  ];
  for (const [args, message] of cases) {
    const { status, stdout, stderr } = run(['report', ...args]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
  }
});

test('a tree too long to hold is written in parts, and has the rows of a bounded one', () => {
  const stack = (n) => `main;a${n % 7};b${n % 101};c${n};d${n} ${1 + (n % 11)}\n`;
  const file = scratchFile('long.folded', Array.from({ length: 20_000 }, (_, n) => stack(n)).join(''));
  const lines = (...flags) => ok(['report', file, '--view', 'tree', ...flags]).replace(/ +/g, ' ');
  for (const flags of [[], ['--invert'], ['--format', 'csv'], ['--format', 'markdown']])
    assert.ok(lines(...flags) === lines(...flags, '--top', '1000000'), `${flags}`);
  const { tree, total } = report(file, '--view', 'tree');
  assert.equal(tree.length, 1 + 7 + 707 + 2 * 20_000);
  const sum = tree.reduce((all, { self }) => all + self, 0);
  assert.equal(sum, total);
  assert.equal(lines().match(/self % /g).length, 1);
});

test('one sample is not "1 samples"', () => {
  assert.match(ok(['report', scratchFile('one.folded', 'main;work 1\n')]), /Total: 1 sample\./);
});
