// Starts the real server on a free port of loopback, with a store of its own.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { binary, environment, scratch } from './fireside.mjs';

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/**
 * Runs a command that prints a URL as its first line and then serves. `wrapper` goes before the
 * binary. Returns { url, child, log(), exited, stop(signal) }; `stop` gives the exit status.
 */
export async function startServing(args, { env = {}, wrapper = [], program = binary, input, cwd } = {}) {
  const [first, ...words] = [...wrapper, program, ...args];
  const child = spawn(first, words, { env: { ...environment, ...env }, cwd });
  running.add(child);
  child.stdin.end(input);
  let log = '';
  let output = '';
  child.stderr.setEncoding('utf8').on('data', (text) => (log += text));
  const exited = once(child, 'close').then(([status, signal]) => {
    running.delete(child);
    return status ?? signal;
  });
  const url = await new Promise((resolve, reject) => {
    child.stdout.setEncoding('utf8').on('data', (text) => {
      output += text;
      if (output.includes('\n')) resolve(output.split('\n')[0]);
    });
    exited.then((status) => reject(new Error(`fireside ${args[0]} ended with ${status}: ${log}`)), reject);
  });
  const stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  return { url, child, exited, stop, log: () => log, output: () => output };
}

/**
 * Runs `fireside serve FLAGS`. Besides what startServing gives, the result has `dir`, and `fetch`,
 * `json` and `upload`, which take paths below the server's URL and send the token.
 */
export async function startServer(flags = [], { token, dir = scratch(), env = {}, ...options } = {}) {
  const server = await startServing(['serve', '--listen', '127.0.0.1:0', '--dir', dir, ...flags], {
    env: token ? { ...env, FIRESIDE_TOKEN: token } : env,
    ...options,
  });
  const authorization = token ? { Authorization: `Bearer ${token}` } : {};
  const request = (path, init = {}) =>
    fetch(server.url + path.replace(/^\//, ''), { ...init, headers: { ...authorization, ...init.headers } });

  /** The parsed reply to a request that must succeed. `body` is sent as JSON. */
  async function json(path, method = 'GET', body = undefined) {
    const reply = await request(path, { method, body: body && JSON.stringify(body) });
    const text = await reply.text();
    assert.ok(reply.ok, `${method} ${path}: ${reply.status} ${text}`);
    return text ? JSON.parse(text) : null;
  }

  /** Stores a profile, given as text or bytes, and returns its id. */
  async function upload(body, { name, labels = {} } = {}) {
    const query = new URLSearchParams(Object.entries(labels).map((pair) => ['label', pair.join('=')]));
    if (name) query.set('name', name);
    const reply = await request(`api/profiles?${query}`, { method: 'POST', body });
    const answer = await reply.json();
    assert.ok(reply.ok, answer.error);
    return answer.id;
  }

  return { ...server, dir, fetch: request, json, upload };
}

/** Starts a server that is killed when the test `t` ends. */
export async function serverFor(t, flags, options) {
  const server = await startServer(flags, options);
  t.after(() => server.stop('SIGKILL'));
  return server;
}

/** A bare connection, for what fetch will not send. `reply` is all that arrives before it closes. */
export async function connect(url) {
  const socket = net.connect(Number(new URL(url).port), '127.0.0.1');
  await once(socket, 'connect');
  let received = '';
  socket.setEncoding('utf8').on('data', (text) => (received += text));
  socket.on('error', () => {});
  const reply = new Promise((resolve) => socket.on('close', () => resolve(received)));
  return { socket, reply, received: () => received };
}

/** Sends a request with exactly these header lines, and returns the whole reply as text. */
export async function sendRaw(url, requestLine, ...headers) {
  const { socket, reply } = await connect(url);
  socket.write([`${requestLine} HTTP/1.1`, ...headers, 'Connection: close', '', ''].join('\r\n'));
  return reply;
}

/** Polls until the condition holds. */
export async function eventually(condition) {
  const deadline = Date.now() + 60_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

/** The files below a folder, as paths from it, sorted. */
export function filesBelow(folder) {
  const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  const below = (entry) => filesBelow(`${folder}/${entry.name}`).map((file) => `${entry.name}/${file}`);
  return entries.flatMap((entry) => (entry.isDirectory() ? below(entry) : entry.name)).sort();
}

/** Folded stacks of about 40 bytes a line, which differ for each `tag` and total `lines` samples. */
export const foldedStacks = (lines, tag = 'run') =>
  Array.from({ length: lines }, (_, line) => `main;${tag};stage_${line % 17};function_${line} 1\n`).join('');

/** Like `run`, but the test's own servers keep answering meanwhile. */
export function runAsync(args, env = {}) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
    execFile(binary, args, { env: { ...environment, ...env } }, done);
  });
}

/** Listens on a free port of loopback until the test `t` ends, and returns the URL. */
export async function listenFor(t, listener) {
  const sockets = [];
  listener.on('connection', (socket) => sockets.push(socket));
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    listener.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return `http://127.0.0.1:${listener.address().port}`;
}

export async function assertRefused(reply, status, reason) {
  const text = await reply.text();
  assert.equal(reply.status, status, text.slice(0, 300));
  assert.match(JSON.parse(text).error, reason);
}

/** The ids of a server's children that run the hidden command `index` or `worker`. */
export function childrenOf({ child: { pid } }, command) {
  const read = (path) => {
    try {
      return fs.readFileSync(path, 'utf8');
    } catch {
      return ''; // It has ended.
    }
  };
  const lists = fs.readdirSync(`/proc/${pid}/task`).map((task) => read(`/proc/${pid}/task/${task}/children`));
  const ids = lists.join('').split(' ').filter(Boolean).map(Number);
  return ids.filter((id) => read(`/proc/${id}/cmdline`).split('\0')[1] === command);
}

/** The value of one series of /metrics, named with its labels. */
export async function metric(server, series) {
  const lines = (await (await server.fetch('metrics')).text()).split('\n');
  return Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length));
}
