// The program behaves as it does bare: on attaching, while it is recorded, and on detaching.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { attachAtRandom } from '../support/attachments.mjs';
import { report, scratch } from '../support/fireside.mjs';
import {
  commandLine,
  engines,
  recordOk,
  runAsUser,
  start,
  startReady,
  until,
  workload,
} from '../support/recording.mjs';

const [, ptrace] = engines;

for (const signals of [undefined, 'threads']) {
  const ignoring = signals ? `, with ignored signals to its ${signals}` : '';
  test(`16 attachments in every mode change no call${ignoring}`, ptrace, async (t) => {
    const { status, refusals, faults, calls } = await attachAtRandom(t, { count: 16, seed: 7, signals });
    assert.deepEqual({ status, refusals, faults }, { status: 0, refusals: [], faults: [] });
    assert.ok(calls > 100);
  });
}

// Such a signal can wake one thread and be taken by another, as docs/recording.md says. On a busy machine
// that cuts a call short in about 1 attachment of 250.
test('16 attachments seldom change a call, with ignored signals to its process', ptrace, async (t) => {
  const { status, refusals, faults } = await attachAtRandom(t, { count: 16, seed: 7, signals: 'process' });
  assert.deepEqual({ status, refusals }, { status: 0, refusals: [] });
  assert.ok(faults.length <= 2, faults.join('\n'));
});

for (const flags of [['--engine', 'ptrace'], ['--syscalls']]) {
  test(`${flags.join(' ')}: the end of a child breaks no call of another thread`, ptrace, async (t) => {
    const program = await startReady(t, [workload('forks_beside_waits')]);
    const file = path.join(scratch(), 'p.json');
    const recorder = start(t, commandLine(['record', ...flags, '--pid', `${program.pid}`, '-o', file]));
    await until(
      'the tracer',
      () => !/^TracerPid:\s+0$/m.test(fs.readFileSync(`/proc/${program.pid}/status`, 'utf8')),
    );
    program.stdin.end('\n');
    assert.equal(await program.ended, 0);
    assert.deepEqual(JSON.parse(program.out.replace('ready', '')), { short_writes: 0, broken_waits: 0 });
    assert.equal(await recorder.ended, 0, recorder.err);
  });
}

test('wall mode changes no call, from the start of the program to its end', ptrace, () => {
  const { stdout } = recordOk(['--mode', 'wall', 'sh', '-c', 'sleep 0.7 | "$0" 3', workload('every_call')]);
  assert.deepEqual(JSON.parse(stdout.replace('ready', '')).faults, []);
});

const SIZE = 1 << 20;
for (const [name, attach] of Object.entries({
  'record --syscalls': (pid) => ['record', '--syscalls', '--pid', pid, '--duration', '0.1'],
  sample: (pid) => ['sample', pid, '0.1'],
})) {
  test(`${name} comes and goes during one long write, which stays whole`, ptrace, async (t) => {
    const pipe = path.join(scratch(), 'pipe');
    // Python's unbuffered output makes one call, and drops whatever that leaves.
    const script = `mkfifo "$0"; echo ready >&2; exec python3 -u -c "print(end='x' * ${SIZE})" > "$0"`;
    const writer = start(t, ['sh', '-c', script, pipe]);
    await until('the pipe', () => writer.err.includes('ready'));
    const fd = fs.openSync(pipe, 'r');
    let received = fs.readSync(fd, Buffer.alloc(1));
    const { status, stderr } = runAsUser(attach(`${writer.pid}`));
    assert.equal(status, 0, stderr);
    assert.match(fs.readFileSync(`/proc/${writer.pid}/status`, 'utf8'), /^TracerPid:\s+0$/m);
    const rest = fs.createReadStream(null, { fd }).on('data', (bytes) => (received += bytes.length));
    await once(rest, 'end');
    assert.equal(received, SIZE);
  });
}

for (const engine of engines) {
  for (const handling of ['block', 'ignore']) {
    test(`${engine.name}: --calls=FUNC lets a program ${handling} SIGTRAP`, engine, () => {
      const { file } = recordOk(['--engine', engine.name, '--calls=counted', workload('traps'), handling]);
      assert.equal(report(file, '--metric', 'calls').total, 3);
    });
  }
}
