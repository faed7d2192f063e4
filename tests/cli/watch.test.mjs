// fireside watch: its windows, its spool, and following a service.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import test, { describe } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, environment, report, run, scratch, scratchFile } from '../support/fireside.mjs';
import { needs, start, until, workload } from '../support/recording.mjs';
import { filesBelow, listenFor, serverFor } from '../support/server.mjs';

const BUSY = ['/usr/bin/python3', '-c', 'def spin():\n  while True: pass\nspin()'];

/** A server that keeps each window that it is sent, and answers as `reply` says. */
async function collector(t, reply = () => [200, {}]) {
  const windows = [];
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const params = new URL(request.url, 'http://localhost').searchParams;
    const [status, answer] = reply();
    if (status === 200)
      windows.push({ from: +params.get('from'), until: +params.get('until'), params, body, request });
    response.writeHead(status).end(JSON.stringify(answer));
  });
  return { url: await listenFor(t, server), windows };
}

const asOurselves = { uid: process.getuid(), gid: process.getgid() };

const watch = (t, url, flags, { spool = scratch(), env } = {}) =>
  start(t, [binary, 'watch', '--window', '1', '--server', url, '--spool', spool, ...flags], {
    env: { ...environment, ...env },
    ...asOurselves,
  });

function assertNoGap(windows) {
  assert.ok(windows.length >= 2);
  windows.slice(1).forEach(({ from }, i) => assert.equal(from, windows[i].until));
}

const tableOf = ({ body }) => report(scratchFile('window', body), '--top', '1000');

/** Against what the watched shell printed with `times`. */
function assertTotalIsCpuTime(windows, printed) {
  const times = [...printed.matchAll(/(\d+)m([\d.]+)s/g)];
  const used = times.reduce((sum, [, minutes, seconds]) => sum + 60 * minutes + +seconds, 0);
  const sampled = windows.reduce((sum, window) => sum + tableOf(window).total / 1e9, 0);
  assert.ok(Math.abs(sampled - used) < 0.03 * used + 0.05, `${sampled} s of ${used} s`);
}

