// What fails a build, and the words for it, on recordings whose right answer is known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, run, scratch, seeded } from '../support/fireside.mjs';
import { diff, flagged, recordingText, simulate, writeSides } from '../support/simulation.mjs';

const MS = 1e6;
const STEADY = { 'main;read': 3000, 'main;sort': 2000, 'main;write': 1000 };
const named = (result, name) => result.functions.find((each) => each.name === name);
const verdicts = ({ measures }) => Object.fromEntries(measures.map(({ name, verdict }) => [name, verdict]));
const gate = (sides, ...flags) => run(['diff', ...sides, '--fail-above', '1%', ...flags]);

/** Each side is `{ stacks, idle, header, regions }`; `idle` is the ms in which nothing runs. */
function recorded(base, next, runs = 5) {
  const random = seeded(7);
  const wobble = (value) => Math.round(value * (0.99 + 0.02 * random()));
  return writeSides(runs, (isNew) => {
    const { stacks = STEADY, idle = 0, header, regions = [] } = isNew ? next : base;
    const counts = Object.entries(stacks).map(([stack, count]) => [stack, wobble(count)]);
    const cpu = counts.reduce((sum, [stack, count]) => sum + (stack.endsWith('~') ? 0 : count), 1);
    const measures = { cpu_ns: cpu * MS, elapsed_ns: (cpu + idle) * MS, peak_rss_bytes: 1e8 };
    const spans = regions.map(([name, start, duration]) => [name, start, wobble(duration)]);
    return recordingText(Object.fromEntries(counts), { ...measures, ...header }, spans);
  });
}

const withStacks = (...sides) => recorded(...sides.map((stacks) => ({ stacks: { ...STEADY, ...stacks } })));

test('a program that waits more fails, and is told where to look', () => {
  const sides = recorded({}, { idle: 20_000 });
  const result = diff(...sides);
  assert.deepEqual(verdicts(result), { elapsed: 'slower', cpu: 'noise', memory: 'noise' });
  assert.match(result.summary, /^Elapsed time is 4\.3 times as long; CPU time is within noise/);
  assert.match(result.summary, /The program waits more, and --mode wall shows where/);
  assert.match(gate(sides).stderr, /elapsed time grew by 20\.\d s/);
  assert.deepEqual([gate(sides).status, gate(sides, '--fail-on', 'cpu,functions').status], [1, 0]);
  assert.doesNotMatch(diff(...withStacks({}, { 'main;sort': 5000 })).summary, /waits/);
});

test('elapsed time counts only where the command ran to its own end', () => {
  const ended = { elapsed_ns: undefined, exit_status: 0 };
  const cases = [
    [{}, 'slower'],
    [{ stopped: true }, undefined],
    [{ signal: 15 }, undefined],
    [{ exit_status: undefined }, undefined],
  ];
  for (const [header, verdict] of cases) {
    const sides = [6e9, 9e9].map((ns) => ({ header: { ...ended, duration_ns: ns, ...header } }));
    const result = diff(...recorded(...sides));
    assert.equal(verdicts(result).elapsed, verdict);
    assert.equal(/elapsed time is not judged/.test(result.note), !verdict);
  }
});

test('idle threads are no slowdown, and their time is never called a duration', () => {
  const wall = (stacks, idle = 300) => ({ stacks, idle, header: { mode: 'wall' } });
  const base = wall({ 'main;sleep~': 300, 'main;work': 200 });
  const idler = recorded(base, wall({ ...base.stacks, 'start;pause~': 1500 }));
  const { status, stdout } = gate(idler);
  assert.equal(status, 0);
  assert.match(stdout, /elapsed time and CPU time are within noise[^]*thread time, summed over threads/);
  assert.doesNotMatch(stdout, /as long/);
  const sleeper = recorded(base, wall({ 'main;sleep~': 900, 'main;work': 200 }, 900));
  assert.match(gate(sleeper, '--fail-on', 'functions').stderr, /thread time of sleep grew/);
  const busier = recorded(base, wall({ 'main;sleep~': 200, 'main;work': 300 }, 200));
  assert.match(gate(busier, '--fail-on', 'functions').stderr, /thread time of work grew/);
});

