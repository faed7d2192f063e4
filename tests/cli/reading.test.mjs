// Files that are easy to read wrongly: each must give its right numbers, or be refused by name.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { fixture, ok, report, root, run, scratch, scratchFile } from '../support/fireside.mjs';

const folded = (input, ...flags) => run(['convert', '-', '--to', 'folded', ...flags], { input });
const stacksOf = (input, ...flags) => ok(['convert', '-', '--to', 'folded', ...flags], { input });

function assertRefused(input, message) {
  const { status, stdout, stderr } = folded(input);
  assert.deepEqual({ status, stdout }, { status: 2, stdout: '' });
  assert.match(stderr, message);
}

const perfText = (...samples) =>
  samples
    .map(([name, period], i) => `app 7 1.${i}: ${period} page-faults:\n\t 10 ${name} (/app)\n\n`)
    .join('');

test("perf's samples weigh by period wherever periods differ", () => {
  const uneven = perfText(['trickle', 1], ['trickle', 2], ['bulk', 97]);
  assert.equal(stacksOf(uneven), 'bulk 97\ntrickle 3\n');
  assert.equal(stacksOf(uneven, '--metric', 'samples'), 'bulk 1\ntrickle 2\n');
  const even = (period) => perfText(['trickle', period], ['bulk', period]);
  assert.equal(stacksOf(even(50)), 'bulk 1\ntrickle 1\n');
  const metricOf = (...sides) =>
    JSON.parse(ok(['diff', ...sides.map((text) => scratchFile('run', text)), '--format', 'json'])).metric;
  assert.equal(metricOf(even(50), uneven), 'page-faults');
  assert.equal(metricOf(even(50), even(100)), 'page-faults');
  assert.equal(metricOf(even(50), even(50)), 'samples');
});

