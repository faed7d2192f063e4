// Draws one series. The chart is a single control, so that it stays quick at thousands of commits:
// the pointer or the arrow keys move along it, and a click or Enter chooses a point.
import { formatRelative } from '../diff/changes.js';
import { formatAge, formatValue, plural } from '../model/format.js';
import { h, setAttributes, svg } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';
import { axisTicks } from './model.js';
import { amountIn, costAt, describeStep, nameOfPoint } from './trend-model.js';

/** @import { CostKind, Series } from './trend-model.js' */
/**
 * @typedef {object} Chart
 * @property {Series} series
 * @property {number} width
 * @property {string} followed the function whose cost is drawn too, on an axis of its own, or ""
 * @property {CostKind} kind
 * @property {(index: number) => boolean} choose says whether the point is now the chosen one
 */
/** @typedef {ReturnType<typeof layOut>} Layout */

const HEIGHT = 210;
const [TOP, FLOOR, AXIS_WIDTH] = [22, HEIGHT - 28, 64];
const LABEL_WIDTH = 92;
/** Points closer than this many pixels are drawn as a line alone. */
const DOTS_FROM = 7;

/** @param {(number | null)[]} values @param {number[]} ticks */
function axisOf(values, ticks) {
  const y = (/** @type {number} */ value) => FLOOR - (value / ticks[ticks.length - 1]) * (FLOOR - TOP);
  return { values, ticks, y };
}

/** @param {Chart} chart */
function layOut({ series: { points }, width, followed, kind }) {
  const right = width - (followed ? AXIS_WIDTH : 8);
  const step = (right - AXIS_WIDTH) / points.length;
  const runs = points.flatMap(({ values }) => values);
  const totals = points.map(({ value }) => value);
  const parts = points.map((point) => (followed ? costAt(point, kind) : null));
  const ticks = axisTicks(Math.max(0, ...runs));
  return {
    right,
    step,
    x: (/** @type {number} */ index) => AXIS_WIDTH + (index + 0.5) * step,
    total: axisOf(totals, ticks),
    part: axisOf(parts, axisTicks(Math.max(0, ...parts.map(Number)), ticks.length - 1)),
  };
}

/** A path of dots: each is a line of no length, with round ends. @param {number[][]} places */
const dots = (places) => places.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join('');

/** @param {Layout} layout @param {'total' | 'part'} name */
function curve(layout, name) {
  const { values, y } = layout[name];
  const places = values.flatMap((value, index) => (value === null ? [] : [[layout.x(index), y(value)]]));
  return svg(
    'g',
    { class: name },
    svg('polyline', { points: places.map((place) => place.map((n) => n.toFixed(1))).join(' ') }),
    layout.step >= DOTS_FROM && svg('path', { class: 'dots', d: dots(places) }),
  );
}

/** @param {Chart} chart @param {Layout} layout */
function axes({ series: { points, unit }, followed }, { right, step, x, total, part }) {
  const labelEvery = Math.ceil(LABEL_WIDTH / step);
  const hasLabel = (/** @type {number} */ index) =>
    index % labelEvery === 0 && x(index) + Math.min(step, LABEL_WIDTH) / 2 <= right + 8;
  return [
    total.ticks.map((tick) => [
      svg('line', { x1: AXIS_WIDTH, x2: right, y1: total.y(tick), y2: total.y(tick) }),
      svg('text', { x: AXIS_WIDTH - 10, y: total.y(tick) + 4, class: 'value' }, formatValue(tick, unit)),
    ]),
    followed &&
      part.ticks.map((tick) =>
        svg('text', { x: right + 10, y: part.y(tick) + 4, class: 'value part' }, formatValue(tick, unit)),
      ),
    points.map(
      (point, index) =>
        hasLabel(index) &&
        svg('text', { x: x(index), y: HEIGHT - 8 }, nameOfPoint(point).replace(/^.{2,}(.{12})$/, '…$1')),
    ),
  ];
}

