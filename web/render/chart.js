// Paints one thread's flame chart and spans.
import { formatDuration, plural } from '../model/format.js';
import { FLAG_ENDS_START_UP, FLAG_INLINED, FLAG_WAITING } from '../model/graph.js';
import {
  ROW_HEIGHT,
  boxRect,
  coloursOf,
  fillBox,
  hatchBox,
  fitName,
  labelBox,
  outlineBox,
  useLabelFont,
} from './canvas.js';

/** @import { Chart, ChartItem } from '../model/chart.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { Context, Rect, Theme } from './canvas.js' */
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
export function itemLabel({ subject, name = '', kind, count = 1, flags = 0 }) {
  if (subject) return (flags & FLAG_ENDS_START_UP ? '… ' : '') + subject.short;
  return count > 1 ? plural(count, kind === 'region' ? 'region' : 'system call') : name;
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
  // A line over the chart shows when the thread really ran, and a hairline when it waited. Either is
  // fainter where it stands for bursts too short to tell apart.
  for (const { start, end, waiting, gaps } of chart.states) {
    if (end < times.start || start >= times.end) continue;
    const { x, y, width } = rectOfItem(frame, { start, end, row: 0 });
    context.fillStyle = waiting ? theme.lineStrong : theme.heat;
    context.globalAlpha = 1 - (0.8 * gaps) / (end - start);
    context.fillRect(x, y - (waiting ? 3 : 6), width, waiting ? 1 : 3);
  }
  context.globalAlpha = 1;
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

/** A closed lane shows from when until when its thread has samples. @param {Context} context */
export function paintLifetime(
  context,
  /** @type {ChartFrame} */ frame,
  /** @type {Interval} */ { start, end },
) {
  if (end <= frame.times.start || start >= frame.times.end) return;
  const { x, y, width } = rectOfItem(frame, { start, end, row: 0 });
  context.globalAlpha = 0.28;
  fillBox(context, { x, y: y + 6, width: Math.max(width, 2), height: 17 }, frame.theme.heat);
  context.globalAlpha = 1;
}

/**
 * On the page a lane's heading is a button. This draws it for a saved picture.
 * @param {Context} context @param {Rect} rect @param {string[]} heading its name, its place and its figures
 * @param {boolean} isOpaque @param {Theme} theme
 */
export function paintLaneHeading(context, rect, [name, where, figures], isOpaque, theme) {
  const { y, width, height } = rect;
  context.fillStyle = theme.sunken;
  if (isOpaque) context.fillRect(0, y, width, height);
  context.fillStyle = theme.line;
  context.fillRect(0, y, width, 1);
  useLabelFont(context, theme);
  const title = fitName(context, name, width / 3);
  context.fillStyle = theme.text;
  context.fillText(title.text, 6, y + 18);
  context.fillStyle = theme.muted;
  context.fillText(where, 14 + title.width, y + 18);
  context.textAlign = 'right';
  context.fillText(figures, width - 6, y + 18);
  context.textAlign = 'left';
}
