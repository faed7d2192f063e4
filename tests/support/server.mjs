// Starts the real server on a free port of loopback, with a store of its own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { binary, environment, scratch } from './fireside.mjs';

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/**
 * Runs a command that prints a URL as its first line and then serves. `wrapper` goes before the
 * binary. Returns { url, child, log(), exited, stop(signal) }; `stop` gives the exit status.
 */
export async function startServing(args, { env = {}, wrapper = [], input, cwd } = {}) {
  const [program, ...words] = [...wrapper, binary, ...args];
  const child = spawn(program, words, { env: { ...environment, ...env }, cwd });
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
export async function startServer(flags = [], { token, dir = scratch(), env = {}, wrapper } = {}) {
  const server = await startServing(['serve', '--listen', '127.0.0.1:0', '--dir', dir, ...flags], {
    env: token ? { ...env, FIRESIDE_TOKEN: token } : env,
    wrapper,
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
