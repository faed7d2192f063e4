// One thread's part of a `timeline` answer, in rows: its spans first, then its stacks.
import { rowsOf, subjectAt } from './answers.js';

/** @import { Answer, Subject, Table } from './answers.js' */
/**
 * A box of the flame chart has a `subject`; a span has a `name`, a `kind`, an `error` and a `count`.
 * @typedef {object} ChartItem
 * @property {number} start
 * @property {number} end
 * @property {number} row
 * @property {Subject} [subject]
 * @property {number} [flags]
 * @property {boolean} [isMatch]
 * @property {string} [name]
 * @property {'region' | 'syscall'} [kind]
 * @property {string} [error]
 * @property {number} [count]
 * @typedef {{ rows: ChartItem[][], spanRows: number }} Chart
 */

/**
 * @param {Answer} answer @param {{ boxes: Table, spans: Table }} lane
 * @param {Chart} [earlier] a lane never shrinks, or those below it would jump about during a zoom
 * @returns {Chart}
 */
export function chartOf(answer, { boxes, spans }, earlier) {
  const spanRows = spans.depth.reduce((most, depth) => Math.max(most, depth + 1), earlier?.spanRows ?? 0);
  /** @type {ChartItem[][]} */
  const rows = Array.from({ length: Math.max(spanRows, earlier?.rows.length ?? 0) }, () => []);
  for (const span of rowsOf(spans))
    rows[span.depth].push(/** @type {ChartItem} */ ({ ...span, row: span.depth }));
  boxes.start.forEach((start, index) => {
    const [row, subject] = [spanRows + boxes.depth[index], boxes.subject[index]];
    while (rows.length <= row) rows.push([]);
    rows[row].push({
      start,
      end: boxes.end[index],
      row,
      flags: boxes.flags[index],
      subject: subjectAt(answer, subject),
      isMatch: Boolean(answer.subjects.match?.[subject]),
    });
  });
  for (const row of rows) row.sort((a, b) => a.start - b.start);
  return { rows, spanRows };
}

/**
 * The item nearest to a moment, if it is within `reach`.
 * @param {ChartItem[] | undefined} row @param {number} time
 */
export function itemNear(row, time, reach = Infinity) {
  const distance = (/** @type {ChartItem} */ { start, end }) => Math.max(start - time, time - end);
  const nearest = row?.reduce((best, item) => (distance(item) < distance(best) ? item : best), row[0]);
  return nearest && distance(nearest) <= reach ? nearest : undefined;
}

/** The item that an arrow key leads to. @param {Chart} chart @param {ChartItem} item @param {string} key */
export function itemAfterKey({ rows }, item, key) {
  const row = rows[item.row];
  if (key === 'ArrowLeft') return row.findLast(({ start }) => start < item.start) ?? item;
  if (key === 'ArrowRight') return row.find(({ start }) => start > item.start) ?? item;
  const reach = item.subject && key === 'ArrowDown' ? (item.end - item.start) / 2 - 1 : Infinity;
  return itemNear(rows[item.row + (key === 'ArrowUp' ? -1 : 1)], (item.start + item.end) / 2, reach) ?? item;
}
