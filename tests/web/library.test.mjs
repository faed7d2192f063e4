// The library's logic: its address, the sides of a comparison, and an axis.
import assert from 'node:assert/strict';
import test from 'node:test';
import { labelChanges, parseLabels } from '../../web/library/labels.js';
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

test('a hash is shortened, and a build number or a tag is not', () => {
  for (const [commit, shown] of [
    ['0123456789abcdef0123456789abcdef01234567', '0123456'],
    ['abcdef012345-dirty', 'abcdef0-dirty'],
    ['202612260001', '202612260001'],
    ['20261226a', '20261226a'],
    ['v1.2.3', 'v1.2.3'],
  ]) {
    assert.equal(model.shortCommit(commit), shown);
  }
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
  assert.deepEqual(parseLabels(' a = b=c \n\nempty=\n'), { a: 'b=c', empty: '' });
  assert.throws(() => parseLabels('a=b\nplain'), /not “plain”/);
  assert.throws(() => parseLabels('a=b\na=c'), /both “b” and “c”/);
  assert.deepEqual(labelChanges({ a: '1', b: '2', c: '3' }, { b: '2', c: '', d: '4' }), {
    a: null,
    c: '',
    d: '4',
  });
});