test('formats that are known and not read are named, with the way to convert them', () => {
  const cases = [
    ['\tTime and Allocation Profiling Report  (Final)\n\nMAIN MAIN 1 0 800\n', /from GHC.*collapse-ghcprof/],
    ['{"program": "app", "cost_centres": [], "profile": {}}', /GHC's JSON/],
    ['Process, Stack, Weight, Count\napp.exe (4), [Root]/app.exe!main, 1.0, 1\n', /xperf.*samply import/],
    ['Function Stack,CPU Time:Self,Module\nmain,0.5,app\n', /VTune.*stackcollapse-vtune/],
    ['FLR\0\0\x02\0\x01', /Flight Recorder.*jfrconv/],
    [Buffer.from([10, 6, 0x40, 1, 0x5a, 2, 8, 1, 10, 4, 0x40, 2, 0x5a, 0]), /Perfetto.*traceconv/],
    ['{"meta": {"interval": 1, "version": 2}, "profileJSON": []}', /Cleopatra/],
    [fs.readFileSync(fixture('ordinary/web-server.txt')), /web server's log/],
  ];
  for (const [input, message] of cases) assertRefused(input, message);
});

test('text that is mostly unreadable is refused, unless its format is given', () => {
  const text = `${'main;parse 1\n'.repeat(30_000)}${'connection reset\n'.repeat(40_000)}`;
  assertRefused(
    text,
    /as folded, 40,000 of its 70,000 lines cannot be read, such as line 30001.*--from folded/,
  );
  assert.equal(stacksOf(text, '--from', 'folded'), 'main;parse 30000\n');
});

test("a changelog's quoted code is not taken for DTrace's frames", () => {
  const entry = '* Fixed a crash\n  (`#12 <https://example.com/12>`_) in ``format``\n  and in `print`.\n\n';
  assertRefused(`${entry.repeat(20)}  FormatInteger      279865664\n`, /not a profile/);
});

test('what a store once accepted is still indexed', () => {
  for (const name of ['web-server.txt', 'sales.csv', 'counters.json', 'empty-list.json']) {
    const input = fs.readFileSync(fixture(`ordinary/${name}`));
    assert.notEqual(run(['index'], { input }).status, 0, name);
    assert.equal(run(['index', '--stored'], { input }).status, 0, name);
  }
});

test('a format is found wherever its telling part lies', () => {
  const filler = JSON.stringify(Array.from({ length: 40_000 }, (_, i) => ({ at: i, note: 'idle' })));
  for (const [name, wrap] of [
    ['firefox/gecko.json', (text) => `{"ticks": ${filler}, "profile": ${text}}`],
    ['speedscope/no-unit.json', (text) => `{"notes": ${filler}, ${text.trim().slice(1)}`],
    ['folded/plain.txt', (text) => `${'# a long preamble\n'.repeat(20_000)}${text}`],
  ]) {
    const text = fs.readFileSync(fixture(name), 'utf8');
    const expected = stacksOf(text);
    assert.equal(stacksOf(wrap(text)), expected, name);
    assert.equal(ok(['convert', scratchFile('late', wrap(text)), '--to', 'folded']), expected, name);
    assert.equal(stacksOf(gzipSync(wrap(text))), expected, name);
  }
});

test('trace events pair by name, and across processes where their id is global', () => {
  const trace = (...events) =>
    JSON.stringify(events.map(([ph, name, ts, more]) => ({ ph, name, ts, pid: 1, tid: 1, ...more })));
  const instant = trace(['B', 'draw', 0], ['E', 'tick', 5], ['B', 'tick', 5], ['E', 'draw', 40]);
  assert.equal(stacksOf(instant), 'draw 40000\n');
  const unended = trace(['B', 'load', 0], ['B', 'read', 2], ['E', 'load', 8], ['X', 'next', 20, { dur: 3 }]);
  assert.equal(stacksOf(unended), 'load 2000\nload;read 6000\nnext 3000\n');
  const id2 = { global: '0x9' };
  const across = trace(
    ['X', 'run', 0, { dur: 90 }],
    ['b', 'fetch', 5, { id2 }],
    ['e', 'fetch', 35, { id2, pid: 2 }],
  );
  const { regions } = report(scratchFile('trace', across), '--view', 'regions');
  assert.deepEqual(
    regions.map(({ name, total }) => [name, total]),
    [['fetch', 30_000]],
  );
});

/** A pprof file with one sample of 2048 on `stack`, root first. Every number in it is below 128. */
function pprof(unit, stack, drop = '', keep = '') {
  const field = (number, ...bytes) => [(number << 3) | 2, bytes.length, ...bytes];
  const strings = ['', 'space', unit, drop, keep, ...stack];
  return Buffer.from([
    ...field(1, 8, 1, 16, 2),
    ...field(2, ...field(1, ...stack.map((_, i) => stack.length - i)), ...field(2, 0x80, 0x10)),
    ...stack.flatMap((_, i) => [
      ...field(4, 8, i + 1, ...field(4, 8, i + 1)),
      ...field(5, 8, i + 1, 16, i + 5),
    ]),
    ...strings.flatMap((text) => field(6, ...Buffer.from(text))),
    ...[7 << 3, 3, 8 << 3, 4],
  ]);
}

test("pprof's frames to drop and its units of size are honoured", () => {
  const stack = ['main', 'load', 'malloc(size_t)', 'Arena::grow'];
  assert.equal(stacksOf(pprof('bytes', stack, 'main|malloc')), 'main;load 2048\n');
  assert.equal(
    stacksOf(pprof('bytes', stack, 'malloc|Arena::.*', 'malloc')),
    'main;load;malloc(size_t) 2048\n',
  );
  assert.equal(stacksOf(pprof('bytes', stack, 'alloc')), `${stack.join(';')} 2048\n`);
  assert.match(folded(pprof('bytes', stack, '(')).stderr, /pattern of frames to drop cannot be used/);
  assert.match(ok(['report', '-'], { input: pprof('kilobytes', stack) }), /2\.00 MiB/);
});

test("a JIT's chain of inlined methods is a frame for each", () => {
  const input =
    'java 1 1.0: 1 cycles:\n\t 7f10 A::run->B::step+0x4 (/tmp/perf-1.map)\n\t 20 P::operator-> (/app)\n\n';
  assert.equal(stacksOf(input), 'P::operator->;A::run;B::step 1\n');
});

test('tiny weights keep their shares, and two numbers on a line get a warning', () => {
  const { total, functions } = report(scratchFile('tiny', 'a;b 2.5e-10\na;c 7.5e-10\n'));
  assert.ok(Math.abs(functions[0].self / total - 0.75) < 1e-9);
  assert.equal(stacksOf('a;b 0.30000000000000004\n'), 'a;b 0.3\n');
  const ids = folded('worker 7 5\nworker 8 3\n');
  assert.equal(ids.stdout, 'worker 7 5\nworker 8 3\n');
  assert.match(ids.stderr, /read as the end of a name and one count/);
  assert.match(folded('parse 7 5\nemit 8 3\n').stderr, /read as two counts/);
});

test("Xdebug's last line counts though no summary follows it", () => {
  const text = 'creator: xdebug 3.2.0\nevents: Time_(10ns)\nfl=a.php\nfn=main\n1 20\n\nfn=load\n4 300';
  assert.equal(report(scratchFile('xdebug', text)).total, 3200);
});

test('a call tree that has lost its spaces is refused', () => {
  const text = fs.readFileSync(fixture('sample/editor.txt'), 'utf8');
  const unmarked = text.replace(/^ +[+!:| ]*(?=\d+ )/gm, '');
  assertRefused(unmarked, /line \d+: the call tree has lost the spaces/);
  assertRefused(text.replace(/ +/g, ' '), /the call tree has lost the spaces/);
});

test('a table from xctrace that is not of samples is refused, and a cut one keeps its rows', () => {
  const rows = '<row><sample-time id="1">5</sample-time><kperf-bt id="2"/></row>';
  assertRefused(
    `<trace-query-result><node>${rows}</node></trace-query-result>`,
    /not weighted samples.*time-profile/,
  );
  assertRefused('<?xml version="1.0"?>\n<trace-toc><run number="1"/></trace-toc>', /xctrace export/);
  const text = fs.readFileSync(fixture('xctrace/time-profile.xml'), 'utf8');
  const cut = folded(text.slice(0, text.lastIndexOf('<frame')));
  assert.equal(cut.stdout, 'main;parse(Text&) 2\n');
  assert.match(cut.stderr, /cut short/);
  assert.match(
    folded(text.replace('<row><sample-time id="14"', '<row <')).stderr,
    /line 6: the XML cannot be read/,
  );
});

test("cProfile's file gives the numbers that pstats gives", () => {
  const file = scratchFile('out.prof', '');
  const script = `
import cProfile, json, pstats, sys
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
class A:
    def run(self): return fib(12)
class B:
    def run(self): return sorted(range(999))
cProfile.run('for _ in range(3): A().run(); B().run(); B().run()', sys.argv[1])
print(json.dumps([[key[2], *row[1:4]] for key, row in pstats.Stats(sys.argv[1]).stats.items()]))`;
  const expected = JSON.parse(execFileSync('python3', ['-c', script, file]));
  const { functions } = report(file);
  assert.equal(functions.length, expected.length);
  for (const [name, calls, self, total] of expected) {
    const row = functions.find((each) => each.name === name && each.calls === calls);
    assert.ok(Math.abs(row.self - self * 1e9) < 2 && Math.abs(row.total - total * 1e9) < 20, name);
  }
});

const needsPprof = { skip: spawnSync('which', ['google-pprof']).status ? 'no google-pprof' : false };

test("gperftools' CPU profile gives the numbers that its pprof gives", needsPprof, () => {
  const cwd = scratch();
  execFileSync('cc', ['-O1', '-g', path.join(root, 'tests/workloads/stacks/shares.c'), '-o', 'app'], { cwd });
  const env = { LD_PRELOAD: 'libprofiler.so.0', CPUPROFILE: 'cpu.prof', CPUPROFILE_FREQUENCY: '1000' };
  execFileSync('./app', ['3000'], { cwd, env, stdio: 'ignore' });
  const text = execFileSync('google-pprof', ['--text', 'app', 'cpu.prof'], { cwd, stdio: 'pipe' }).toString();
  const { total, functions } = report(path.join(cwd, 'cpu.prof'));
  assert.equal(total, Number(text.match(/Total: (\d+)/)[1]));
  for (const name of ['spin', 'main']) {
    const [self, , , all] = text
      .match(RegExp(`^.* ${name}$`, 'm'))[0]
      .trim()
      .split(/ +/)
      .map(Number);
    const row = functions.find((each) => each.name === name);
    assert.deepEqual([row.self, row.total], [self, all], name);
  }
});
