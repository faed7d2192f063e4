// The call graph's layers, the arrows beside assembly, and the numbers of the activity strip.
import assert from 'node:assert/strict';
import test from 'node:test';
import { clockTime, highestRate, scaleTop, timesOfDrag } from '../../web/model/activity.js';
import { adviceFor } from '../../web/model/advice.js';
import { MOST_TRACKS, jumpsOf } from '../../web/model/jumps.js';
import { layOutInLayers } from '../../web/model/layers.js';
import { threadCount } from '../../web/model/threads.js';
import { seeded } from '../support/fireside.mjs';

const random = seeded(15);
const below = (bound) => Math.floor(random() * bound);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const holds = ({ x, y, width, height }, point) =>
  point.x > x && point.x < x + width && point.y > y + 0.01 && point.y < y + height - 0.01;

test('in any graph no two nodes overlap, and each edge joins its nodes without crossing another', () => {
  for (let round = 0; round < 60; round++) {
    const sizes = times(1 + below(40), () => ({ width: 50 + below(220), height: 36 + below(30) }));
    const ends = () => below(sizes.length);
    const links = times(below(70), () => ({ from: ends(), to: ends(), weight: random() }));
    const { nodes, routes, width, height } = layOutInLayers(sizes, links);
    for (const a of nodes) {
      assert.ok(a.x >= 0 && a.y >= 0 && a.x + a.width <= width && a.y + a.height <= height);
      const isApart = (b) => b === a || b.layer !== a.layer || b.x >= a.x + a.width || a.x >= b.x + b.width;
      assert.ok(nodes.every(isApart));
    }
    links.forEach(({ from, to }, index) => {
      const route = routes[index];
      assert.equal(route.length === 0, from === to);
      if (from === to) return;
      const touches = ({ x, y, ...size }, point) =>
        holds({ x, y: y - 1, width: size.width, height: size.height + 2 }, point);
      assert.ok(touches(nodes[from], route[0]) && touches(nodes[to], route.at(-1)));
      const middles = route
        .slice(1)
        .map(({ x, y }, at) => ({ x: (x + route[at].x) / 2, y: (y + route[at].y) / 2 }));
      assert.ok(middles.every((point) => !nodes.some((node) => holds(node, point))));
    });
  }
});

test('the lightest call of a cycle points up, and a tree has no crossings', () => {
  const sizes = times(7, () => ({ width: 80, height: 40 }));
  const link = (from, to, weight = 0.5) => ({ from, to, weight });
  const ring = layOutInLayers(sizes.slice(0, 3), [link(2, 0, 0.1), link(0, 1), link(1, 2)]);
  assert.deepEqual(
    ring.nodes.map(({ layer }) => layer),
    [0, 1, 2],
  );
  const { nodes } = layOutInLayers(sizes, [
    link(0, 1),
    link(0, 2),
    link(1, 3),
    link(2, 4),
    link(1, 5),
    link(2, 6),
  ]);
  const leaves = [3, 4, 5, 6].sort((a, b) => (nodes[a].x - nodes[b].x) * (nodes[2].x - nodes[1].x));
  assert.deepEqual(
    leaves.map((leaf) => leaf % 2),
    [1, 1, 0, 0],
  );
});

test('a cycle hangs below the caller that enters it, however heavy its way back', () => {
  const sizes = times(3, () => ({ width: 80, height: 40 }));
  const links = [
    { from: 0, to: 1, weight: 0.3 },
    { from: 1, to: 2, weight: 0.1 },
    { from: 2, to: 1, weight: 0.2 },
  ];
  assert.deepEqual(
    layOutInLayers(sizes, links).nodes.map(({ layer }) => layer),
    [0, 1, 2],
  );
});

test('a scale of bytes is round in the unit that it is shown in', () => {
  assert.equal(scaleTop(9.4 * 2 ** 20, 'bytes'), 10 * 2 ** 20);
});

