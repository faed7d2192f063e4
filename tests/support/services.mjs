// Starts PostgreSQL, MinIO and nginx on free ports of loopback, each with a folder and credentials of
// its own, and kills them when the tests end.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { root, scratch, scratchFile } from './fireside.mjs';
import { eventually, startServer } from './server.mjs';

const MINIO = `${root}/build/conda/minio/bin/minio`;
const [USER, PASSWORD] = ['fireside', 'only-for-this-test'];
const NOBODY = 65534;

export async function freePort() {
  const listener = net.createServer();
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

const services = new Set();
process.on('exit', () => services.forEach((service) => service.signal('SIGKILL')));

/** A program that can be killed and started again. `signal` reaches its children too. */
async function startService(program, args, options, isReady) {
  let child, exited;
  let log = '';
  const service = {
    signal(name) {
      if (child.exitCode !== null || child.signalCode) return;
      child.kill('SIGSTOP'); // So that it starts no more.
      const children = fs.readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8');
      for (const pid of children.match(/\d+/g) ?? []) process.kill(Number(pid), name);
      child.kill(name);
    },
    async kill() {
      service.signal('SIGKILL');
      await exited;
    },
    async start() {
      // PostgreSQL refuses to start until the last of its killed processes has gone.
      for (let attempt = 1; ; attempt++) {
        child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'], ...options });
        child.stderr.setEncoding('utf8').on('data', (text) => (log = (log + text).slice(-4000)));
        exited = once(child, 'exit');
        await eventually(async () => child.exitCode !== null || (await isReady()));
        if (child.exitCode === null) return;
        assert.ok(attempt < 50, `${program} did not start: ${log}`);
      }
    },
  };
  services.add(service);
  await service.start();
  return service;
}

const answers = (url) =>
  fetch(url).then(
    (reply) => reply.ok,
    () => false,
  );

/** Besides `kill`, `start` and `signal`, it has `createDatabase()`, which gives a URL, and `sql`. */
export async function startPostgres(settings = []) {
  const bin = execFileSync('pg_config', ['--bindir'], { encoding: 'utf8' }).trim();
  const data = `${scratch()}/data`;
  const owner = { cwd: '/', ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  const password = scratchFile('password', PASSWORD);
  const flags = ['--no-sync', '--encoding=UTF8', '--locale=C.UTF-8', '--auth=scram-sha-256'];
  execFileSync(`${bin}/initdb`, [...flags, `--username=${USER}`, `--pwfile=${password}`, data], owner);
  const port = await freePort();
  const urlOf = (name) => `postgresql://${USER}:${PASSWORD}@127.0.0.1:${port}/${name}`;
  const own = ['listen_addresses=127.0.0.1', `port=${port}`, 'unix_socket_directories='];
  const options = [...own, ...settings].flatMap((line) => ['-c', line]);
  const service = await startService(
    `${bin}/postgres`,
    ['-D', data, ...options],
    owner,
    () => spawnSync(`${bin}/pg_isready`, ['-d', urlOf('postgres')]).status === 0,
  );
  const sql = (url, input) =>
    execFileSync(`${bin}/psql`, ['-XqAt', '-v', 'ON_ERROR_STOP=1', url], { input, encoding: 'utf8' }).trim();
  let count = 0;
  /** Its owner is no superuser, and its locale does not sort as bytes do. */
  function createDatabase() {
    const name = `store_${++count}`;
    sql(
      urlOf('postgres'),
      `CREATE ROLE ${name} LOGIN PASSWORD '${PASSWORD}';
       CREATE DATABASE ${name} OWNER ${name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US';`,
    );
    return urlOf(name).replace(USER, name);
  }
  return { ...service, bin, sql, createDatabase };
}

/** Besides `kill`, `start` and `signal`, it has `env` for a server, and `s3(method, path, body)`. */
export async function startMinio() {
  assert.ok(fs.existsSync(MINIO), "MinIO is missing; 'make test-all' installs it");
  const home = scratch();
  const endpoint = `http://127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    MINIO_ROOT_USER: USER,
    MINIO_ROOT_PASSWORD: PASSWORD,
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
    MINIO_BROWSER: 'off',
  };
  const args = ['server', '--quiet', '--address', new URL(endpoint).host, `${home}/data`];
  const service = await startService(MINIO, args, { env }, () => answers(`${endpoint}/minio/health/cluster`));
  function s3(method, path, input = '') {
    const hash = createHash('sha256').update(input).digest('hex');
    const signed = ['--aws-sigv4', 'aws:amz:us-east-1:s3', '--user', `${USER}:${PASSWORD}`];
    const body = method === 'PUT' ? ['--data-binary', '@-'] : [];
    const flags = ['-sSf', '--noproxy', '*', '-X', method, '-H', `x-amz-content-sha256: ${hash}`];
    return execFileSync('curl', [...flags, ...signed, ...body, `${endpoint}/${path}`], { input });
  }
  const client = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: USER,
    AWS_SECRET_ACCESS_KEY: PASSWORD,
    AWS_SESSION_TOKEN: '',
    no_proxy: '127.0.0.1',
  };
  return { ...service, s3, env: client };
}

/** Starts both. `createStore()` gives an empty shared store, as store-suite.mjs describes one. */
export async function startServices(settings) {
  const [minio, postgres] = await Promise.all([startMinio(), startPostgres(settings)]);
  let count = 0;
  function createStore() {
    const bucket = `bucket-${++count}`;
    const database = postgres.createDatabase();
    minio.s3('PUT', bucket);
    const env = { ...minio.env, FIRESIDE_DATABASE: database, FIRESIDE_BUCKET: `s3://${bucket}/team/a` };
    function keys(folder, after = '') {
      const query = `list-type=2&prefix=team%2Fa%2F${folder}&start-after=${encodeURIComponent(after)}`;
      const xml = `${minio.s3('GET', `${bucket}?${query}`)}`;
      const page = [...xml.matchAll(/<Key>(.*?)</g)].map(([, key]) => key);
      return xml.includes('<IsTruncated>true') ? [...page, ...keys(folder, page.at(-1))] : page;
    }
    const files = (folder = 'blobs') => keys(folder).map((key) => `${bucket}/${key}`);
    return {
      env,
      flags: [],
      files,
      write: (file, bytes) => minio.s3('PUT', file, bytes),
      remove: (file) => minio.s3('DELETE', file),
      sql: (text) => postgres.sql(database, text),
      start: (flags, options) => startServer(flags, { ...options, env }),
    };
  }
  return { postgres, minio, createStore, stop: () => Promise.all([postgres.kill(), minio.kill()]) };
}

/** nginx, with the `upstream` and the `location` of docs/deployment.md. Its `url` has their path. */
export async function startNginx(ports) {
  const manual = fs.readFileSync(`${root}/docs/deployment.md`, 'utf8');
  const block = (name) => manual.match(new RegExp(`^${name} [^]*?^}`, 'm'))[0];
  const members = ports.map((port) => `server 127.0.0.1:${port} max_fails=0;`).join('');
  const folder = scratch();
  const port = await freePort();
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  fs.writeFileSync(
    `${folder}/nginx.conf`,
    `daemon off; pid nginx.pid; events {}
     http { ${paths.join(' ')} access_log off;
       ${block('upstream').replace(/( *server .*\n)+/, members)}
       server { listen 127.0.0.1:${port}; location = /ready { return 200; }
         ${block('location').replace('127.0.0.1:3473', 'fireside')} } }`,
  );
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'];
  const origin = `http://127.0.0.1:${port}`;
  const service = await startService('/usr/sbin/nginx', args, {}, () => answers(`${origin}/ready`));
  return { ...service, url: `${origin}/fireside/` };
}
