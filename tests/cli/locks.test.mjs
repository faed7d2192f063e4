// record --locks, and report --view locks.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { fixture, ok, report, run, scratch } from '../support/fireside.mjs';
import { madeProfile } from '../support/made-profile.mjs';
import {
  assertNear,
  commandLine,
  needs,
  record,
  recordOk,
  stacks,
  start,
  startReady,
  until,
  weight,
  workload,
} from '../support/recording.mjs';

const tracing = needs('ptrace engine');
const locksOf = (file) => report(file, '--view', 'locks');
const names = (rows) => rows.map(({ name }) => name).sort();
const ALL_LOCKS = ['queue', 'shared+48', 'shared+8', 'table'];

test('each wait is blamed on its holder, and idle threads are not contention', tracing, () => {
  const { file, stdout, stderr } = recordOk(['--locks', '--', workload('locks'), '15']);
  assert.match(stderr, /waiting for locks.*\n.*--view locks/);
  const waits = stacks(file, '--metric', 'lock-wait');
  const holds = stacks(file, '--metric', 'lock-held');
  assert.equal(weight(holds), weight(waits));
  assert.equal(weight(waits, 'idle_on_condition') + weight(waits, 'idle_at_barrier'), 0);

  // On a busy machine a waiter is slow to wake, and the tracer is late in step with that.
  const truth = [...stdout.matchAll(/^(\w+) ([\d.]+)$/gm)].map(([, name, ms]) => [name, Number(ms)]);
  const trueTotal = truth.reduce((sum, [, ms]) => sum + ms, 0);
  const handedOver = weight(holds, '[being handed over]') / weight(holds);
  assert.equal(truth.length, 6);
  assert.ok(handedOver < 0.6, `${handedOver} was being handed over`);
  for (const [name, ms] of truth) {
    const blamed = weight(holds, name === 'table_reader' ? '[held by readers]' : name) / weight(holds);
    assert.ok(blamed > 0, name);
    assertNear(blamed, ms / trueTotal, 0.05 + handedOver / 2, name);
  }

  const { locks, total, deadlocks } = locksOf(file);
  assert.deepEqual(names(locks), ALL_LOCKS);
  assert.deepEqual(deadlocks, []);
  assert.equal(total, weight(waits));
  const [queue] = locks;
  assert.deepEqual([queue.name, queue.kind], ['queue', 'mutex']);
  assert.match(queue.holders[0].stack, /main;long_holder/);
  assert.equal(queue.waiters[0].name, 'waiter');
  for (const rows of [queue.holders, queue.waiters])
    assert.equal(
      rows.reduce((sum, row) => sum + row.total, 0),
      queue.total,
    );
  assert.match(ok(['report', file, '--view', 'locks']), /mutex +queue\n.*holder +main > long_holder/);
  assert.match(
    ok(['report', file, '--view', 'locks', '--format', 'csv']),
    /^lock,kind,percent,total,role,stack/,
  );
});

test('the locks of a running process are found', tracing, async (t) => {
  const { pid } = await startReady(t, [workload('locks'), '0']);
  const { file } = recordOk(['--locks', '--pid', String(pid), '--duration', '1.5']);
  assert.deepEqual(names(locksOf(file).locks), ALL_LOCKS);
  assert.ok(weight(stacks(file, '--metric', 'lock-held'), 'long_holder') > 0);
});

function assertDeadlock(file) {
  const { deadlocks } = locksOf(file);
  assert.equal(deadlocks.length, 1);
  assert.deepEqual(
    deadlocks[0].threads.map((one) => [one.thread, one.holds, one.waits_for, one.function]).sort(),
    [
      ['auditor', 'ledger', 'accounts', 'audit'],
      ['depositor', 'accounts', 'ledger', 'deposit'],
    ],
  );
  assert.match(
    ok(['report', file, '--view', 'locks']),
    /\(auditor\) holds ledger .* in audit \(deadlock\.c:\d+\)/,
  );
}

test('a deadlock is named, in a process that is stuck already', tracing, async (t) => {
  for (const program of ['deadlock', 'deadlock-fp']) {
    const { pid } = await startReady(t, [workload(program)]);
    const { file, stderr } = recordOk(['--locks', '--pid', String(pid), '--duration', '0.8']);
    assert.match(stderr, /deadlock: .*\(depositor\) holds accounts and waits for ledger in deposit/);
    assertDeadlock(file);
  }
});

test('a command that deadlocks is said to, while it hangs', tracing, async (t) => {
  const file = path.join(scratch(), 'profile.json');
  const recorder = start(t, commandLine(['record', '--locks', '-o', file, '--', workload('deadlock')]));
  await until('the notice', () => recorder.err.includes('deadlocked'));
  recorder.kill('SIGTERM');
  await recorder.ended;
  assertDeadlock(file);
});

test("Rust's locks show their waiters, and say that the holder is unknown", tracing, () => {
  const program = path.join(scratch(), 'accounts');
  execFileSync('rustc', ['-O', '-g', fixture('known-locks.rs'), '-o', program]);
  const { locks } = locksOf(recordOk(['--locks', '--', program]).file);
  const long = locks.filter(({ total }) => total > 100e6);
  assert.deepEqual(names(long), ['known_locks::ACCOUNTS', 'known_locks::RATES']);
  const accounts = long.find(({ name }) => name.endsWith('ACCOUNTS'));
  assert.deepEqual(names(accounts.holders), ['[holder unknown]']);
  assert.match(accounts.waiters[0].stack, /known_locks::deposit/);

  execFileSync('strip', [program]);
  assert.match(recordOk(['--locks', '--', program]).stderr, /some waits in accounts are left out/);
});

test('rows that end alike show enough callers to be told apart', () => {
  const metrics = ['lock-wait', 'lock-held'].map((name) => ({ name, unit: 'nanoseconds', basis: 'exact' }));
  const samples = ['update', 'remove'].map((caller) => ({
    stack: ['[mutex m]', 'main', 'serve', caller, 'a', 'b', 'c', 'take'],
    weights: [5e6, 5e6],
  }));
  const text = ok(['report', madeProfile({ metrics, samples }), '--view', 'locks']);
  assert.match(text, /waiter +… > update > a > b > c > take\n/);
  assert.match(text, /waiter +… > remove > a > b > c > take\n/);
});

test('what cannot show locks says so', () => {
  for (const flags of ['--mode cpu', '--engine perf'])
    assert.match(record(['--locks', ...flags.split(' '), '--', 'true']).stderr, /--locks .* leave out/);
  assert.match(run(['report', fixture('folded/plain.txt'), '--view', 'locks']).stderr, /record --locks/);
});
