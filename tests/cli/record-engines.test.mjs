// What each engine and mode measures, on workloads with known answers.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, report, scratch } from '../support/fireside.mjs';
import {
  assertNear,
  engines,
  header,
  readProfile,
  record,
  recordOk,
  runAsUser,
  share,
  stacks,
  userStacks,
  weight,
  workload,
} from '../support/recording.mjs';

const [perf, ptrace] = engines;
const counts = (...args) => [workload('counts'), ...args];
const isCut = (frames) => frames[0] === '[cut]';

for (const engine of engines) {
  test(
    `${engine.name}: a thread, a fork, an exec, a handler and a callback are five equal parts`,
    engine,
    () => {
      const all = userStacks(stacks(recordOk([workload('five_parts'), '200'], engine).file));
      for (const part of ['thread', 'forked_child', 'execed_child', 'signal_handler', 'callback']) {
        assertNear(share(all, `in_${part}`), 0.2, 0.03, part);
      }
      assert.ok(share(all, isCut) < 0.01);
    },
  );

  test(`${engine.name}: time in the kernel is there, so the total is the program's CPU time`, engine, () => {
    const { file, stdout } = recordOk(counts('kernel', '1000'), engine);
    const all = stacks(file);
    assertNear(report(file).total / 1e6, Number(stdout), 0.15 * Number(stdout), 'milliseconds');
    assertNear(share(all, engine === perf ? '[kernel]' : 'work_in_kernel'), 0.5, 0.1, 'the kernel');
  });

  test(`${engine.name}: a 32-bit program's stacks are cut, and a warning says why`, engine, (t) => {
    const program = workload('stacks/narrow');
    if (spawnSync(program).status !== 0) return t.skip('this kernel runs no 32-bit programs');
    const { file, stderr } = recordOk(['--syscalls', '--', program], engine);
    assert.equal(stderr.match(/narrow is 32-bit code/g)?.length, 1, stderr);
    assert.ok(share(userStacks(stacks(file)), isCut) > 0.9);
    assert.match(ok(['report', file, '--view', 'syscalls']), /\[unknown call\]/);
  });

  test(
    `${engine.name}: --calls=FUNC is exact in every thread, with callers, even through a shell`,
    engine,
    () => {
      const command = ['sh', '-c', `${counts('calls', '617', '2').join(' ')}; true`];
      const { file } = recordOk(['--calls=counted,rare_caller', ...command], engine);
      const calls = Object.fromEntries(report(file).functions.map((row) => [row.name, row.calls]));
      assert.deepEqual([calls.counted, calls.rare_caller], [1234, 122]);
      const endsWith =
        (...names) =>
        (frames) =>
          frames.slice(-2).join() === names.join();
      assert.equal(weight(stacks(file, '--metric', 'calls'), endsWith('rare_caller', 'counted')), 122);
    },
  );

  test(
    `${engine.name}: system calls are exact, under their callers, with errors`,
    { skip: engine.skip || ptrace.skip },
    () => {
      const { file } = recordOk(
        ['--engine', engine.name, '--syscalls', ...counts('syscalls', '777')],
        engine,
      );
      const all = stacks(file, '--metric', 'syscalls');
      const made = (caller) =>
        weight(all, (frames) => frames.includes(caller) && frames.at(-1) === 'getppid');
      assert.deepEqual([made('ask_for_parent'), made('ask_in_child')], [777, 11]);
      assert.ok(weight(stacks(file, '--metric', 'syscall-time'), 'ask_for_parent') > 0);
      const { chunks } = readProfile(file);
      const strings = ['', ...chunks.flatMap((chunk) => chunk.strings ?? [])];
      const errors = chunks.flatMap(
        ({ spans }) =>
          spans?.name.map((name, i) => `${strings[name]} ${strings[spans.error?.[i] ?? 0]}`) ?? [],
      );
      assert.equal(errors.filter((text) => text === 'chdir ENOENT').length, 5);
    },
  );
}

test('--calls names near matches of an unknown function, and does not run the program', ptrace, () => {
  const { status, stdout, stderr } = record(['--calls=countde', ...counts('kernel', '1')]);
  assert.deepEqual([status, stdout], [125, '']);
  assert.match(stderr, /countde.*counted/);
});

test('system calls of a real program agree with strace', ptrace, () => {
  const command = ['sh', '-c', 'exec ls -lR /usr/share/doc/dpkg /no/such/folder >/dev/null 2>&1'];
  const table = path.join(scratch(), 'table');
  spawnSync('strace', ['-f', '-c', '-U', 'name,calls', '-o', table, ...command], { cwd: '/' });
  const rows = [...fs.readFileSync(table, 'utf8').matchAll(/^(\w+) +(\d+)$/gm)].filter(
    (row) => row[1] !== 'total',
  );
  const file = path.join(scratch(), 'profile.json');
  runAsUser(['record', '--syscalls', '-o', file, ...command], {
    cwd: '/',
    uid: process.getuid(),
    gid: process.getgid(),
  });
  const ours = {};
  for (const stack of stacks(file, '--metric', 'syscalls')) {
    ours[stack.frames.at(-1)] = (ours[stack.frames.at(-1)] ?? 0) + stack.weight;
  }
  assert.deepEqual(ours, Object.fromEntries(rows.map(([, name, calls]) => [name, Number(calls)])));
});

