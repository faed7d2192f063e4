// Attaching to a process that is running, with `record` and with `sample`.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/fireside.mjs';
import {
  commandLine,
  engines,
  header,
  record,
  recordOk,
  runAsUser,
  share,
  stacks,
  start,
  startReady,
  unprivileged,
  until,
  userStacks,
  weight,
  workload,
} from '../support/recording.mjs';

const [, ptrace] = engines;
let named = 0;
/** A copy of a workload under a name that no other process has. */
const uniquely = (name) => workload(name, `fs${process.pid}x${named++}-${name}`);

for (const engine of engines) {
  test(`${engine.name}: threads old and new are covered, and the process runs on`, engine, async (t) => {
    const program = uniquely('service');
    const service = await startReady(t, [program]);
    const { file } = recordOk(['--name', path.basename(program), '--duration', '0.7'], engine);
    const all = userStacks(stacks(file));
    assert.ok(weight(all, 'early_worker') > 0 && weight(all, 'late_worker') > 0);
    assert.ok(share(all, '[cut]') < 0.05);
    assert.deepEqual(header(file).command, [program]);
    service.stdin.end();
    assert.equal(await service.ended, 7);
  });

  test(`${engine.name}: --wait finds a process that starts later, and ends with it`, engine, async (t) => {
    const program = uniquely('service');
    const file = path.join(scratch(), 'profile.json');
    const flags = ['--name', path.basename(program), '--wait', '--syscalls'];
    const recorder = start(t, commandLine(['record', '-o', file, ...flags], engine));
    await until('the recorder', () => recorder.err.includes('waiting'));
    const service = start(t, [program]);
    await until(
      'a system call',
      () => fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('"getppid"'),
    );
    service.stdin.end();
    assert.equal(await recorder.ended, 0);
    assert.equal(header(file).exit_status, 7);
  });
}

const unshare = ['unshare', '--user', '--map-root-user', '--mount'];
const canUnshare = spawnSync(unshare[0], [...unshare.slice(1), 'true'], unprivileged).status === 0;
test(
  'a program that exists only in another mount namespace has names',
  { skip: !canUnshare && 'no user namespaces' },
  async (t) => {
    const hidden = scratch();
    const script = 'mount -t tmpfs none "$0" && cp "$1" "$0" && exec "$0/service"';
    const service = await startReady(t, [...unshare, 'sh', '-c', script, hidden, workload('service')]);
    assert.deepEqual(fs.readdirSync(hidden), []);
    for (const engine of engines.filter(({ skip }) => !skip)) {
      const { file } = recordOk(['--pid', `${service.pid}`, '--duration', '0.3'], engine);
      assert.ok(weight(stacks(file), 'handle_request') > 0);
    }
  },
);

for (const program of ['deadlock', 'deadlock-fp']) {
  test(`wall mode shows both threads of ${program}, and Ctrl-C ends the recording`, ptrace, async (t) => {
    const stuck = await startReady(t, [workload(program)]);
    const file = path.join(scratch(), 'profile.json');
    const recorder = start(t, commandLine(['record', '-o', file, '--mode', 'wall', '--pid', `${stuck.pid}`]));
    await until(
      'samples',
      () => fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('"samples":{'),
    );
    recorder.kill('SIGINT');
    assert.equal(await recorder.ended, 0);
    for (const name of ['deposit', 'audit', 'main']) {
      assert.ok(share(stacks(file), (frames) => frames.includes(name) && frames[0] !== '[cut]') > 0.3, name);
    }
    assert.match(fs.readFileSync(file, 'utf8'), /"depositor"/);
    assert.equal(stuck.exitCode, null);
  });
}

test('a sleeper that may not be woken is unwound by the size of its frame, or cut', ptrace, async (t) => {
  const program = await startReady(t, [workload('sleepers-fp')]);
  const tasks = `/proc/${program.pid}/task`;
  const isAsleep = (tid) => /\) S /.test(fs.readFileSync(`${tasks}/${tid}/stat`, 'utf8'));
  await until('their sleep', () => fs.readdirSync(tasks).every(isAsleep));
  const all = stacks(recordOk(['--mode', 'wall', '--duration', '0.3', '--pid', `${program.pid}`]).file);
  const callersOf = (name) => {
    const found = all.filter(({ frames }) => frames.includes(name));
    return [...new Set(found.map(({ frames }) => frames[frames.indexOf(name) - 1]))];
  };
  assert.deepEqual(callersOf('in_fixed_frame'), ['main']);
  assert.deepEqual(callersOf('in_growing_frame'), ['[cut]']);
  assert.ok(all.every(({ frames }) => frames.includes('in_growing_frame') || frames[0] !== '[cut]'));
});

test('an ambiguous name lists the candidates, and a missing process is named', async (t) => {
  const program = uniquely('deadlock');
  const twins = [await startReady(t, [program]), await startReady(t, [program])];
  const { status, stderr } = record(['--name', path.basename(program)]);
  assert.equal(status, 125);
  for (const { pid } of twins) assert.match(stderr, new RegExp(`\\b${pid} \\(`));
  assert.match(record(['--name', `absent${process.pid}`]).stderr, /no process is named/);
  assert.match(record(['--pid', '2147483647']).stderr, /there is no process 2147483647/);
});

test(
  "another user's process is refused with the cure",
  { skip: !unprivileged.uid && 'needs root' },
  async (t) => {
    const theirs = await startReady(t, [workload('deadlock')], { uid: 0, gid: 0 });
    const { status, stderr, file } = record(['--pid', `${theirs.pid}`]);
    assert.equal(status, 125);
    assert.match(stderr, /^fireside: process \d+ belongs to another user \(root\).*sudo\n$/);
    assert.ok(!fs.existsSync(file));
  },
);

test("sample takes macOS's arguments and writes its call graph", ptrace, async (t) => {
  const program = uniquely('deadlock');
  const file = path.join(scratch(), 'sample.output');
  const sampler = start(
    t,
    commandLine(['sample', path.basename(program), '0.6', '2', '-wait', '-mayDie', '-f', file]),
  );
  await until('the sampler', () => sampler.err.includes('waiting'));
  const stuck = start(t, [program]);
  assert.equal(await sampler.ended, 0, sampler.err);
  const text = fs.readFileSync(file, 'utf8');
  assert.match(text, new RegExp(`^Analysis of sampling .* \\(pid ${stuck.pid}\\) every 2 milliseconds`));
  assert.match(text, /Call graph:[^]* deposit +\(in /);
  assert.ok(weight(stacks(file), 'audit') > 50);
  assert.match(runAsUser(['sample', `${stuck.pid}`, '0.1']).stdout, /every 1 millisecond[^]*Call graph:/);
  assert.equal(runAsUser(['sample', `${stuck.pid}`, 'soon']).status, 2);
});
