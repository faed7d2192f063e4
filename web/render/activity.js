// Paints weight over time, and the axis that goes with it.
import { formatMoment } from '../model/format.js';
import { axisTicks } from '../model/viewport.js';
import { snap } from './canvas.js';

/** @import { Interval } from '../model/state.js' */
/** @import { Context, Rect, Theme } from './canvas.js' */

const TICK_SPACING = 110;

/**
 * An area chart, on which `peak` reaches the top.
 * @param {Context} context @param {Rect} rect @param {number[]} weights @param {number} peak
 * @param {string} colour @param {number} [opacity] of the area
 */
export function paintActivity(context, { x, y, width, height }, weights, peak, colour, opacity = 0.22) {
  const step = width / weights.length;
  const floor = y + height;
  const top = (/** @type {number} */ weight) =>
    floor - (weight ? Math.max(1.5, Math.min(1, weight / peak) * height) : 0);
  const area = new Path2D(`M${x} ${floor}V${top(weights[0])}`);
  const ridge = new Path2D(`M${x} ${top(weights[0])}`);
  weights.forEach((weight, index) => {
    const middle = x + (index + 0.5) * step;
    area.lineTo(middle, top(weight));
    if (weight || weights[index - 1]) ridge.lineTo(middle, top(weight));
    else ridge.moveTo(middle, floor);
  });
  const last = weights.at(-1) ?? 0;
  area.lineTo(x + width, top(last));
  area.lineTo(x + width, floor);
  if (last) ridge.lineTo(x + width, top(last));
  Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 1, lineJoin: 'round' });
  context.globalAlpha = opacity;
  context.fill(area);
  context.globalAlpha = 0.85;
  context.stroke(ridge);
  context.globalAlpha = 1;
}

/**
 * A dashed line, on which `peak` reaches the top. It leaves out the levels that are 0.
 * @param {Context} context @param {Rect} rect @param {number[]} levels @param {number} peak
 * @param {string} colour
 */
export function paintLevel(context, { x, y, width, height }, levels, peak, colour) {
  const line = new Path2D();
  levels.forEach((level, index) => {
    if (level) line.lineTo(x + ((index + 0.5) * width) / levels.length, y + height * (1 - level / peak));
  });
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.25 });
  context.setLineDash([4, 2]);
  context.stroke(line);
  context.setLineDash([]);
}

/**
 * A dot on a stem.
 * @param {Context} context @param {{ x: number, y: number }} point @param {number} floor @param {Theme} theme
 */
export function paintPeak(context, { x, y }, floor, theme) {
  Object.assign(context, { fillStyle: theme.accent, strokeStyle: theme.surface, lineWidth: 1.5 });
  context.fillRect(snap(x) - 0.5, y, 1, floor - y);
  const dot = new Path2D();
  dot.arc(snap(x), y, 3.5, 0, 2 * Math.PI);
  context.fill(dot);
  context.stroke(dot);
}

/**
 * A dotted line along the top of a plot, with what it stands for.
 * @param {Context} context @param {Rect} rect @param {string} label @param {Theme} theme
 */
export function paintScale(context, { x, y, width }, label, theme) {
  context.fillStyle = theme.lineStrong;
  for (let at = x; at < x + width; at += 4) context.fillRect(at, y, 1, 1);
  context.font = `10.5px ${theme.font}`;
  const room = context.measureText(label).width + 8;
  Object.assign(context, { fillStyle: theme.surface, globalAlpha: 0.85 });
  context.fillRect(x + width - room, y + 2, room, 13);
  Object.assign(context, { fillStyle: theme.muted, globalAlpha: 1 });
  context.fillText(label, x + width - room + 4, y + 12);
}

/** Where the ticks fall on a canvas, and what they say. @param {Interval} times @param {number} width */
export function ticksAcross(times, width) {
  const { step, ticks } = axisTicks(times, width / TICK_SPACING);
  return ticks.map((time) => ({
    x: snap(((time - times.start) / (times.end - times.start)) * width),
    label: formatMoment(time, step),
  }));
}

/** @param {Context} context @param {Rect} rect @param {Interval} times @param {Theme} theme */
export function paintAxisLines(context, { y, width, height }, times, theme) {
  context.fillStyle = theme.line;
  for (const { x } of ticksAcross(times, width)) context.fillRect(x, y, 1, height);
}

/**
 * Each label stands to the right of its tick.
 * @param {Context} context @param {Rect} rect @param {Interval} times @param {Theme} theme
 */
export function paintAxis(context, rect, times, theme) {
  paintAxisLines(context, rect, times, theme);
  Object.assign(context, { font: `10.5px ${theme.font}`, fillStyle: theme.muted });
  for (const { x, label } of ticksAcross(times, rect.width))
    if (x + 5 + context.measureText(label).width < rect.width) context.fillText(label, x + 5, rect.y + 11);
}