test('--fail-on chooses what can fail, and says what it cannot judge', () => {
  const fatter = recorded({}, { header: { peak_rss_bytes: 2e8 } });
  assert.match(diff(...fatter).summary, /^Peak memory is 2\.0 times as high/);
  assert.equal(gate(fatter).status, 0);
  const anyGrowth = run(['diff', ...fatter, '--fail-on', 'memory']);
  assert.equal(anyGrowth.status, 1);
  assert.match(anyGrowth.stderr, /peak memory grew by 95\.4 MiB, which is beyond noise/);
  const shifted = withStacks({}, { 'main;read': 2000, 'main;sort': 3000 });
  assert.deepEqual([gate(shifted).status, gate(shifted, '--fail-on', 'elapsed,cpu').status], [1, 0]);
  const folded = simulate(1, { functions: 10, effect: () => 1.5 });
  assert.equal(gate(folded, '--fail-on', 'cpu').status, 1);
  assert.match(gate(folded, '--fail-on', 'elapsed').stderr, /--fail-on elapsed cannot fail/);
  for (const list of ['', 'time', 'cpu,,memory']) assert.equal(gate(fatter, '--fail-on', list).status, 2);
});

test('a region is judged by how long any thread was in it', () => {
  const header = { only_regions: true };
  const bench = (...durations) => ({ header, regions: durations.map((each) => ['bench', 100, each]) });
  const longer = recorded(bench(40), { ...bench(280), header: { ...header, dropped_in_regions_ns: 2e8 } });
  const result = diff(...longer);
  assert.match(result.summary, /region bench lasts 7\.\d times as long/);
  assert.match(result.note, /dropped the work of other threads/);
  assert.equal(gate(longer).status, 1);
  assert.equal(gate(recorded(bench(400), bench(400, 390, 390, 390))).status, 0);
  assert.equal(gate(recorded(bench(400), { ...bench(400), idle: 5000 })).status, 0);
});

const MOVES = {
  'a rename': [{ 'main;sum': 3000 }, { 'main;sum_fast': 3000 }],
  'a rename that is faster': [{ 'main;sum': 3000 }, { 'main;crc': 1000 }],
  'a renamed caller and callee': [{ 'main;a;b;c': 3000 }, { 'main;x;y;z': 3000 }],
  'two renames': [
    { 'main;a': 3000, 'main;b': 900 },
    { 'main;x': 900, 'main;y': 3000 },
  ],
  'a rename under two callers': [
    { 'main;read;a': 900, 'main;sort;a': 900 },
    { 'main;read;b': 900, 'main;sort;b': 900 },
  ],
  'a move to another file': [{ 'main;f@a.c': 3000 }, { 'main;f@b.c': 3000 }],
  'a split': [{ 'main;f': 3000 }, { 'main;f1': 2000, 'main;f2': 1000 }],
  'a split that keeps the name': [{ 'main;f': 3000 }, { 'main;f': 1000, 'main;g': 2000 }],
  'a faster split into a callee': [{ 'main;f': 3000 }, { 'main;f': 300, 'main;f;g': 1000 }],
  'a split of a caller': [
    { 'main;f;x': 2000, 'main;f;y': 1000 },
    { 'main;f1;x': 2000, 'main;f2;y': 1000 },
  ],
  'a merge': [{ 'main;f1': 2000, 'main;f2': 1000 }, { 'main;f': 3000 }],
  'a merge into one of them': [{ 'main;f': 1000, 'main;g': 2000 }, { 'main;f': 3000 }],
  'a new wrapper': [{ 'main;f': 3000 }, { 'main;wrap;f': 3000 }],
};

test('cost that only changed its name never fails', () => {
  for (const [title, stacks] of Object.entries(MOVES)) {
    const sides = withStacks(...stacks);
    for (const cost of ['self', 'total']) {
      const { status, stderr } = gate(sides, '--cost', cost);
      assert.equal(status, 0, `${title}, ${cost}: ${stderr}`);
    }
  }
});

