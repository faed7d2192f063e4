// Recording several processes that are running: --pid with many, --children, --cgroup and --all.
// The last two run in a pid namespace, where they can see only what the test has started.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { report, scratch } from '../support/fireside.mjs';
import {
  canRun,
  engines,
  header,
  record,
  recordOk,
  share,
  stacks,
  startReady,
  unprivileged,
  userStacks,
  weight,
  workload,
} from '../support/recording.mjs';

const briefly = ['--no-source', '--duration', '0.3'];
const pidsOf = (file) => report(file, '--view', 'processes').processes.map(({ pid }) => pid);

async function startFamily(t, program = workload('family')) {
  const parent = await startReady(t, [program]);
  t.after(() => parent.stdin.destroy());
  return { pid: parent.pid, workers: parent.out.split(' ').slice(0, 2).map(Number) };
}

function assertWorkers(file, expected = ['first_worker', 'second_worker']) {
  const all = userStacks(stacks(file));
  const seen = ['first_worker', 'second_worker'].filter((name) => weight(all, name) > 0);
  assert.deepEqual(seen, expected);
  assert.ok(share(all, '[cut]') < 0.05);
}

for (const engine of engines) {
  test(
    `${engine.name}: --children adds the workers that exist, and --pid takes several`,
    engine,
    async (t) => {
      const name = `fs${process.pid}${engine.name}`;
      const { pid, workers } = await startFamily(t, workload('family', name));
      const { file } = recordOk([...briefly, '--name', name, '--children'], engine);
      assertWorkers(file);
      assert.deepEqual(pidsOf(file).sort(), [pid, ...workers].sort());
      assertWorkers(recordOk([...briefly, '--pid', `${workers[0]}`, '--pid', `${workers[1]}`], engine).file);
    },
  );
}

test('without --children, busy children get a hint', async (t) => {
  const { pid, workers } = await startFamily(t);
  const { stderr } = recordOk([...briefly, '--pid', `${pid}`]);
  assert.match(stderr, /2 child processes were already running, used .* add --children/);
  assert.doesNotMatch(stderr, /almost no CPU time/);
  assertWorkers(recordOk([...briefly, '--pid', workers.join()]).file);
});

test('a pid or cgroup that is not there gets one line with the cure', () => {
  for (const [flags, message] of [
    [['--pid', '2147483647,2147483646'], /no process 2147483647; 'ps -e' lists them/],
    [['--pid', 'nginx'], /for a name, use --name/],
    [['--cgroup', `absent${process.pid}`], /there is no cgroup .* give its folder/],
  ]) {
    const { status, stderr } = record(flags);
    assert.notEqual(status, 0);
    assert.match(stderr.split('\n')[0], message);
  }
});

const ISOLATED = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc', '--cgroup'];
const AS_OWNER = [...ISOLATED, '--user', '--map-root-user'];
const isolated = canRun(AS_OWNER);

/** A command that runs the recorder after `setUp`, which has a family's workers as $first and $second. */
function beside(setUp, namespaces = AS_OWNER, asUser = '') {
  const family = `mkfifo in out; ${asUser} "$0" <> in > out & read first second ready < out`;
  return [...namespaces, 'sh', '-ec', `${family}\n${setUp}\n${asUser} "$@"`, workload('family')];
}

for (const engine of engines) {
  const skip = engine.skip || isolated.skip;
  test(`${engine.name}: --all takes every process, and --cgroup those of a real cgroup`, { skip }, () => {
    const { file } = recordOk([...briefly, '--all'], { ...engine, under: beside('') });
    assertWorkers(file);
    assert.equal(pidsOf(file).length, 4); // With the shell, and without the recorder.
    const under = beside('mkdir groups; mount -t cgroup2 none groups');
    assertWorkers(recordOk([...briefly, '--cgroup', 'groups'], { ...engine, under }).file);
  });
}

const CONTAINER = '0123456789abcdef'.repeat(4);
// Only root can make cgroups, so folders stand in for them, on top of the cgroup file system.
const UNITS = `mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; mkdir all; mount -t cgroup2 none all
  mount -t tmpfs none all; cd all
  mkdir -p system.slice/web.service/pool system.slice/docker-${CONTAINER}.scope
  cd system.slice; : > web.service/cgroup.procs; echo $first > web.service/pool/cgroup.procs
  echo $second > docker-${CONTAINER}.scope/cgroup.procs`;

test('--cgroup finds a unit or a container, with its subgroups and nothing else', isolated, () => {
  const recordGroup = (name) => recordOk([...briefly, '--cgroup', name], { under: beside(UNITS) }).file;
  assertWorkers(recordGroup('web'), ['first_worker']);
  assertWorkers(recordGroup(CONTAINER.slice(0, 12)), ['second_worker']);
});

test('a process that joins the cgroup during the recording is taken too', isolated, () => {
  const file = path.join(scratch(), 'joined.json');
  const join = `(until [ -s ${file} ]; do sleep 0.02; done; echo $second >> web.service/cgroup.procs) &`;
  recordOk(['-o', file, '--duration', '1', '--cgroup', 'web.service'], {
    under: beside(`${UNITS}\n${join}`),
  });
  assertWorkers(file);
});

const asRoot = { uid: 0, gid: 0 };
const withOthers = unprivileged.uid ? canRun(ISOLATED, asRoot) : { skip: 'needs root' };
test('--all counts the processes that this user may not record', withOthers, () => {
  const asUser = `setpriv --reuid ${unprivileged.uid} --regid ${unprivileged.gid} --clear-groups`;
  const under = beside('sleep 100 &', ISOLATED, asUser);
  const { file, stderr } = recordOk([...briefly, '--all'], { under, ...asRoot });
  assertWorkers(file);
  assert.match(stderr, /2 processes are not recorded, being another user's.*sudo/);
  assert.equal(header(file).denied_processes, 2);
});
