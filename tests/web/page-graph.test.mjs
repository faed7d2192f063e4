// Layout, hit testing and zooming, on graphs written as folded text.
import assert from 'node:assert/strict';
import test from 'node:test';
import { chartOf } from '../../web/model/chart.js';
import { embeddedSource } from '../../web/model/embedded.js';
import { Graph } from '../../web/model/graph.js';
import { CallTree } from '../../web/model/tree.js';
import { Viewport, axisTicks, viewBetween } from '../../web/model/viewport.js';
import { seeded } from '../support/fireside.mjs';

/** The server's answer for these stacks, with each name as its own key. */
function answerFor(...lines) {
  const names = ['all'];
  const boxes = { parent: [], subject: [], x: [], self: [], total: [], flags: [] };
  const sum = (stacks) => stacks.reduce((total, { weight }) => total + weight, 0);
  const add = (name, stacks, depth, parent, x) => {
    if (!names.includes(name)) names.push(name);
    const self = sum(stacks.filter(({ frames }) => frames.length === depth));
    const box = boxes.parent.length;
    const row = { parent, subject: names.indexOf(name), x, self, total: sum(stacks), flags: 0 };
    for (const column in row) boxes[column].push(row[column]);
    const under = (callee) => stacks.filter(({ frames }) => frames[depth] === callee);
    const callees = [...new Set(stacks.map(({ frames }) => frames[depth]))].filter(Boolean);
    for (const callee of callees.sort((a, b) => sum(under(b)) - sum(under(a)))) {
      add(callee, under(callee), depth + 1, box, x);
      x += sum(under(callee));
    }
  };
  const stacks = lines
    .map((line) => line.split(' '))
    .map(([path, count]) => ({ frames: path.split(';'), weight: +count }));
  add('all', stacks, 0, 0, 0);
  const startUp = names.map((name) => (name === '_start' ? 1 : name.startsWith('__libc_start') ? 2 : 0));
  const blank = names.map(() => '');
  const subjects = { name: names, key: names, startUp, file: blank, module: blank };
  return { total: sum(stacks), boxes, subjects };
}

const random = seeded(9);
const randomStack = () =>
  Array.from({ length: 1 + random() * 7 }, () => 'abc'[Math.floor(random() * 3)]).join(';');
const randomGraph = () =>
  new Graph(answerFor(...Array.from({ length: 30 }, () => `${randomStack()} ${Math.ceil(random() * 50)}`)));
const namesByRow = (graph) => graph.rows.map((row) => row.map((box) => graph.subject(box).name).join(' '));

test('every box is hit at its own place, and found by its own path', () => {
  for (let round = 0; round < 30; round++) {
    const graph = randomGraph();
    for (let box = 0; box < graph.count; box++) {
      const { start, end } = graph.extent(box);
      assert.equal(graph.boxAt(graph.row[box], (start + end) / 2), box);
      assert.deepEqual(graph.find(graph.pathOf(box)), { box, found: true });
    }
  }
  assert.equal(new Graph(answerFor('a;b 1', 'a 1')).boxAt(2, 0.75), -1);
});

test('any view can be named by a box, and comes back the same', () => {
  for (let round = 0; round < 200; round++) {
    const graph = randomGraph();
    const start = random() * 0.9;
    const view = { start, end: start + (1 - start) * 10 ** (-5 * random()) };
    const { zoom, part } = graph.describe(Math.floor(random() * graph.count), view);
    const again = graph.viewOf(graph.find(zoom).box, part);
    const pixel = (view.end - view.start) / 1000;
    assert.ok(Math.abs(again.start - view.start) < pixel && Math.abs(again.end - view.end) < pixel);
  }
});