const REGRESSIONS = {
  'an addition': [{}, { 'main;log': 600 }],
  'an addition beside a removal elsewhere': [{ 'main;read;old': 600 }, { 'main;sort;log': 600 }],
  'an addition beside a rename': [{ 'main;a': 3000 }, { 'main;b': 3000, 'main;log': 900 }],
  'a rename that is slower': [{ 'main;sum': 3000 }, { 'main;sum2': 3900 }],
  'a split that is slower': [{ 'main;f': 3000 }, { 'main;f1': 2500, 'main;f2': 1500 }],
  'a slowdown beside a faster rename': [{ 'main;a': 3000 }, { 'main;b': 1000, 'main;write': 1400 }],
  'a new caller of an old function': [{}, { 'main;log;write': 600 }],
};

test('a real addition or slowdown fails, whatever was renamed beside it', () => {
  for (const [title, stacks] of Object.entries(REGRESSIONS)) {
    const sides = withStacks(...stacks);
    for (const cost of ['self', 'total']) {
      assert.equal(gate(sides, '--cost', cost, '--fail-on', 'functions').status, 1, `${title}, ${cost}`);
    }
  }
});

test('a renamed function is one row, under either name', () => {
  const sides = withStacks(...MOVES['a renamed caller and callee']);
  const renames = diff(...sides).functions.filter((each) => each.renamed_from);
  assert.deepEqual(renames.map((each) => `${each.renamed_from}${each.name}`).sort(), ['ax', 'by', 'cz']);
  assert.equal(named(diff(...sides), 'c'), undefined);
  for (const name of ['b', 'y']) {
    const { base, new: next } = diff(...sides, '--focus', name);
    assert.ok(Math.abs(base - 3e9) < 3e7 && Math.abs(next - 3e9) < 3e7);
  }
  assert.match(ok(['diff', ...sides]), /z +renamed from c/);
  const split = diff(...withStacks(...MOVES['a split']));
  assert.deepEqual([named(split, 'f1').renamed_from, named(split, 'f1').moved], [undefined, true]);
});

test('code that has no name on one side is not taken for one renamed function', () => {
  const sides = withStacks({ 'main;[unknown]': 3000 }, { 'main;parse;scan': 2000, 'main;parse;fold': 1000 });
  for (const order of [sides, [...sides].reverse()]) {
    const renamed = diff(...order).functions.filter((each) => each.renamed_from);
    assert.deepEqual([renamed, gate(order).status], [[], 0]);
  }
});

test('an addition beside a rename is the one that is blamed', () => {
  const sides = withStacks({ 'main;hash': 2000 }, { 'main;hash_fast': 2000, 'main;log': 700 });
  const result = diff(...sides);
  assert.deepEqual([named(result, 'hash_fast').renamed_from, flagged(result)], ['hash', ['log']]);
  assert.match(gate(sides, '--fail-on', 'functions').stderr, /CPU time of log grew/);
  const unevenSplit = withStacks({ 'main;hash': 2000 }, { 'main;hash_body': 1850, 'main;hash_tail': 150 });
  assert.equal(gate(unevenSplit).status, 0);
});

test('a JIT function matches at any tier, folder and line', () => {
  const sides = [
    'main;JS:~fib /ci/1/fib.js:1:13 90\nmain;JS:*fib /ci/1/fib.js:1:13 900\n',
    'main;JS:^fib /home/fib.js:4:13 300\nmain;JS:*fib /home/fib.js:4:13 700\n',
  ];
  const { functions } = diff(...writeSides(1, (isNew) => sides[Number(isNew)]));
  assert.deepEqual(
    functions.map((each) => [each.name, each.base, each.new, each.renamed_from]),
    [
      ['fib', 990, 1000, undefined],
      ['main', 0, 0, undefined],
    ],
  );
});

