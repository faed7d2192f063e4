// Importing from the command line: bad input, limits, and fresh output of other profilers.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { fixture, ok, report, run, scratch, scratchFile } from '../support/fireside.mjs';

function assertRefused(args, message, options) {
  const { status, stdout, stderr } = run(['report', ...args], options);
  assert.equal(status, 2);
  assert.equal(stdout, '');
  assert.match(stderr, message);
  assert.equal(stderr.trimEnd().split('\n').length, 1, stderr);
}

test('a file that cannot be read gets one line that names it', () => {
  const trace = path.join(scratch(), 'Launch.trace');
  fs.mkdirSync(trace);
  assertRefused(['/no/such/file'], /cannot open \/no\/such\/file: No such file/);
  assertRefused([scratchFile('empty', '')], /empty: the file is empty/);
  assertRefused([scratchFile('notes', 'hello\n')], /notes: this is not a profile.*--from/);
  assertRefused([trace], /Launch.trace: this is an Instruments trace.*Deep Copy/);
  assertRefused(['-'], /standard input: this perf-data file is cut short/, { input: 'PERFILE2' });
  assertRefused([fixture('folded/plain.txt'), '--from', 'foldd'], /did you mean 'folded'/);
});

test('unreadable lines are a warning on standard error', () => {
  const input = 'a;b 1\na;c\na;d 2\n';
  const { status, stdout, stderr } = run(['convert', '-', '--to', 'folded'], { input });
  assert.equal(status, 0);
  assert.equal(stdout, 'a;b 1\na;d 2\n');
  assert.match(stderr, /^fireside: warning: standard input: skipped 1 line.*line 2: expected a count\n$/);
});

test('each limit names its flag, and the flag raises it', () => {
  const file = scratchFile('deep', gzipSync('main;parse;read 1\n'.repeat(100)));
  const edges = { 'max-depth': 3, 'max-name': 7, 'max-line': 17, 'max-size': 1800 };
  for (const [flag, edge] of Object.entries(edges)) {
    assert.equal(report(file, `--${flag}=${edge}`).total, 100);
    assertRefused([file, `--${flag}=${edge - 1}`], new RegExp(`raise it with --${flag}`));
  }
});

test('a line may be 64 MiB long and no longer', () => {
  const line = (length) => gzipSync(`main;parse${' '.repeat(length - 11)}1\n`, { level: 1 });
  assert.equal(report(scratchFile('longest', line(64 << 20))).total, 1);
  assertRefused([scratchFile('longer', line((64 << 20) + 1))], /line 1 passes the limit of 64.0 MiB/);
});

test('an import stops at its memory budget', () => {
  const file = scratchFile('many', gzipSync('a;b 1\n'.repeat(2_000_000), { level: 1 }));
  assertRefused([file, '--max-memory', '16M'], /memory limit of 16 MiB; raise it with --max-memory/);
});

function tool(folder, command, ...args) {
  const options = { cwd: folder, encoding: 'utf8', maxBuffer: 1 << 28 };
  const { status, stdout, stderr, error } = spawnSync(command, args, options);
  assert.equal(status, 0, `${command}: ${error ?? stderr}`);
  return stdout;
}

/** A new folder with the program built as ./app. */
function built(...flags) {
  const folder = scratch();
  const source = fixture('known-calls.c');
  tool(folder, 'gcc', '-O1', '-g', '-fno-omit-frame-pointer', ...flags, source, '-o', 'app');
  return folder;
}

/** The functions by name, from a file that gives no warning. */
function cleanReport(file) {
  const { status, stdout, stderr } = run(['report', file, '--format', 'json']);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  const { total, functions } = JSON.parse(stdout);
  return { total, top: functions[0].name, of: Object.fromEntries(functions.map((row) => [row.name, row])) };
}

test('fresh callgrind and cachegrind output has exact costs and calls', () => {
  const folder = built();
  const flags = ['--dump-instr=yes', '--collect-jumps=yes', '--callgrind-out-file=calls'];
  tool(folder, 'valgrind', '-q', '--tool=callgrind', ...flags, './app', '10000');
  const calls = path.join(folder, 'calls');
  const { total, top, of } = cleanReport(calls);
  assert.equal(total, Number(/^totals: (\d+)/m.exec(fs.readFileSync(calls, 'utf8'))[1]));
  assert.equal(top, 'heavy');
  assert.deepEqual([of.heavy.calls, of.pair.calls, of.descend.calls], [20, 7, 6]);
  assert.equal(of.pair.total, of.pair.self + (of.heavy.self / 20) * 14);
  assert.equal(of.descend.total, of.descend.self + (of.heavy.self / 20) * 6);

  tool(folder, 'valgrind', '-q', '--tool=cachegrind', '--cachegrind-out-file=cache', './app', '10000');
  assert.equal(cleanReport(path.join(folder, 'cache')).of.heavy.self, of.heavy.self);
});

test('fresh gprof output has its times and calls, whichever tables it holds', () => {
  const folder = built('-pg');
  tool(folder, './app', '10000000');
  const seconds = /([\d.]+) +20 .* heavy$/m.exec(tool(folder, 'gprof', '-bp', 'app'))[1];
  for (const flags of [[], ['-b'], ['-p'], ['-q'], ['-T'], ['-z']]) {
    const { of } = cleanReport(scratchFile('gprof', tool(folder, 'gprof', ...flags, 'app')));
    assert.equal(of.heavy.self, Math.round(seconds * 100) * 1e7, `gprof ${flags}`);
    assert.deepEqual([of.heavy.calls, of.pair.calls, of.descend.calls], [20, 7, 1], `gprof ${flags}`);
  }
});

test('fresh perf output reads the same whichever fields it has', (t) => {
  const folder = built();
  const record = ['record', '-qN', '-g', '-e', 'cpu-clock:u', '-F', '400', './app', '10000000'];
  if (spawnSync('perf', record, { cwd: folder }).status !== 0) return t.skip('perf cannot record here');
  const stacks = (text) => ok(['convert', '-', '--to', 'folded'], { input: text });
  const plain = tool(folder, 'perf', 'script');
  const { total, top } = cleanReport(scratchFile('perf', plain));
  assert.equal(total, plain.match(/cpu-clock:u:/g).length);
  assert.equal(top, 'heavy');
  const variants = [
    ['--header', '--ns', '--show-mmap-events', '-F', '+pid,+misc'],
    ['-F', 'comm,tid,event,ip,sym,dso'],
    ['-F', 'ip,sym,dso'],
  ];
  for (const flags of variants) assert.equal(stacks(tool(folder, 'perf', 'script', ...flags)), stacks(plain));
  const own = (text) => text.match(/\bheavy \d+$/gm);
  assert.deepEqual(own(stacks(fs.readFileSync(path.join(folder, 'perf.data')))), own(stacks(plain)));
});