/** @param {Series} series @param {Layout} layout */
function marks({ points, changes }, { x, step, total }) {
  const runs = points.flatMap(({ values }, index) =>
    values.length > 1 ? values.map((value) => [x(index), total.y(value)]) : [],
  );
  return [
    step >= DOTS_FROM && svg('path', { class: 'runs', d: dots(runs) }),
    changes.map(({ point, verdict }) =>
      svg(
        'g',
        { class: `step ${verdict}`, transform: `translate(${x(point)} 0)` },
        svg('line', { y1: 16, y2: FLOOR }),
        svg('path', { d: verdict === 'slower' ? 'M-6 14h12L0 4z' : 'M-6 4h12L0 14z' }),
      ),
    ),
    points.map(
      (point, index) =>
        point.left_out &&
        svg('path', { class: 'left-out', d: `M${x(index) - 4} ${FLOOR - 12}l8 8m0-8l-8 8` }),
    ),
  ];
}

/** @param {Chart} chart @param {Layout} layout @param {number} index */
function tooltipOf({ series, followed }, layout, index) {
  const point = series.points[index];
  const step = series.changes.find((change) => change.point === index);
  /** @param {'total' | 'part'} name @param {string} label */
  const line = (name, label) => {
    const [base, next] = [layout[name].values[index - 1], layout[name].values[index]];
    const bound = name === 'part' && point.at_most ? `under ${amountIn(series, point.at_most)}` : '–';
    return [
      h('span', `key ${name}`, h('span', 'ellipsis', label)),
      h('strong', 'number', next === null ? bound : amountIn(series, next)),
      h('span', 'muted number', base && next !== null ? formatRelative({ base, next }) : ''),
    ];
  };
  const runs = point.ids.length > 1 ? `mean of ${plural(point.ids.length, 'run')} · ` : '';
  return h(
    'div',
    'trend-tip',
    h('strong', null, nameOfPoint(point)),
    h('p', 'muted ellipsis', runs + formatAge(point.time * 1000)),
    h('div', 'values', line('total', 'Total'), followed && line('part', followed)),
    step && h('p', null, `Beyond noise: ${describeStep(step)}`),
    point.left_out?.map(({ reason }) => h('p', 'muted', `A run is left out: ${reason}.`)),
  );
}

/** @param {Chart} chart */
export function trendChart(chart) {
  const { series, width, followed } = chart;
  const layout = layOut(chart);
  const last = series.points.length - 1;
  const column = (/** @type {string} */ name) =>
    svg('rect', { class: name, width: Math.max(layout.step, 2), height: FLOOR, rx: 4, visibility: 'hidden' });
  const [cursor, chosen] = [column('cursor'), column('chosen')];
  /** @param {SVGRectElement} rect @param {boolean} isShown */
  const place = (rect, isShown) =>
    setAttributes(rect, { x: layout.x(present) - layout.step / 2, visibility: isShown ? null : 'hidden' });
  const element = svg(
    'svg',
    { width, height: HEIGHT, role: 'slider', tabindex: 0, 'aria-label': `Commits of ${series.name}` },
    cursor,
    chosen,
    axes(chart, layout),
    marks(series, layout),
    curve(layout, 'total'),
    followed && curve(layout, 'part'),
  );

  let present = last;
  const describe = () => {
    const point = series.points[present];
    const amount = point.value === null ? 'left out' : amountIn(series, point.value);
    const text = `${nameOfPoint(point)}: ${amount}`;
    setAttributes(element, { 'aria-valuemax': last, 'aria-valuenow': present, 'aria-valuetext': text });
  };
  const moveTo = (/** @type {number} */ index) => {
    present = Math.max(0, Math.min(last, index));
    describe();
    place(cursor, true);
    const { left, top } = element.getBoundingClientRect();
    const y = layout.total.y(layout.total.values[present] ?? 0);
    showTooltip(left + layout.x(present), top + y, tooltipOf(chart, layout, present));
  };
  const follow = (/** @type {MouseEvent} */ { clientX }) =>
    moveTo(Math.floor((clientX - element.getBoundingClientRect().left - AXIS_WIDTH) / layout.step));
  const choose = () => series.points[present].ids.length && place(chosen, chart.choose(present));
  const leave = () => (place(cursor, false), hideTooltip());
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    const target = { ArrowLeft: present - 1, ArrowRight: present + 1, Home: 0, End: last }[event.key];
    if (target !== undefined) moveTo(target);
    else if (event.key === 'Enter' || event.key === ' ') choose();
    else return;
    event.preventDefault();
  };
  const onclick = (/** @type {MouseEvent} */ event) => (follow(event), choose());
  setAttributes(element, { onkeydown, onclick, onpointermove: follow, onpointerleave: leave });
  element.addEventListener('focusin', () => moveTo(present));
  element.addEventListener('focusout', leave);
  describe();
  return element;
}
