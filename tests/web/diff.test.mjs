import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stepThrough, strengthOf } from '../../web/diff/changes.js';
import { shadeBoxes } from '../../web/diff/shading.js';

test('the colour scale is fixed and symmetric', () => {
  assert.equal(
    strengthOf({ base: 100, next: 141 }).toFixed(9),
    strengthOf({ base: 141, next: 100 }).toFixed(9),
  );
  assert.deepEqual(
    [1, 2, 50, 0].map((next) => strengthOf({ base: 1, next })),
    [0, 1, 1, 1],
  );
});

test('stepping through changes goes round, from either end', () => {
  const refs = ['a', 'b', 'c'];
  const steps = [
    ['', 1],
    ['', -1],
    ['c', 1],
    ['a', -1],
    ['a', 1],
  ];
  assert.deepEqual(
    steps.map((step) => stepThrough(refs, ...step)),
    ['a', 'c', 'a', 'c', 'b'],
  );
  assert.equal(stepThrough([], '', 1), undefined);
});

test('the changed part of a box is shaded, and carried through its callers', () => {
  // all; all > hot, which doubled; all > steady.
  const boxes = {
    parent: [0, 0, 0],
    x: [0, 0, 300],
    total: [400, 300, 100],
    baseSelf: [0, 100, 50],
    newSelf: [0, 200, 50],
    baseTotal: [150, 100, 50],
    newTotal: [250, 200, 50],
    own: [0, 100, 0],
    more: [100, 100, 0],
    less: [0, 0, 0],
  };
  const shadings = shadeBoxes(boxes, 'self');
  const half = { start: 150, end: 300, tone: 'more', strength: 1 };
  assert.deepEqual(shadings.get(1), { own: half, below: [] });
  assert.deepEqual(shadings.get(0), { below: [half] });
  assert.ok(!shadings.has(2));
});
