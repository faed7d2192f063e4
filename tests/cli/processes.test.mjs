// Processes and threads as tables, many runs as one profile, and what counts as idle.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { ok, report, run, scratch, scratchFile } from '../support/fireside.mjs';
import { buildProfile } from '../support/process-profile.mjs';
import { serverFor } from '../support/server.mjs';

const rows = (file, view, keys, ...flags) =>
  report(file, '--view', view, ...flags)[view].map((row) => keys.map((key) => row[key]));

test('a process is one row through its execs, and a reused pid is two', () => {
  assert.deepEqual(rows(buildProfile(), 'processes', ['pid', 'name', 'total', 'with_children', 'parent']), [
    [12, 'cc1', 70, 70, 11],
    [12, 'cc1', 20, 20, 10],
    [11, 'gcc', 5, 75, 10],
    [10, 'make', 1, 96, undefined],
  ]);
  const [slowest] = report(buildProfile(), '--view', 'processes').processes;
  assert.match(slowest.command, /^\/usr\/lib\/cc1 .* src\/slow\.c/);
  assert.deepEqual([slowest.start_ns, slowest.end_ns], [30e6, 100e6]);
});

test('both views follow the filters', () => {
  assert.deepEqual(rows(buildProfile(), 'threads', ['tid', 'name', 'total'], '--range', '0:50ms'), [
    [12, 'cc1', 70],
    [11, 'gcc', 3],
    [11, 'make', 2],
    [10, 'make', 1],
  ]);
  assert.deepEqual(rows(buildProfile(), 'processes', ['pid', 'total'], '--range', '150ms:'), [
    [12, 20],
    [10, 0],
  ]);
});

test('processes that are each other’s parents are still listed, and a file with none says so', () => {
  assert.equal(rows(buildProfile({ isCyclic: true }), 'processes', ['pid']).length, 4);
  for (const view of ['processes', 'threads']) {
    assert.match(run(['report', scratchFile('a', 'main 1\n'), '--view', view]).stderr, /does not say which/);
  }
});

test('a converted profile keeps its processes, and --redact drops their arguments', () => {
  const copy = (...flags) => scratchFile('a.json', ok(['convert', buildProfile(), '--to', 'json', ...flags]));
  const keys = ['pid', 'command', 'parent'];
  assert.deepEqual(rows(copy('--hide-inlined'), 'processes', keys), rows(buildProfile(), 'processes', keys));
  assert.doesNotMatch(fs.readFileSync(copy('--redact'), 'utf8'), /slow\.c/);
});

function folderOfRuns() {
  const folder = `${scratch()}/short`;
  fs.mkdirSync(folder);
  for (const count of [1, 2, 4]) fs.writeFileSync(`${folder}/${count}.folded`, `main;a ${count}\nmain;b 1\n`);
  return folder;
}

test('convert and open sum files and folders with --merge', async (t) => {
  const folder = folderOfRuns();
  const merged = ok(['convert', '--merge', folder, `${folder}/1.folded`, '--to', 'folded']);
  assert.equal(merged, 'main;a 8\nmain;b 4\n');
  const server = await serverFor(t);
  const link = ok(['open', '--merge', '--from', 'folded', '--no-browser', '--dir', server.dir, folder]);
  const { profiles } = await server.json('api/profiles');
  assert.deepEqual(
    profiles.map(({ name, total, url }) => [name, total, url]),
    [['short, merged', 10, link.trim()]],
  );
});

test('without --merge, convert never advises writing over an input', () => {
  const folder = folderOfRuns();
  const [one, two] = [1, 2].map((count) => `${folder}/${count}.folded`);
  for (const [args, message] of [
    [[one, two, '-o', `${folder}/m.svg`], /given 2 files; add --merge/],
    [[one, two], /given 2 files; add --merge/],
    [[folder, '--to', 'svg'], /is a folder; add --merge/],
    [[one, `${folder}/new.svg`], /to write to .*new\.svg, put -o before it/],
    [['--merge', one, buildProfile(), '--to', 'svg'], /cannot be added to the files before it: .* no metric/],
  ]) {
    assert.match(run(['convert', ...args]).stderr, message);
  }
});

test('--no-idle hides sleeps, and keeps waits for a lock', () => {
  const locks = [
    'main;pthread_mutex_lock;__lll_lock_wait;futex_wait 5',
    'main;std::sys::sync::rwlock::futex::RwLock::read_contended;futex_wait 2',
    'main;swap;__psynch_mutexwait 3',
  ];
  const sleeps = ['main;usleep;clock_nanosleep 7', 'main;pthread_cond_wait;futex_wait 9'];
  const file = scratchFile('a.folded', [...locks, ...sleeps, ''].join('\n'));
  assert.equal(ok(['convert', file, '--to', 'folded', '--no-idle']), [...locks, ''].join('\n'));
  assert.equal(report(file, '--state', 'waiting').total, 26);
});

test('a recursive call instruction counts each sample once', () => {
  const chunk = {
    metrics: [{ name: 'samples', unit: 'samples', basis: 'counted' }],
    strings: ['fib', 'call fib'],
    functions: { name: [1] },
    frames: { function: [1, 1], address: ['0x14', '0x10'] },
    stacks: { parent: [0, 1], frame: [1, 2] },
    samples: { stack: [2], weights: [[3]] },
    instructions: { function: [1], address: ['0x10'], text: [2] },
  };
  const file = scratchFile(
    'a.json',
    JSON.stringify({ format: 'fireside', version: 1, header: {}, chunks: [chunk] }),
  );
  const { instructions } = report(file, '--view', 'lines', '--function', 'fib');
  assert.deepEqual(
    instructions.map(({ address, self, total }) => [address, self, total]),
    [['0x10', 3, 3]],
  );
});
