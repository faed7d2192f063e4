// record --heap, on programs whose answers are in tests/workloads/allocations.c and heap/.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { environment, ok, report, scratch } from '../support/fireside.mjs';
import {
  assertNear,
  commandLine,
  header,
  readProfile,
  record,
  recordOk,
  runAsUser,
  stacks,
  startReady,
  until,
  weight,
  workload,
} from '../support/recording.mjs';
import { childrenOf } from '../support/server.mjs';

const program = workload('allocations');
const heapOf = (command, options, flag = '--heap') =>
  recordOk([flag, '--no-source', '--', ...command], options);
const metric = (file, name, ...flags) => stacks(file, '--metric', name, ...flags);
/** What a function and those that it calls come to: calls, bytes, and bytes left. */
function figures(file) {
  const all = ['alloc-count', 'alloc-bytes', 'leak-bytes'].map((name) => metric(file, name));
  return (name) => all.map((each) => weight(each, name));
}

const ROUNDS = 2_000_000;
const SITES = [ROUNDS + 4000 + 5 + 5000, 96 * (ROUNDS + 4000) + 5 * 777 + 15e6, 96 * 4000 + 5 * 777];

function assertSites(file) {
  const of = figures(file);
  assert.deepEqual(of(), SITES);
  assert.deepEqual(of('parse_request').slice(0, 2), [ROUNDS, 96 * ROUNDS]);
  assert.deepEqual(of('remember_session'), [4000, 96 * 4000, 96 * 4000]);
  assert.deepEqual(of('load_plugin'), [5, 5 * 777, 5 * 777]);
  assert.deepEqual(of('rebuild_index'), [5000, 15e6, 0]);
  const peak = metric(file, 'peak-bytes');
  assert.equal(weight(peak), 15e6 + 96 * 2000 + 3 * 777);
  assertNear(weight(peak, 'remember_session'), 96 * 2000, 96 * 200, 'the leak at the peak');
  assert.equal(weight(peak, '[cut]'), 0);
}

test('a slow leak is told from hot churn of its size, behind the same wrappers', () => {
  const { file, stderr } = heapOf([program, 'sites', ROUNDS]);
  assertSites(file);
  assert.equal(report(file).metric, 'alloc-bytes');
  assert.match(
    stderr,
    /heap: 2,009,005 allocations of 198 MiB; 14\.5 MiB live at the peak, 379 KiB at the end/,
  );
  assert.ok(fs.statSync(file).size < 200_000);
  assertSites(heapOf([workload('heap/unoptimised'), 'sites', ROUNDS], { denyPerf: true }).file);
});

test('the profile is whole after SIGKILL', () => {
  const { file, status } = record(['--heap', '--', program, 'killed', ROUNDS]);
  assert.equal(status, 137);
  assertSites(file);
  assert.match(ok(['report', file, '--view', 'lines', '--function', 'load_plugin']), /buffer_create\(777\)/);
});

test('stacks that share a site are sampled without bias, and their margins hold', () => {
  const { file } = heapOf([program, 'distant', 250_000]);
  const { functions: rows, total } = report(file, '--top', '0');
  assert.equal(total, 250_000 * (3 * 130 + 250));
  const large = rows.find(({ name }) => name === 'far_large');
  assert.ok(large.total_margin > 0 && large.total_margin < large.total / 8, `${large.total_margin}`);
  // Three margins are six standard errors. Sharing the bytes by calls would be out by a third.
  assertNear(large.total, 250_000 * 250, 3 * large.total_margin, 'far_large');
  assert.equal(rows.find(({ name }) => name === 'main').total_margin, 0);

  const exact = report(heapOf([program, 'distant', 5000], {}, '--heap=exact').file, '--top', '0');
  const row = exact.functions.find(({ name }) => name === 'far_large');
  assert.deepEqual([row.total, row.total_margin], [5000 * 250, undefined]);
});

