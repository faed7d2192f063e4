// Limits answer by name, and the server outlives whatever an upload does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import zlib from 'node:zlib';
import {
  assertRefused,
  childrenOf,
  connect,
  eventually,
  filesBelow,
  foldedStacks,
  sendRaw,
  serverFor,
} from '../support/server.mjs';

const SMALL = 'main;parse 3\nmain;emit 4\n';
const post = (server, body) => server.fetch('api/profiles', { method: 'POST', body });
const uploadHead = (header) => `POST /api/profiles HTTP/1.1\r\nHost: localhost\r\n${header}\r\n\r\n`;

/** A small upload that takes seconds to import. */
const SLOW = Buffer.concat(Array(1000).fill(zlib.gzipSync('main;parse;lex 1\n'.repeat(100_000))));

/** Starts a slow import, and stops its child where it stands. */
async function stalledImport(server) {
  const reply = server.fetch('api/profiles', {
    method: 'POST',
    body: SLOW,
    headers: { 'Fireside-Ticket': 'slow' },
  });
  reply.catch(() => {});
  await eventually(async () => (await server.json('ui/uploads/slow')).done > 0);
  const [pid] = childrenOf(server, 'index');
  process.kill(pid, 'SIGSTOP');
  return { reply, pid };
}

test('a large upload is refused at once, with or without a length', async (t) => {
  const server = await serverFor(t, ['--max-upload', '64K']);
  const refusal = /^HTTP\S+ 413[^]*64\.0 KiB.*--max-upload/;
  assert.match(
    await sendRaw(
      server.url,
      'POST /api/profiles',
      'Host: localhost',
      'Content-Length: 18446744073709551614',
    ),
    refusal,
  );
  const { socket, reply } = await connect(server.url);
  socket.write(`${uploadHead('Transfer-Encoding: chunked')}20000\r\n${'x'.repeat(0x20000)}\r\n`);
  assert.match(await reply, refusal);
  await assertRefused(await post(server, Buffer.alloc(8 << 20)), 413, /--max-upload/);
  assert.deepEqual(filesBelow(`${server.dir}/drafts`), []);
  await server.upload(SMALL);
});

test('imports are bounded in size, memory and time', async (t) => {
  const cases = [
    ['--max-size', '1M', SLOW],
    ['--max-memory', '1M', foldedStacks(50_000)],
    ['--import-timeout', '1ms', SLOW],
  ];
  for (const [flag, value, body] of cases) {
    const server = await serverFor(t, [flag, value]);
    await assertRefused(await post(server, body), 413, new RegExp(flag));
    assert.equal((await server.json('healthz')).status, 'ok');
    assert.deepEqual([childrenOf(server, 'index'), filesBelow(`${server.dir}/drafts`)], [[], []]);
  }
});

test('a stuck import blocks no reader, holds no socket, and its death costs one upload', async (t) => {
  const server = await serverFor(t, ['--max-imports', '1']);
  const id = await server.upload(SMALL);
  const { reply, pid } = await stalledImport(server);
  const held = fs.readdirSync(`/proc/${pid}/fd`).map((fd) => fs.readlinkSync(`/proc/${pid}/fd/${fd}`));
  assert.deepEqual(
    held.filter((target) => /socket|lock|sqlite/.test(target)),
    [],
  );
  const queued = server.fetch('api/profiles', {
    method: 'POST',
    body: 'a 1\n',
    headers: { 'Fireside-Ticket': 'next' },
  });
  await eventually(async () => (await server.json('ui/uploads/next')).state === 'waiting');
  assert.equal((await server.json(`ui/p/${id}/graph`)).total, 7);
  assert.deepEqual(childrenOf(server, 'index'), [pid]);
  process.kill(pid, 'SIGKILL');
  await assertRefused(await reply, 500, /killed/);
  assert.equal((await queued).status, 201);
});

test('an import dies with its server', async (t) => {
  const server = await serverFor(t);
  const { pid } = await stalledImport(server);
  await server.stop('SIGKILL');
  const state = () => fs.promises.readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ') Z');
  await eventually(async () => (await state()).includes(') Z'));
});

test('a silent client is told of the time-out, which a long import does not count towards', async (t) => {
  const server = await serverFor(t, ['--idle-timeout', '1']);
  const slow = await stalledImport(server);
  const { socket, reply } = await connect(server.url);
  socket.write(`${uploadHead('Content-Length: 100')}main`);
  assert.match(await reply, /^HTTP\S+ 408[^]*--idle-timeout/);
  process.kill(slow.pid, 'SIGKILL');
  await assertRefused(await slow.reply, 500, /killed/);
});

test('an upload that is cancelled is not stored, and one whose sender closes its own half is', async (t) => {
  const server = await serverFor(t, ['--max-imports', '1']);
  const { pid } = await stalledImport(server);
  const send = async (ticket) => {
    const client = await connect(server.url);
    const body = `${ticket} 1\n`;
    client.socket.write(uploadHead(`Fireside-Ticket: ${ticket}\r\nContent-Length: ${body.length}`) + body);
    await eventually(async () => (await server.json(`ui/uploads/${ticket}`)).state === 'waiting');
    return client;
  };
  const [patient, gone] = [await send('patient'), await send('gone')];
  patient.socket.end();
  gone.socket.destroy();
  await eventually(async () => (await server.json('ui/uploads/gone')).state === 'unknown');
  process.kill(pid, 'SIGKILL');
  assert.match(await patient.reply, /^HTTP\S+ 201/);
  assert.equal((await server.json('api/profiles')).total, 1);
});

test('only as many profiles stay mapped as --cache-memory allows', async (t) => {
  const server = await serverFor(t, ['--cache-memory', '64K']);
  for (const tag of ['a', 'b', 'c']) {
    const id = await server.upload(foldedStacks(2000, tag));
    assert.equal((await server.json(`ui/p/${id}/graph`)).total, 2000);
  }
  assert.equal(fs.readFileSync(`/proc/${server.child.pid}/maps`, 'utf8').match(/\.index$/gm).length, 1);
});

test('SIGTERM lets an upload finish, and takes no new connection', async (t) => {
  const server = await serverFor(t);
  await connect(server.url); // An idle connection is not waited for.
  const { socket, reply, received } = await connect(server.url);
  socket.write(uploadHead(`Expect: 100-continue\r\nContent-Length: ${SMALL.length}`));
  await eventually(() => received().includes('100 Continue'));
  const stopped = server.stop('SIGTERM');
  await eventually(() =>
    connect(server.url).then(
      () => false,
      () => true,
    ),
  );
  socket.write(SMALL);
  assert.match(await reply, /HTTP\S+ 201/);
  assert.equal(await stopped, 0);
});