describe('watch', { concurrency: 3 }, () => {
  test('a recorder that is late to end a window counts nothing twice', needs('perf engine'), async (t) => {
    const { url, windows } = await collector(t);
    const script = 'trap "times >&2; exit" USR1; echo pids $$ $PPID >&2; while kill -0 $PPID; do :; done';
    const watching = watch(t, url, ['--engine', 'perf', '--', 'sh', '-c', script]);
    await until('the shell', () => watching.err.includes('pids') && windows.length);
    const [, shell, recorder] = watching.err.match(/pids (\d+) (\d+)/).map(Number);
    // Woken just before a window ends, it next looks as long after the end as it can.
    process.kill(recorder, 'SIGSTOP');
    await sleep(300);
    await sleep(1000 - ((Date.now() + 25) % 1000));
    process.kill(recorder, 'SIGCONT');
    await sleep(500);
    process.kill(shell, 'SIGUSR1');
    await watching.ended;
    assertTotalIsCpuTime(windows, watching.err);
  });

  test('a thread that woke often gets no extra time when it ends', needs('perf engine'), async (t) => {
    const { url, windows } = await collector(t);
    const naps = 'import time\nfor _ in range(120000): time.sleep(1e-5)';
    const script = '/usr/bin/python3 -c "$0"; times >&2';
    const watching = watch(t, url, ['--engine', 'perf', '--', 'sh', '-c', script, naps]);
    assert.equal(await watching.ended, 0, watching.err);
    assertTotalIsCpuTime(windows, watching.err);
  });

  for (const engine of ['perf', 'ptrace'])
    test(
      `${engine}: windows have no gap, and add up to the CPU time`,
      needs(`${engine} engine`),
      async (t) => {
        const { url, windows } = await collector(t);
        const script = 'i=0; while [ $i -lt 900000 ]; do i=$((i+1)); done; sleep 1; times >&2';
        const flags = ['--engine', engine, '--label', 'version=1 & 2', '--', 'sh', '-c', script];
        const watching = watch(t, url, flags, { env: { FIRESIDE_TOKEN: 'a-token-for-this-test' } });
        assert.equal(await watching.ended, 0, watching.err);

        assertNoGap(windows);
        windows.slice(1).forEach(({ from }) => assert.equal(from % 1000, 0));
        assertTotalIsCpuTime(windows, watching.err);

        const notes = execFileSync('readelf', ['-n', '/bin/sh'], { encoding: 'utf8' });
        const { params, request } = windows.at(-1);
        assert.equal(params.get('name'), 'sh');
        assert.equal(request.headers.authorization, 'Bearer a-token-for-this-test');
        assert.deepEqual(params.getAll('label'), [
          `host=${os.hostname()}`,
          `build_id=${notes.match(/Build ID: (\w+)/)[1]}`,
          'version=1 & 2',
        ]);
      },
    );

  test("Python's frames are named in every window", needs('ptrace engine'), async (t) => {
    const { url, windows } = await collector(t);
    const watching = watch(t, url, ['--', ...BUSY]);
    const named = () => windows.filter((each) => tableOf(each).functions.some(({ name }) => name === 'spin'));
    await until('three windows that name it', () => windows.length >= 3 && named().length >= 3);
    watching.kill('SIGTERM');
    await watching.ended;
  });

  test('windows wait while the server is away, also for a later watch', needs('perf engine'), async (t) => {
    let status = 503;
    const { url, windows } = await collector(t, () => [status, { error: 'the database is away' }]);
    const spool = scratch();
    const first = watch(t, url, ['--service', 'first', '--', 'sleep', '2'], { spool });
    await first.ended;
    assert.equal(first.err.match(/the database is away.*wait in the spool/g).length, 1);
    const waiting = +first.err.match(/(\d+) windows not sent/)[1];
    assert.equal(filesBelow(spool).length, waiting);

    status = 200;
    await watch(t, url, ['--service', 'second', '--', 'true'], { spool }).ended;
    const late = windows.filter(({ params }) => params.get('name') === 'first');
    assert.equal(late.length, waiting);
    assertNoGap(late);
    assert.deepEqual(filesBelow(spool), []);
  });

  test('a full spool drops the oldest windows, and counts them', needs('perf engine'), async (t) => {
    const { url } = await collector(t, () => [503, {}]);
    const spool = scratch();
    const watching = watch(t, url, ['--max-spool', '1', '--', 'sleep', '3'], { spool });
    await watching.ended;
    const drops = [...watching.err.matchAll(/dropped (?:the window|(\d+) windows).*--max-spool/g)];
    assert.ok(drops.reduce((sum, [, count = 1]) => sum + +count, 0) >= 3, watching.err);
    assert.equal(filesBelow(spool).length, 1);
  });

  test('a window that is refused is reported, and holds up no other', needs('perf engine'), async (t) => {
    let count = 0;
    const { url, windows } = await collector(t, () => (count++ ? [200, {}] : [422, { error: 'too many' }]));
    const watching = watch(t, url, ['--', 'sleep', '1.1']);
    await watching.ended;
    assert.match(watching.err, /dropped the window of \d{4}-.*: too many/);
    assert.equal(windows.length, count - 1);
    assert.ok(windows.length);
  });

  test('a named service is followed across a restart', needs('perf engine'), async (t) => {
    const name = `w${process.pid}`;
    const program = workload('five_parts', name);
    const launch = () => start(t, [program, '100000']);
    const { url, windows } = await collector(t);
    // A window can be empty: the first is, if it begins just before a second ends.
    const processesOf = ({ body }) => report(scratchFile('window', body), '--view', 'processes').processes;
    const hasRun = (child) => () =>
      windows.some((each) => tableOf(each).total && processesOf(each).some(({ pid }) => pid === child.pid));
    const first = launch();
    const watching = watch(t, url, ['--name', name, '--wait']);
    await until('a window of the first', hasRun(first));
    first.kill('SIGKILL');
    await until('the news', () => /ended; waiting for it to start again/.test(watching.err));
    const second = launch();
    await until('a window of the second', hasRun(second));
    watching.kill('SIGINT');
    assert.equal(await watching.ended, 0);
    assert.equal(second.exitCode, null);
  });

  test(
    'with no server, the windows go to the store, and the link shows them',
    needs('perf engine'),
    async (t) => {
      const dir = path.join(scratch(), 'store');
      const flags = ['--dir', dir, '--listen', '0', '--no-browser', '--service', 'a b', '--duration', '1.5'];
      const child = start(
        t,
        [binary, 'watch', ...flags, '--', workload('five_parts'), '100000'],
        asOurselves,
      );
      await child.ended;
      assert.match(child.out, /^http:\/\/127.0.0.1:\d+\/s\/a%20b\n/);
      const server = await serverFor(t, [], { dir });
      const reply = await fetch(`${server.url}api/merge?service=a+b&to=folded`);
      assert.match(await reply.text(), /;in_thread;burn_ms /);
      assert.equal(run(['check', '--dir', dir]).status, 0);
    },
  );

  test('a mistake is named before anything starts', () => {
    for (const [flags, message] of [
      [['--window', '0.5', '--', 'true'], /whole number of seconds/],
      [['--server', 'http://127.0.0.1:1', '--dir', 'x', '--', 'true'], /with no --server/],
      [['--server', 'http://127.0.0.1:1', '--spool', '/dev/null/x', '--', 'true'], /--spool: /],
      [['--service', 'shop{region=eu}', '--', 'true'], /give labels with --label/],
      [['--service', '..', '--', 'true'], /--service: a service needs a name/],
      [[], /needs a command/],
    ]) {
      const { status, stderr } = run(['watch', ...flags]);
      assert.equal(status, 125);
      assert.match(stderr, message);
    }
  });
});
