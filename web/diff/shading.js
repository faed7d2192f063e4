// Which stretches of a diff's boxes are shaded. A box that changed is shaded over the part that changed, and
// that stretch is carried through its callers, so that a column leads from the root to each change.
import { strengthOf, toneOf } from './changes.js';

/** @import { Table } from '../model/answers.js' */
/** @import { CostKind, DiffBox, Tone } from './changes.js' */
/** @typedef {{ start: number, end: number, tone: Tone }} Stretch in the units of the boxes' `x` */
/** @typedef {{ own?: Stretch & { strength: number }, below: Stretch[] }} Shading */

/** @param {Table<DiffBox>} boxes @param {number} box @param {CostKind} kind */
export function sidesOf(boxes, box, kind) {
  return kind === 'self'
    ? { base: boxes.baseSelf[box], next: boxes.newSelf[box] }
    : { base: boxes.baseTotal[box], next: boxes.newTotal[box] };
}

/**
 * The part of a box that an amount covers. It lies at the right end, where the box's own cost is.
 * @param {Table<DiffBox>} boxes @param {number} box @param {CostKind} kind @param {number} amount
 * @returns {Stretch}
 */
function stretchOf(boxes, box, kind, amount) {
  const { base, next } = sidesOf(boxes, box, kind);
  const end = boxes.x[box] + boxes.total[box];
  const length = (base + next) * Math.min(1, Math.abs(amount) / Math.max(base, next));
  return { start: end - length, end, tone: toneOf(amount) };
}

/** The shading of each box that has any. @param {Table<DiffBox>} boxes @param {CostKind} kind */
export function shadeBoxes(boxes, kind) {
  /** @type {Map<number, Shading>} */
  const shadings = new Map();
  /** @param {number} box */
  function shadingOf(box) {
    const shading = shadings.get(box) ?? { below: [] };
    shadings.set(box, shading);
    return shading;
  }
  // Callees come after their callers, so going backwards sees a box only after all that is below it.
  for (let box = boxes.parent.length - 1; box >= 0; box--) {
    const [own, net] = [boxes.own[box], boxes.more[box] - boxes.less[box]];
    if (!own && !net && !shadings.has(box)) continue;
    const shading = shadingOf(box);
    if (own)
      shading.own = { ...stretchOf(boxes, box, kind, own), strength: strengthOf(sidesOf(boxes, box, kind)) };
    else if (!shading.below.length) shading.below.push(stretchOf(boxes, box, 'total', net));
    // A change in a total already sums up what is below it.
    if (own && kind === 'total') shading.below = [];
    if (box === 0) break;

    const { below } = shadingOf(boxes.parent[box]);
    for (const stretch of shading.below) below.push(stretch);
    if (shading.own) below.push(shading.own);
  }
  return shadings;
}
