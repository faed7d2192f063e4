import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { ok, report, run, scratch, scratchFile, seeded } from '../support/fireside.mjs';
import { hostileNames, hostileProfile, recordedProfile } from '../support/made-profile.mjs';

const recorded = recordedProfile();
const fold = (file, ...flags) => ok(['convert', file, '--to', 'folded', ...flags]);
const tool = (command, ...args) => execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe' });
const selves = (file) =>
  report(file).functions.map(({ name, self }) => [name, self]).filter(([, self]) => self);

function converted(file, format, ...flags) {
  const output = path.join(scratch(), 'converted');
  ok(['convert', file, '--to', format, '-o', output, ...flags]);
  return output;
}

/** Folded text with recursion, repeats and names that are prefixes of each other; and its clean form. */
function randomStacks(seed) {
  const random = seeded(seed);
  const below = (bound) => Math.floor(random() * bound);
  const names = ['a', 'a.b', 'a b', 'ab', 'std::map<int, int>::at(int) const', 'z'];
  const sums = new Map();
  let text = '';
  for (let line = 0; line < 150; line++) {
    const stack = Array.from({ length: 1 + below(5) }, () => names[below(names.length)]).join(';');
    const count = 1 + below(9);
    sums.set(stack, (sums.get(stack) ?? 0) + count);
    text += `${stack} ${count}\n`;
  }
  const clean = [...sums.keys()].sort().map((stack) => `${stack} ${sums.get(stack)}\n`).join('');
  return { file: scratchFile('random.folded', text), clean };
}

test('folded output is sorted and merged, and survives each format that holds stacks', () => {
  for (const seed of [1, 2, 3]) {
    const { file, clean } = randomStacks(seed);
    assert.equal(fold(file), clean);
    for (const format of ['json', 'pprof', 'speedscope', 'sample'])
      assert.equal(fold(converted(file, format)), clean, format);
    assert.deepEqual(selves(converted(file, 'callgrind')), selves(file));
  }
});

test('folded output counts samples unless told otherwise, and takes the filters', () => {
  assert.equal(fold(recorded), 'load;read 25\nmain 5\nmain;parse 50\nmain;parse;digit 20\n');
  assert.equal(fold(recorded, '--metric', 'time', '--thread', 'loader'), 'load;read 25000000\n');
  assert.equal(fold(recorded, '--focus', 'parse', '--hide-inlined'), 'parse 70\n');
  assert.equal(fold(recorded, '--by-thread', '--hide', 'parse|digit'), 'job;main 75\nloader;load;read 25\n');
  assert.equal(fold(recorded, '--top', '2'), 'load;read 25\nmain;parse 50\n');
});

test('every format takes the filters, and a selection of nothing', () => {
  for (const format of ['json', 'pprof', 'speedscope', 'sample', 'callgrind']) {
    const flags = ['--metric', 'samples', '--range', '40ms:', '--hide', 'digit'];
    assert.deepEqual(selves(converted(recorded, format, ...flags)), [['parse', 20], ['main', 5]], format);
    assert.equal(report(converted(recorded, format, '--range', '5:')).total, 0, format);
  }
});

test('fractions are kept, or rounded so that the total is', () => {
  const file = scratchFile('fractions.folded', 'a 1.5\nb 2.25\nc 0.25\nd 1.5\ne 1.5\n');
  for (const format of ['folded', 'json', 'pprof', 'speedscope', 'sample', 'callgrind'])
    assert.equal(report(converted(file, format)).total, 7, format);
});

test('metrics, threads and lines survive where the format holds them', () => {
  for (const format of ['pprof', 'callgrind']) {
    const file = converted(recorded, format);
    assert.deepEqual([report(file).total, report(file, '--metric', 'cycles').total], [100e6, 10_000], format);
  }
  for (const format of ['pprof', 'speedscope', 'sample'])
    assert.match(fold(converted(recorded, format), '--drop', 'main'), /^load;read \d+\n$/, format);
  for (const format of ['pprof', 'sample'])
    assert.equal(fold(converted(recorded, format), '--thread', 'loader'), 'load;read 25\n', format);
  for (const format of ['pprof', 'sample', 'callgrind'])
    assert.equal(report(converted(recorded, format), '--view', 'lines').lines[0].line, 11, format);
  assert.equal(fold(converted(recorded, 'pprof'), '--hide-inlined', '--focus', 'parse'), 'parse 70\n');
  assert.equal(report(converted(recorded, 'callgrind')).functions[0].calls, 10);
});

test('go tool pprof reads the same total and top function', () => {
  const text = tool('go', 'tool', 'pprof', '-top', '-symbolize=none', converted(recorded, 'pprof'));
  assert.match(text, /^Type: time$/m);
  assert.match(text, /of 100ms total\n.*\n +50ms +50\.00% .* 70ms .* parse\n/);
  assert.match(text, /digit \(inline\)/);
});

test('callgrind_annotate reads the same self costs and totals, recursion included', () => {
  const file = scratchFile('cycle.folded', 'main;a;b;a;leaf 6\nmain;a;a 3\nmain;b 1\n');
  const callgrind = converted(file, 'callgrind');
  const rows = (...flags) => {
    const text = tool('callgrind_annotate', '--auto=no', '--threshold=100', ...flags, callgrind);
    const found = text.matchAll(/^ *(\d+) \(.*%\) +(?:\?\?\?:)?(\w+)/gm);
    return [...found].map(([, cost, name]) => `${name} ${cost}`);
  };
  assert.deepEqual(rows(), ['PROGRAM 10', 'leaf 6', 'a 3', 'b 1']);
  assert.deepEqual(rows('--inclusive=yes'), ['PROGRAM 10', 'main 10', 'a 9', 'b 7', 'leaf 6']);
});

