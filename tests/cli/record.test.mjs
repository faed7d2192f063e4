// fireside record: its files, its exit status, and what survives when something goes wrong.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { report, run, scratch, scratchFile } from '../support/fireside.mjs';
import {
  commandLine,
  engines,
  header,
  record,
  recordOk,
  runAsUser,
  stacks,
  start,
  startReady,
  unprivileged,
  until,
  weight,
  workload,
} from '../support/recording.mjs';

const busy = (ms) => [workload('crowd'), '1', `${ms}`];
const hasSamples = (file) => fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('"samples":{');

for (const engine of engines) {
  test(`${engine.name}: the command keeps its streams, arguments and exit status`, engine, () => {
    const script = 'cat; echo "$1" >&2; exit 42';
    const result = record(['sh', '-c', script, 'sh', '--rate'], { ...engine, input: 'passed through' });
    assert.equal(result.stdout, 'passed through');
    assert.match(result.stderr, /^--rate$/m);
    assert.equal(result.status, 42);
    assert.equal(header(result.file).exit_status, 42);
    assert.equal(header(result.file).engine, engine.name);
    assert.equal(/using the ptrace engine: perf is denied by a seccomp/.test(result.stderr), engine.denyPerf);
  });

  test(
    `${engine.name}: the command inherits no signal mask, descriptor or limit of the recorder`,
    engine,
    () => {
      const probe = ['sh', '-c', 'grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd; ulimit -n'];
      const bare = execFileSync(probe[0], probe.slice(1), { encoding: 'utf8', ...unprivileged });
      assert.equal(recordOk(probe, engine).stdout, bare);
    },
  );

  test(`${engine.name}: a crash leaves a whole profile that says so`, engine, () => {
    const result = record(['sh', '-c', `ulimit -c 0; ${busy(50).join(' ')}; kill -SEGV $$`], engine);
    assert.equal(result.status, 139);
    assert.match(result.stderr, /killed by signal 11 \(SIGSEGV\)/);
    assert.equal(header(result.file).signal, 11);
    assert.ok(weight(stacks(result.file), 'stay_busy') > 20);
  });

  test(`${engine.name}: Ctrl-C leaves a whole file`, engine, async (t) => {
    const file = path.join(scratch(), 'profile.json');
    const command = commandLine(['record', '-o', file, workload('service')], engine);
    const recorder = await startReady(t, command, { detached: true });
    process.kill(-recorder.pid, 'SIGINT');
    assert.equal(await recorder.ended, 130);
    assert.equal(header(file).signal, 2);
  });

  test(
    `${engine.name}: if the recorder is killed the target runs on, and the file has names`,
    engine,
    async (t) => {
      const service = await startReady(t, [workload('service')]);
      const file = path.join(scratch(), 'profile.json.gz');
      const flags = ['--pid', `${service.pid}`, '--calls=handle_request'];
      const recorder = start(t, commandLine(['record', '-o', file, ...flags], engine));
      await until(
        'a chunk',
        () => fs.existsSync(file) && /handle_request/.test(run(['convert', file, '--to', 'folded']).stdout),
      );
      recorder.kill('SIGKILL');
      await recorder.ended;
      assert.ok(weight(stacks(file), 'handle_request') > 0);
      assert.match(run(['report', file]).stderr, /warning/);
      service.stdin.end();
      assert.equal(await service.ended, 7);
    },
  );
}

test('SIGTERM to the recorder alone is passed on to the command', async (t) => {
  const file = path.join(scratch(), 'profile.json');
  const recorder = await startReady(t, commandLine(['record', '-o', file, workload('deadlock')]));
  recorder.kill('SIGTERM');
  assert.equal(await recorder.ended, 143);
  assert.equal(header(file).signal, 15);
});

test('a stopped command stays stopped under ptrace until it is continued', engines[1], async (t) => {
  const script = 'echo ready $$; kill -STOP $$; echo continued';
  const recorder = await startReady(t, commandLine(['record', '--mode', 'wall', 'sh', '-c', script]));
  const pid = Number(recorder.out.match(/\d+/)[0]);
  await until('a chunk', () => hasSamples(`/proc/${recorder.pid}/cwd/fireside.json`));
  assert.doesNotMatch(recorder.out, /continued/);
  process.kill(pid, 'SIGCONT');
  assert.equal(await recorder.ended, 0);
  assert.match(recorder.out, /continued/);
});

