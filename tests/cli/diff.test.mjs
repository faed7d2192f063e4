import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { ok, run, scratch, scratchFile } from '../support/fireside.mjs';
import { recordedProfile } from '../support/made-profile.mjs';
import {
  FIVE_PERCENT,
  diff,
  flagged,
  raisesAlarm,
  recordingText,
  simulate,
  trials,
} from '../support/simulation.mjs';

const STEADY = { 'main;read': 3000, 'main;sort': 2000, 'main;write': 1000 };
const foldedText = (stacks) =>
  Object.entries(stacks)
    .map(([stack, count]) => `${stack} ${count}\n`)
    .join('');
const folded = (stacks) => scratchFile('run.folded', foldedText(stacks));
/** Two files that share the steady stacks. */
const pair = (base, next) => [base, next].map((stacks) => folded({ ...STEADY, ...stacks }));
const named = (result, name) => result.functions.find((each) => each.name === name);
const count = (results, holds) => results.filter(holds).length;

/** A profile in our own format, of leaves under `main`, each [name, module, file, samples]. */
function profile(leaves, { header = {}, metrics, weigh = (samples) => [samples] } = {}) {
  const rows = [['main', leaves[0][1], 'main.c', 0], ...leaves];
  const strings = rows.flatMap((row) => row.slice(0, 3));
  const numbers = rows.map((_, row) => row + 1);
  const weights = rows.map((row) => weigh(row[3]));
  const chunk = {
    metrics: metrics ?? [{ name: 'samples', unit: 'samples', basis: 'counted', default: true }],
    strings,
    modules: { path: numbers.map((n) => 3 * n - 1) },
    functions: { name: numbers.map((n) => 3 * n - 2), module: numbers, file: numbers.map((n) => 3 * n) },
    frames: { function: numbers },
    stacks: { parent: numbers.map((n) => (n > 1 ? 1 : 0)), frame: numbers },
    samples: { stack: numbers, weights: weights[0].map((_, metric) => weights.map((row) => row[metric])) },
  };
  return scratchFile('run.json', JSON.stringify({ format: 'fireside', version: 1, header, chunks: [chunk] }));
}

test('with every measure judged, identical sides raise alarms in at most 5% of trials', () => {
  for (const erratic of [false, true]) {
    const options = { drift: 0.08, functions: 50, measures: true, erratic };
    const alarms = count(trials(100, erratic ? 2000 : 1000, options), raisesAlarm);
    assert.ok(alarms <= 5, `${alarms} alarms in 100 trials`);
  }
});

test('+30% in a function with 5% of the time is found, and its interval holds the truth', () => {
  const results = trials(20, 300, { drift: 0.08, effect: (name) => (name === FIVE_PERCENT ? 1.3 : 1) });
  const found = results.map((result) => named(result, FIVE_PERCENT));
  assert.ok(count(found, ({ verdict }) => verdict === 'slower') >= 18);
  assert.ok(count(found, ({ low, high }) => low < 79.6 && 79.6 < high) >= 19);
});

test('a verdict is noise exactly when its bounds hold zero, and they hold the measured change', () => {
  const result = diff(...simulate(1, { effect: (name) => ({ f0: 0.5, f3: 2 })[name] ?? 1.1 }));
  assert.deepEqual(result.runs, [5, 5]);
  for (const each of [result, ...result.functions]) {
    assert.equal(each.verdict, each.low > 0 ? 'slower' : each.high < 0 ? 'faster' : 'noise');
    assert.ok(each.low <= each.new - each.base + 1e-9 && each.new - each.base <= each.high + 1e-9);
  }
  assert.deepEqual(flagged(result).slice(0, 2), ['f0', 'f3']);
});

test('when the heaviest function triples, it alone is flagged, in amounts and in shares', () => {
  const sides = simulate(2, { drift: 0.08, effect: (name) => (name === 'f0' ? 3 : 1) });
  assert.deepEqual(flagged(diff(...sides)), ['f0']);
  assert.deepEqual(flagged(diff(...sides, '--scale', 'share')), ['f0']);
  assert.deepEqual(flagged(diff(...sides, '--cost', 'total')).sort(), ['f0', 'main', 'part0']);
});