for (const program of ['waits', 'waits-fp']) {
  test(`wall mode gives ${program} its true waiting share, and no EINTR`, ptrace, () => {
    const { file, stdout } = recordOk(['--mode', 'wall', workload(program), '60', '12', '8']);
    const truth = JSON.parse(stdout);
    const all = stacks(file);
    assert.deepEqual([truth.interruptions, truth.earlyReturns], [0, 0]);
    assertNear(share(all, 'wait_for_events'), truth.waitingShare, 0.04, 'the waiting share');
    assert.ok(share(all, isCut) < 0.02);
    assertNear(
      weight(all) * header(file).interval_ns,
      header(file).duration_ns,
      0.1 * header(file).duration_ns,
      'the total',
    );
    let waiting = 0;
    for (const { samples } of readProfile(file).chunks) {
      samples?.waiting?.forEach((isWaiting, i) => (waiting += isWaiting * samples.weights[1][i]));
    }
    assertNear(waiting / weight(all), truth.waitingShare, 0.04, 'samples marked as waiting');
  });
}

test(
  'a thread that awaits a CPU to leave a brief sleep is waiting, and one that polls is not',
  ptrace,
  () => {
    const { file } = recordOk(['--mode', 'wall', workload('naps')]);
    const [all, running] = [stacks(file), stacks(file, '--no-idle')];
    const runningShare = (name) => weight(running, name) / weight(all, name);
    for (const name of ['in_nanosleep', 'in_select', 'in_ppoll']) {
      assert.ok(runningShare(name) < 0.2, `${name} runs for ${runningShare(name)} of its time`);
    }
    assert.ok(runningShare('stay_busy') > 0.9, `stay_busy runs for ${runningShare('stay_busy')} of its time`);
  },
);

test('wall mode sees a busy thread among many that sleep', ptrace, () => {
  const all = stacks(recordOk(['--mode', 'wall', workload('crowd'), '1', '200', '100']).file);
  assert.ok(weight(all, 'stay_busy') >= 150);
  assert.ok(weight(all, 'stay_idle') >= 90 * weight(all, 'stay_busy'));
});

for (const flags of [
  ['--engine', 'ptrace'],
  ['--mode', 'wall'],
  ['--engine', 'ptrace', '--syscalls'],
]) {
  test(`${flags.join(' ')} cuts no write short and changes no time-out`, ptrace, () => {
    const seen = JSON.parse(recordOk([...flags, '--rate', '3000', workload('fragile')]).stdout);
    assert.deepEqual(seen, { badWrites: 0, interruptions: 0, early: 0, handlerInterrupts: 1 });
  });
}

test('5,000 fresh pages are 5,000 page faults, beside time and another event', perf, () => {
  const { file, stderr } = recordOk(['--event', 'page-faults,major-faults', ...counts('pages', '5000')]);
  const lost = header(file).lost_samples;
  const all = stacks(file, '--metric', 'page-faults');
  assertNear(weight(all, 'touch_pages') + (lost ? weight(all, isCut) : 0), 5000, 250, 'faults');
  const taken = weight(stacks(file, '--metric', 'page-faults samples'), 'touch_pages');
  assert.equal(weight(all, 'touch_pages'), 17 * taken);
  const { stdout } = runAsUser(['report', file, '--metric', 'page-faults']);
  assert.match(stdout, /Total: [\d,]+, from \d+ samples/);
  assert.equal(report(file).metric, 'time');
  assert.ok(/no major-faults were counted/.test(stderr) || report(file, '--metric', 'major-faults').total);
});

test('an event is listed as working exactly when it can be recorded', perf, () => {
  const list = runAsUser(['record', '--event', 'list']).stdout;
  for (const event of ['page-faults', 'context-switches', 'cycles']) {
    const { status, stderr } = record(['--event', event, 'true']);
    assert.equal(status === 0, new RegExp(`^${event} +yes`, 'm').test(list), stderr);
    if (status) assert.match(stderr, new RegExp(`cannot record ${event}: .+; available here: page-faults`));
  }
});

const counted = spawnSync('perf', ['stat', '-x,', '-e', 'instructions', 'true'], { encoding: 'utf8' });
const withCounters = { skip: /^\d+,/m.test(counted.stderr) ? perf.skip : 'no hardware counters' };
test('instructions are counted in the function that runs them', withCounters, () => {
  const { file } = recordOk(['--event', 'instructions,cycles', workload('crowd'), '1', '300']);
  for (const metric of ['instructions', 'cycles'])
    assert.ok(share(stacks(file, '--metric', metric), 'stay_busy') > 0.9);
});

const asRoot = { skip: process.getuid() === 0 ? perf.skip : 'needs root' };
test('where the kernel permits it, its frames are named and context switches have stacks', asRoot, () => {
  const file = path.join(scratch(), 'profile.json');
  ok([
    'record',
    '-o',
    file,
    '--event',
    'cs',
    'sh',
    '-c',
    `${counts('kernel', '60').join(' ')}; ${workload('waits')} 10 1 0`,
  ]);
  assert.ok(
    weight(stacks(file), (frames) => frames.includes('work_in_kernel') && frames.includes('vfs_read')) > 20,
  );
  assert.ok(weight(stacks(file, '--metric', 'context-switches'), 'wait_for_events') >= 5);
});

test('a thread that names itself is listed once, though it made system calls before', ptrace, () => {
  const { file } = recordOk(['--syscalls', '--duration', '1.5', workload('deadlock')]);
  const { threads } = report(file, '--view', 'threads', '--metric', 'syscalls');
  assert.deepEqual(threads.map(({ name }) => name).sort(), ['auditor', 'deadlock', 'depositor']);
});
