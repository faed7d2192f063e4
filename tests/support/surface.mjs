// Lists what a program can rely on, one fact to a line: the commands with their flags and choices,
// the routes, and the fields of JSON output with their types. At each release,
// `node tests/support/surface.mjs >tests/fixtures/surface/VERSION.txt` freezes it.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fixture, ok, root, scratch } from './fireside.mjs';
import { startServer } from './server.mjs';

const RECORDING = fixture('surface/recording.json');
const WITH_SOURCE = fixture('fireside/version-1.json');

/** "PREFIX .a[].b string" for each value within the JSON value. */
function fields(prefix, value) {
  if (Array.isArray(value)) return value.flatMap((item) => fields(`${prefix}[]`, item));
  if (value === null) return [`${prefix} null`];
  if (typeof value !== 'object') return [`${prefix} ${typeof value}`];
  return Object.entries(value).flatMap(([key, member]) => fields(`${prefix}.${key}`, member));
}

function* commandLine() {
  for (const [, command] of ok(['--help']).matchAll(/^ {2}([a-z]+) {2,}\S/gm)) {
    yield `fireside ${command}`;
    const help = ok([command, '--help']);
    for (const match of help.matchAll(/^ {2}(?:(-\w),| {3}) (--?[\w-]+)(\[?=| (?=\S))?(\S*)/gm)) {
      const [, letter, flag, joiner, value] = match;
      for (const name of [letter, flag].filter(Boolean)) {
        if (joiner !== ' ') yield `fireside ${command} ${name}`;
        if (!joiner) continue;
        const choices = /^[a-z-]+(\|[a-z-]+)+$/.test(value) ? value.split('|') : ['VALUE'];
        for (const choice of choices) yield `fireside ${command} ${name} ${choice}`;
      }
    }
    const formats = help.split('these formats:\n')[1]?.split('\n\n')[0] ?? '';
    for (const [, format] of formats.matchAll(/^ {2}(\S+)/gm)) yield `fireside ${command} --from ${format}`;
  }
}

function* header() {
  const text = fs.readFileSync(`${root}/include/fireside.h`, 'utf8');
  for (const [signature] of text.matchAll(/void fireside_region_\w+\([^)]*\)/g)) yield `fireside.h ${signature}`;
}

function* jsonOutput() {
  const json = (...args) => JSON.parse(ok([...args, '--format', 'json']));
  for (const view of ['flat', 'tree', 'callers', 'lines', 'stacks', 'syscalls', 'regions']) {
    const flags = ['--view', view, ...(['callers', 'lines'].includes(view) ? ['--function', 'parse'] : [])];
    yield* fields(`report ${view} `, json('report', view === 'lines' ? WITH_SOURCE : RECORDING, ...flags));
  }
  yield* fields('report runs ', json('report', RECORDING, RECORDING));
  const side = (...costs) => {
    const folder = scratch();
    costs.forEach((cost, run) => fs.writeFileSync(`${folder}/${run}`, `main;a ${cost}\nmain;b 5000\n`));
    return folder;
  };
  yield* fields('diff ', json('diff', side(1000, 1010, 990), side(2000, 2020, 1980)));
  yield* fields('diff ', json('diff', RECORDING, RECORDING));
  for (const file of [RECORDING, WITH_SOURCE]) {
    yield* fields('convert ', JSON.parse(ok(['convert', file, '--to', 'json'])));
  }
}

async function* routes() {
  const server = await startServer(['--quiet']);
  /** Yields the route with its status, and the fields of its reply, which it then returns. */
  async function* call(route, { id = '', note = '', body } = {}) {
    const [method, pattern] = route.split(' ');
    const reply = await server.fetch(pattern.replaceAll('ID', id).replace(/\/N$/, `/${note}`), { method, body });
    const text = await reply.text();
    yield `${route} ${reply.status}`;
    if (!text || !reply.headers.get('content-type').startsWith('application/json')) return null;
    yield* fields(`${route} ${reply.status} `, JSON.parse(text));
    return JSON.parse(text);
  }
  try {
    const upload = 'POST /api/profiles?name=a&label=k=v&from=fireside';
    const { id } = yield* call(upload, { body: fs.readFileSync(RECORDING) });
    yield* call(upload, { body: fs.readFileSync(RECORDING) });
    yield* call('POST /api/profiles', { body: fs.readFileSync(fixture('folded/two-counts.txt')) });
    yield* call('POST /api/profiles', { body: Buffer.alloc(4) });
    const text = JSON.stringify({ text: 'a', author: 'b', function: 'parse', view: '?view=tree' });
    const { id: note } = yield* call('POST /api/profiles/ID/notes', { id, body: text });
    for (const path of [
      '/',
      '/healthz',
      '/p/ID',
      '/diff/ID,ID/ID,ID',
      '/api/profiles?q=a&name=a&label=k=v&sort=size&order=asc&offset=0&limit=5',
      '/api/profiles/ID',
      '/api/profiles/ID/raw',
      '/api/profiles/ID/notes',
    ]) {
      yield* call(`GET ${path}`, { id });
      yield* call(`HEAD ${path}`, { id });
    }
    yield* call('PATCH /api/profiles/ID', { id, body: '{"name":"b","labels":{"k":"w"},"pinned":true}' });
    yield* call('PATCH /api/profiles/ID/notes/N', { id, note, body: '{"text":"c"}' });
    yield* call('DELETE /api/profiles/ID/notes/N', { id, note });
    yield* call('DELETE /api/profiles/ID', { id });
    yield* call('GET /api/profiles/ID', { id });
  } finally {
    await server.stop();
  }
}

/** The facts of the build under test, sorted. */
export async function surface() {
  const facts = new Set([...commandLine(), ...header(), ...jsonOutput()]);
  for await (const fact of routes()) facts.add(fact);
  return [...facts].sort();
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await surface()).join('\n'));
