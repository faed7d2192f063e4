// The call graph's numbers, beside a report's and callgrind_annotate's, and its bounds.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { entriesOf, rowsOf } from '../../web/model/answers.js';
import { layOutInLayers } from '../../web/model/layers.js';
import { corpus, fixture, needsCorpus, ok, report, scratchFile, seeded } from '../support/fireside.mjs';
import { hostileProfile, recordedProfile } from '../support/made-profile.mjs';
import { startServer } from '../support/server.mjs';

const server = await startServer();
after(() => server.stop());
const random = seeded(15);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function graphOf(file, params = {}) {
  const id = await server.upload(fs.readFileSync(file));
  const answer = await server.json(`ui/p/${id}/calls?${new URLSearchParams(params)}`);
  const nodes = entriesOf(answer, answer.nodes).map(({ subject, values }) => ({ ...values, ...subject }));
  const edges = rowsOf(answer.edges).map((edge) => ({
    ...edge,
    from: nodes[edge.caller],
    to: nodes[edge.callee],
  }));
  return { ...answer, nodes, edges };
}

const folded = (lines) => scratchFile('made.folded', `${lines.join('\n')}\n`);

/** More functions than are drawn, with recursion and cycles. */
const tangle = folded(
  times(400, () => {
    const frames = times(1 + Math.floor(random() * 9), () => `f${Math.floor(random() ** 3 * 70)}`);
    return `main;${frames.join(';')} ${Math.ceil(random() ** 4 * 500)}`;
  }),
);

for (const [name, file, params, flags] of [
  ['stacks with cycles', tangle, {}, []],
  ['one function among its neighbours', tangle, { function: 'f3' }, []],
  ['a transformed profile', tangle, { t: 'merge:f0' }, ['--hide', 'f0']],
  ['counted calls', recordedProfile(), {}, []],
  ['a range', recordedProfile(), { range: '0.04:' }, ['--range', '0.04:']],
  ['a gprof file', fixture('gprof/gnu.txt'), {}, []],
]) {
  test(`the call graph of ${name} equals report --view callers`, async () => {
    const { nodes, edges } = await graphOf(file, params);
    let compared = 0;
    for (const node of nodes.slice(0, 12)) {
      const { functions, callers } = report(
        file,
        '--view',
        'callers',
        '--function',
        node.ref,
        '--top',
        '0',
        ...flags,
      );
      const figures = ({ self = 0, total, calls = 0 }) => ({ self, total, calls });
      assert.deepEqual(figures(node), figures(functions[0]), node.name);
      for (const edge of edges.filter(({ to, skips }) => to === node && !skips)) {
        assert.deepEqual(figures(edge), figures(callers.find((row) => row.name === edge.from.name)));
        compared++;
      }
    }
    assert.ok(compared > 1);
  });
}

test('light edges stay where they alone lead into a cycle, or from a second root', async () => {
  const fill = times(300, (n) => `main;by${n};leaf 100`);
  const intoCycle = times(3, (n) => `main;door${n};ping;pong;ping 150`);
  const doors = times(3, (n) => `main;door${n} 2000`);
  const { nodes, edges } = await graphOf(
    folded([...fill, ...intoCycle, ...doors, 'main;door0;ping;pong 90', 'other 3000', 'other;leaf 1']),
  );
  const reached = new Set(['main', 'other']);
  for (const name of reached) for (const { from, to } of edges) if (from.name === name) reached.add(to.name);
  assert.deepEqual([...reached].sort(), nodes.map(({ name }) => name).sort());
  assert.ok(reached.has('pong'));
  assert.ok(edges.some(({ from, to }) => from.name === 'other' && to.name === 'leaf'));
});

test('a dotted edge carries what passes through the functions that are not drawn', async () => {
  const { nodes, edges } = await graphOf(folded([...times(300, (n) => `main;by${n};leaf 2`), 'main;leaf 7']));
  assert.deepEqual(nodes.map(({ name }) => name).sort(), ['leaf', 'main']);
  assert.deepEqual(
    edges.map(({ total, skips }) => [total, skips]),
    [
      [600, 1],
      [7, 0],
    ],
  );
});

