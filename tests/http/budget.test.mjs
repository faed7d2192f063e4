// Queries, diffs and exports keep to the server's memory and time, and stop when their client goes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { run, scratchFile } from '../support/fireside.mjs';
import {
  assertRefused,
  childrenOf,
  connect,
  eventually,
  foldedStacks,
  metric,
  serverFor,
} from '../support/server.mjs';
import { deepRecursion, manyFunctions } from '../support/worst-profiles.mjs';

const SMALL = 'main;parse 3\nmain;emit 4\n';
const DEEP = deepRecursion(10_000); // As folded stacks it is 350 MB.
const PLAIN = { headers: { 'Accept-Encoding': 'identity' } };
const running = (server, count) =>
  eventually(async () => (await metric(server, 'fireside_queries_running')) === count);
const totalOf = async (server, id) => (await server.json(`ui/p/${id}/graph?width=${Math.random()}`)).total;

/** Asks, and reads nothing. */
async function askWithoutReading(server, path, client = '192.0.2.1') {
  const connection = await connect(server.url);
  connection.socket.pause();
  connection.socket.write(`GET /${path} HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: ${client}\r\n\r\n`);
  return connection;
}

/** Stops the server's one worker where it stands, so that its next job never ends. */
async function stopWorker(server, id) {
  await totalOf(server, id);
  const [pid] = childrenOf(server, 'worker');
  process.kill(pid, 'SIGSTOP');
  return pid;
}

test('an inverted picture of deep recursion is bounded, and says so', async (t) => {
  const server = await serverFor(t, ['--cache-memory', '128M']);
  const reply = await server.fetch(`ui/p/${await server.upload(DEEP)}/export?to=svg&invert=1`, PLAIN);
  const picture = await reply.text();
  assert.match(picture.slice(0, 10_000), /Only the 250,000 widest boxes are drawn/);
  assert.ok(picture.endsWith('</svg>\n'));
  // One function's recursion has few boxes, and each of them stands for most of the stacks.
  const file = scratchFile('deep.cpuprofile', deepRecursion(15_000, ['descend']));
  const converted = run(['convert', file, '--to', 'svg', '--reverse']);
  assert.match(converted.stdout, /Only the [\d,]+ widest boxes are drawn/);
});

test('a query past the memory limit fails alone, and names the flag', async (t) => {
  const server = await serverFor(t, ['--query-memory', '16M']);
  const [small, large] = [await server.upload(SMALL), await server.upload(manyFunctions(60_000))];
  await assertRefused(
    await server.fetch(`ui/diff/${large}/${large}/summary`),
    413,
    /16\.0 MiB.*--query-memory/,
  );
  assert.equal(await totalOf(server, small), 7);
});

test('queries that fit only one at a time take turns', async (t) => {
  const server = await serverFor(t, ['--query-memory', '64M']);
  const id = await server.upload(manyFunctions(60_000));
  const ask = (effect) => server.json(`ui/diff/${id}/${id}/summary?effect=${effect}&t=merge:stage_${effect}`);
  const answers = await Promise.all([1, 2, 3, 4].map(ask));
  assert.equal(new Set(answers.map(({ baseTotal }) => baseTotal)).size, 1);
  assert.ok((await metric(server, 'fireside_query_memory_bytes')) <= 64 << 20);
});

test('a query past its time is stopped', async (t) => {
  const server = await serverFor(t, ['--query-timeout', '500ms', '--max-queries', '1']);
  const id = await server.upload(SMALL);
  await server.fetch(`p/${id}`); // The page starts a worker.
  await eventually(() => childrenOf(server, 'worker').length);
  const [pid] = childrenOf(server, 'worker');
  process.kill(pid, 'SIGSTOP');
  await assertRefused(await server.fetch(`ui/p/${id}/functions`), 413, /--query-timeout/);
  assert.ok(!fs.existsSync(`/proc/${pid}`));
});

