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
 * @param {string} colour
 */
export function paintActivity(context, { x, y, width, height }, weights, peak, colour) {
  const step = width / weights.length;
  const floor = y + height;
  const top = (/** @type {number} */ weight) =>
    floor - (weight ? Math.max(1.5, (weight / peak) * height) : 0);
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
  context.globalAlpha = 0.22;
  context.fill(area);
  context.globalAlpha = 0.85;
  context.stroke(ridge);
  context.globalAlpha = 1;
}

/** Where the ticks fall on a canvas, and what they say. @param {Interval} times @param {number} width */
export function ticksAcross(times, width) {
  const { step, ticks } = axisTicks(times, width / TICK_SPACING);
  return ticks.map((time) => ({
    x: snap(((time - times.start) / (times.end - times.start)) * width),
    label: formatMoment(time, step),
  }));
}

/**
 * Each label stands to the right of its tick.
 * @param {Context} context @param {Rect} rect @param {Interval} times @param {Theme} theme
 */
export function paintAxis(context, { y, width, height }, times, theme) {
  context.font = `10.5px ${theme.font}`;
  for (const { x, label } of ticksAcross(times, width)) {
    context.fillStyle = theme.line;
    context.fillRect(x, y, 1, height);
    context.fillStyle = theme.muted;
    if (x + 5 + context.measureText(label).width < width) context.fillText(label, x + 5, y + 11);
  }
}
