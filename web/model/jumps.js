// The jumps within a listing of assembly, each given a track in the margin so that no two overlap.

/** @import { ListingRow } from './listing.js' */
/** @typedef {{ from: number, to: number, track: number }} Jump between rows; track 0 is nearest the code */

export const MOST_TRACKS = 7;

/** On x86 and Arm: the mnemonic of a jump, and its last operand. A call leaves and comes back. */
const JUMP =
  /^(?:(?:bnd|notrack) )?(?:j\w+|loop\w*|b|b\.\w+|[ct]bn?z)\s(?:[^<[]*[\s,])?#?(?:0x)?([\da-f]+)\s*(?:<.*)?$/;

/** @param {ListingRow[]} rows @returns {Jump[]} */
export function jumpsOf(rows) {
  /** Addresses count within a function, since two modules may use the same. */
  const rowAt = new Map();
  let section = 0;
  const keys = rows.map(({ values }, row) => {
    section += Number(!values);
    if (values?.address) rowAt.set(`${section} ${values.address}`, row);
    const target = JUMP.exec(values?.text ?? '')?.[1];
    return target && `${section} 0x${target.replace(/^0+(?=.)/, '')}`;
  });
  const jumps = keys.flatMap((key, from) => (rowAt.has(key) ? { from, to: rowAt.get(key), track: 0 } : []));
  const length = (/** @type {Jump} */ { from, to }) => Math.abs(from - to);
  const isLoop = (/** @type {Jump} */ { from, to }) => Number(to <= from);
  /** @type {Int32Array[]} For each track and row: the target of the jump that passes there, plus one. */
  const tracks = Array.from({ length: MOST_TRACKS }, () => new Int32Array(rows.length));
  // Loops come first, so that they always have a track, and short jumps lie inside long ones.
  return jumps
    .sort((a, b) => isLoop(b) - isLoop(a) || length(a) - length(b))
    .filter((jump) => {
      const [first, end] = [Math.min(jump.from, jump.to), Math.max(jump.from, jump.to) + 1];
      const isFree = (/** @type {number} */ target) => !target || target === jump.to + 1;
      jump.track = tracks.findIndex((track) => track.subarray(first, end).every(isFree));
      tracks[jump.track]?.fill(jump.to + 1, first, end);
      return jump.track >= 0;
    });
}
