// Paints one thread's flame chart and spans.
import { formatDuration, plural } from '../model/format.js';
import { FLAG_INLINED, FLAG_WAITING } from '../model/graph.js';
import {
  ROW_HEIGHT,
  boxRect,
  coloursOf,
  fillBox,
  hatchBox,
  labelBox,
  outlineBox,
  useLabelFont,
} from './canvas.js';

/** @import { Chart, ChartItem } from '../model/chart.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { Context, Theme } from './canvas.js' */
/**
 * @typedef {object} ChartFrame
 * @property {number} width
 * @property {number} height
 * @property {number} top where the chart's first row is on the canvas
 * @property {Interval} times
 * @property {Theme} theme
 */

/** @param {ChartFrame} frame @param {ChartItem} item */
export function rectOfItem({ times, width, top }, item) {
  const scale = width / (times.end - times.start);
  const [left, right] = [(item.start - times.start) * scale, (item.end - times.start) * scale];
  return boxRect(left, right, top + item.row * ROW_HEIGHT, width);
}

/** Spans too short to tell apart come joined. @param {ChartItem} item */
export function itemLabel({ subject, name = '', kind, count = 1 }) {
  return subject?.short ?? (count > 1 ? plural(count, kind === 'region' ? 'region' : 'system call') : name);
}

/** @param {ChartItem} item @param {Theme} theme @param {boolean} isSearching */
function coloursOfItem({ subject, flags = 0, isMatch, kind, error }, theme, isSearching) {
  if (isMatch) return { fill: theme.accent, text: theme.onAccent };
  if (subject) {
    const isFaded = isSearching || flags & FLAG_WAITING;
    return coloursOf(theme, subject, isFaded ? 'faded' : flags & FLAG_INLINED ? 'inlined' : 'plain');
  }
  if (kind === 'region') return { fill: theme.region, text: theme.text };
  return error ? { fill: theme.danger, text: theme.surface } : { fill: theme.syscall, text: theme.text };
}

/**
 * @param {Context} context @param {ChartFrame} frame @param {Chart} chart
 * @param {{ isSearching: boolean, ref: string, cursor?: ChartItem}} marks
 */
export function paintChart(context, frame, chart, { isSearching, ref, cursor }) {
  const { theme, times, top, height } = frame;
  const [first, end] = [Math.floor(-top / ROW_HEIGHT), Math.ceil((height - top) / ROW_HEIGHT)];
  const items = chart.rows
    .slice(Math.max(0, first), Math.max(0, end))
    .flat()
    .filter((item) => item.end >= times.start && item.start < times.end);
  // A thin line over the chart shows when the thread was really running.
  context.fillStyle = theme.heat;
  for (const stretch of chart.running) {
    const { x, y, width } = rectOfItem(frame, { ...stretch, row: 0 });
    if (stretch.end >= times.start && stretch.start < times.end) context.fillRect(x, y - 5, width, 3);
  }
  for (const item of items) {
    const rect = rectOfItem(frame, item);
    const { fill, text } = coloursOfItem(item, theme, isSearching);
    const { flags = 0 } = item;
    fillBox(context, rect, fill);
    if (flags & FLAG_WAITING || item.subject?.kind === 'waiting') hatchBox(context, rect);
    if (rect.width < 20) continue;
    useLabelFont(context, theme, Boolean(flags & FLAG_INLINED));
    labelBox(
      context,
      rect,
      itemLabel(item),
      text,
      item.kind && (() => formatDuration(item.end - item.start)),
    );
  }
  for (const item of items) {
    const isCursor = item.row === cursor?.row && item.start === cursor.start;
    if (!isCursor && item.subject?.ref !== ref) continue;
    const rect = rectOfItem(frame, item);
    if (isCursor || rect.width > 4) outlineBox(context, rect, theme.text, isCursor ? 2 : 1);
  }
}