test('--duration ends a command that outlasts it, and its children', () => {
  const script = `${workload('deadlock')} >/dev/null 2>&1 & echo $!; wait`;
  const { file, stdout } = recordOk(['--duration', '0.5', 'sh', '-c', script]);
  assert.throws(() => process.kill(Number(stdout), 0), { code: 'ESRCH' });
  assert.ok(header(file).duration_ns >= 5e8);
  assert.equal(header(file).exit_status, undefined);
});

test('the header says what ran, where, and at which commit', () => {
  const cwd = scratch();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], { cwd });
  git('init', '-q');
  git('commit', '-q', '--allow-empty', '-m', 'Start');
  const flags = ['--label', 'branch=a=b', '--rate', '500', '--no-source'];
  for (const prepare of [
    () => {},
    () => git('pack-refs', '--all'),
    () => git('gc', '-q'),
    () => git('checkout', '-q', '--detach'),
  ]) {
    prepare();
    const { file } = recordOk([...flags, 'true', 'x y'], {
      cwd,
      env: { PATH: process.env.PATH, SECRET: 'hunter2' },
    });
    const found = header(file);
    assert.equal(found.commit_time, Number(git('log', '--format=%ct')));
    assert.equal(found.commit, `${git('rev-parse', 'HEAD')}`.trim());
    assert.deepEqual(
      [found.command, found.labels, found.rate_hz, found.host, found.cwd, found.mode, found.source_omitted],
      [['true', 'x y'], { branch: 'a=b' }, 500, os.hostname(), fs.realpathSync(cwd), 'cpu', true],
    );
    assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /hunter2/);
  }
});

test('the header has the elapsed time only of a command that ran to its own end', () => {
  const whole = header(recordOk(['sleep', '0.1']).file);
  assert.ok(whole.elapsed_ns >= 1e8 && whole.cpu_ns > 0 && whole.cpu_ns < 1e8, JSON.stringify(whole));
  assert.ok(whole.peak_rss_bytes > 1e5);
  assert.equal(header(recordOk(['--duration', '0.05', 'sleep', '60']).file).elapsed_ns, undefined);
  assert.equal(header(record(['sh', '-c', 'kill -9 $$']).file).elapsed_ns, undefined);
});

test('the summary gives the file, the counts and the next command; the previous file is kept', () => {
  const cwd = scratch();
  runAsUser(['record', 'true'], { cwd });
  const { stderr } = runAsUser(['record', '--', ...busy(30)], { cwd });
  assert.match(
    stderr,
    /wrote fireside\.json .*\d+ samples .* \d+ lost, \d+ cut\n.*fireside open fireside\.json.*\n.*heaviest.*\n/,
  );
  assert.match(stderr, /heaviest.*\n +\d+\.\d% +burn_ms\n( +\d+\.\d% +\S.*\n){0,2}$/);
  assert.deepEqual(fs.readdirSync(cwd), ['fireside.json', 'fireside.json.old']);
  assert.deepEqual(header(path.join(cwd, 'fireside.json.old')).command, ['true']);
  assert.equal(report(path.join(cwd, 'fireside.json')).metric, 'time');
});

test('a program too short for a sample gets an explanation', engines[0], () => {
  assert.match(recordOk(['--rate', '1', 'true']).stderr, /no samples.*on a CPU, too short.*raise --rate/);
});

test('a program that fails at once is not told to work harder', engines[0], () => {
  const { stderr } = record(['--rate', '1', 'sh', '-c', 'exit 3']);
  assert.match(stderr, /no samples.*exited with status 3 after/);
});

test('runs that may not be moved aside give the true reason', () => {
  const folder = scratch();
  const again = () => runAsUser(['record', '--runs', '1', '-o', `${folder}/runs`, 'true']);
  assert.equal(again().status, 0);
  fs.chmodSync(`${folder}/runs`, 0o555);
  const { stderr } = again();
  fs.chmodSync(`${folder}/runs`, 0o755);
  assert.match(stderr, /cannot move the earlier runs to .*Permission denied/);
});

test('with -o - the profile has standard output to itself', () => {
  const { stdout, stderr } = runAsUser(['record', '-o', '-', 'echo', 'from the command']);
  assert.equal(JSON.parse(stdout).format, 'fireside');
  assert.match(stderr, /from the command/);
});

