// fireside push, against the real server and against unreliable ones.
import assert from 'node:assert/strict';
import http from 'node:http';
import test from 'node:test';
import { ok, scratchFile } from '../support/fireside.mjs';
import { listenFor, runAsync, serverFor } from '../support/server.mjs';

const TOKEN = 'correct-horse-battery-staple';
const small = (name = 'cpu.folded') => scratchFile(name, 'main;parse 3\nmain;emit 4\n');

test('push prints a link for each file, and goes on past a bad one', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const env = { FIRESIDE_SERVER: server.url, FIRESIDE_TOKEN: TOKEN };
  const files = [small('a.folded'), scratchFile('prose.txt', 'dear reader'), small('b.folded')];
  const { status, stdout, stderr } = await runAsync(['push', ...files, '--label', 'k=a&b c'], env);
  const { profiles } = await server.json('api/profiles?order=asc');
  assert.deepEqual(
    profiles.map(({ name, labels }) => `${name} ${labels.k}`),
    ['a.folded a&b c', 'b.folded a&b c'],
  );
  assert.deepEqual([status, stdout], [2, profiles.map(({ url }) => `${url}\n`).join('')]);
  assert.match(stderr, /^fireside: \S+prose\.txt: .*not a profile.*422\)\n$/);

  const diff = await runAsync(['push', '--diff', files[0], files[2], '--label', 'k=a&b c'], env);
  assert.equal(diff.stdout, `${server.url}diff/${profiles[0].id}/${profiles[1].id}\n`);
  const refused = await runAsync(['push', ...files], { ...env, FIRESIDE_TOKEN: 'wrong' });
  assert.match(refused.stderr, /^fireside: .*refused the token.*FIRESIDE_TOKEN.*\n$/);
});

test('push tries again after a lost reply or a busy server, and the profile is stored once', async (t) => {
  const server = await serverFor(t);
  let attempts = 0;
  const unreliable = http.createServer(async (request, reply) => {
    const pieces = [];
    for await (const piece of request) pieces.push(piece);
    if (++attempts === 2) return reply.writeHead(503).end();
    const answer = await server.fetch(request.url, { method: 'POST', body: Buffer.concat(pieces) });
    if (attempts === 1) return request.socket.destroy();
    reply.writeHead(answer.status).end(await answer.text());
  });
  const { status, stdout } = await runAsync(['push', small(), '--server', await listenFor(t, unreliable)]);
  const { profiles } = await server.json('api/profiles');
  assert.deepEqual([status, attempts, [stdout.trim()]], [0, 3, profiles.map(({ url }) => url)]);
});

test('push explains a server that is not Fireside, and follows no redirect', async (t) => {
  const cases = [
    [200, {}, /not as Fireside would/],
    [413, {}, /proxy's limit/],
    [307, { Location: '/moved' }, /redirects to .*\/moved/],
    [503, {}, /answered 503/],
  ];
  for (const [code, headers, reason] of cases) {
    let requests = 0;
    const other = http.createServer((_, reply) => reply.writeHead(code, headers).end(`${++requests}`));
    const url = await listenFor(t, other);
    const { status, stdout, stderr } = await runAsync(['push', small(), '--server', url, '--retries', '0']);
    assert.deepEqual([status, stdout, requests], [2, '', 1]);
    assert.match(stderr, reason);
  }
});

test('push --redact sends nothing private, and a recording is named after its program', async (t) => {
  const server = await serverFor(t);
  const header = {
    command: ['/home/someone/bin/app', '--password=hunter2'],
    host: 'private-host',
    labels: { k: 'v' },
  };
  const recording = { ...JSON.parse(ok(['convert', small(), '--to', 'json'])), header };
  const file = scratchFile('fireside.json', JSON.stringify(recording));
  const { stderr } = await runAsync(['push', file, '--redact', '--server', server.url]);
  const [profile] = (await server.json('api/profiles')).profiles;
  assert.deepEqual([stderr, profile.name, profile.total, profile.labels], ['', 'app', 7, { k: 'v' }]);
  assert.doesNotMatch(
    await (await server.fetch(`api/profiles/${profile.id}/raw`)).text(),
    /someone|hunter2|private-host/,
  );
});