test('the start-up chain folds into one row, and loses no branch', () => {
  const start = '_start;__libc_start_main;__libc_start_call_main';
  const graph = new Graph(answerFor(`${start};main;run;parse 990`, `${start};exit 10`));
  graph.layOut(() => true);
  assert.deepEqual(namesByRow(graph), ['all', 'main', 'run exit', 'parse']);
  const main = graph.neighbour(0, 'child');
  assert.equal(graph.subject(main).name, 'main');
  assert.equal(graph.neighbour(main, 'parent'), 0);
  assert.equal(graph.neighbour(graph.rows[2][1], 'parent'), main);
  graph.layOut((box) => graph.subject(box).name !== '__libc_start_main');
  assert.equal(graph.rows.length, 7, 'a chain stays open while something in it matters');
});

test("a program's own chain of calls is not folded", () => {
  const graph = new Graph(answerFor('main;a;b;c 5'));
  graph.layOut(() => true);
  assert.deepEqual(namesByRow(graph), ['all', 'main', 'a', 'b', 'c']);
});

test('zooming holds the point under the pointer still, and panning stays inside', () => {
  const viewport = new Viewport();
  viewport.zoom(4, 0.25, 0.001);
  assert.deepEqual([viewport.start + 0.25 * viewport.span, viewport.span], [0.25, 0.25]);
  viewport.pan(100);
  assert.deepEqual([viewport.start, viewport.end], [0.75, 1]);
  viewport.zoom(1e9, 0, 0.125);
  assert.equal(viewport.span, 0.125);
  assert.deepEqual(viewBetween({ start: 0, end: 1 }, { start: 0.5, end: 0.75 }, 1), {
    start: 0.5,
    end: 0.75,
  });
  assert.deepEqual(axisTicks({ start: 130, end: 1000 }, 5).ticks, [200, 400, 600, 800, 1000]);
});

test("an exported page's search counts each sample once", async () => {
  const topDown = answerFor('main;walk;walk;leaf 5', 'main;walker 2', 'main 3');
  const source = embeddedSource({ link: '', topDown });
  assert.deepEqual((await source.ask('graph', { q: 'walk' })).search, { functions: 2, total: 7 });
  assert.equal((await source.ask('graph', { q: 'Walk' })).search.functions, 0);
  assert.ok((await source.ask('graph', { q: '(' })).search.error);
});

test("a tree's open rows round-trip, and the heaviest path ends where the cost is", () => {
  const tree = new CallTree(answerFor('main;a;b 2', 'main;a 50', 'main;c;d;e 20'));
  const names = (nodes) => nodes.map(({ entry }) => entry.subject.name).join(' ');
  const { open } = tree.resolve(['main.c.d'], '');
  assert.equal(names(tree.rows(open)), 'main a c d e');
  assert.deepEqual(tree.describe(open), ['main.c.d']);
  assert.equal(names(tree.rows(tree.resolve(tree.describe(new Set()), '').open)), 'main');
  assert.equal(names(tree.heaviestPath(tree.root)), 'main a');
});

test('a timeline joins boxes across a short pause, but not a long one or a change of caller', () => {
  const name = ['all', 'main', 'a', 'b', 'leaf'];
  const boxes = { start: [], end: [], depth: [], subject: [], flags: [] };
  for (const [ms, stack] of [
    [0, 'main a leaf'],
    [10, 'main a leaf'],
    [20, 'main b leaf'],
    [500, 'main b leaf'],
  ]) {
    stack.split(' ').forEach((frame, depth) => {
      const row = { start: ms * 1e6, end: (ms + 1) * 1e6, depth, subject: name.indexOf(frame), flags: 0 };
      for (const column in row) boxes[column].push(row[column]);
    });
  }
  const { rows } = chartOf({ subjects: { name } }, { boxes, spans: {}, states: {} });
  const spelt = rows.map((row) => row.map(({ start, end }) => `${start / 1e6}-${end / 1e6}`).join(' '));
  assert.deepEqual(spelt, ['0-21 500-501', '0-11 20-21 500-501', '0-11 20-21 500-501']);
  assert.equal(rows[0][0].paused, 18e6);
});
