// Who may read and change what.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { ok, root, run, scratch, scratchFile } from '../support/fireside.mjs';
import { assertRefused, sendRaw, serverFor } from '../support/server.mjs';

const TOKEN = 'correct-horse-battery-staple';
const SMALL = 'main;parse 3\nmain;emit 4\n';
const SYMBOLS = `MODULE mac arm64 ${'A'.repeat(32)}0 app\nFUNC 1000 40 0 main\n`;

/** Every row of the route table, so that a new route is checked without being added here. */
function routeTable() {
  const source = fs.readFileSync(`${root}/server/http/routes.c`, 'utf8');
  const rows = [...source.matchAll(/\{ "([A-Z]+)", "([^"]+)",/g)].map(([, method, pattern]) => ({
    method,
    pattern,
  }));
  assert.equal(rows.length, source.match(/ROUTE_(DATA|PAGE|UPLOAD|WINDOW) \}/g).length);
  return rows;
}

// The policy is stated here, and not read from the table that it checks.
const PUBLIC = ['/sign-in', '/assets/**', '/healthz', '/ui/server', '/ui/session'];
const isReadByLink = ({ method, pattern }) =>
  method === 'GET' && /^(\/ui)?\/(p|diff)\/\*|^\/api\/profiles\/\*/.test(pattern);

const isAdding = ({ method, pattern }) =>
  method === 'POST' && /^\/(api\/profiles|api\/symbols|ingest|push\..*)$/.test(pattern);

/** A request that the route would grant. */
function requestFor({ method, pattern }, id, noteId) {
  const path = pattern
    .replace('**', 'profile/main.js')
    .replace('notes/*', `notes/${noteId}`)
    .replace(/^(\/ui\/(p|diff)\/.*)\/\*$/, '$1/meta')
    .replace(/^(\/ui\/service.*)\*$/, '$1meta')
    .replace(/^\/s\/\*/, '/s/secret-service')
    .replace(/^\/(api\/(merge|periods|snapshots)|ui\/service.*)$/, '$&?service=secret-service')
    .replace('/ingest', '/ingest?name=secret-service')
    .replaceAll('*', id);
  const json = { '/ui/session': { token: TOKEN }, '/api/profiles/*': { pinned: true } }[pattern] ?? {
    text: 'x',
  };
  const bodies = { '/api/profiles': SMALL, '/ingest': SMALL, '/api/symbols': SYMBOLS };
  const body = pattern.endsWith('/Push') ? '' : (bodies[pattern] ?? JSON.stringify(json));
  return {
    path: path.slice(1),
    init: { method, body: ['POST', 'PATCH'].includes(method) ? body : undefined },
  };
}

for (const flags of [[], ['--private']]) {
  test(['every route checks the token', ...flags].join(' with '), async (t) => {
    const server = await serverFor(t, flags, { token: TOKEN });
    const uploader = ok(['token', 'add', 'ci', '--role', 'upload', '--dir', server.dir]).trim();
    await server.fetch('ingest?name=secret-service', { method: 'POST', body: SMALL });
    for (const [index, route] of routeTable().entries()) {
      const id = await server.upload(SMALL, { name: `secret-${index}` });
      const note = await server.json(`api/profiles/${id}/notes`, 'POST', { text: 'x' });
      const { path, init } = requestFor(route, id, note.id);
      const isOpen = PUBLIC.includes(route.pattern) || (isReadByLink(route) && !flags.length);
      for (const token of [null, 'wrong', TOKEN.slice(0, -1), `${TOKEN}x`, uploader, TOKEN]) {
        // Each route is tried from an address of its own, since wrong tokens slow their sender.
        const headers = { 'X-Forwarded-For': `192.0.2.${index}` };
        if (token) headers.Authorization = `Bearer ${token}`;
        const reply = await fetch(server.url + path, { ...init, headers });
        const text = await reply.text();
        const context = `${route.method} ${route.pattern} with ${token}: ${reply.status} ${text}`;
        const refusal = token === uploader ? 403 : 401;
        if (token === uploader && isAdding(route)) assert.ok(reply.ok, context);
        else if (isOpen || token === TOKEN) assert.ok(reply.ok, context);
        else assert.ok(reply.status === refusal && !text.includes('secret-'), context);
      }
    }
    await server.stop();
    assert.ok(!server.log().includes(TOKEN.slice(0, -1)));
  });
}

