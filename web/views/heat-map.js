// The heat map of a long recording: a column for each second, and within it a row for each fraction of that
// second. Work that recurs makes a line, however brief it is. Dragging from cell to cell picks a range.
import { clockTime, timesOfCell, timesOfDrag } from '../model/activity.js';
import { metricNamed } from '../model/answers.js';
import { formatAmount, formatMoment } from '../model/format.js';
import { formatTimes, parseTimes } from '../model/state.js';
import { currentTheme, darkScheme, prepareCanvas, snap } from '../render/canvas.js';
import { fill, h } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';

/** @import { HeatAnswer } from '../model/answers.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { App, Part } from './app.js' */

const HEIGHT = 100;
const MOST_COLUMNS = 400;
/** With fewer samples than this in a second, finer rows would show only the sampling. */
const SAMPLES_FOR_FINE_ROWS = 90;

/** @param {App} app @returns {Part} */
export function heatMap(app) {
  const { duration } = app.meta;
  const label = 'Heat map of each second, from its start at the top. Drag across it to pick a range.';
  const canvas = h('canvas', { role: 'img', 'aria-label': label });
  const area = h('div', 'heat-area', canvas);
  const subject = h('span', 'ellipsis');
  const scale = h('div', 'heat-label muted', h('span', null, '0 ms'), subject, h('span', null, '1,000 ms'));
  /** @type {HeatAnswer | null} */
  let heat = null;
  /** @type {{ from: number, to: number } | null} */
  let drag = null;

  /** @param {HeatAnswer} answer @param {Interval | null} chosen */
  function paintCells(answer, chosen) {
    const { rows, seconds, cells, isMarked } = answer;
    const [context, theme] = [prepareCanvas(canvas, area.clientWidth, HEIGHT), currentTheme()];
    const [across, down] = [(area.clientWidth * seconds * 1e9) / duration, HEIGHT / rows];
    const peak = cells.reduce((most, weight) => Math.max(most, weight), 0);
    cells.forEach((weight, cell) => {
      const { start, end } = timesOfCell(answer, cell);
      const isOutside = chosen && (end <= chosen.start + 1 || start >= chosen.end - 1);
      const column = Math.floor(cell / rows);
      const [x, y] = [snap(column * across), snap((cell % rows) * down)];
      const width = snap((column + 1) * across) - x - (across > 8 ? 1 : 0);
      const height = snap(((cell % rows) + 1) * down) - y;
      if (start >= duration) return;
      context.globalAlpha = 1;
      context.fillStyle = chosen && !isOutside ? theme.accentSoft : theme.sunken;
      context.fillRect(x, y, width, height);
      context.globalAlpha = weight ? (0.14 + 0.86 * (weight / peak) ** 1.5) * (isOutside ? 0.35 : 1) : 0;
      context.fillStyle = isMarked && app.state.q ? theme.accent : theme.heatStrong;
      context.fillRect(x, y, width, height);
    });
  }

  function paint() {
    if (!heat || !area.clientWidth) return;
    paintCells(heat, drag ? timesOfDrag(heat, drag.from, drag.to) : parseTimes(app.state.range, duration));
  }

  /** @param {HeatAnswer} answer @param {PointerEvent} event */
  function cellAt({ rows, seconds, cells }, { clientX, clientY }) {
    const { left, top, width } = area.getBoundingClientRect();
    const within = (/** @type {number} */ at, /** @type {number} */ count) =>
      Math.max(0, Math.min(count - 1, Math.floor(at)));
    const column = within((((clientX - left) / width) * duration) / (seconds * 1e9), cells.length / rows);
    return column * rows + within(((clientY - top) / HEIGHT) * rows, rows);
  }

  /** @param {HeatAnswer} answer @param {number} cell */
  function describeCell(answer, cell) {
    const { start } = timesOfCell(answer, cell);
    const amount = formatAmount(answer.cells[cell], answer.unit, answer.metric);
    const within = `${Math.round(1000 / answer.rows)} ms`;
    const when = [formatMoment(start, 1e9 / answer.rows), clockTime(app.meta, start)];
    return [
      h('strong', null, when.filter(Boolean).join(' · ')),
      h(
        'p',
        'muted',
        `${amount} in ${within}`,
        answer.seconds > 1 && ` of each of ${answer.seconds} seconds`,
      ),
    ];
  }

  area.addEventListener('pointerdown', (event) => {
    if (!heat || event.button !== 0) return;
    drag = { from: cellAt(heat, event), to: cellAt(heat, event) };
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', (event) => {
    if (!heat) return;
    showTooltip(event.clientX, event.clientY, describeCell(heat, cellAt(heat, event)));
    if (!drag) return;
    drag.to = cellAt(heat, event);
    paint();
  });
  area.addEventListener('pointerup', () => {
    if (heat && drag) app.set({ range: formatTimes(timesOfDrag(heat, drag.from, drag.to)), window: '' });
  });
  area.addEventListener('lostpointercapture', () => {
    drag = null;
    paint();
  });
  area.addEventListener('pointerleave', hideTooltip);
  new ResizeObserver(paint).observe(area);
  darkScheme.addEventListener('change', paint);

  const load = app.loader('heat', (answer) => {
    const { q, fn } = app.state;
    heat = answer;
    fill(subject, answer.isMarked && (q ? 'Only the matches' : `Only ${fn}`));
    paint();
  });
  return {
    element: h('div', 'heat', scale, area),
    update() {
      const { q, fn, metric } = app.state;
      const rate =
        app.meta.header.rate_hz ?? ((metricNamed(app.meta, metric)?.samples ?? Infinity) * 1e9) / duration;
      const rows = rate >= SAMPLES_FOR_FINE_ROWS ? 50 : 10;
      load({ range: null, rows, columns: MOST_COLUMNS, q, function: fn });
      paint();
    },
  };
}
