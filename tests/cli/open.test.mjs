// fireside open: files become links, on a server of its own or one that is running.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import test from 'node:test';
import { ok, run, scratch, scratchFile } from '../support/fireside.mjs';
import {
  eventually,
  foldedStacks,
  listenFor,
  runAsync,
  serverFor,
  startServing,
} from '../support/server.mjs';

const SMALL = 'main;parse 3\nmain;emit 4\n';
const NO_DISPLAY = { DISPLAY: '', WAYLAND_DISPLAY: '', BROWSER: '' };

async function open(t, args, { dir = scratch(), env = NO_DISPLAY, input } = {}) {
  const opened = await startServing(['open', '--listen', '127.0.0.1:0', '--dir', dir, ...args], {
    env,
    input,
  });
  t.after(() => opened.stop('SIGKILL'));
  return { ...opened, dir };
}

const entryAt = async (link) => (await fetch(link.replace('/p/', '/api/profiles/'))).json();

test('open serves a file until Ctrl-C, and its link outlives a restart', async (t) => {
  const file = scratchFile('cpu.folded', SMALL);
  const first = await open(t, [file]);
  const { name, total, id } = await entryAt(first.url);
  assert.deepEqual([name, total], ['cpu.folded', 7]);
  const { port } = new URL(first.url);
  await eventually(() => first.log().includes(`ssh -L ${port}:127.0.0.1:${port} `));
  assert.equal(await first.stop('SIGINT'), 0);
  assert.ok((await open(t, [file], { dir: first.dir })).url.endsWith(`/p/${id}`));
});

test('open starts the browser, and reads standard input', async (t) => {
  const BROWSER = scratchFile('browser', '#!/bin/sh\necho "$1" >"$0.new" && mv "$0.new" "$0.seen"\n');
  fs.chmodSync(BROWSER, 0o755);
  const { url } = await open(t, ['-', '--name', 'piped', '--label', 'a=b'], {
    env: { BROWSER },
    input: SMALL,
  });
  await eventually(() => fs.existsSync(`${BROWSER}.seen`));
  assert.equal(fs.readFileSync(`${BROWSER}.seen`, 'utf8'), `${url}\n`);
  const { name, labels } = await entryAt(url);
  assert.deepEqual([name, labels], ['piped', { a: 'b' }]);
});

test('a large file is imported while it is copied, and both are whole', async (t) => {
  const text = foldedStacks(1000).repeat(600);
  const { url } = await open(t, [scratchFile('large.folded', text)]);
  const { total, size } = await entryAt(url);
  assert.deepEqual([total, size], [600_000, text.length]);
});

test('open uses the server on its store, and two folders make a diff', async (t) => {
  const server = await serverFor(t, ['--private'], { token: 'a-token-that-open-does-not-need' });
  const folders = ['base', 'new'].map((side) => {
    const folder = `${scratch()}/${side}`;
    fs.mkdirSync(folder);
    for (const number of [1, 2]) fs.writeFileSync(`${folder}/${number}.folded`, `main ${number}\n`);
    return folder;
  });
  const link = ok(['open', '--no-browser', '--dir', server.dir, ...folders]);
  const { profiles } = await server.json('api/profiles?order=asc');
  assert.deepEqual(
    profiles.map(({ name }) => name),
    ['base', 'base', 'new', 'new'],
  );
  const [a, b, c, d] = profiles.map(({ id }) => id);
  assert.equal(link, `${server.url}diff/${a},${b}/${c},${d}\n`);
});

test('a port in use gets the file if Fireside has it, and is otherwise an error', async (t) => {
  const file = scratchFile('cpu.folded', SMALL);
  const openAt = (url) =>
    runAsync(['open', file, '--no-browser', '--dir', scratch(), '--listen', new URL(url).host]);
  const server = await serverFor(t);
  assert.equal((await entryAt((await openAt(server.url)).stdout.trim())).total, 7);

  const methods = [];
  const stranger = http.createServer((request, reply) => reply.end(`${methods.push(request.method)}`));
  const { status, stderr } = await openAt(await listenFor(t, stranger));
  assert.deepEqual([status, methods], [2, ['GET']]);
  assert.match(stderr, /already in use/);
});

test('a file that is missing, empty or no profile gets one line that names it', () => {
  const files = [`${scratch()}/missing`, scratchFile('empty', ''), scratchFile('prose', 'dear reader')];
  for (const file of files) {
    const { status, stdout, stderr } = run(['open', file, '--listen', '0', '--no-browser']);
    assert.deepEqual([status, stdout, stderr.split('\n').length], [2, '', 2], stderr);
    assert.ok(stderr.includes(file), stderr);
  }
});
