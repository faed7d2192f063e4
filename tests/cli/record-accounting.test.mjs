// A recording's total is the kernel's, and its samples are where the time went, on any machine.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { hardCases, recordAccounted, withNoTimeStolen } from '../support/accounting.mjs';
import { report, scratch } from '../support/fireside.mjs';
import {
  assertNear,
  canRun,
  engines,
  header,
  recordOk,
  runAsUser,
  share,
  stacks,
  unprivileged,
  weight,
  workload,
} from '../support/recording.mjs';

const [perf, ptrace] = engines;

/** The function has its share, or else what it lacks is [unsampled] and a warning says why. */
function assertSeenOrOwnedUpTo({ all, file, stderr }, name, least, engine) {
  const [seen, unsampled] = [share(all, name), share(all, '[unsampled]')];
  assert.ok(seen + (engine === ptrace ? unsampled : 0) > least, `${name} has ${seen}\n${stderr}`);
  if (unsampled < 0.06) return;
  assert.match(stderr, /% of the time is \[unsampled\]: /);
  assert.match(header(file).warnings.join(), /\[unsampled\]/);
}

const details = {
  'threads of 0.4 ms'(result, engine) {
    assertSeenOrOwnedUpTo(result, 'brief_thread', 0.25, engine);
    if (share(result.all, (frames) => /clone/.test(frames.at(-1))) > 0.25)
      assert.match(result.stderr, /ptrace stopped each of 40\d threads/);
  },
  'processes of 0.8 ms'(result, engine) {
    assertSeenOrOwnedUpTo(result, 'brief_process', 0.35, engine);
    assert.ok(share(result.all, '[kernel]') < 0.45);
  },
  '600 idle threads under 1,024 descriptors'({ all, file }) {
    assertNear(weight(all, 'hot_worker') + header(file).lost_samples, 300, 45, 'hot_worker');
  },
  'make -j'({ file }) {
    const { processes } = report(file, '--view', 'processes');
    const [slowest] = [...processes].sort((a, b) => b.total - a.total);
    assert.match(slowest.command, /cc1 .*\bslow\.c\b/);
  },
  'a time namespace'({ all }) {
    assert.ok(share(all, 'burn_ms') > 0.8);
  },
};

for (const engine of engines) {
  for (const [name, hardCase] of Object.entries(hardCases)) {
    const skip = engine.skip || canRun(hardCase.under).skip;
    test(`${engine.name}: the total for ${name} is within 3% of getrusage`, { skip }, () => {
      const result = withNoTimeStolen(() => recordAccounted(hardCase, engine));
      assertNear(result.error, 0, 0.03, 'the total');
      assertNear(result.headerError, 0, 0.03, 'cpu_ns');
      details[name]?.(result, engine);
    });
  }

  const under = ['unshare', '-Urpf'];
  const skip = engine.skip || canRun(under).skip;
  test(`${engine.name}: a pid namespace with the outer /proc has samples`, { skip }, () => {
    const { file } = recordOk(['--engine', engine.name, workload('crowd'), '1', '100'], { under });
    const taken = weight(stacks(file), 'burn_ms');
    assert.ok(taken > 10 && taken + header(file).lost_samples > 70);
  });
}

test('a child whose exit perf lost is counted once', perf, () => {
  const script = '"$0" threads 500 & sleep 0.1; kill -STOP $1; wait; kill -CONT $1';
  const session = `exec "$0" run sh -c '${script}' "$0" $PPID`;
  const { file, stdout } = recordOk(['--engine', 'perf', 'sh', '-c', session, workload('brief')]);
  assertNear(header(file).cpu_ns / 1e6 / Number(stdout), 1, 0.03, 'cpu_ns');
});

test('"almost no CPU time" comes with the time that was measured', perf, () => {
  const { stderr } = recordOk(['--rate', '200', 'sleep', '0.3']);
  assert.match(stderr, /used almost no CPU time \([\d.]+ [µm]s\)|[1-9] samples? in/);
});

// What a user has locked counts across processes, so this is a user that no other test has.
const loner = { uid: 1_000_000 + process.pid, gid: unprivileged.gid };
const asLoner = { skip: perf.skip || (!unprivileged.uid && 'needs root') };
test(
  'with the locked memory that each of 128 CPUs gets, perf loses nothing or gives the cure',
  asLoner,
  () => {
    const under = ['prlimit', '--memlock=65536'];
    const { file, stderr } = recordOk(['--engine', 'perf', workload('crowd'), '2', '500'], {
      under,
      ...loner,
    });
    const whole = weight(stacks(file), (frames) => frames.includes('burn_ms') && frames[0] !== '[cut]');
    assert.ok(whole > 16); // More than a ring holds.
    assertNear(whole + header(file).lost_samples, 1000, 100, 'taken and lost');
    if (header(file).lost_samples > 3) assert.match(stderr, /lost samples.*ulimit -l/);
    assert.doesNotMatch(stderr, /lower --rate/);
  },
);

const inMounts = { skip: perf.skip || canRun(['unshare', '-Urm']).skip };
test('rings are opened only for the CPUs that are online', inMounts, () => {
  const cwd = scratch();
  fs.writeFileSync(path.join(cwd, 'possible'), '0-63\n');
  fs.writeFileSync(path.join(cwd, 'online'), '0\n');
  const pretend = 'for f in possible online; do mount --bind $f /sys/devices/system/cpu/$f; done; exec "$@"';
  const under = ['unshare', '-Urm', 'sh', '-ec', pretend, 'sh'];
  const count = ['sh', '-c', 'grep -c perf_event /proc/$PPID/maps'];
  assert.equal(recordOk(['--engine', 'perf', '--', ...count], { under, cwd }).stdout, '1\n');
});

const otherKernel = (env) => ({ env: { LD_PRELOAD: workload('kernels/other_kernel.so'), ...env } });

test('--calls=FUNC counts on a kernel that has no remove_on_exec', perf, () => {
  const flags = ['--engine', 'perf', '--calls=counted'];
  const { file } = recordOk([...flags, workload('counts'), 'calls', '321'], otherKernel());
  assert.equal(report(file, '--metric', 'calls').total, 321);
});

const twoCores = { skip: perf.skip || (os.availableParallelism() < 2 && 'needs two CPUs') };
test('a raw event that only some cores have is counted on those', twoCores, () => {
  const core = fs.readFileSync('/proc/self/status', 'utf8').match(/Cpus_allowed_list:\s+(\d+)/)[1];
  const command = ['/usr/bin/taskset', '-c', core, workload('counts'), 'pages', '5000'];
  const { file } = recordOk(['-e', 'r01c2/period=1/', '--', ...command], otherKernel({ HYBRID_CORE: core }));
  assertNear(report(file, '--metric', 'r01c2').total, 5200, 200, 'events');
});

for (const delay of ['', 'sleep 0.2;']) {
  test(`the file is there though the command removes its folder${delay && ' later'}`, () => {
    const cwd = scratch();
    const script = `${delay} rm -rf build; ${delay && 'mkdir build;'} ${workload('crowd')} 1 50`;
    fs.mkdirSync(path.join(cwd, 'build'));
    fs.chmodSync(path.join(cwd, 'build'), 0o777);
    const { status, stderr } = runAsUser(['record', '-o', 'build/p.json', 'sh', '-c', script], { cwd });
    assert.equal(status, 0, stderr);
    assert.ok(weight(stacks(path.join(cwd, 'build/p.json')), 'burn_ms') > 25);
  });
}
