// flamegraph.pl's pictures as input, and its flags for ours.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';

import { fixture, ok, run, scratchFile, seeded } from '../support/fireside.mjs';

const FLAMEGRAPH = '/usr/share/perl5/Devel/NYTProf/flamegraph.pl';
const needsFlamegraph = { skip: fs.existsSync(FLAMEGRAPH) ? false : 'flamegraph.pl is not installed' };

const folded = (input) => run(['convert', '-', '--to', 'folded'], { input });
const drawn = (input, ...flags) => ok(['convert', '-', '--to', 'svg', ...flags], { input });

function boxesOf(svg) {
  const pattern = /<title>(.*?) \((.*?)\)<\/title><rect x="(.*?)" y=".*?" width="(.*?)".*? fill="(.*?)"/g;
  return [...svg.matchAll(pattern)].map(([, name, details, x, width, fill]) => ({
    name,
    details,
    x: Number(x),
    width: Number(width),
    fill,
  }));
}

function randomStacks(seed) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const names = ['main', 'all', 'a & b', 'run (app.py:3)', 'größe', 'f (1 of 2, 5%)'];
  const stack = () => Array.from({ length: 1 + below(6) }, () => names[below(names.length)]).join(';');
  return folded(Array.from({ length: 400 }, () => `${stack()} ${1 + below(40)}\n`).join('')).stdout;
}

test('the stacks come back exactly from a picture by flamegraph.pl', needsFlamegraph, () => {
  for (const [seed, flags] of [[], ['--inverted'], ['--width', '3000', '--height', '9']].entries()) {
    const input = randomStacks(seed);
    const { stdout, stderr } = folded(execFileSync('perl', [FLAMEGRAPH, ...flags], { input }));
    assert.deepEqual({ stdout, stderr }, { stdout: input, stderr: '' });
  }
});

test('and from one of ours, if it gives whole counts', () => {
  const input = randomStacks(9);
  assert.equal(folded(drawn(input)).stdout, input);
  const rounded = folded(drawn('a;b 1.25\na;c 2.5\n'));
  assert.match(rounded.stderr, /do not give whole counts/);
});

test('a picture that lacks boxes says so, and never joins a box to the wrong caller', () => {
  const whole = fs.readFileSync(fixture('svg/pixels.svg'), 'utf8');
  const { stdout, stderr } = folded(whole.slice(0, whole.indexOf('<g><title>main')));
  assert.match(stderr, /cut short/);
  assert.match(stdout, /^\[cut\];parse<int> 1200$/m);
  assert.match(folded(drawn('a;b 50000\na;c 1\n')).stderr, /counts as its caller's own/);
});

test('--flamechart keeps the order, and merges only neighbours', () => {
  const input = 'main;read 1\nmain;sort 2\nmain;sort 1\nmain;read 6\n';
  const places = (...flags) =>
    boxesOf(drawn(input, '--width', '120', '--flamechart', ...flags)).map(
      ({ name, x, width }) => `${name} ${x} ${width}`,
    );
  assert.deepEqual(places(), ['all 10 100', 'main 10 100', 'read 10 10', 'sort 20 30', 'read 50 60']);
  assert.deepEqual(places('--minwidth', '20').slice(2), ['sort 20 30', 'read 50 60']);
  assert.deepEqual(places('--reverse').slice(1, 4), ['read 10 10', 'main 10 10', 'sort 20 30']);
});

test('--total sets the scale, and --factor the counts', () => {
  const [all, main] = boxesOf(drawn('main 25\n', '--width', '120', '--total', '100', '--factor', '2'));
  assert.deepEqual(
    [all.width, all.details, main.width, main.details],
    [100, '200 samples, 100.00%', 25, '50 samples, 25.00%'],
  );
  assert.match(
    run(['convert', '-', '--to', 'svg', '--total', '5'], { input: 'main 25\n' }).stderr,
    /--total is less/,
  );
});

/** Which of red, green and blue is strongest. */
function tint(fill) {
  const levels = fill.match(/\w\w/g).map((level) => parseInt(level, 16));
  return 'rgb'[levels.indexOf(Math.max(...levels))];
}

test('--colors chooses the hues, by name, and --negate swaps those of a diff', () => {
  const input = 'start;java/util/List.add 1\n';
  const tints = (...flags) =>
    boxesOf(drawn(input, ...flags))
      .slice(1)
      .map(({ fill }) => tint(fill))
      .join('');
  const palettes = ['hot', 'mem', 'io', 'java'];
  assert.deepEqual(
    palettes.map((palette) => tints('--colors', palette)),
    ['rr', 'gg', 'bb', 'rg'],
  );
  assert.equal(drawn(input, '--color=io', '--hash', '--cp'), drawn(input, '--colors', 'io'));

  const twoSided = 'main;grew 1000 9000\nmain;shrank 9000 1000\n';
  const grew = (svg) => tint(boxesOf(svg).find(({ name }) => name === 'grew').fill);
  const output = scratchFile('diff.svg', '');
  ok(['diff', scratchFile('both', twoSided), '-o', output]);
  assert.deepEqual([grew(fs.readFileSync(output, 'utf8')), grew(drawn(twoSided, '--negate'))], ['r', 'b']);
});

test('the other flags reach the picture, as text', () => {
  const text = '"><script>';
  const links = scratchFile('links', `main\thref=main.html?${text}\n`);
  const flags = ['--fonttype', '--nametype', '--notes'].flatMap((flag) => [flag, text]);
  const svg = drawn(
    'main 1\n',
    ...flags,
    '--nameattr',
    links,
    '--bgcolors',
    '#102030',
    '--encoding',
    'utf-8',
  );
  assert.equal(svg.match(/&gt;&lt;script&gt;/g).length, 4);
  assert.ok(!svg.includes(text));
  assert.match(svg, /#background { fill: #102030/);
  for (const bad of [
    '--colors=pink',
    '--bgcolors=red;}',
    '--total=0',
    '--encoding=latin1',
    '--fontwidth=0.01',
  ])
    assert.match(
      run(['convert', '-', '--to', 'svg', bad], { input: 'a 1\n' }).stderr,
      RegExp(bad.split('=')[0]),
    );
});