test('a uniformly slower program is slower as a whole, and the same by share', () => {
  const sides = simulate(3, { effect: () => 1.3 });
  assert.equal(diff(...sides).verdict, 'slower');
  assert.equal(diff(...sides.reverse()).verdict, 'faster');
  assert.ok(!raisesAlarm(diff(...sides, '--scale', 'share')));
});

test('nearly empty runs do not pass for a drift that hides the other side', () => {
  const side = (runs) => {
    const folder = scratch();
    runs.forEach((stacks, run) => fs.writeFileSync(path.join(folder, `${run}`), foldedText(stacks)));
    return folder;
  };
  const base = side([{ a: 1 }, { start: 1 }, { b: 1, start: 12 }, { c: 1, a: 1 }]);
  const next = side([20, 21, 19, 20].map((work) => ({ start: 3, a: work, b: work, c: work })));
  assert.deepEqual(flagged(diff(base, next)).sort(), ['a', 'b', 'c']);
});

test('a focus does not alter a verdict or its bounds', () => {
  const sides = simulate(4, { effect: (name) => (name === FIVE_PERCENT ? 1.5 : 1) });
  assert.deepEqual(
    named(diff(...sides, '--focus', 'part2'), FIVE_PERCENT),
    named(diff(...sides), FIVE_PERCENT),
  );
});

test('no change says what would have been missed, and one run a side says how to get more', () => {
  const text = ok(['diff', ...pair({}, { 'main;read': 3050 })]);
  assert.match(text, /^No change found; one under about \d+% in the whole run, or \d+% in the heaviest/);
  assert.match(text, /only sampling noise is known.*--runs/);
});

test('renames, load addresses and library versions are not changes', () => {
  const renames = [
    ['checksum.constprop.0', 'checksum.isra.0'],
    ['hash', 'hash.llvm.8231'],
    ['app::run::h0123456789abcdef', 'app::run::hfedcba9876543210'],
    ['0x7f12345678', '0x7fabcdef00'],
    ['libz.so.1.2.11+0x1234', 'libz.so.1.3+0x99'],
    ['parse (/ci/1/app.py:10)', 'parse (/ci/2/app.py:14)'],
  ];
  const sides = [0, 1].map((side) =>
    Object.fromEntries(renames.map((names) => [`main;${names[side]}`, 900])),
  );
  const result = diff(...pair(sides[0], { ...sides[1], 'main;sort': 3000 }));
  assert.deepEqual(flagged(result), ['sort']);
  assert.ok(result.functions.every(({ presence }) => presence === 'both'));
  const focused = diff(...pair(...sides), '--focus', 'checksum.isra.0');
  assert.deepEqual([focused.base, focused.new], [900, 900]);
});

test('a report of several files matches functions as a diff does', () => {
  const sides = pair({ 'main;checksum.constprop.0': 900 }, { 'main;checksum.isra.0': 800 });
  const { functions } = JSON.parse(ok(['report', ...sides, '--format', 'json']));
  const rows = functions.filter(({ name }) => name.startsWith('checksum'));
  assert.deepEqual(
    rows.map(({ name, runs }) => [name, runs]),
    [['checksum', [900, 800]]],
  );
  assert.match(ok(['report', ...sides, '--function', 'checksum.isra.0']), /function.* checksum/);
});

test('a part split from a function joins it', () => {
  const result = diff(
    ...pair({ 'main;f': 100, 'main;f;f.part.0': 800, 'main;f;f.cold': 100 }, { 'main;f': 1000 }),
  );
  assert.deepEqual([named(result, 'f').base, named(result, 'f').new, flagged(result)], [1000, 1000, []]);
});