const library = (name) => execFileSync('gcc', [`-print-file-name=${name}`], { encoding: 'utf8' }).trim();
const allocators = {
  glibc: '',
  jemalloc: library('libjemalloc.so.2'),
  tcmalloc: library('libtcmalloc_minimal.so.4'),
  mimalloc: library('libmimalloc.so.2'),
};

for (const [name, preload] of Object.entries(allocators)) {
  test(`the malloc family, new, threads, fork and exec, under ${name}`, () => {
    assert.ok(!preload || fs.existsSync(preload), `${name} is not installed`);
    const modes = ['family', 'grow', 'forks', 'threads 200', 'stacks'].map((mode) => `${program} ${mode}`);
    const script = [...modes, workload('heap/objects')].join(' && ');
    const options = { env: { ...environment, LD_PRELOAD: preload } };
    const { file } = heapOf(['sh', '-c', script], options);
    const of = figures(file);
    assert.deepEqual(of('family'), [9000, 2_306_000, 0]);
    assert.deepEqual(of('grow').slice(0, 2), [1000, 250 * 1000 * 1001]);
    assert.deepEqual(of('before_fork').slice(0, 2), [1000, 200_000]);
    assert.deepEqual(of('in_child').slice(0, 2), [2000, 60_000]);
    assert.deepEqual(of('for_thread'), [199, 199 * 90, 0]);
    assert.deepEqual(of('at_thread_end').slice(0, 2), [200, 200 * 50]);
    assert.deepEqual(of('parse_request'), [80_000, 80_000 * 96, 0]);
    assert.deepEqual(of('on_coroutine').slice(0, 2), [1000, 11_000]);
    assert.deepEqual(of('interrupted').slice(0, 2), [100, 1300]);
    assert.deepEqual(of('make_objects').slice(0, 2), [8000, 1_480_000]);
    const left = { grow: 500_000, before_fork: 200_000, in_child: 60_000, make_objects: 40_000 };
    for (const [site, bytes] of Object.entries(left)) assertNear(of(site)[2], bytes, bytes / 20, site);
    assert.deepEqual(of('[cut]'), [0, 0, 0]);
  });
}

test('a command that sets LD_PRELOAD itself, and then calls exec, is followed', () => {
  const { file } = heapOf(['env', `LD_PRELOAD=${allocators.jemalloc}`, program, 'execs']);
  const of = figures(file);
  assert.deepEqual(of('before_fork'), [1000, 200_000, 200_000]);
  assert.deepEqual(of('grow'), [10, 27_500, 5000]);
  assert.equal(weight(metric(file, 'peak-bytes'), 'grow'), 0, 'the two programs were never live together');
});

test('new still throws, also in a C++ library that a C program loads, and unloading renames', () => {
  const libraries = ['plugin_one.so', 'plugin_two.so', 'objects.so'].map((name) => workload(`heap/${name}`));
  const script = `${workload('heap/objects-failing')} && ${program} plugins ${libraries.join(' ')}`;
  const of = figures(heapOf(['sh', '-c', script]).file);
  assert.deepEqual(of('make_objects').slice(0, 2), [16_000, 2_960_000]);
  for (const name of ['plugin_one', 'plugin_two']) assert.deepEqual(of(name), [1, 321, 321]);
});

test("a leak behind Rust's allocator is found, in its named thread", () => {
  const { file } = heapOf([workload('heap/boxes')]);
  const left = metric(file, 'leak-bytes', '--thread', 'worker');
  assertNear(weight(left, 'boxes::leak'), 200 * 48, 20 * 48, 'the leak');
  assert.equal(weight(metric(file, 'alloc-count'), 'boxes::churn'), 200_000);
});

