// Links, paths and numbers: what the page writes, it must read back.
import assert from 'node:assert/strict';
import test from 'node:test';
import { boxColours } from '../../web/model/colours.js';
import { csvText } from '../../web/model/csv.js';
import { latestOnly, serverSource } from '../../web/model/data-source.js';
import { formatAmount, formatMargin, formatMoment, formatPercent } from '../../web/model/format.js';
import { SOURCE_TOKENS, tokenise } from '../../web/model/listing.js';
import { keysOfPath, pathFromKeys } from '../../web/model/paths.js';
import {
  DEFAULT_STATE,
  formatInterval,
  parseInterval,
  searchFromState,
  stateFromSearch,
} from '../../web/model/state.js';
import { lanesOf, toggleLane } from '../../web/model/threads.js';
import { seeded } from '../support/fireside.mjs';

const random = seeded(4);
const pick = (list) => list[Math.floor(random() * list.length)];
const some = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
const awkwardText = () => some(8, () => pick([...'a &=+%#?:/,"<>é火🔥\n', '%3A', '//', '/*'])).join('');

test('any state survives a link', () => {
  for (let round = 0; round < 300; round++) {
    const entries = Object.entries(DEFAULT_STATE).map(([name, fallback]) => {
      if (Array.isArray(fallback)) return [name, some(3, () => `x${awkwardText()}`)];
      return [name, typeof fallback === 'boolean' ? random() < 0.5 : awkwardText()];
    });
    const state = Object.fromEntries(entries);
    const { search } = new URL(`http://localhost/p/1${searchFromState(state)}`);
    assert.deepEqual(stateFromSearch(search), state);
  }
});

test('defaults are left out of a link, and unknown parameters are ignored', () => {
  assert.equal(searchFromState(DEFAULT_STATE), '');
  assert.deepEqual(stateFromSearch('?utm_source=chat'), DEFAULT_STATE);
  const fields = { scale: 'share', linked: true };
  assert.equal(searchFromState({ ...stateFromSearch('', fields), linked: false }, fields), '?linked=0');
});

test('an interval keeps both ends within a pixel, however narrow it is', () => {
  for (let round = 0; round < 300; round++) {
    const [start, width] = [random() * 100, 10 ** (2 - random() * 10)];
    const read = parseInterval(formatInterval({ start, end: start + width }));
    assert.ok(
      Math.abs(read.start - start) < width / 1000 && Math.abs(read.end - start - width) < width / 1000,
    );
  }
  assert.equal(formatInterval({ start: 0, end: 20_000 }), '0:20000');
  for (const text of ['', '3', '2:1', 'a:b', '1:1', '-1:1', '0:Infinity'])
    assert.equal(parseInterval(text), null);
});

test('paths round-trip, recursion stays short, and a hostile count is bounded', () => {
  for (let round = 0; round < 100; round++) {
    const keys = some(30, () => pick(['aaaaa', 'bbbbb']));
    assert.deepEqual(keysOfPath(pathFromKeys(keys)), keys);
  }
  assert.equal(pathFromKeys(['a', ...Array(900).fill('b')]), 'a.b*900');
  assert.ok(keysOfPath('a*99999999999').length < 200_000);
});

test('figures have a unit, and no more digits than they deserve', () => {
  const cases = [
    [formatAmount(2_859_000_000, 'nanoseconds'), '2.86 s'],
    [formatAmount(999_900_000, 'nanoseconds'), '1.00 s'],
    [formatAmount(29_087_000, 'nanoseconds', 'time', 29), '29 ms'],
    [formatAmount(90e9, 'nanoseconds'), '90.0 s'],
    [formatAmount(1_572_864, 'bytes'), '1.50 MiB'],
    [formatAmount(2851, 'samples'), '2,851 samples'],
    [formatAmount(1, 'samples'), '1 sample'],
    [formatAmount(4.2e9, 'count', 'cycles'), '4,200,000,000 cycles'],
    [formatPercent(0.2306), '23.1%'],
    [formatPercent(1e-9), '<0.1%'],
    [formatPercent(0.99999), '>99.9%'],
    [formatPercent(1), '100%'],
    [formatMargin(0.2306, 12_361), '± 0.7'],
    [formatMargin(0.5, null), ''],
    [formatMoment(1_250_000_000, 50_000_000), '1.25 s'],
  ];
  for (const [actual, expected] of cases) assert.equal(actual, expected);
});

