// The library's logic: its address, the sides of a comparison, and the points of a trend.
import assert from 'node:assert/strict';
import test from 'node:test';
import * as model from '../../web/library/model.js';
import { seeded } from '../support/fireside.mjs';

/** Profiles a minute apart, with ids from "0". */
const series = (...fields) =>
  fields.map((each, index) => ({
    id: `${index}`,
    name: 'app',
    labels: {},
    unit: 'samples',
    created: new Date(index * 60_000).toISOString(),
    ...each,
  }));

test('the state survives its address, and nonsense falls back', () => {
  const state = {
    q: 'a b&c',
    name: 'x/y',
    label: ['k=v=w', 'os'],
    sort: 'name',
    reverse: true,
    page: 3,
    fn: 'f<T>',
  };
  assert.deepEqual(model.stateFromSearch(model.searchFromState(state)), state);
  assert.equal(model.searchFromState(model.stateFromSearch('?sort=colour&page=-2&other=1')), '');
});

test('ticked profiles are split by what tells them apart, the older being the base', () => {
  const cases = [
    [[{}, {}], 'base new'],
    [[{}, {}, {}], 'base base new'],
    [[{ commit: 'a' }, { commit: 'b' }, { commit: 'a' }, { commit: 'b' }], 'base new base new'],
    [[{ labels: { k: 'a' } }, { labels: { k: 'b' } }, { labels: { k: 'b' } }], 'base new new'],
    [
      ['base/1.json', 'new/1.json', 'base/2.json', 'new/2.json'].map((name) => ({ name })),
      'base new base new',
    ],
  ];
  for (const [fields, expected] of cases) {
    const sides = model.guessSides(series(...fields).reverse());
    assert.equal(fields.map((_, index) => sides.get(`${index}`)).join(' '), expected);
  }
});

test('a trend averages the runs of a commit, and leaves out other units', () => {
  const profiles = series(
    { total: 9e9, unit: 'nanoseconds' },
    { commit: 'a', total: 10, cost: { self: 1, total: 4 } },
    { commit: 'b', total: 30, cost: null },
    { commit: 'a', total: 20, cost: { self: 3, total: 8 } },
    { total: 5 },
  );
  const points = model
    .trendPoints(profiles, 'self')
    .map(({ commit, total, part }) => `${commit} ${total} ${part}`);
  assert.deepEqual(points, ['a 15 2', 'b 30 0', ' 5 0']);
});

test('an axis starts at 0, covers its values and has few ticks', () => {
  const random = seeded(1);
  for (const largest of [0, 1, 4, ...Array.from({ length: 300 }, () => 10 ** (random() * 18 - 3))]) {
    const ticks = model.axisTicks(largest);
    assert.ok(
      ticks[0] === 0 && ticks.at(-1) >= largest && ticks.length >= 2 && ticks.length <= 5,
      `${ticks}`,
    );
  }
});

test('labels are read a line at a time', () => {
  assert.deepEqual(model.parseLabels(' a = b=c \n\nempty=\n'), { a: 'b=c', empty: '' });
  assert.throws(() => model.parseLabels('a=b\nplain'), /not “plain”/);
});