test('a range of leak-bytes is what was allocated in it and is live at its end', () => {
  const { file } = heapOf([program, 'spells']);
  const levels = readProfile(file).chunks.flatMap(({ memory }) =>
    (memory?.time ?? []).map((time, row) => ({
      time,
      heap: memory.heap?.[row],
      resident: memory.resident?.[row],
    })),
  );
  const full = levels.filter(({ heap }) => heap === 1_000_777);
  assert.ok(full.length > 1 && full[0].resident > 1e5 && levels.at(-1).heap === 777);
  // The filling may take more than one step of time.
  const [filled, freed] = [levels.find(({ heap }) => heap > 777).time, full.at(-1).time];
  const copy = path.join(scratch(), 'copy.json');
  ok(['convert', file, '-o', copy]);
  for (const each of [file, copy]) {
    const live = (start, end) => weight(metric(each, 'leak-bytes', '--range', `${start}ns:${end}ns`));
    assert.equal(live(0, freed), 1_000_777);
    assert.equal(live(filled, freed), 1e6);
    assert.equal(live(0, filled), 777);
    assert.equal(live(filled, freed + 1e9), 0);
  }
});

test("the hooks' time is kept apart from the allocator's", () => {
  const time = metric(heapOf([program, 'loop', 10_000_000]).file, 'time');
  const isOurs = (frames) => frames.includes('[heap recording]');
  const inAllocator = (frames) =>
    /^loop;[^;]*(malloc|free)/.test(frames.slice(frames.indexOf('loop')).join(';'));
  assert.ok(weight(time, isOurs) > 0 && weight(time, inAllocator) > 0);
  assert.equal(
    weight(time, (frames) => isOurs(frames) && frames.at(-1) !== '[heap recording]'),
    0,
  );
});

test('a heap that cannot be seen is explained', () => {
  const refusal = (...args) => {
    const { status, stderr, file } = record(['--heap', ...args]);
    assert.deepEqual([status, fs.existsSync(file)], [125, false], stderr);
    return stderr;
  };
  assert.match(refusal('--', workload('heap/static')), /statically linked/);
  assert.match(refusal('--', workload('stacks/names-go')), /a Go program/);
  assert.match(refusal('--pid', `${process.pid}`), /running already/);
  assert.match(record(['--heap=most', '--', program]).stderr, /--heap.*exact/);

  const warnings = (...command) => header(heapOf(command).file).warnings.join('\n');
  assert.match(warnings('env', workload('heap/static')), /the heap of static cannot be seen/);
  assert.match(warnings('env', '-i', program, 'loop'), /the heap of allocations cannot be seen/);
  const own = heapOf([workload('heap/own-malloc'), 'loop', 3_000_000]);
  assert.match(own.stderr, /a malloc of its own/);
  assert.equal(report(own.file).metric, 'time');
  const { stderr } = heapOf([program, 'mapped']);
  assert.match(stderr, /nothing was allocated/);
  assert.match(stderr, /resident memory reached 8\d\.\d MiB, far above the heap/);
});

test('the program runs on when the recorder is killed', async (t) => {
  const fifo = path.join(scratch(), 'go');
  execFileSync('mkfifo', ['-m', '666', fifo]);
  const gate = fs.openSync(fifo, 'r+');
  const script = `exec ${program} patient 100000 <${fifo}`;
  const child = await startReady(t, commandLine(['record', '--heap=exact', '--', 'sh', '-c', script]));
  const [recorder] = childrenOf({ child }, 'record');
  process.kill(recorder, 'SIGKILL');
  fs.closeSync(gate);
  await until('the program to finish', () => child.out.includes('done'));
});

test('compare --heap gates on allocations, and sampling alone does not trip it', () => {
  const compare = (base, next) => {
    const flags = ['--heap', '--runs', '1', '--warmup', '0', '--fail-above', '1%', '--fail-on', 'functions'];
    const commands = [base, next].map((rounds) => `${program} distant ${rounds}`);
    const { status, stdout } = runAsUser(['compare', ...flags, '--format', 'json', ...commands]);
    const { metric: name, functions } = JSON.parse(stdout);
    return [status, name, functions.some(({ verdict }) => verdict !== 'noise')];
  };
  assert.deepEqual(compare(50_000, 50_000), [0, 'alloc-bytes', false]);
  assert.deepEqual(compare(50_000, 53_000), [1, 'alloc-bytes', true]);
});
