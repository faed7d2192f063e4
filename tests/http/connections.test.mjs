// No client can keep the others out by stalling, by holding every connection, or by guessing tokens.
import assert from 'node:assert/strict';
import test from 'node:test';
import { connect, eventually, metric, sendRaw, serverFor } from '../support/server.mjs';

const TOKEN = 'correct-horse-battery-staple';
const get = (server, path, ...headers) => sendRaw(server.url, `GET ${path}`, 'Host: localhost', ...headers);

/** Sends `head`, and then a byte every tenth of a second. */
async function trickle(t, server, head) {
  const client = await connect(server.url);
  client.socket.write(head);
  const timer = setInterval(() => client.socket.write('x'), 100);
  t.after(() => clearInterval(timer));
  return client;
}

/** An upload that has been let in, and never sends its body. */
async function holdUpload(server, client) {
  const connection = await connect(server.url);
  const headers = `X-Forwarded-For: ${client}\r\nExpect: 100-continue\r\nContent-Length: 9`;
  connection.socket.write(`POST /api/profiles HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n\r\n`);
  await eventually(() => connection.received().includes('100 Continue'));
  return connection;
}

test('a request that trickles in is timed out, wherever it stalls', async (t) => {
  const server = await serverFor(t, ['--header-timeout', '500ms', '--idle-timeout', '1']);
  const heads = [
    'GET /',
    'GET /healthz HTTP/1.1\r\nX-Slow: ',
    'POST /ui/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n',
    'GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /',
  ];
  const clients = await Promise.all(heads.map((head) => trickle(t, server, head)));
  const replies = await Promise.all(clients.map(({ reply }) => reply));
  assert.match(replies[1], /^HTTP\S+ 408[^]*--header-timeout/);
});

test('stalling clients give way, however many there are', async (t) => {
  const server = await serverFor(t, ['--max-connections', '8', '--header-timeout', '10m', '--quiet']);
  for (let count = 0; count < 400; count++) {
    (await connect(server.url)).socket.write('GET /healthz HTTP/1.1\r\nX-Slow: ');
    if (count % 50 === 49) assert.match(await get(server, '/healthz'), /^HTTP\S+ 200/);
  }
  assert.match(await get(server, '/api/profiles'), /^HTTP\S+ 200/);
  assert.ok((await metric(server, 'fireside_connections')) <= 8 + 130);
});

test('a full server says so, answers /healthz, and lets no one client have all of it', async (t) => {
  const server = await serverFor(t, ['--max-connections', '2']);
  const held = [await holdUpload(server, '192.0.2.1'), await holdUpload(server, '192.0.2.1')];
  assert.match(
    await get(server, '/api/profiles', 'X-Forwarded-For: 192.0.2.1'),
    /^HTTP\S+ 503[^]*Retry-After[^]*--max-connections/,
  );
  assert.match(await get(server, '/healthz', 'X-Forwarded-For: 192.0.2.1'), /^HTTP\S+ 200/);
  assert.match(await get(server, '/api/profiles', 'X-Forwarded-For: 192.0.2.2'), /^HTTP\S+ 200/);
  await Promise.race(held.map(({ reply }) => reply));
});

test('wrong tokens are slowed, but not other addresses or a token that has worked', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const bearer = async (token, client = '192.0.2.1') => {
    const headers = { Authorization: `Bearer ${token}`, 'X-Forwarded-For': `198.51.100.7, ${client}` };
    return (await server.fetch('api/profiles', { headers })).status;
  };
  const signIn = async (token) => {
    const init = {
      method: 'POST',
      body: JSON.stringify({ token }),
      headers: { 'X-Forwarded-For': '192.0.2.1' },
    };
    return (await fetch(`${server.url}ui/session`, init)).status;
  };
  assert.equal(await bearer(TOKEN), 200);
  const start = performance.now();
  for (let guess = 0; guess < 14; guess++)
    assert.equal(await (guess % 2 ? bearer : signIn)(`guess ${guess}`), 401);
  assert.ok(performance.now() - start >= 400);
  const burst = Array.from({ length: 150 }, (_, guess) => bearer(`burst ${guess}`));
  await Promise.any(burst.map(async (status) => assert.equal(await status, 429)));
  assert.deepEqual([await bearer(TOKEN), await bearer(TOKEN, '192.0.2.2')], [200, 200]);
  burst.forEach((status) => status.catch(() => {}));
});

test('a cookie is found among malformed ones, and a whole URL may be the target', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const signedIn = await fetch(`${server.url}ui/session`, {
    method: 'POST',
    body: JSON.stringify({ token: TOKEN }),
  });
  const [ours] = signedIn.headers.get('Set-Cookie').split(';');
  for (const others of ['list=a,b', 'json={"a": 1}', 'quote="open', 'bare']) {
    assert.match(await get(server, '/api/profiles', `Cookie: ${others}; ${ours}; ${others}`), /^HTTP\S+ 200/);
  }
  assert.match(await get(server, '/api/profiles', 'Cookie: a=b', `Cookie: ${ours}`), /^HTTP\S+ 200/);
  assert.match(await get(server, '/api/profiles', `Cookie: x${ours}`), /^HTTP\S+ 401/);
  assert.match(await get(server, 'http://localhost:1/api/profiles?limit=7', `Cookie: ${ours}`), /"limit":7/);
  assert.match(await get(server, 'http://localhost', `Cookie: ${ours}`), /^HTTP\S+ 200[^]*<title>Profiles/);
});