test('static functions of one name stay apart, across build folders and program names', () => {
  const build = (folder, program, second) =>
    profile([
      ['helper', program, `${folder}/a.c`, 2000],
      ['helper', program, `${folder}/b.c`, second],
      ['inflate', `${folder}/libz.so.${second}`, 'inflate.c', 2000],
      ['scan', program, `${folder}/${program}.c`, 2000],
      ['emit', program, `${folder}/${program}.c`, 2000],
    ]);
  const { functions } = diff(build('/ci/1', 'old', 1000), build('/home/dev', 'new', 2000));
  assert.deepEqual(
    functions.filter(({ name }) => name === 'helper').map(({ file, base, verdict }) => [file, base, verdict]),
    [
      ['/home/dev/b.c', 1000, 'slower'],
      ['/home/dev/a.c', 2000, 'noise'],
    ],
  );
  assert.ok(functions.every(({ presence }) => presence === 'both'));
});

test('a static function in another file is its namesake moved only if it has the same callers', () => {
  const sides = ['a.c', 'b.c'].map((file) => profile([['helper', 'app', file, 2000]]));
  const moved = named(diff(...sides), 'helper');
  assert.deepEqual([moved.file, moved.renamed_from, moved.note], ['b.c', 'helper', 'moved from a.c']);
  const apart = ['main;read;helper@a.c', 'main;sort;helper@b.c'].map((stack) =>
    scratchFile('run.json', recordingText({ ...STEADY, [stack]: 2000 })),
  );
  const helpers = diff(...apart).functions.filter(({ name }) => name === 'helper');
  assert.deepEqual(
    helpers.map(({ file, presence }) => `${file} ${presence}`),
    ['a.c removed', 'b.c added'],
  );
});

test('folded counts that look like periods get a caveat', () => {
  const periods = (period) =>
    folded(Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`f${n}`, (n + 1) * period])));
  assert.match(diff(periods(250000), periods(250000)).note, /multiple of 250,000/);
  assert.doesNotMatch(diff(periods(1), periods(1)).note, /multiple/);
});

test('removed and added functions are listed and drawn', () => {
  const sides = pair({ 'main;legacy<b>': 700 }, { 'main;read;fresh': 400 });
  const result = diff(...sides);
  assert.deepEqual(
    result.functions.slice(0, 2).map(({ name, presence, verdict }) => [name, presence, verdict]),
    [
      ['legacy<b>', 'removed', 'faster'],
      ['fresh', 'added', 'slower'],
    ],
  );
  const [svg, html] = ['diff.svg', 'diff.html'].map((name) => path.join(scratch(), name));
  for (const file of [svg, html]) assert.match(ok(['diff', ...sides, '-o', file]), /removed +.* legacy<b>/);
  assert.match(fs.readFileSync(svg, 'utf8'), /legacy&lt;b&gt;[^<]*removed/);
  assert.match(fs.readFileSync(html, 'utf8'), /legacy\\u003cb/);
  assert.doesNotMatch(ok(['diff', ...sides, '--format', 'markdown']), /[^\\]<b>/);
});

test('folders of runs give one result whether their code is kept, for a page, or dropped', () => {
  const sides = [scratch(), scratch()];
  for (const side of sides)
    for (const name of ['1.json', '2.json']) fs.copyFileSync(recordedProfile(), path.join(side, name));
  const [html, flags] = [path.join(scratch(), 'diff.html'), ['--all', '--format', 'json']];
  assert.equal(ok(['diff', ...sides, ...flags, '-o', html]), ok(['diff', ...sides, ...flags]));
  const [, packed] = fs.readFileSync(html, 'utf8').match(/"packed":"([^"]+)"/);
  assert.ok(gunzipSync(Buffer.from(packed, 'base64')).includes('secret_formula'));
});

test('cost that only moved to a caller is said to, and does not fail a build', () => {
  const sides = pair({ 'main;outer': 300, 'main;outer;inner': 900 }, { 'main;outer': 1210 });
  const result = diff(...sides);
  assert.match(named(result, 'inner').note, /moved to its caller outer/);
  assert.match(named(result, 'outer').note, /moved from its callee inner/);
  assert.equal(run(['diff', ...sides, '--fail-above', '1%']).status, 0);
  const grown = pair({ 'main;outer': 300, 'main;outer;inner': 900 }, { 'main;outer': 2400 });
  assert.equal(named(diff(...grown), 'outer').note, undefined);
  assert.equal(run(['diff', ...grown, '--fail-above', '1%']).status, 1);
});