test('the HTTP reference lists every public route', () => {
  const reference = fs.readFileSync(`${root}/docs/http.md`, 'utf8').replace(/\b(ID|N)\b/g, '*');
  for (const { method, pattern } of routeTable().filter((route) => route.pattern.startsWith('/api/'))) {
    assert.ok(reference.includes(`\`${method} ${pattern}\``), `${method} ${pattern}`);
  }
});

test('a browser signs in once, and only its own pages can use the cookie', async (t) => {
  const tokenFile = scratchFile('token', `${TOKEN}\n`);
  const server = await serverFor(t, ['--token-file', tokenFile]);
  const signIn = (token) => server.fetch('ui/session', { method: 'POST', body: JSON.stringify({ token }) });
  assert.equal((await signIn('wrong')).status, 401);
  const setCookie = (await signIn(TOKEN)).headers.get('set-cookie');
  assert.match(setCookie, /; HttpOnly; SameSite=Lax$/);
  assert.ok(!setCookie.includes(TOKEN));

  const [Cookie] = setCookie.split(';');
  const upload = (url, ...headers) => sendRaw(url, 'POST /api/profiles', 'Host: box:1', ...headers);
  assert.match(await upload(server.url, `Cookie: ${Cookie}`, 'Origin: http://box:1'), /^HTTP\S+ 422/);
  assert.match(await upload(server.url, `Cookie: ${Cookie}`, 'Origin: http://box:2'), /^HTTP\S+ 403/);
  assert.match(await upload(server.url, `Cookie: ${Cookie.replace('=', '=9')}`), /^HTTP\S+ 401/);
  await server.stop();
  for (const [token, status] of [
    [TOKEN, 422],
    ['a new token', 401],
  ]) {
    const next = await serverFor(t, [], { token, dir: server.dir });
    assert.match(await upload(next.url, `Cookie: ${Cookie}`), new RegExp(`^HTTP\\S+ ${status}`));
  }
});

test('signing out ends that session, and only that one', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const signIn = async () => {
    const body = JSON.stringify({ token: TOKEN });
    const reply = await server.fetch('ui/session', { method: 'POST', body });
    return { Cookie: reply.headers.get('set-cookie').split(';')[0] };
  };
  const [first, second] = [await signIn(), await signIn()];
  await fetch(`${server.url}ui/session`, { method: 'DELETE', headers: first });
  const list = (headers) => fetch(`${server.url}api/profiles`, { headers });
  assert.equal((await list(second)).status, 200);
  await assertRefused(await list(first), 401, /Authorization: Bearer/);
  await assertRefused(await list({ ...first, 'User-Agent': 'Mozilla/5.0' }), 401, /^you need to sign in/);
});

test('a token may be the password of Basic, but not from a foreign page', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const cases = [
    [200, btoa(`:${TOKEN}`)],
    [200, btoa(`anyone:${TOKEN}`)],
    [401, btoa(TOKEN)],
    [401, '!!!'],
    [403, btoa(`:${TOKEN}`), { Origin: 'http://foreign.example' }],
  ];
  for (const [status, pair, more] of cases) {
    const headers = { Authorization: `Basic ${pair}`, ...more };
    const reply = await server.fetch('api/profiles', { headers });
    assert.equal(reply.status, status, pair);
  }
});

