import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { startServer } from '../support/server.mjs';

let server;
before(async () => (server = await startServer()));
after(() => server.stop());

const rowsOf = (table) =>
  Object.values(table)[0].map((_, row) =>
    Object.fromEntries(Object.entries(table).map(([key, column]) => [key, column[row]])),
  );
const byName = (answer, table) =>
  Object.fromEntries(rowsOf(table).map((row) => [answer.subjects.name[row.subject], row]));

async function asker(base, next) {
  const ids = [await server.upload(base), await server.upload(next)];
  return (question) => server.json(`ui/diff/${ids.join('/')}/${question}`);
}

const BASE = 'm;a;sum.constprop.0 1000\nm;b;sum.constprop.0 1000\nm;c 9000\nm;d 9000\nm;old 500\n';
const NEXT = 'm;a;sum.isra.0 3000\nm;b;sum.isra.0 1000\nm;c 9100\nm;d 8900\n';

test('the summary, table and graph agree, and a removed box stays in the layout', async () => {
  const ask = await asker(BASE, NEXT);
  const [summary, table, graph] = await Promise.all(['summary', 'functions', 'graph'].map(ask));
  assert.match(summary.sentence, /^sum has 2.0 times the samples, and 1 other function changed/);
  assert.deepEqual(Object.keys(byName(table, table.rows)).slice(0, summary.changed), ['sum', 'old']);
  const { old, a, b, all } = byName(graph, graph.boxes);
  assert.deepEqual([old.total, old.newTotal, old.own], [500, 0, -500]);
  assert.deepEqual([a.more, b.more, all.more, all.less, all.total], [2000, 0, 2000, 500, 42500]);
});

test('callers, search and transforms use the matched name', async () => {
  const ask = await asker(BASE, NEXT);
  const answer = await ask('function?function=sum');
  const { a, b } = byName(answer, answer.callers);
  assert.deepEqual([answer.cost.runsSelf, a.verdictTotal, b.verdictTotal], [[2000, 4000], 1, 0]);
  const { search } = await ask('graph?q=^sum$');
  assert.deepEqual([search.functions, search.baseTotal, search.newTotal], [1, 2000, 4000]);
  const focused = await ask('summary?t=focus:old');
  assert.deepEqual([focused.baseTotal, focused.newTotal, focused.notices], [500, 0, []]);
  assert.match((await ask('graph?t=merge:nope')).notices[0], /neither side has a function 'nope'/);
  assert.equal((await ask('functions?group=module')).count, 1);
});

/** One function, whose lines are [text, samples] from `first` on. */
function withSource(first, lines) {
  const each = (value) => lines.map(value);
  const chunk = {
    metrics: [{ name: 'samples', unit: 'samples', basis: 'counted' }],
    strings: ['f', `/build${first}/f.c`, ...each(([text]) => text)],
    functions: { name: [1], file: [2], line: [first] },
    frames: { function: each(() => 1), file: each(() => 2), line: each((_, at) => first + at) },
    stacks: { parent: each(() => 0), frame: each((_, at) => at + 1) },
    samples: { stack: each((_, at) => at + 1), weights: [each(([, samples]) => samples)] },
    sources: { file: each(() => 2), line: each((_, at) => first + at), text: each((_, at) => at + 3) },
  };
  return JSON.stringify({ format: 'fireside', version: 1, header: {}, chunks: [chunk] });
}

test('source lines are lined up by their text, whatever their numbers', async () => {
  const ask = await asker(
    withSource(10, [
      ['load();', 900],
      ['quick();', 100],
      ['store();', 900],
    ]),
    withSource(40, [
      ['load();', 900],
      ['slow();', 700],
      ['store();', 900],
    ]),
  );
  const lines = rowsOf((await ask('source?function=f')).lines);
  assert.deepEqual(
    lines.map(({ line, text, listed, verdictSelf }) => [line, text, listed, verdictSelf]),
    [
      [40, 'load();', 'both', 0],
      [11, 'quick();', 'removed', -1],
      [41, 'slow();', 'added', 1],
      [42, 'store();', 'both', 0],
    ],
  );
  assert.ok(lines.every(({ file }) => file === '/build40/f.c'));
});

test('lines with no text are lined up from the first line of their function', async () => {
  const callgrind = (shift, last) => {
    const lines = [100_000, 4, 5000, last].map((cost, n) => `${10 + shift + 2 * n} ${cost}\n`);
    return `# callgrind format\nevents: Ir\nfl=a.c\nfn=f\n${lines.join('')}`;
  };
  const { lines } = await (await asker(callgrind(0, 900), callgrind(3, 2000)))('source?function=f');
  assert.deepEqual(
    rowsOf(lines).map(({ line, listed, verdictTotal }) => `${line} ${listed} ${verdictTotal}`),
    ['13 both 0', '15 both 0', '17 both 0', '19 both 1'],
  );
});

test('a two-column file is both sides, which can swap', async () => {
  const both = 'm;a 100 900\nm;b 500 500\n';
  const ask = await asker(both, both);
  assert.deepEqual([(await ask('summary')).baseTotal, (await ask('summary?swap=1')).baseTotal], [600, 1400]);
});

test('a bad parameter is a 400, and an unknown function a 404', async () => {
  const ask = await asker(BASE, NEXT);
  await assert.rejects(ask('graph?cost=all'), /400/);
  await assert.rejects(ask('summary?metric=cycles'), /400.*not every run/);
  await assert.rejects(ask('function?function=nope'), /404/);
});
