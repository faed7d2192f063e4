// One thread's part of a `timeline` answer, in rows: its spans first, then its stacks.
import { isMatch, rowsOf, subjectAt } from './answers.js';

/** @import { Answer, Subject, ThreadState, TimelineLane } from './answers.js' */
/**
 * A box of the flame chart has a `subject`; a span has a `name`, a `kind`, an `error` and a `count`.
 * @typedef {object} ChartItem
 * @property {number} start
 * @property {number} end
 * @property {number} row
 * @property {Subject} [subject]
 * @property {number} [flags]
 * @property {boolean} [isMatch]
 * @property {number} [paused] the time within it that has no sample
 * @property {string} [name]
 * @property {'region' | 'syscall'} [kind]
 * @property {string} [error]
 * @property {number} [count]
 * @typedef {{ rows: ChartItem[][], spanRows: number, states: ThreadState[] }} Chart
 */

/** A thread that shares a CPU loses it for about this long at a time. */
const LONGEST_PAUSE_NS = 40e6;

/**
 * Joins the boxes on both sides of each short pause in which the thread has no sample, so that a thread on
 * a busy machine still reads as one run of calls.
 * @param {ChartItem[][]} rows outermost first, each in time order
 */
function bridgePauses(rows) {
  /** @type {Set<number> | null} When the pauses start that the row before is joined across. */
  let bridged = null;
  /** @type {Map<number, number>} */
  const pauseEnds = new Map(rows[0]?.slice(1).map((item, index) => [rows[0][index].end, item.start]));
  return rows.map((row) => {
    /** @type {ChartItem[]} */
    const joined = [];
    const bridgedHere = new Set();
    for (const item of row) {
      const last = joined.at(-1);
      const isAlike = last && last.subject === item.subject && last.flags === item.flags;
      const isPause =
        isAlike && pauseEnds.get(last.end) === item.start && item.start - last.end <= LONGEST_PAUSE_NS;
      if (isPause && (bridged?.has(last.end) ?? true)) {
        bridgedHere.add(last.end);
        last.paused = (last.paused ?? 0) + item.start - last.end;
        last.end = item.end;
      } else {
        joined.push(item);
      }
    }
    bridged = bridgedHere;
    return joined;
  });
}

/** @param {ChartItem[]} items @param {number} firstRow */
function inRows(items, firstRow) {
  /** @type {ChartItem[][]} */
  const rows = [];
  for (const item of items.sort((a, b) => a.start - b.start)) (rows[item.row - firstRow] ??= []).push(item);
  return Array.from(rows, (row) => row ?? []);
}

/**
 * @param {Answer} answer @param {TimelineLane} lane
 * @param {Chart} [earlier] a lane never shrinks, or those below it would jump about during a zoom
 * @returns {Chart}
 */
export function chartOf(answer, { boxes, spans, states }, earlier) {
  const rows = inRows(
    rowsOf(spans).map((span) => ({ ...span, row: span.depth })),
    0,
  );
  while (rows.length < (earlier?.spanRows ?? 0)) rows.push([]);
  const spanRows = rows.length;
  const stacks = inRows(
    boxes.subject.map((subject, index) => ({
      start: boxes.start[index],
      end: boxes.end[index],
      row: spanRows + boxes.depth[index],
      flags: boxes.flags[index],
      subject: subjectAt(answer, subject),
      isMatch: isMatch(answer, subject),
    })),
    spanRows,
  );
  rows.push(...bridgePauses(stacks));
  while (rows.length < (earlier?.rows.length ?? 0)) rows.push([]);
  return { rows, spanRows, states: rowsOf(states) };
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
