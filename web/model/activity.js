// The numbers behind the activity strip: its scale, the heat map's cells, and the time of day.
import { rowsOf } from './answers.js';
import { formatAmount } from './format.js';
import { threadCount } from './threads.js';

/** @import { Answer, HeatAnswer, Meta } from './answers.js' */
/** @import { Interval } from './state.js' */

const SECOND = 1e9;
const ROUND_TOPS = [1, 1.5, 2, 3, 4, 5, 6, 8, 10];
/** Sampling makes a steady rate wobble, so a peak may pass the top of the scale by this much. */
const WOBBLE = 1.1;

/** A round number for the top of a scale. @param {number} peak @returns {number} */
export function scaleTop(peak, unit = '') {
  if (!(peak > 0)) return 0;
  if (unit === 'bytes' && peak >= 1024 && peak < Infinity) return 1024 * scaleTop(peak / 1024, unit);
  const power = 10 ** Math.floor(Math.log10(peak / WOBBLE));
  return Number((power * (ROUND_TOPS.find((top) => top * power * WOBBLE >= peak) ?? 10)).toPrecision(2));
}

/**
 * The most weight that a second can hold. On a busy machine wall-clock samples come in heaps, which would
 * otherwise read as more threads than there are.
 * @param {Pick<Answer, 'metric'>} answer @param {Pick<Meta, 'header' | 'threads'>} meta
 */
export function highestRate({ metric }, meta) {
  const { mode, engine, range } = meta.header;
  const isOneRun = engine && !range && rowsOf(meta.threads).every(({ tid }) => tid);
  return isOneRun && mode === 'wall' && metric === 'time' ? threadCount(meta) * SECOND : Infinity;
}

/**
 * "2 CPUs", "3 threads" or "1.50 MiB/s".
 * @param {number} rate the weight in a second @param {Pick<Answer, 'unit' | 'metric'>} answer
 * @param {{ header: { mode?: string } }} meta
 */
export function formatRate(rate, { unit, metric }, meta) {
  if (unit !== 'nanoseconds')
    return `${formatAmount(unit === 'bytes' ? rate : Number(rate.toPrecision(3)), unit, metric)}/s`;
  const count = Number((rate / SECOND).toPrecision(2));
  const word = meta.header.mode === 'cpu' && /^(cpu|time)/.test(metric) ? 'CPU' : 'thread';
  return `${count} ${word}${count === 1 ? '' : 's'}`;
}

/** The local time of day at a moment; "" if the profile does not say when it began. @param {Meta} meta */
export function clockTime({ header: { start = '' } }, /** @type {number} */ time) {
  const date = new Date(Date.parse(start) + time / 1e6);
  if (Number.isNaN(date.getTime())) return '';
  const fractionalSecondDigits = /\.\d/.test(start) ? 3 : undefined;
  const fields = /** @type {const} */ ({ hour: '2-digit', minute: '2-digit', second: '2-digit' });
  return date.toLocaleTimeString('en-GB', { ...fields, fractionalSecondDigits });
}

/** The time that a cell covers, from its first second to its last. @param {HeatAnswer} heat */
export function timesOfCell({ rows, seconds }, /** @type {number} */ cell) {
  const start = (Math.floor(cell / rows) * seconds + (cell % rows) / rows) * SECOND;
  return { start, end: start + (seconds - 1 + 1 / rows) * SECOND };
}

/** The range that a drag between two cells picks. @param {HeatAnswer} heat @param {number[]} cells */
export function timesOfDrag(heat, ...cells) {
  /** @type {Interval[]} */
  const [first, last] = [Math.min(...cells), Math.max(...cells)].map((cell) => timesOfCell(heat, cell));
  return { start: Math.round(first.start), end: Math.round(last.end) };
}
