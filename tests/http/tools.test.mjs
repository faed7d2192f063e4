// What other programs do with a server: read links, resume downloads, retry, and scrape its figures.
import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import test from 'node:test';
import { promisify } from 'node:util';
import { ok, scratch, scratchFile } from '../support/fireside.mjs';
import {
  assertRefused,
  eventually,
  filesBelow,
  listenFor,
  metric,
  runAsync,
  serverFor,
} from '../support/server.mjs';

const TOKEN = 'correct-horse-battery-staple';
const stacks = (parse) => `main;parse ${parse}\nmain;emit 400\n`;
const SOME_ID = '0123456789abcdef'.repeat(2);

test('commands read a link as they read its file', async (t) => {
  const server = await serverFor(t);
  const files = [300, 900, 910].map((cost) => scratchFile(`${cost}.folded`, stacks(cost)));
  const ids = await Promise.all(files.map((file) => server.upload(fs.readFileSync(file))));
  const output = async (...args) => {
    const { status, stdout, stderr } = await runAsync(args);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const link = `${server.url}p/${ids[0]}`;
  for (const given of [link, `${link}/?view=top#x`, `${server.url}api/profiles/${ids[0]}/raw`]) {
    assert.equal(
      await output('convert', given, '--to', 'folded'),
      ok(['convert', files[0], '--to', 'folded']),
    );
  }
  assert.equal(await output('report', link, '--format', 'csv'), ok(['report', files[0], '--format', 'csv']));
  assert.equal(
    await output('diff', link, files[1], '--format', 'csv'),
    ok(['diff', ...files.slice(0, 2), '--format', 'csv']),
  );
  const runs = scratch();
  files.slice(1).forEach((file, index) => fs.copyFileSync(file, `${runs}/${index}`));
  assert.equal(
    await output('diff', `${server.url}diff/${ids[0]}/${ids[1]}%2C${ids[2]}`, '--format', 'csv'),
    ok(['diff', files[0], runs, '--format', 'csv']),
  );
  const other = await serverFor(t);
  const pushed = await output('push', link, '--server', other.url);
  assert.equal(
    await (await fetch(pushed.trim().replace('/p/', '/api/profiles/') + '/raw')).text(),
    stacks(300),
  );

  assert.match((await runAsync(['report', `${link}?t=focus:parse`])).stderr, /filters are not applied/);
  for (const [path, reason] of [
    [`p/${SOME_ID}`, /no profile has this id.*404/],
    [`p/${ids[0].slice(1)}`, /not a link to a profile/],
    [`diff/${ids[0]}/${ids[1]}`, /link to a diff/],
  ]) {
    const { status, stderr } = await runAsync(['report', server.url + path]);
    assert.equal(status, 2);
    assert.match(stderr, reason);
  }
});

test('the token goes only to the server that it belongs to', async (t) => {
  const server = await serverFor(t, ['--private'], { token: TOKEN });
  const link = `${server.url}p/${await server.upload(stacks(1))}`;
  const env = { FIRESIDE_TOKEN: TOKEN, FIRESIDE_SERVER: server.url };
  assert.equal((await runAsync(['report', link], env)).status, 0);
  assert.match((await runAsync(['report', link], { FIRESIDE_TOKEN: TOKEN })).stderr, /FIRESIDE_SERVER/);

  const seen = [];
  const redirect = ({ headers }, reply) => {
    seen.push(headers.authorization);
    reply.writeHead(302, { Location: '/elsewhere' }).end();
  };
  const stranger = await listenFor(t, http.createServer(redirect));
  for (const owner of [server.url, `${stranger}/team`, stranger.slice(0, -1), stranger]) {
    const { stderr } = await runAsync(['report', `${stranger}/p/${SOME_ID}`], {
      ...env,
      FIRESIDE_SERVER: owner,
    });
    assert.match(stderr, /redirects/);
  }
  assert.deepEqual(seen, [undefined, undefined, undefined, `Bearer ${TOKEN}`]);
});

test('a download that breaks is tried again, and one that is wrong is refused', async (t) => {
  const headers = { 'Content-Type': 'application/octet-stream', 'Content-Length': stacks(1).length };
  const replies = [
    (reply) => reply.writeHead(200, headers).write('main;other 9\n', () => reply.destroy()),
    (reply) => reply.writeHead(200, headers).end(stacks(1)),
    (reply) => reply.writeHead(200, { ...headers, ETag: `"${SOME_ID.repeat(2)}"` }).end(stacks(1)),
    (reply) => reply.writeHead(200, { 'Content-Type': 'text/html' }).end('please sign in 1'),
  ];
  const url = await listenFor(
    t,
    http.createServer((_, reply) => replies.shift()(reply)),
  );
  const convert = () => runAsync(['convert', `${url}/p/${SOME_ID}`, '--to', 'folded']);
  assert.equal((await convert()).stdout, 'main;emit 400\nmain;parse 1\n');
  assert.match((await convert()).stderr, /does not match its SHA-256/);
  assert.match((await convert()).stderr, /not as Fireside would/);
});

test('push waits as long as it is asked to, and tries a name again', async (t) => {
  const times = [];
  const answer = (request, reply) => {
    request.resume().on('end', () => {
      if (times.push(performance.now()) === 1) reply.writeHead(429, { 'Retry-After': 1 }).end();
      else reply.writeHead(201).end(JSON.stringify({ id: SOME_ID, url: 'the link' }));
    });
  };
  const push = (url) =>
    runAsync(['push', scratchFile('a.folded', stacks(1)), '--server', url, '--retries', '1']);
  assert.equal((await push(await listenFor(t, http.createServer(answer)))).stdout, 'the link\n');
  assert.ok(times[1] - times[0] >= 990);
  // No resolver is asked about a label this long.
  const { stderr } = await runAsync(
    [
      'push',
      scratchFile('a.folded', stacks(1)),
      '--server',
      `http://${'x'.repeat(70)}.invalid`,
      '--retries',
      '1',
    ],
    { no_proxy: '*' },
  );
  assert.match(stderr, /resolve host.*trying again/);
});

test('the original comes in ranges, and never damaged', async (t) => {
  const server = await serverFor(t);
  const text = stacks(123);
  const raw = `api/profiles/${await server.upload(text)}/raw`;
  const etag = (await server.fetch(raw)).headers.get('ETag');
  for (const [range, status, expected, condition] of [
    ['bytes=5-9', 206, 'parse'],
    ['bytes=5-', 206, text.slice(5), etag],
    ['bytes=-4', 206, '400\n'],
    ['bytes=-999', 206, text],
    ['bytes=20-999', 206, text.slice(20)],
    ['bytes=5-9', 200, text, '"another"'],
    ['bytes=9-5', 200, text],
    ['bytes=0-1,4-5', 200, text],
    ['lines=1-2', 200, text],
  ]) {
    const reply = await server.fetch(raw, {
      headers: { Range: range, ...(condition && { 'If-Range': condition }) },
    });
    assert.deepEqual([range, reply.status, await reply.text()], [range, status, expected]);
  }
  const part = await server.fetch(raw, { headers: { Range: 'bytes=5-9' } });
  assert.equal(part.headers.get('Content-Range'), `bytes 5-9/${text.length}`);
  await assertRefused(
    await server.fetch(raw, { headers: { Range: `bytes=${text.length}-` } }),
    416,
    /only 29 bytes/,
  );
  fs.writeFileSync(`${server.dir}/blobs/${filesBelow(`${server.dir}/blobs`)[0]}`, stacks(321));
  await assertRefused(await server.fetch(raw), 500, /damaged/);
});

test('edits change only what they name, and a note sent twice is added once', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(stacks(1), { labels: { kept: '1', gone: '2' } });
  const entry = `api/profiles/${id}`;
  const { labels } = await server.json(entry, 'PATCH', { label_changes: { gone: null, added: '3' } });
  assert.deepEqual(labels, { kept: '1', added: '3' });
  for (const label_changes of [[], { a: 1 }, { 'a=b': 'c' }]) {
    await assertRefused(
      await server.fetch(entry, { method: 'PATCH', body: JSON.stringify({ label_changes }) }),
      400,
      /label/,
    );
  }
  const twice = await server.fetch('api/profiles?label=tag=a&label=tag=b', {
    method: 'POST',
    body: stacks(1),
  });
  await assertRefused(twice, 400, /'tag' is given as both 'a' and 'b'/);

  const post = (key) =>
    server.fetch(`${entry}/notes`, {
      method: 'POST',
      body: '{"text": "slow"}',
      headers: { 'Idempotency-Key': key },
    });
  const replies = await Promise.all([post('one'), post('one'), post('two')]);
  assert.deepEqual(replies.map(({ status }) => status).sort(), [200, 201, 201]);
  assert.equal((await server.json(`${entry}/notes`)).notes.length, 2);
});