test('work stops when its client goes, whether it runs or waits', async (t) => {
  const server = await serverFor(t, ['--max-queries', '1']);
  const id = await server.upload(SMALL);
  const pid = await stopWorker(server, id);
  const side = Array(100).fill(id).join(',');
  const ask = (effect) => askWithoutReading(server, `ui/diff/${side}/${side}/summary?effect=${effect}`);
  await running(server, 0);
  const first = await ask(0);
  await running(server, 1);
  const waiting = await Promise.all([1, 2, 3, 4, 5, 6, 7].map(ask));
  await eventually(async () => (await metric(server, 'fireside_queries_waiting')) === 7);
  const abandoned = 'fireside_http_requests_total{method="GET",route="/ui/diff/*/*/*",code="499"}';
  waiting.forEach(({ socket }) => socket.destroy());
  await eventually(async () => (await metric(server, abandoned)) === 7);
  first.socket.destroy();
  await eventually(async () => (await metric(server, abandoned)) === 8);
  assert.ok(!fs.existsSync(`/proc/${pid}`));
  assert.equal(await totalOf(server, id), 7);
});

test('unread downloads hold little memory, and leave workers for everyone', async (t) => {
  const server = await serverFor(t, ['--max-queries', '4']);
  const [small, deep] = [await server.upload(SMALL), await server.upload(DEEP)];
  const clients = [];
  for (let count = 0; count < 20; count++) {
    clients.push(await askWithoutReading(server, `ui/p/${deep}/export?to=folded`));
  }
  await eventually(async () => (await metric(server, 'fireside_queries_slow')) === 2);
  assert.equal(await totalOf(server, small), 7);
  const text = foldedStacks(20_000);
  const download = await server.fetch(`ui/p/${await server.upload(text)}/export?to=folded`, PLAIN);
  assert.equal(download.headers.get('Transfer-Encoding'), 'chunked');
  assert.equal((await download.text()).length, text.length);
  const held =
    (await metric(server, 'process_resident_memory_bytes')) +
    (await metric(server, 'fireside_query_memory_bytes'));
  assert.ok(held < 100 << 20, `${held} bytes`);
  clients.forEach(({ socket }) => socket.destroy());
  await running(server, 0);
});

test('a killed worker costs at most one request, and a cut download does not look whole', async (t) => {
  const server = await serverFor(t, ['--max-queries', '1']);
  const [small, deep] = [await server.upload(SMALL), await server.upload(DEEP)];
  process.kill(await stopWorker(server, small), 'SIGKILL');
  assert.equal(await totalOf(server, small), 7);
  const download = await server.fetch(`ui/p/${deep}/export?to=folded`, PLAIN);
  process.kill(childrenOf(server, 'worker')[0], 'SIGKILL');
  await assert.rejects(download.arrayBuffer());
  await eventually(() => /export 200 .*process was killed/.test(server.log()));
  assert.equal(await totalOf(server, small), 7);
});

test('workers let go of a deleted profile, and end with their server', async (t) => {
  const server = await serverFor(t, ['--max-queries', '1']);
  const id = await server.upload(SMALL);
  await totalOf(server, id);
  const [pid] = childrenOf(server, 'worker');
  const mapsIndex = () => fs.readFileSync(`/proc/${pid}/maps`, 'utf8').includes('.index');
  assert.ok(mapsIndex());
  await server.json(`api/profiles/${id}`, 'DELETE');
  await eventually(() => !mapsIndex());
  await server.stop('SIGKILL');
  const state = () => fs.promises.readFile(`/proc/${pid}/stat`, 'utf8').catch(() => ') Z');
  await eventually(async () => (await state()).includes(') Z'));
});

test('a profile’s notes cannot fill the server', async (t) => {
  const server = await serverFor(t, ['--query-memory', '16M']);
  const notes = `api/profiles/${await server.upload(SMALL)}/notes`;
  const note = { text: 'x', function: 'f'.repeat(60_000), view: '?'.repeat(60_000) };
  for (let count = 0; count < 10; count++) await server.json(notes, 'POST', note);
  await assertRefused(await server.fetch(notes), 413, /--query-memory/);
});
