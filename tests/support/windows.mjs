// Windows as agents send them, and the plain sums that a server's answers must equal.
import assert from 'node:assert/strict';
import zlib from 'node:zlib';
import { eventually, metric } from './server.mjs';

export const [HOUR, DAY, WEEK] = [3600, 86_400, 604_800];
export const now = () => Math.floor(Date.now() / 1000);
/** The start of a week that has ended, so that every level of it is rolled up. */
export const PAST = (Math.floor(now() / WEEK) - 6) * WEEK;

function varint(number) {
  const bytes = [];
  for (; number >= 128; number = Math.floor(number / 128)) bytes.push((number % 128) + 128);
  return [...bytes, number];
}

/** A protobuf message of [number, value] pairs. A value is a number, text or bytes. */
function message(fields) {
  const encode = ([number, value]) => {
    if (typeof value === 'number') return [Buffer.from([number * 8, ...varint(value)])];
    const bytes = Buffer.from(value);
    return [Buffer.from([number * 8 + 2, ...varint(bytes.length)]), bytes];
  };
  return Buffer.concat(fields.flatMap(encode));
}

export const CPU = ['samples/count', 'cpu/nanoseconds'];

/** A gzipped pprof. Each sample is ['root;leaf', weights, labels]. */
export function pprof(samples, { types = CPU, start = 0, level = 1, files = {} } = {}) {
  const strings = new Map([['', 0]]);
  const functions = new Map();
  const numbered = (table, first) => (key) => table.get(key) ?? table.set(key, table.size + first).get(key);
  const [text, idOf] = [numbered(strings, 0), numbered(functions, 1)];
  const pair = (texts) => message(texts.map((each, index) => [index + 1, text(each)]));
  const sample = ([stack, weights, labels = {}]) =>
    message([
      [1, stack.split(';').reverse().map(idOf).flatMap(varint)],
      [2, weights.flatMap(varint)],
      ...Object.entries(labels).map((label) => [3, pair(label)]),
    ]);
  const fields = [
    ...types.map((type) => [1, pair(type.split('/'))]),
    ...samples.map((each) => [2, sample(each)]),
  ];
  for (const [name, id] of functions) {
    const first = [1, id];
    fields.push(
      [4, message([first, [4, message([first])]])],
      [5, message([first, [2, text(name)], ...(files[name] ? [[4, text(files[name])]] : [])])],
    );
  }
  fields.push(...[...strings.keys()].map((each) => [6, each]), [9, start * 1e9], [10, 1e10]);
  return zlib.gzipSync(message(fields), { level });
}

/** Posts to /ingest, and gives the reply. */
export function ingest(server, name, start, body, { headers, ...more } = {}) {
  const query = new URLSearchParams({ name, from: start, until: start + 10, ...more });
  return server.fetch(`ingest?${query}`, { method: 'POST', body, headers });
}

/** The same for a window that must be taken. */
export async function send(...request) {
  const reply = await ingest(...request);
  assert.equal(reply.status, 200, await reply.text());
}

/** Posts to Push. Each series is [labels, a pprof]. */
export function pushRequest(server, series, { json = false, pack = (bytes) => bytes } = {}) {
  const label = ([name, value]) => [
    1,
    message([
      [1, name],
      [2, value],
    ]),
  ];
  const encoded = json
    ? JSON.stringify({
        series: series.map(([labels, bytes]) => ({
          labels: Object.entries(labels).map(([name, value]) => ({ name, value })),
          samples: [{ rawProfile: bytes.toString('base64') }],
        })),
      })
    : message(
        series.map(([labels, bytes]) => [
          1,
          message([...Object.entries(labels).map(label), [2, message([[1, bytes]])]]),
        ]),
      );
  const headers = { 'Content-Type': json ? 'application/json' : 'application/proto' };
  return server.fetch('push.v1.PusherService/Push', { method: 'POST', headers, body: pack(encoded) });
}

export function rangeQuery({ labels = [], ...rest }) {
  return new URLSearchParams([...Object.entries(rest), ...labels.map((label) => ['label', label])]);
}

/** The weight of each stack in /api/merge. */
export async function merged(server, range) {
  const reply = await server.fetch(`api/merge?${rangeQuery({ ...range, to: 'folded' })}`);
  const text = await reply.text();
  assert.equal(reply.status, 200, text);
  const lines = text.split('\n').filter((line) => /^[^#].* \d+$/.test(line));
  return Object.fromEntries(lines.map((line) => [line.replace(/ \d+$/, ''), Number(line.split(' ').at(-1))]));
}

/** What `merged` must give, for windows of { start, labels, samples }. `column` is the metric's. */
export function plainSum(windows, { from, until, labels = [] }, column = 0) {
  const wanted = labels.map((label) => label.split('='));
  const sum = {};
  for (const window of windows.filter(({ start }) => start >= from && start < until)) {
    for (const [stack, weights, own] of window.samples) {
      const all = { ...window.labels, ...own };
      const isMet = ([key]) => wanted.some(([other, value]) => other === key && (all[key] ?? '') === value);
      if (wanted.every(isMet)) sum[stack] = (sum[stack] ?? 0) + weights[column];
    }
  }
  return sum;
}

export const rolledUp = (server) =>
  eventually(async () => (await metric(server, 'fireside_roll_ups_waiting')) === 0);
