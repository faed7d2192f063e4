// Fresh files of the heap profilers, against the totals that each tool prints.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, ok, report, root, run, scratch, scratchFile } from '../support/fireside.mjs';

/** Runs a tool in `cwd`, and returns all that it printed. */
function tool(cwd, command, args, env = {}) {
  const result = spawnSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, ...env } });
  assert.equal(result.status, 0, `${command}: ${result.error ?? result.stderr}`);
  return result.stdout + result.stderr;
}

const needs = (command) => ({ skip: spawnSync('which', [command]).status ? `no ${command}` : false });
const source = path.join(root, 'tests/fixtures/known-heap.c');
const built = scratch();
const program = path.join(built, 'known-heap');
tool(built, 'gcc', ['-O2', '-g', source, '-o', program]);

const onlyFile = (folder) => path.join(folder, fs.readdirSync(folder)[0]);
const figure = (text, pattern) => Number(text.match(pattern)[1].replaceAll(',', ''));
const total = (file, metric) => report(file, '--metric', metric).total;
const own = (file, metric, name) =>
  report(file, '--metric', metric).functions.find((row) => row.name === name)?.self;

function assertSites(file) {
  assert.equal(own(file, 'alloc-bytes', 'churn'), 5_000_000);
  assert.equal(own(file, 'alloc-count', 'churn'), 10_000);
  assert.equal(own(file, 'leak-bytes', 'leak'), 3_000_000);
}

test("heaptrack's log gives its totals, and the peak's owners", needs('heaptrack'), () => {
  const folder = scratch();
  tool(folder, 'heaptrack', ['-o', 'log', program]);
  const file = onlyFile(folder);
  const printed = tool(folder, 'heaptrack_print', ['--disable-builtin-suppressions', file]);
  const megabytes = (metric) => Number((total(file, metric) / 1e6).toFixed(2));
  assert.equal(total(file, 'alloc-count'), figure(printed, /^calls to allocation functions: (\d+)/m));
  assert.equal(megabytes('peak-bytes'), figure(printed, /^peak heap memory consumption: ([\d.]+)M/m));
  assert.equal(megabytes('leak-bytes'), figure(printed, /^total memory leaked: ([\d.]+)M/m));
  assertSites(file);
  assert.equal(own(file, 'peak-bytes', 'spike'), 8_000_000);
  assert.ok(!own(file, 'peak-bytes', 'leak'));
});

test("DHAT's and massif's files give their totals", needs('valgrind'), () => {
  const folder = scratch();
  const printed = tool(folder, 'valgrind', ['--tool=dhat', '--dhat-out-file=dhat', program]);
  const file = path.join(folder, 'dhat');
  assert.equal(total(file, 'alloc-bytes'), figure(printed, /Total: +([\d,]+) bytes/));
  assert.equal(total(file, 'alloc-count'), figure(printed, /Total: .* in ([\d,]+) blocks/));
  assert.equal(total(file, 'peak-bytes'), figure(printed, /t-gmax: +([\d,]+) bytes/));
  assert.equal(total(file, 'leak-bytes'), figure(printed, /t-end: +([\d,]+) bytes/));
  assertSites(file);

  tool(folder, 'valgrind', ['--tool=massif', '--massif-out-file=massif', program]);
  assert.equal(own(path.join(folder, 'massif'), 'peak-bytes', 'spike'), 8_000_000);
});

function assertTotalsOfPprof(pprof, file) {
  const flags = {
    'alloc-bytes': '--alloc_space',
    'alloc-count': '--alloc_objects',
    'leak-bytes': '--inuse_space',
  };
  for (const [metric, flag] of Object.entries(flags)) {
    const printed = tool(built, pprof, ['--text', '--show_bytes', flag, program, file]);
    assert.ok(Math.abs(total(file, metric) - figure(printed, /^Total: (\d+)/m)) <= 1, metric);
  }
}

test("jemalloc's samples are scaled as jeprof scales them, and named here", needs('jeprof'), () => {
  const folder = scratch();
  const MALLOC_CONF = 'prof:true,prof_final:true,prof_accum:true,lg_prof_sample:14';
  tool(folder, program, [], { LD_PRELOAD: 'libjemalloc.so.2', MALLOC_CONF });
  const file = onlyFile(folder);
  assertTotalsOfPprof('jeprof', file);
  // About 170 samples stand for the leak, so this is over five standard deviations.
  assert.ok(Math.abs(own(file, 'leak-bytes', 'leak') / 3_000_000 - 1) < 0.4);
});

test("gperftools' dump is named only by the program that wrote it", needs('google-pprof'), () => {
  const folder = scratch();
  tool(folder, program, [], { LD_PRELOAD: 'libtcmalloc.so.4', HEAPPROFILE: 'dump' });
  const file = onlyFile(folder);
  assertTotalsOfPprof('google-pprof', file);
  assertSites(file);

  const elsewhere = scratchFile('dump', fs.readFileSync(file, 'utf8').replaceAll(built, '/elsewhere'));
  assert.match(run(['report', elsewhere]).stderr, /no names for \/elsewhere\/known-heap/);
  const named = path.join(scratch(), 'named.json');
  const { stderr } = run(['symbolize', elsewhere, '--symbols', program, '-o', named]);
  assert.match(stderr, /right only if .* is the build that ran/);
  assertSites(named);

  tool(built, 'gcc', ['-O0', '-g', source, '-o', program]);
  assert.match(
    run(['report', file]).stderr,
    /known-heap: the file here is not known to be the build that ran/,
  );
  assert.equal(own(file, 'leak-bytes', 'leak'), undefined);
});

test('the symbols of `jeprof --raw` name a dump, and end its stacks above the allocator', () => {
  const folded = ok(['convert', fixture('jemalloc/symbolized.txt'), '--to', 'folded']);
  assert.equal(folded, 'main;load;Cursor::operator--() 500\n');
});

test('a heap file that cannot be read whole says why', () => {
  const log = fs.readFileSync(fixture('heaptrack/peak.txt'), 'utf8');
  const dump = fs.readFileSync(fixture('gperftools/exact.heap'), 'utf8');
  const cases = [
    [log.slice(0, log.indexOf('c a')), 0, /cut short/],
    [log.replace('+ 2', '+ 9'), 0, /skipped 1 line .*line 35/],
    [log.replace('v 10400 3', 'v 10900 4'), 2, /later version.*'heaptrack_print/],
    ['v 10400 3\nx 4 /app\nX app\n', 2, /raw data.*heaptrack_interpret/],
    [dump.slice(0, dump.indexOf('MAPPED')), 0, /list of mapped files .* is missing/],
  ];
  for (const [text, status, message] of cases) {
    const result = run(['report', scratchFile('heap', text)]);
    assert.match(result.stderr, message);
    assert.equal(result.status, status);
  }
  assert.match(ok(['report', fixture('dhat/rust-events.json'), '--group', 'file']), /src\/main\.rs$/m);
});