test('the first named token closes an open server, and revoking the last leaves it closed', async (t) => {
  const server = await serverFor(t);
  const token = (...args) => run(['token', ...args, '--dir', server.dir]);
  assert.equal((await server.fetch('api/profiles')).status, 200);
  const headers = { Authorization: `Bearer ${token('add', 'ada', '--role', 'write').stdout.trim()}` };
  assert.equal((await server.fetch('api/profiles')).status, 401);
  assert.equal((await server.fetch('api/profiles', { headers })).status, 200);
  for (const [args, reason] of [
    [['add', 'ada', '--role', 'write'], /named 'ada' already/],
    [['add', 'bob'], /--role upload or --role write/],
    [['add', 'a\nb', '--role', 'write'], /a token's name/],
    [['revoke', 'bob'], /no token is named 'bob'/],
    [[], /token takes/],
  ])
    assert.match(token(...args).stderr, reason);
  token('revoke', 'ada');
  await server.stop();
  const next = await serverFor(t, [], { dir: server.dir });
  for (const init of [{}, { headers }]) assert.equal((await next.fetch('api/profiles', init)).status, 401);
});

test('a sign-in proxy is believed only from its own address, and signs notes', async (t) => {
  const flags = ['--auth-header', 'X-Forwarded-Email', '--trusted-proxy', '::1'];
  const through = (network) => serverFor(t, [...flags, '--trusted-proxy', network]);
  const [near, far] = await Promise.all([through('127.0.0.0/31'), through('127.0.0.2/31')]);
  const [user, host] = ['x-forwarded-email: ada@example.com', 'Host: 127.0.0.1'];
  const cases = [
    [near, 200, host, user],
    [near, 200, host, user, 'Authorization: Bearer of-the-proxy'],
    [near, 401, host],
    [near, 401, host, 'X-Forwarded-Email: '],
    [near, 400, host, user, 'X-Forwarded-Email: eve@example.com'],
    [near, 403, host, user, 'Origin: http://foreign.example'],
    [near, 403, 'Host: foreign.example', user],
    [far, 401, host, user],
    [far, 401, host, user, 'X-Forwarded-For: 127.0.0.2'],
  ];
  for (const [server, status, ...headers] of cases) {
    const reply = await sendRaw(server.url, 'GET /api/profiles', ...headers);
    assert.equal(reply.split(' ')[1], `${status}`, headers.join());
  }
  const headers = { 'X-Forwarded-Email': 'ada@example.com' };
  const post = async (path, body) => (await near.fetch(path, { method: 'POST', headers, body })).json();
  const { id } = await post('api/profiles', SMALL);
  const note = await post(`api/profiles/${id}/notes`, JSON.stringify({ text: 'x', author: 'someone else' }));
  assert.equal(note.author, 'ada@example.com');
});

test('with no token, a foreign Host or Origin is refused', async (t) => {
  const server = await serverFor(t, ['--base-url', 'https://Profiles.example/team']);
  const cases = [
    [200, 'Host: localhost:9999'],
    [200, 'Host: [::1]:80'],
    [200, 'Host: 127.0.0.1', 'Origin: http://localhost:9999'],
    [200, 'Host: profiles.example', 'Origin: https://profiles.example'],
    [403, 'Host: foreign.example'],
    [403, 'Host: localhost.foreign.example'],
    [403, 'Host: 127.0.0.1.foreign.example'],
    [403, 'Host: localhost', 'Origin: http://foreign.example'],
    [403, 'Host: localhost', 'Origin: null'],
  ];
  for (const [status, ...headers] of cases) {
    const reply = await sendRaw(server.url, 'GET /api/profiles', ...headers);
    assert.equal(reply.split(' ')[1], `${status}`, headers.join());
  }
});

test('serve refuses settings that would expose or lose profiles', async (t) => {
  const taken = new URL((await serverFor(t)).url).host;
  const cases = [
    [['--listen', '0.0.0.0:0'], /needs a token; make one with .*FIRESIDE_TOKEN/],
    [['--private'], /--private needs a token/],
    [['--token-file', scratchFile('token', '\n')], /token file is empty/],
    [['--auth-header', 'X-User'], /--trusted-proxy/],
    [['--trusted-proxy', '10.0.0.0/33'], /takes an IP address/],
    [['--cache-disk', '1G'], /--database and --bucket/],
    [['--keep', '30'], /with its unit/],
    [['--tls-cert', scratchFile('cert', 'x')], /needs both/],
    [
      ['--tls-cert', scratchFile('cert', 'x'), '--tls-key', scratchFile('key', 'x')],
      /certificate and its key/,
    ],
    [['--base-url', 'example.com'], /takes a URL/],
    [['--listen', 'nonsense'], /HOST:PORT/],
    [['--listen', taken], /already in use/],
    [['--dir', scratchFile('file', '')], /not a folder/],
  ];
  for (const [flags, reason] of cases) {
    const { status, stdout, stderr } = run([
      'serve',
      '--listen',
      '127.0.0.1:0',
      '--dir',
      scratch(),
      ...flags,
    ]);
    assert.deepEqual([status, stdout, stderr.split('\n').length], [2, '', 2], stderr);
    assert.match(stderr, reason);
  }
});