/** Each caller's inclusive cost and count, as "CALLER > CALLEE". Levels of recursion count as one. */
function annotatedCalls(file) {
  const flags = ['--inclusive=yes', '--tree=caller', '--auto=no', '--threshold=100', '--show-percs=no'];
  const text = execFileSync('callgrind_annotate', [...flags, file], { encoding: 'utf8', maxBuffer: 1 << 28 });
  const calls = new Map();
  const number = (digits) => Number(digits.replaceAll(',', ''));
  for (const block of text.split('\n\n')) {
    const callee = /\* {2}\S*?:(.*?)(?: \[.*)?$/m.exec(block)?.[1];
    for (const [, cost, caller, count] of block.matchAll(/^ *([\d,]+) .*< \S*?:(.*) \(([\d,]+)x\)/gm)) {
      const key = [caller, callee].map((name) => name.replace(/'\d+$/, '')).join(' > ');
      const [costBefore, countBefore] = calls.get(key) ?? [0, 0];
      calls.set(key, [costBefore + number(cost), countBefore + number(count)]);
    }
  }
  return calls;
}

for (const [file, options] of [
  [fixture('callgrind/calls.out'), {}],
  [`${corpus}/callgrind/valgrind-3.13.callgrind`, needsCorpus],
  [`${corpus}/callgrind/instr-line-9-events.callgrind`, needsCorpus],
]) {
  test(`the edges of ${file.split('/').at(-1)} equal callgrind_annotate's`, options, async () => {
    const expected = annotatedCalls(file);
    const { edges } = await graphOf(file, { nodes: 200 });
    const direct = edges.filter(({ from, to, skips }) => !skips && from !== to);
    assert.ok(direct.length >= 3);
    for (const { from, to, total, calls } of direct) {
      const key = `${from.name} > ${to.name}`;
      assert.deepEqual([total, calls], expected.get(key), key);
    }
  });
}

const crowd = folded(times(100_000, (n) => `caller${n};shared 1`));
const cycle = folded(times(2000, () => `${times(8, () => `c${Math.floor(random() * 90)}`).join(';')} 1`));

for (const [name, file, params, fewest] of [
  ['one function', folded(['alone 5']), {}, 1],
  ['no names', folded(['[unknown];[unknown];[unknown] 3', '[unknown] 1']), {}, 1],
  ['a cycle through everything', cycle, {}, 40],
  ['100,000 callers', crowd, {}, 1],
  ['100,000 callers of the selected function', crowd, { function: 'shared' }, 7],
  ['100,000 functions that call nothing', folded(times(100_000, (n) => `f${n} 1`)), {}, 12],
]) {
  test(`${name} gives a bounded picture`, async () => {
    const { nodes, edges, total } = await graphOf(file, params);
    assert.ok(nodes.length >= fewest && nodes.length <= 40, `${nodes.length} nodes`);
    assert.ok(edges.length <= 80, `${edges.length} edges`);
    const links = edges.map((edge) => ({ from: edge.caller, to: edge.callee, weight: edge.total / total }));
    const { width, height } = layOutInLayers(
      times(nodes.length, () => ({ width: 120, height: 40 })),
      links,
    );
    assert.ok(width < 1400 && height < 2500, `${width} by ${height} pixels`);
  });
}

test("a diff's call graph has both sides, and each edge's change", async () => {
  const [base, next] = await Promise.all(
    ['main;a;leaf 4000\nmain;gone 900\n', 'main;a;leaf 9000\nmain;b;c 70\n'].map((text) =>
      server.upload(text),
    ),
  );
  const answer = await server.json(`ui/diff/${base}/${next}/calls?weights=samples`);
  const names = entriesOf(answer, answer.nodes).map(({ subject }) => subject.name);
  assert.deepEqual(
    rowsOf(answer.edges)
      .map((edge) => `${names[edge.caller]}>${names[edge.callee]} ${edge.baseTotal} ${edge.newTotal}`)
      .sort(),
    ['a>leaf 4000 9000', 'b>c 0 70', 'main>a 4000 9000', 'main>b 0 70', 'main>gone 900 0'],
  );
});

test('Graphviz draws convert --to dot, with its numbers, its filters and any name', () => {
  const textsOf = (...args) => {
    const input = ok(['convert', ...args, '--to', 'dot']);
    const { objects, edges, _ldraw_ } = JSON.parse(execFileSync('dot', ['-Tjson'], { input, stdio: 'pipe' }));
    const words = (steps) => steps.flatMap(({ text }) => text?.trim() ?? []).join('|');
    return [_ldraw_, ...[...objects, ...edges].map((each) => each._ldraw_)].map(words);
  };
  const plain = textsOf(recordedProfile());
  assert.ok(plain.includes('parse|self 50.0 ms (50.0%)|total 70.0 ms (70.0%)|10 calls'), plain.join('\n'));
  assert.ok(plain.includes('70.0 ms (70.0%)|10 calls'));
  assert.match(textsOf(recordedProfile(), '--focus', 'parse')[0], /focus on parse.*70\.0 ms of 100 ms/);
  const hostile = textsOf(hostileProfile()).map((text) => text.split('|self')[0]);
  for (const name of ['a & "b" \'c\' ]]> <!--', 'line\\x0abreak', '(7) 漢字 `x` | y']) {
    assert.ok(hostile.includes(name), `${name} in ${hostile}`);
  }
});
