// Every number that the page is given equals `fireside report` for the same query, over random
// profiles and chains of transforms.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { report, scratchFile, seeded } from '../support/fireside.mjs';
import { startServer } from '../support/server.mjs';

const NAMES = ['main', 'parse', 'emit', 'walk', 'copy', 'hash'];
const LIBRARY = 'libx.so';
const random = seeded(7);
const below = (bound) => Math.floor(random() * bound);
const pick = (items) => items[below(items.length)];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function randomProfile() {
  const strings = [...NAMES, 'app', LIBRARY, 'a.c', 'one', 'two'];
  const id = (text) => strings.indexOf(text) + 1;
  const [frames, stacks, samples] = [18, 60, 200];
  const counts = times(samples, () => 1 + below(4));
  const chunk = {
    metrics: [
      { name: 'time', unit: 'nanoseconds', basis: 'scaled', counts: 1, default: true },
      { name: 'samples', unit: 'samples', basis: 'counted' },
    ],
    strings,
    modules: { path: [id('app'), id(LIBRARY)] },
    functions: { name: NAMES.map(id), module: [1, 1, 1, 1, 2, 2], file: NAMES.map(() => id('a.c')) },
    frames: {
      function: times(frames, (frame) => 1 + (frame % NAMES.length)),
      line: times(frames, (frame) => 1 + frame),
      inlined: times(frames, () => Number(random() < 0.2)),
    },
    stacks: {
      parent: times(stacks, (stack) => stack - below(Math.min(stack + 1, 12))),
      frame: times(stacks, () => 1 + below(frames)),
    },
    threads: { name: [id('one'), id('two')], tid: [11, 12] },
    samples: {
      stack: times(samples, () => below(stacks + 1)),
      thread: times(samples, () => 1 + below(2)),
      time: times(samples, (sample) => sample * 1e7),
      waiting: times(samples, () => Number(random() < 0.2)),
      weights: [counts.map((count) => count * 1003), counts],
    },
  };
  return JSON.stringify({ format: 'fireside', version: 1, header: {}, chunks: [chunk] });
}

/** Each part of a query, as the page's parameter and as the flag. */
function randomQuery() {
  const named = (kind, flag, name = pick(NAMES)) => [['t', `${kind}:${name}`], `--${flag}=${name}`];
  const plain = (key, value) => [[key, value], `--${key}=${value}`];
  const parts = [
    () => named('focus', 'focus'),
    () => named('merge', 'hide'),
    () => named('drop', 'drop'),
    () => named('collapse', 'collapse'),
    () => named('collapse-library', 'collapse-library', LIBRARY),
    () => named('fold-recursion', 'fold-recursion'),
    () => [['t', 'fold-recursion'], '--fold-recursion'],
    () => [['t', 'hide-inlined'], '--hide-inlined'],
    () => [['t', 'hide-idle'], '--no-idle'],
    () => plain('thread', pick(['one', '12'])),
    () => plain('range', `0.${below(9)}:1.${below(9)}`),
    () => plain('state', pick(['running', 'waiting'])),
    () => plain('metric', 'samples'),
  ];
  const chosen = times(below(5), () => pick(parts)());
  return { params: chosen.map(([param]) => param), flags: chosen.map(([, flag]) => flag) };
}

const costs = (rows) => rows.map(({ name, self, total }) => [name, self, total]);
const costsIn = (answer, table) =>
  table.subject.map((subject, row) => [answer.subjects.name[subject], table.self[row], table.total[row]]);

test('the function table, both trees, callers, callees and lines equal the reports', async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  let compared = 0;
  for (let round = 0; round < 24; round++) {
    const file = scratchFile('random.json', randomProfile());
    const id = await server.upload(fs.readFileSync(file));
    const { params, flags } = randomQuery();
    const ask = (question, more = {}) =>
      server.json(`ui/p/${id}/${question}?${new URLSearchParams([...params, ...Object.entries(more)])}`);
    const same = (got, wanted) => assert.deepEqual(got, wanted, `round ${round}: ${flags.join(' ')}`);

    // A transform starts from the whole profile's sums if the server has them.
    if (round % 3) await server.json(`ui/p/${id}/graph`);
    const [table, flat] = [await ask('functions'), report(file, ...flags)];
    same([table.total, table.samples], [flat.total, flat.samples]);
    same(costsIn(table, table.rows), costs(flat.functions));
    if (!flat.functions.length) continue;

    const invert = round % 2;
    const graph = await ask('graph', { width: 0, invert });
    const { tree } = report(file, '--view', 'tree', ...(invert ? ['--invert'] : []), ...flags);
    same(costsIn(graph, graph.boxes).slice(1), costs(tree));

    const { name, self, total } = pick(flat.functions);
    const around = await ask('function', { function: name });
    const { callers, callees } = report(file, '--view', 'callers', '--function', name, ...flags);
    same([around.cost.self, around.cost.total], [self, total]);
    same(costsIn(around, around.callers).sort(), costs(callers).sort());
    same(costsIn(around, around.callees).sort(), costs(callees).sort());
    same((await ask('graph', { q: `^${name}$` })).search.total, total);
    const { all, matched } = await ask('activity', { steps: 1, q: `^${name}$` });
    same([all, matched], [[flat.total], [total]]);

    const source = (await ask('source', { function: name })).lines;
    const { lines } = report(file, '--view', 'lines', '--function', name, ...flags);
    same(
      source.line.map((line, row) => [line, source.self[row], source.total[row]]),
      lines.map((row) => [row.line, row.self, row.total]),
    );
    compared++;
  }
  assert.ok(compared >= 15, `only ${compared} queries kept any sample`);
});