test('/metrics is Prometheus text, and shows no id', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const id = await server.upload(stacks(1));
  for (const path of [`ui/p/${id}/graph`, `ui/p/${id}/meta`, `ui/p/${SOME_ID}/meta`, `nothing/${id}`])
    await server.fetch(path);
  const route = 'method="GET",route="/ui/p/*/*"';
  await eventually(
    async () => (await metric(server, `fireside_http_request_duration_seconds_count{${route}}`)) === 3,
  );
  assert.equal(await metric(server, `fireside_http_requests_total{${route},code="200"}`), 2);
  assert.equal(await metric(server, `fireside_http_requests_total{${route},code="404"}`), 1);
  const text = await (await server.fetch('metrics')).text();
  assert.ok(!text.includes(id.slice(0, 8)));
  for (const line of text.trimEnd().split('\n')) {
    assert.match(
      line,
      /^# HELP \w+ .+|^# TYPE \w+ (counter|gauge|histogram)$|^\w+(\{(\w+="[^"]*",?)+\})? [\d.]+$/,
    );
  }
});

const hasGo = !spawnSync('go', ['version']).error;

test('go tool pprof opens a link', { skip: !hasGo && 'go is not installed' }, async (t) => {
  const server = await serverFor(t);
  const link = `${server.url}p/${await server.upload(stacks(600))}`;
  const env = { ...process.env, PPROF_TMPDIR: scratch() };
  const top = async (url) =>
    (await promisify(execFile)('go', ['tool', 'pprof', '-top', url], { env })).stdout;
  assert.match(await top(link), /600 60\.00%.* parse\n/);
  assert.match(await top(`${link}?t=focus:emit`), /400 +100%.* emit\n/);
  assert.match((await fetch(link)).headers.get('Content-Type'), /html/);
});
