// One row's part of the arrows in the margin of a listing.
import { svg } from '../ui/dom.js';

/** @import { Jump } from '../model/jumps.js' */

const TRACK_GAP = 6;
const HEAD_ROOM = 11;

/**
 * A jump backwards, which closes a loop, has the class "loop", and one of the current row "current".
 * @param {Jump[]} jumps @param {number} row @param {number} current @param {number} height of a row
 */
export function jumpMargin(jumps, row, current, height) {
  const width = HEAD_ROOM + TRACK_GAP * jumps.reduce((most, { track }) => Math.max(most, track), 0) + 2;
  const middle = height / 2 + 0.5;
  const passing = jumps.filter(({ from, to }) => row >= Math.min(from, to) && row <= Math.max(from, to));
  const paths = [...passing].reverse().map(({ from, to, track }) => {
    const x = width - HEAD_ROOM - TRACK_GAP * track - 0.5;
    const turn = row === Math.min(from, to) ? 1 : -1;
    const corner = `V${middle + 3 * turn}q0 ${-3 * turn} 3 ${-3 * turn}`;
    const end = `M${x} ${turn > 0 ? height : 0}${corner}H${width - 1}`;
    const head = row === to ? 'm-4 -3l4 3l-4 3' : '';
    const kind = from === current || to === current ? 'current-jump' : to <= from ? 'loop' : 'skip';
    return svg('path', { class: kind, d: row === from || row === to ? end + head : `M${x} 0V${height}` });
  });
  return svg('svg', { class: 'jumps', width, height, 'aria-hidden': true }, paths);
}
