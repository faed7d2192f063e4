// A profile's flame graph at the size of a thumbnail.
import { svg } from '../ui/dom.js';

const WIDTH = 168;
const ROW = 7;
const ROWS = 8;
const NUMBERS_PER_BOX = 5;
const WARM_BELOW = 70; // The program's own hues; libraries are cooler, and quieter.

/** @param {number[]} numbers for each box: row, left and width in thousandths, hue and shade */
export function preview(numbers) {
  const boxes = [];
  const rowCount = Math.max(0, ...numbers.filter((_, at) => at % NUMBERS_PER_BOX === 0)) + 1;
  const pitch = Math.min(2 * ROW, Math.floor((ROW * ROWS) / rowCount));
  for (let at = 0; at < numbers.length; at += NUMBERS_PER_BOX) {
    const [row, left, width, hue, shade] = numbers.slice(at, at + NUMBERS_PER_BOX);
    const x = Math.round((left * WIDTH) / 1000);
    const right = Math.round(((left + width) * WIDTH) / 1000);
    boxes.push(
      svg('rect', {
        x,
        y: row * pitch,
        width: Math.max(right - x - 1, 1),
        height: pitch - 1,
        rx: 1.5,
        class: hue < WARM_BELOW ? 'warm' : null,
        style: { '--hue': hue, '--shade': `${(shade - 50) / 12}%` },
      }),
    );
  }
  const viewBox = `0 0 ${WIDTH - 1} ${ROW * ROWS - 1}`;
  return svg('svg', { class: 'preview', viewBox, preserveAspectRatio: 'none', 'aria-hidden': true }, boxes);
}