test('the strip counts a renamed thread once, and never reads as more threads than ran', () => {
  const threads = { ref: ['a', 'b', 'c'], pid: [1, 1, 1], tid: [1, 1, 2] };
  const meta = { threads, header: { engine: 'ptrace', mode: 'wall' } };
  assert.equal(threadCount(meta), 2);
  assert.equal(highestRate({ metric: 'time' }, meta), 2e9);
  assert.equal(highestRate({ metric: 'samples' }, meta), Infinity);
});

const listing = (...texts) => [
  { heading: 'f' },
  ...texts.map((text, index) => ({ values: { address: `0x${(0x10 + index).toString(16)}`, text } })),
];

test('jumps within a listing become arrows, and calls and other jumps do not', () => {
  const rows = listing(
    'jle 0x18 <+8>',
    'call 0x10 <f>',
    'jmp qword ptr [rip + 0x12]',
    'jne 0x11 <+1>',
    'b.ne #0x12',
    'tbz w0, #0x11, #0x17',
    'jmp 0x9000 <other>',
    'bl #0x10',
    'jmp rax',
  );
  const pairs = jumpsOf(rows).map(({ from, to }) => `${from - 1}>${to - 1}`);
  assert.deepEqual(pairs.sort(), ['0>8', '3>1', '4>2', '5>7']);
});

test('arrows share a track only if they are apart or have one target, and a loop always has one', () => {
  const skips = times(40, (index) => `je 0x${(0x10 + 41 + index).toString(16)}`);
  const jumps = jumpsOf(listing(...skips, ...times(50, () => 'nop'), 'jmp 0x10'));
  assert.equal(jumps.length, MOST_TRACKS);
  assert.equal(new Set(jumps.map(({ track }) => track)).size, MOST_TRACKS);
  assert.ok(jumps.some(({ from, to }) => to < from));
});

test('the scale is round, a drag over the heat map is a range, and moments have a time of day', () => {
  assert.deepEqual([0, 0.97e9, 1.06e9, 1.3e9, 3.9e9, 420].map(scaleTop), [0, 1e9, 1e9, 1.5e9, 4e9, 400]);
  assert.deepEqual(timesOfDrag({ rows: 50, seconds: 1 }, 160, 55), { start: 1.1e9, end: 3.22e9 });
  assert.deepEqual(timesOfDrag({ rows: 10, seconds: 5 }, 12, 12), { start: 5.2e9, end: 9.3e9 });
  assert.equal(clockTime({ header: { start: '2024-05-06T07:08:09' } }, 62.5e9), '07:09:11');
  assert.equal(clockTime({ header: {} }, 0), '');
});

test('each large gap in a profile comes with a command, and a small one with nothing', () => {
  const meta = (gaps, header) => ({
    gaps,
    header: { engine: 'perf', ...header },
    defaultMetric: 'samples',
    metrics: [{ name: 'samples', samples: 100 }],
  });
  for (const [given, advice] of [
    [
      meta({ unnamed: 0.6, unnamedModule: '/bin/app' }),
      /^60.0% of the profile has no function name.* app.*symbolize/,
    ],
    [meta({}, { cut_samples: 30 }), /^30.0% .*cut.*--engine ptrace/],
    [
      meta({}, { cut_samples: 30, warnings: ['30% of the time is under [cut]: a register was unknown'] }),
      /^30.0% of the profile has a stack that was cut short: a register was unknown\. $/,
    ],
    [
      meta({}, { engine: '', cut_samples: 30, warnings: ['its copies of the stack need the programs'] }),
      /cut short: its copies of the stack need the programs\. $/,
    ],
    [meta({ unsampled: 0.5 }), /^50.0% .*--rate 4000/],
    [
      { ...meta({ unnamed: 0.6 }, { engine: '', range: {} }), unnamed: ['app (build id 12)'] },
      /push --symbols/,
    ],
    [meta({ kernel: 0.4 }), /^40.0% of the profile is in the kernel.*--syscalls/],
    [meta({ unnamed: 0.05, kernel: 0.1 }, { cut_samples: 1 }), /^$/],
  ]) {
    assert.match(
      adviceFor(given)
        .map(({ text, command }) => `${text} ${command}`)
        .join(),
      advice,
    );
  }
});