test('sample text is laid out as macOS lays it out', () => {
  const text = ok(['convert', recorded, '--to', 'sample']);
  assert.match(text, /^Analysis of sampling job \(pid 0\) every 1 millisecond\nProcess: {9}job \[0\]\n/);
  assert.ok(text.includes(`Call graph:
    75 Thread_70: job
    + 70 main  (in job) + 32  [0x1200]  job.c:20
    + ! 50 parse  (in job) + 4  [0x1104]  job.c:11
    + ! 20 parse  (in job) + 16  [0x1110]  job.c:12
    + !   20 digit  (in job) + 0  [0x1110]  job.c:3
    + 5 main  (in job) + 32  [0x1200]  job.c:20
    25 Thread_71: loader
      25 load  (in job) + 0  [0x1300]  job.c:30
        25 read  (in libc.so.6) + 8  [0x9000]

Total number in stack`), text);
  assert.match(text, /when >= 5\):\n {8}parse {2}\(in job\) {8}50\n/);
  assert.match(text, /Binary Images:\n +0x1104 - +0x1300 \+job \(0\) <0> \/home\/alice\/job\/build\/job\n/);
});

test('hostile names stay one frame of text each', () => {
  const file = hostileProfile();
  for (const format of ['folded', 'json', 'pprof', 'speedscope', 'sample', 'callgrind']) {
    const output = converted(file, format);
    const rows = selves(output);
    assert.deepEqual(rows.map(([, self]) => self), [7, 6, 5, 4, 3, 2, 1], format);
    assert.equal(report(output).functions.length, hostileNames.length + 1, format);
    if (['json', 'pprof', 'speedscope'].includes(format))
      assert.deepEqual(rows.map(([name]) => name).reverse(), hostileNames);
    if (format !== 'pprof') assert.doesNotMatch(fs.readFileSync(output, 'utf8').replaceAll('\n', ''), /\p{Cc}/u);
  }
  assert.match(fold(file), /^main;one:two 3$/m);
});

test('the output\'s name chooses the format and the compression', () => {
  const folder = scratch();
  const written = (name) => {
    ok(['convert', recorded, '-o', path.join(folder, name)]);
    return fs.readFileSync(path.join(folder, name));
  };
  assert.match(written('a.SVG').toString(), /^<\?xml/);
  assert.match(written('a.speedscope.json').toString(), /^\{"\$schema"/);
  assert.match(written('callgrind.out.1').toString(), /^# callgrind format/);
  assert.match(zlib.gunzipSync(written('a.json.gz')).toString(), /^\{"format":"fireside"/);
  assert.deepEqual(zlib.gunzipSync(written('a.pb.gz')), zlib.gunzipSync(written('a.pprof')));
});

test('--redact leaves the numbers and nothing private', () => {
  const redacted = converted(recorded, 'json', '--redact');
  const secrets = /alice|atlas|hunter2|--token|secret_formula|add eax|unheard-of/;
  assert.match(fs.readFileSync(recorded, 'utf8'), secrets);
  assert.doesNotMatch(fs.readFileSync(redacted, 'utf8'), secrets);
  for (const format of ['svg', 'html', 'speedscope', 'callgrind', 'sample'])
    assert.doesNotMatch(ok(['convert', recorded, '--to', format, '--redact']), secrets, format);
  assert.equal(fold(redacted), fold(recorded));
  const [{ module, calls }] = report(redacted).functions;
  assert.deepEqual([module, calls], ['~/job/build/job', 10]);
});

test('--redact finds home folders of every system within names', () => {
  const cases = [
    ['f (/home/bo/a.py:1)', 'f (~/a.py:1)'],
    ['g file:///Users/Jo Doe/b.js', 'g file://~/b.js'],
    ['h C:\\Users\\cy\\c.js', 'h ~\\c.js'],
    ['i (/root/d.rb)', 'i (~/d.rb)'],
    ['j /nfs/home/di/e.c', 'j /nfs/~/e.c'],
    ['root::find /rooted/f.c', 'root::find /rooted/f.c'],
  ];
  const file = scratchFile('homes.folded', cases.map(([name]) => `${name} 1\n`).join(''));
  assert.equal(fold(file, '--redact'), cases.map(([, name]) => `${name} 1\n`).join(''));
});

test('a wrong request names the way out, and leaves the output file alone', () => {
  const kept = scratchFile('kept.svg', 'before');
  const cases = [
    [[recorded], /needs a format: add --to/],
    [[recorded, '-o', 'out.xyz'], /suggests no format/],
    [[recorded, kept], /put -o before it/],
    [[recorded, '-o', kept, '--width', '5'], /--width takes a whole number/],
    [[recorded, '-o', kept, '--minwidth', 'wide'], /--minwidth takes a number/],
    [[recorded, '-o', kept, '--focus', 'prase'], /did you mean 'parse'/],
    [[recorded, '--to', 'svg', '-o', '/dev/full'], /No space left/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = run(['convert', ...args]);
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  }
  assert.equal(fs.readFileSync(kept, 'utf8'), 'before');
});
