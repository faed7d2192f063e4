// Draws a trend's points. Each is a button, and two of them make a diff.
import { formatAge, formatAmount, formatValue, plural } from '../model/format.js';
import { h, svg } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';
import { axisTicks, shortCommit, timeOf } from './model.js';

/** @import { TrendPoint } from './model.js' */
/**
 * @typedef {object} Chart
 * @property {TrendPoint[]} points
 * @property {number} width
 * @property {string} followed the function whose cost is drawn too, or ""
 * @property {(index: number, column: Element) => void} choose
 */

const HEIGHT = 220;
const MARGIN = { top: 14, right: 8, bottom: 28, left: 64 };
const LABEL_WIDTH = 84;

/** @param {TrendPoint} point */
export function nameOfPoint({ commit, runs }) {
  if (commit) return shortCommit(commit);
  /** @type {Intl.DateTimeFormatOptions} */
  const format =
    Date.now() - timeOf(runs[0]) < 864e5 ? { timeStyle: 'short' } : { month: 'short', day: 'numeric' };
  return new Date(timeOf(runs[0])).toLocaleString(undefined, format);
}

/** @param {number} value @param {number | undefined} before */
function changeSince(value, before) {
  if (!before) return '';
  const percent = (value / before - 1) * 100;
  return `${percent < 0 ? '−' : '+'}${Math.abs(percent).toFixed(1)}%`;
}

/** @param {Chart} chart @param {number} index */
function tooltipOf({ points, followed }, index) {
  const point = points[index];
  const { unit, metric, name } = point.runs[0];
  /** @param {'total' | 'part'} series @param {string} label */
  const line = (series, label) => [
    h('span', `key ${series}`, h('span', 'ellipsis', label)),
    h('strong', 'number', formatAmount(point[series], unit, metric)),
    h('span', 'muted number', changeSince(point[series], points[index - 1]?.[series])),
  ];
  const runs = point.runs.length > 1 ? `mean of ${plural(point.runs.length, 'run')}` : name;
  return h(
    'div',
    'trend-tip',
    h('strong', null, nameOfPoint(point)),
    h('p', 'muted ellipsis', `${runs} · ${formatAge(timeOf(point.runs[0]))}`),
    h('div', 'values', line('total', 'Total'), followed && line('part', followed)),
  );
}

/** @param {Chart} chart */
function scalesOf({ points, width }) {
  const ticks = axisTicks(Math.max(...points.flatMap(({ runs }) => runs.map((run) => run.total))));
  const step = (width - MARGIN.left - MARGIN.right) / points.length;
  const floor = HEIGHT - MARGIN.bottom;
  return {
    ticks,
    step,
    floor,
    x: (/** @type {number} */ index) => MARGIN.left + (index + 0.5) * step,
    y: (/** @type {number} */ value) => floor - (value / ticks[ticks.length - 1]) * (floor - MARGIN.top),
  };
}

/** @param {Chart} chart @param {ReturnType<typeof scalesOf>} scales @param {number} index */
function column(chart, { step, floor, x, y }, index) {
  const point = chart.points[index];
  const { unit, metric } = point.runs[0];
  const radius = Math.min(4, Math.max(1.5, step / 4));
  /** @param {string} series @param {number} value */
  const dot = (series, value, r = radius) => svg('circle', { class: series, cx: x(index), cy: y(value), r });
  const showTip = () => {
    const { left, width, top } = element.getBoundingClientRect();
    showTooltip(left + width / 2, top + y(point.total), tooltipOf(chart, index));
  };
  const choose = () => chart.choose(index, element);
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    choose();
  };
  const label = `${nameOfPoint(point)}: ${formatAmount(point.total, unit, metric)}`;
  /** @type {SVGGElement} */
  const element = svg(
    'g',
    { class: 'point', role: 'button', tabindex: 0, 'aria-label': label, 'aria-pressed': false },
    svg('rect', { x: x(index) - step / 2, y: 0, width: step, height: floor, rx: Math.min(6, step / 4) }),
    point.runs.length > 1 && point.runs.map((run) => dot('run', run.total, radius / 2)),
    dot('total', point.total),
    chart.followed && dot('part', point.part),
  );
  const listeners = { click: choose, pointerenter: showTip, focus: showTip, pointerleave: hideTooltip };
  for (const [name, listener] of Object.entries(listeners)) element.addEventListener(name, listener);
  element.addEventListener('blur', hideTooltip);
  element.addEventListener('keydown', onkeydown);
  return element;
}

/** @param {Chart} chart */
export function trendChart(chart) {
  const { points, width, followed } = chart;
  const scales = scalesOf(chart);
  const { ticks, step, floor, x, y } = scales;
  /** @param {'total' | 'part'} series */
  const line = (series) => {
    const path = points.map((point, index) => `${x(index)},${y(point[series])}`).join(' ');
    const area = `${x(0)},${floor} ${path} ${x(points.length - 1)},${floor}`;
    return svg('g', { class: series }, svg('polygon', { points: area }), svg('polyline', { points: path }));
  };
  const labelEvery = Math.ceil(LABEL_WIDTH / step);
  const hasLabel = (/** @type {number} */ index) =>
    index % labelEvery === 0 && x(index) + Math.min(step, LABEL_WIDTH) / 2 <= width;
  return svg(
    'svg',
    { width, height: HEIGHT, role: 'group', 'aria-label': 'Trend chart' },
    ticks.map((tick) => [
      svg('line', { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(tick), y2: y(tick) }),
      svg(
        'text',
        { x: MARGIN.left - 10, y: y(tick) + 4, class: 'value' },
        formatValue(tick, points[0].runs[0].unit),
      ),
    ]),
    points.map(
      (point, index) =>
        hasLabel(index) && svg('text', { x: x(index), y: HEIGHT - 8 }, nameOfPoint(point).slice(0, 13)),
    ),
    line('total'),
    followed && line('part'),
    points.map((_, index) => column(chart, scales, index)),
  );
}
