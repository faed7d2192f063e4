// Real servers, whose workers are running before the recording starts. Both listen on loopback.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { test } from 'node:test';
import { report, scratch } from '../support/fireside.mjs';
import {
  engines,
  recordOk,
  runnable,
  share,
  stacks,
  start,
  unprivileged,
  until,
  userStacks,
  weight,
} from '../support/recording.mjs';

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const childrenOf = (pid) =>
  fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);

/** Records on each engine, and checks that those workers have whole stacks that pass through `loop`. */
function assertRecorded(t, target, workers, title, loop) {
  for (const engine of engines.filter(({ skip }) => !skip)) {
    const { file } = recordOk([...target, '--children', '--duration', '2', '--no-source'], engine);
    const busy = report(file, '--view', 'processes').processes.filter(
      ({ command, total }) => title.test(command) && total > 0,
    );
    assert.ok(busy.length >= 2 && busy.every(({ pid }) => workers.includes(pid)), JSON.stringify(busy));
    const all = userStacks(stacks(file));
    const whole = share(all, (frames) => frames[0] !== '[cut]');
    t.diagnostic(`${engine.name}: ${(100 * whole).toFixed(1)}% of ${weight(all)} stacks are whole`);
    assert.ok(whole > 0.98);
    assert.ok(share(all, loop) > 0.9);
  }
}

test("--pid POSTMASTER --children has whole stacks for PostgreSQL's backends", async (t) => {
  const bin = path.join('/usr/lib/postgresql', fs.readdirSync('/usr/lib/postgresql').at(-1), 'bin');
  const cwd = scratch();
  const password = 'only for this test';
  const env = { PGHOST: '127.0.0.1', PGPORT: `${await freePort()}`, PGUSER: 'bench', PGPASSWORD: password };
  const run = (name, ...args) =>
    execFileSync(path.join(bin, name), args, { cwd, env, stdio: 'pipe', ...unprivileged });
  fs.writeFileSync(path.join(cwd, 'password'), password);
  run('initdb', '-D', 'data', '-U', 'bench', '--pwfile=password', '-A', 'scram-sha-256', '--no-sync');
  const settings = ['-D', 'data', '-F', '-h', '127.0.0.1', '-k', ''];
  const server = start(t, [path.join(bin, 'postgres'), ...settings], { cwd, env });
  try {
    await until('PostgreSQL', () => server.err.includes('ready to accept'));
    run('pgbench', '-i', 'postgres');
    const flags = ['-S', '-c', '2', '-T', '600', '-P', '1', 'postgres'];
    const load = start(t, [path.join(bin, 'pgbench'), ...flags], { env });
    await until('pgbench', () => load.err.includes('progress'));
    assertRecorded(t, ['--pid', `${server.pid}`], childrenOf(server.pid), /bench postgres/, 'PostgresMain');
    assert.equal(load.exitCode, null, load.err);
    assert.doesNotMatch(server.err, /ERROR|FATAL|PANIC/);
  } finally {
    server.kill('SIGQUIT');
    await server.ended;
  }
});

test("--name with --children has whole stacks for nginx's workers", async (t) => {
  const cwd = scratch();
  const port = await freePort();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path t;`,
  );
  fs.writeFileSync(path.join(cwd, 'page.html'), Array.from({ length: 20000 }, (_, i) => i * i).join());
  fs.writeFileSync(
    path.join(cwd, 'nginx.conf'),
    `daemon off; worker_processes 2; pid pid; events {}
     http { access_log off; gzip on; ${temporary.join(' ')}
     server { listen 127.0.0.1:${port} reuseport; root .; } }`,
  );
  const name = `fs${process.pid}nginx`;
  const server = start(t, [runnable('/usr/sbin/nginx', name), '-p', cwd, '-c', 'nginx.conf', '-e', 'stderr']);
  try {
    await until('its workers', () => childrenOf(server.pid).length === 2);
    const url = `http://127.0.0.1:${port}/page.html?[1-1000000]`;
    const flags = ['-s', '--noproxy', '*', '-H', 'Accept-Encoding: gzip', '-H', 'Connection: close'];
    const load = start(t, ['sh', '-c', 'exec curl "$@" > /dev/null', 'sh', ...flags, url]);
    assertRecorded(
      t,
      ['--name', name],
      childrenOf(server.pid),
      /worker process/,
      'ngx_process_events_and_timers',
    );
    load.kill();
    assert.doesNotMatch(server.err, /\[(alert|crit|emerg)\]/);
  } finally {
    server.kill('SIGTERM');
    await server.ended;
  }
});