test('a command that cannot start leaves an existing file untouched', () => {
  const data = scratchFile('data', '');
  const closed = path.join(scratch(), 'closed');
  fs.mkdirSync(closed, 0);
  const env = { PATH: `${closed}:${path.dirname(data)}:/usr/bin` };
  for (const [command, status] of [
    ['no-such-program', 127],
    [data, 126],
    ['data', 126],
  ]) {
    for (const engine of engines.filter(({ skip }) => !skip)) {
      const file = scratchFile('profile.json', 'precious');
      fs.chmodSync(file, 0o666);
      const result = runAsUser(['record', '-o', file, command], { ...engine, env });
      assert.equal(result.status, status);
      assert.match(result.stderr, /cannot run/);
      assert.deepEqual(fs.readdirSync(path.dirname(file)), ['profile.json']);
      assert.equal(fs.readFileSync(file, 'utf8'), 'precious');
    }
  }
});

test('a mistake is reported in one line, before the command starts', () => {
  const cases = [
    [['-o', '/no/such/folder/p.json'], /cannot write \/no\/such\/folder\/p\.json/],
    [['-o', scratch()], /Is a directory/],
    [['--rate', '0'], /--rate takes a whole number/],
    [['--duration', '0'], /more than 0/],
    [['--label', 'plain'], /KEY=VALUE/],
    [['--pid', '1'], /only one of/],
    [['--wait'], /--wait needs --name/],
    [['--event', 'cycels'], /did you mean 'cycles'/],
    [['--event', 'page-faults', '--engine', 'ptrace'], /needs the perf engine/],
    [['--calls=a,b,c,d,e'], /at most 4 functions/],
  ];
  for (const [flags, message] of cases) {
    const { status, stdout, stderr } = runAsUser(['record', ...flags, 'echo', 'started']);
    assert.deepEqual([status, stdout, stderr.trim().split('\n').length], [125, '', 1], stderr);
    assert.match(stderr, message);
  }
});

test('a full disk gives an error and a readable file, and spares the command', async (t) => {
  const file = path.join(scratch(), 'profile.json');
  const limited = ['prlimit', '--fsize=2048', ...commandLine(['record', '-o', file, workload('service')])];
  const recorder = start(t, limited);
  await until('the failure', () => recorder.err.includes('waiting for the command'));
  recorder.stdin.end();
  assert.equal(await recorder.ended, 125);
  assert.match(recorder.out, /done/);
  assert.match(recorder.err, /profile\.json: File too large/);
  assert.match(header(file).warnings[0], /ended early.*File too large/);
  assert.equal(run(['report', file]).status, 0);
});

test('--runs writes a folder, sets aside an earlier series, and stops at a failure', () => {
  const folder = path.join(scratch(), 'new/runs');
  const series = (count, ...command) => runAsUser(['record', '--runs', count, '-o', folder, ...command]);
  assert.equal(series('3', ...busy(10)).status, 0);
  assert.deepEqual(fs.readdirSync(folder), ['run-001.json', 'run-002.json', 'run-003.json']);
  assert.ok(weight(stacks(path.join(folder, 'run-003.json')), 'stay_busy') > 0);
  const failed = series('2', 'false');
  assert.equal(failed.status, 1);
  assert.match(failed.stderr, /stopped at run 1 of 2/);
  assert.deepEqual(fs.readdirSync(folder), ['.old', 'run-001.json']);
  assert.equal(fs.readdirSync(path.join(folder, '.old')).length, 3);
});

test('with neither engine allowed, record and doctor name the cause and the cure', () => {
  const { status, stderr } = record(['true'], { denyBoth: true });
  assert.equal(status, 125);
  assert.match(stderr, /neither engine is allowed: perf .*seccomp.*PERFMON.* ptrace .*SYS_PTRACE/);
  const doctor = runAsUser(['doctor'], { denyBoth: true });
  assert.equal(doctor.status, 2);
  assert.match(doctor.stdout, /^perf engine +no .*seccomp.*\nptrace engine +no /);
  assert.match(record(['--engine', 'perf', 'true'], { denyPerf: true }).stderr, /^fireside: perf is denied/);
});

test('--open serves the profile that it recorded', async (t) => {
  const flags = ['--open', '--no-browser', '--listen', '127.0.0.1:0', '--dir', path.join(scratch(), 'store')];
  const recorder = start(t, commandLine(['record', ...flags, ...busy(20)]));
  await until('the link', () => /\/p\/\w+\n/.test(recorder.out));
  const link = recorder.out.match(/http\S+\/p\/\w+/)[0];
  const raw = await fetch(`${link.replace('/p/', '/api/profiles/')}/raw`);
  assert.deepEqual((await raw.json()).header.command, busy(20));
});