test('shares have intervals that are possible, and that hold their estimate', () => {
  const sides = simulate(2, { functions: 30, effect: (name) => (name === 'f0' ? 3 : 1) });
  for (const cost of ['self', 'total']) {
    const result = diff(...sides, '--scale', 'share', '--cost', cost);
    for (const { name, base, change, low, high } of result.functions.filter((each) => each.base)) {
      assert.ok(base + low >= 0 && base + high <= result.base * (1 + 1e-9), name);
      assert.ok(name === 'main' || (low < change && change < high), name);
    }
    const { change, low, high, verdict } = cost === 'total' ? named(result, 'main') : result;
    assert.deepEqual([change, low, high, verdict], [0, 0, 0, 'noise']);
    assert.equal(named(result, 'f0').verdict, 'slower');
  }
});

test('a filtered diff names its filters in every output, and never speaks of the whole run', () => {
  const sides = withStacks({}, { 'main;write': 1950 });
  const folder = scratch();
  for (const [flags, words] of [
    [['--focus', 'write'], /focus on write/],
    [['--drop', 'write'], /drop write/],
  ]) {
    for (const extension of ['txt', 'md', 'csv', 'json', 'svg', 'html']) {
      const file = path.join(folder, `diff.${extension}`);
      ok(['diff', ...sides, ...flags, '-o', file, '--subtitle', 'Mine']);
      const text = fs.readFileSync(file, 'utf8');
      assert.match(text, words, extension);
      if (extension !== 'html') assert.doesNotMatch(text, /whole run/, extension);
    }
  }
  const { summary } = diff(...sides, '--focus', 'write');
  assert.match(summary, /^Filtered \(focus on write\): what is kept takes 9\d% more CPU time/);
  assert.equal(diff(...sides).scope, null);
  assert.deepEqual([gate(sides, '--drop', 'write').status, gate(sides, '--focus', 'write').status], [0, 1]);
});

test('pairing finds a change that slow drift hides', () => {
  const options = { runs: 8, functions: 10, drift: 0.005, jitter: 0.005, slowDrift: 0.2, measures: true };
  const cpu = (paired) => verdicts(diff(...simulate(3, { ...options, paired, effect: () => 1.05 }))).cpu;
  assert.deepEqual([cpu(false), cpu(true)], ['noise', 'slower']);
});

test('a function that is the whole program is judged as surely as the total', () => {
  const options = { functions: 1, drift: 0.15, effect: () => 0.35 };
  assert.deepEqual(flagged(diff(...simulate(4, options))), ['f0']);
});

test('too few runs, other commands and other hosts each get a sentence', () => {
  const noteOf = (base, next, runs) => diff(...recorded({ header: base }, { header: next }, runs)).note;
  assert.equal(noteOf({}, {}), undefined);
  assert.match(noteOf({}, {}, 2), /too few/);
  assert.match(noteOf({}, { cpu_ns: undefined }), /Not every run gives its CPU time/);
  assert.match(diff(...recorded({}, { regions: [['load', 0, 90]] })).note, /Region load is not in every run/);
  assert.match(noteOf({ host: 'a' }, { host: 'b' }), /different hosts, 'a' and 'b'/);
  assert.match(noteOf({ command: ['x', '1'] }, { command: ['x', '2'] }), /commands: 'x 1' and 'x 2'/);
  const mixed = writeSides(5, (_, number) => recordingText(STEADY, { command: [`bench${number % 2}`] }));
  assert.match(diff(...mixed).note, /base's runs are of different commands/);
});

test('two different programs are not called unchanged', () => {
  const program = (name) => ({
    stacks: Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${name};${name}${n}`, 900])),
  });
  const { summary, note } = diff(...recorded(program('zip'), program('sort')));
  assert.match(summary, /^The sides have few functions in common/);
  assert.match(note, /different programs/);
});

test('Markdown has the measures first, and short names', () => {
  const type = 'std::map<std::basic_string<char>,std::vector<int>>,'.repeat(60);
  const name = `store::Index<${type}int>::insert`;
  const sides = withStacks({ [`main;${name}`]: 1000 }, { [`main;${name}`]: 3000 });
  const { stdout } = gate(sides, '--format', 'markdown');
  assert.match(stdout, /The gate fails[^]*elapsed time[^]*CPU time[^]*peak memory[^]*\| Index::insert \|/);
  assert.ok(stdout.split('\n').every((line) => line.length < 200));
});