function luminance(colour) {
  const channel = (at) => {
    const value = parseInt(colour.slice(at, at + 2), 16) / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  };
  return 0.2126 * channel(1) + 0.7152 * channel(3) + 0.0722 * channel(5);
}

test('a box has the colour of its hue', () => {
  assert.equal(boxColours({ kind: 'program', hue: 30, shade: 50 }, false).fill, '#fbba79'); // hsl(30 94% 73%)
});

test('every label has a contrast of 4.5 to 1 with its box, in both themes', () => {
  const hues = { program: [0, 60], library: [140, 245], kernel: [265, 305] };
  for (let round = 0; round < 5000; round++) {
    const kind = pick(['program', 'library', 'kernel', 'unknown', 'waiting', 'synthetic']);
    const [least, most] = hues[kind] ?? [0, 360];
    const subject = { kind, hue: Math.round(least + random() * (most - least)), shade: pick([0, 50, 99]) };
    const { fill, text } = boxColours(subject, random() < 0.5, pick(['plain', 'inlined', 'faded']));
    const [darker, lighter] = [luminance(fill), luminance(text)].sort((a, b) => a - b);
    assert.ok((lighter + 0.05) / (darker + 0.05) >= 4.5, `${text} on ${fill}`);
  }
});

test('a name stays text in a spreadsheet', () => {
  assert.equal(csvText([['=1+1', 'f<a, "b">', -3, null]]), `'=1+1,"f<a, ""b"">",-3,\r\n`);
});

test('colouring a line loses none of it', () => {
  for (let round = 0; round < 200; round++) {
    const line = `${awkwardText()} if 1 ${awkwardText()}`;
    assert.equal(
      tokenise(line, SOURCE_TOKENS)
        .map(({ text }) => text)
        .join(''),
      line,
    );
  }
});

test("a process's lane switches all of its threads", () => {
  const thread = (tid, pid) => ({ ref: `${tid}`, name: '', process: 'make', tid, pid, total: 1 });
  const lanes = lanesOf([thread(1, 1), thread(5, 5), thread(2, 1)]);
  assert.deepEqual(
    lanes.map(({ detail, total }) => `${detail}:${total}`),
    ['1:2', '1:1', '2:1', '5:1'],
  );
  assert.deepEqual(toggleLane(['2', '5'], lanes[0]), ['5', '1', '2']);
  assert.deepEqual(toggleLane(['5', '1', '2'], lanes[0]), ['5']);
});

test('overtaken answers are dropped, and questions that were never due are not sent', async () => {
  const [pending, shown] = [new Map(), []];
  const source = { ask: (question) => new Promise((resolve) => pending.set(question, resolve)) };
  const answer = (question) =>
    new Promise((resolve) => setImmediate(resolve, pending.get(question)(question)));
  const load = latestOnly(source, { onAnswer: (text) => shown.push(text), onError: assert.fail });
  for (const question of ['a', 'b', 'c', 'd', 'd']) load(question);
  for (const question of ['b', 'd', 'a']) await answer(question);
  assert.deepEqual([...pending.keys()], ['a', 'b', 'd']);
  assert.deepEqual(shown, ['d']);
});

test('the activity is asked for once the graph has come, or failed', async (t) => {
  const asked = [];
  let failGraph;
  t.mock.method(globalThis, 'fetch', (url) => {
    asked.push(`${url}`.split('/').at(-1));
    return asked.length > 1
      ? Promise.resolve(new Response('{}'))
      : new Promise((_, reject) => (failGraph = reject));
  });
  const source = serverSource('ui');
  const [graph, activity] = [source.ask('graph', {}), source.ask('activity', {})];
  await source.ask('functions', {});
  assert.deepEqual(asked, ['graph', 'functions']);
  failGraph(new TypeError('no network'));
  await Promise.all([assert.rejects(graph), activity]);
  assert.deepEqual(asked, ['graph', 'functions', 'activity']);
});