test('--fail-above needs both the verdict and the size', () => {
  const slower = pair({}, { 'main;write': 1600 });
  const status = (sides, limit) => run(['diff', ...sides, '--fail-above', limit]).status;
  assert.deepEqual([status(slower, '9%'), status(slower, '11%'), status(slower.reverse(), '1')], [1, 0, 0]);
  assert.equal(status(pair({}, { 'main;read': 3150 }), '1%'), 0);
  assert.equal(status(simulate(5, { effect: () => 1.3 }), '20%'), 1);
  assert.equal(status(slower, 'much'), 2);
});

test('exact counts have a stated minimum effect', () => {
  const sides = pair({ 'main;tiny': 1 }, { 'main;tiny': 3, 'main;read': 3030, 'main;write': 1050 });
  assert.deepEqual(flagged(diff(...sides)), []);
  const exact = diff(...sides, '--weights', 'exact');
  assert.deepEqual(flagged(exact), ['write']);
  assert.match(exact.note, /minimum effect is 2%/);
  assert.deepEqual(flagged(diff(...sides, '--weights', 'exact', '--min-effect', '0.5%')), ['write', 'read']);
});

const TIME = { name: 'time', unit: 'nanoseconds', basis: 'scaled', default: true };
const leaves = (...counts) => counts.map((samples, index) => [`f${index}`, 'app', 'app.c', samples]);

test('noise follows the samples behind a time, and is unknown where they are hidden', () => {
  const metrics = [
    { ...TIME, counts: 1 },
    { name: 'samples', unit: 'samples', basis: 'counted' },
  ];
  const timed = (...counts) => profile(leaves(...counts), { metrics, weigh: (n) => [n * 1e7, n] });
  assert.deepEqual(flagged(diff(timed(500, 500, 3), timed(500, 500, 9))), []);
  const hidden = (...counts) => profile(leaves(...counts), { metrics: [TIME], weigh: (n) => [n * 1e7] });
  const result = diff(hidden(500, 500), hidden(500, 5000));
  assert.match(result.summary, /noise is unknown/);
  for (const { low, high, verdict } of [result, named(result, 'f1')]) {
    assert.deepEqual([low, high, verdict], [null, null, 'noise']);
  }
});

test('sides with different rates are compared in time', () => {
  const at = (rate, ...counts) => profile(leaves(...counts), { header: { rate_hz: rate } });
  const result = diff(at(1000, 1000, 1000, 1000), at(4000, 4000, 4000, 8000));
  assert.deepEqual([result.unit, result.base, flagged(result)], ['nanoseconds', 3e9, ['f2']]);
});

test('a two-column file is both sides', () => {
  const file = scratchFile('both.folded', 'main;a 1000 1000\nmain;b 1000 1010\nmain;c 500 1500\n');
  const result = diff(file);
  assert.deepEqual([result.base, result.new, flagged(result)], [2500, 3510, ['c']]);
});

test('CSV has a row for every function, with exact numbers', () => {
  const lines = ok(['diff', ...pair({}, { 'main;sort': 4000 }), '--format', 'csv'])
    .trim()
    .split(/\r?\n/);
  assert.equal(lines[0], 'name,module,file,base,new,change,low,high,presence,verdict,note');
  assert.match(lines[1], /^sort,,,2000,4000,2000,[\d.]+,[\d.]+,both,slower,$/);
  assert.equal(lines.length, 5);
});

test('mistakes are errors that name the cause', () => {
  const file = folded(STEADY);
  const bytes = profile(leaves(5), { metrics: [{ name: 'heap', unit: 'bytes', basis: 'exact' }] });
  const cases = [
    [[file, bytes], /no metric in common: the base has samples, and the new side has heap \(bytes\)/],
    [[file, file, '--metric', 'cycles'], /not every run has the metric 'cycles'/],
    [[file, file, '--focus', 'wirte'], /neither side has a function 'wirte'; did you mean 'write'/],
    [[file], /one side only/],
    [[file, scratch()], /holds no files/],
    [['-', '-'], /read only once/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = run(['diff', ...args]);
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});
