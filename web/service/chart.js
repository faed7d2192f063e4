// A service's cost over wall-clock time, as stacked bars. Dragging across it picks a range.
import { formatRate, scaleTop } from '../model/activity.js';
import { formatAmount, formatPercent } from '../model/format.js';
import { fill, h, svg } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';
import { formatRange, ticksOf } from './model.js';

/** @import { Interval } from '../model/state.js' */
/** @import { Metric } from './model.js' */
/**
 * The answer of `ui/service/chart`. A total is null where there is no window.
 * @typedef {object} ChartAnswer
 * @property {number} from
 * @property {number} step
 * @property {{ value: string | null, totals: (number | null)[] }[]} groups
 * @property {(number | null)[]} [followed]
 */
/**
 * @typedef {object} Shown
 * @property {ChartAnswer} answer
 * @property {Interval} extent
 * @property {Metric} metric
 * @property {string} split
 * @property {string} followed the name of the function that is followed
 */

const [AXIS_HEIGHT, TOP_MARGIN, TICK_PIXELS, DRAG_PIXELS] = [20, 16, 110, 4];

/** What to call one value of the label that splits the chart. @param {string | null} value */
export const groupName = (value) => (value === null ? 'others' : value || 'none');

/** @param {(number | null)[][]} lists */
const sumOf = (lists) =>
  (lists[0] ?? []).map((_, step) => lists.reduce((sum, list) => sum + (list[step] ?? 0), 0));

/** Means do not add up, so those of a split are drawn as lines. @param {Shown} shown */
const isStacked = ({ metric, answer }) => !metric.gauge || answer.groups.length < 2;

export class Chart {
  #picture = svg('svg', { 'aria-hidden': true });
  #shade = h('div', 'chart-range');
  element = h(
    'div',
    {
      class: 'service-chart',
      tabindex: 0,
      role: 'group',
      'aria-label': 'Cost over time. Arrow keys move the range.',
    },
    this.#picture,
    this.#shade,
  );
  /** @type {Shown | null} */
  #shown = null;
  /** @type {Interval | null} */
  #range = null;
  /** @type {{ x: number, time: number } | null} */
  #drag = null;

  /** @param {(range: Interval, extent: Interval) => void} pick */
  constructor(pick) {
    this.pick = pick;
    const { element } = this;
    new ResizeObserver(() => this.#paint()).observe(element);
    element.addEventListener('pointerdown', (event) => {
      if (event.button || !this.#shown) return;
      element.setPointerCapture(event.pointerId);
      this.#drag = { x: event.clientX, time: this.#timeAt(event.clientX) };
    });
    element.addEventListener('pointermove', (event) => this.#point(event));
    element.addEventListener('pointerleave', hideTooltip);
    element.addEventListener('pointerup', (event) => {
      const range = this.#drag && this.#rangeTo(event.clientX);
      this.#drag = null;
      hideTooltip();
      if (range && this.#shown) pick(range, this.#shown.extent);
    });
    element.addEventListener('pointercancel', () => {
      this.#drag = null;
      this.showRange(this.#range);
    });
    element.addEventListener('keydown', (event) => this.#nudge(event));
  }

  get isDragging() {
    return this.#drag !== null;
  }

  /** @param {Shown} shown */
  show(shown) {
    this.#shown = shown;
    this.#paint();
  }

  /** @param {Interval | null} range null for all that it shows */
  showRange(range) {
    this.#range = range;
    this.#shadeAround(range);
  }

  /** @param {Interval | null} range */
  #shadeAround(range) {
    this.#shade.hidden = !range || !this.#shown;
    if (!range) return;
    this.#shade.style.left = `${this.#xOf(range.start)}px`;
    this.#shade.style.width = `${Math.max(2, this.#xOf(range.end) - this.#xOf(range.start))}px`;
  }

  /** @param {number} time */
  #xOf(time) {
    const { start, end } = this.#shown?.extent ?? { start: 0, end: 1 };
    return Math.max(0, Math.min(1, (time - start) / (end - start))) * this.element.clientWidth;
  }

  /** The start of the bar under the pointer. @param {number} clientX */
  #timeAt(clientX) {
    if (!this.#shown) return 0;
    const { extent, answer } = this.#shown;
    const { left, width } = this.element.getBoundingClientRect();
    const time = extent.start + ((clientX - left) / width) * (extent.end - extent.start);
    return Math.floor(Math.max(extent.start, Math.min(extent.end - 1, time)) / answer.step) * answer.step;
  }

  /** Whole bars, from where the drag began. A click picks one. @param {number} clientX */
  #rangeTo(clientX) {
    const isDrag = this.#drag && Math.abs(clientX - this.#drag.x) >= DRAG_PIXELS;
    const first = this.#drag?.time ?? this.#timeAt(clientX);
    const second = isDrag ? this.#timeAt(clientX) : first;
    return { start: Math.min(first, second), end: Math.max(first, second) + (this.#shown?.answer.step ?? 1) };
  }

  /** @param {KeyboardEvent} event */
  #nudge(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction || !this.#shown || event.altKey) return;
    event.preventDefault();
    const { extent, answer } = this.#shown;
    const stride = Math.ceil((extent.end - extent.start) / 30 / answer.step) * answer.step;
    const { start, end } = this.#range ?? { start: extent.end, end: extent.end + stride };
    const move = direction * Math.min(stride, end - start);
    const range = { start: event.shiftKey && this.#range ? start : start + move, end: end + move };
    if (range.start < range.end && range.end > extent.start && range.start < extent.end)
      this.pick(range, extent);
  }

  /** A bar's total as the height that it stands for. @param {number} total */
  #word(total) {
    if (!this.#shown) return '';
    const { metric, answer } = this.#shown;
    if (metric.gauge) return formatAmount(total, metric.unit, metric.name);
    return formatRate(
      total / answer.step,
      { unit: metric.unit, metric: metric.name },
      { header: { mode: 'cpu' } },
    );
  }

  /** @param {PointerEvent} event */
  #point({ clientX, clientY }) {
    if (!this.#shown) return;
    const range = this.#rangeTo(clientX);
    const heading = h('strong', null, formatRange(range));
    if (this.#drag) {
      this.#shadeAround(range);
      return showTooltip(clientX, clientY, heading);
    }
    const { answer, split, followed } = this.#shown;
    const step = (range.start - answer.from) / answer.step;
    const parts = answer.groups.map(({ totals }) => totals[step] ?? null);
    const total = sumOf(parts.map((part) => [part]))[0] ?? 0;
    const row = (/** @type {string} */ kind, /** @type {string} */ name, /** @type {string} */ value) =>
      h(
        'div',
        null,
        kind && h('span', `key ${kind}`),
        h('span', 'ellipsis spacer', name),
        h('span', 'number', value),
      );
    const own = answer.followed?.[step] ?? 0;
    const hasTotal = isStacked(this.#shown);
    const share = hasTotal ? ` (${formatPercent(own / total)})` : '';
    const rows = [
      hasTotal && row('', 'All', this.#word(total)),
      split &&
        answer.groups.map(
          ({ value }, index) =>
            (hasTotal || parts[index] !== null) &&
            row(`group-${index}`, groupName(value), this.#word(parts[index] ?? 0)),
        ),
      answer.followed && row('followed', followed, this.#word(own) + share),
    ];
    const isEmpty = parts.every((part) => part === null);
    showTooltip(
      clientX,
      clientY,
      h('div', 'chart-tip', heading, isEmpty ? h('span', 'muted', 'No windows') : rows),
    );
  }

  #paint() {
    if (!this.#shown) return;
    const { answer, extent, metric } = this.#shown;
    const { clientWidth: width, clientHeight: height } = this.element;
    const floor = height - AXIS_HEIGHT;
    const lists = answer.groups.map(({ totals }) => totals);
    // The top of the scale is a round rate, and a round number of cores or of mebibytes at that.
    const peak = Math.max(0, ...(isStacked(this.#shown) ? sumOf(lists) : lists.flat().map(Number)));
    const perUnit = metric.gauge ? 1 : answer.step;
    const size =
      metric.unit === 'bytes' ? 1024 ** Math.max(0, Math.floor(Math.log2(peak / perUnit) / 10)) : 1;
    const top = scaleTop(peak / perUnit / size) * perUnit * size;
    const yOf = (/** @type {number} */ total) => floor - (total / (top || 1)) * (floor - TOP_MARGIN);
    const edge = (/** @type {number} */ step) => this.#xOf(answer.from + step * answer.step).toFixed(1);
    /** @param {(number | null)[]} totals @param {string} kind */
    const line = (totals, kind) => {
      const pieces = totals.map((total, step) => {
        const start = (totals[step - 1] ?? null) === null ? `M${edge(step)},` : 'V';
        return total === null ? '' : `${start}${yOf(total).toFixed(1)}H${edge(step + 1)}`;
      });
      return svg('path', { class: `mean ${kind}`, d: pieces.join('') });
    };
    /** @param {(number | null)[]} totals @param {string} kind */
    const area = (totals, kind) => {
      const outline = totals.map((total, step) => `V${yOf(total ?? 0).toFixed(1)}H${edge(step + 1)}`);
      return svg('path', { class: kind, d: `M${edge(0)},${floor}${outline.join('')}V${floor}Z` });
    };
    const groups = isStacked(this.#shown)
      ? lists.map((_, index) => area(sumOf(lists.slice(0, index + 1)), `group-${index}`)).reverse()
      : lists.map((totals, index) => line(totals, `group-${index}`));
    const ticks = ticksOf(extent, Math.max(2, width / TICK_PIXELS)).map(({ time, label }) => {
      const x = Math.round(this.#xOf(time)) + 0.5;
      return [
        svg('path', { class: 'rule', d: `M${x},${TOP_MARGIN}V${floor + 5}` }),
        x < width - 52 && svg('text', { x: x + 4, y: height - 5 }, label),
      ];
    });
    fill(
      this.#picture,
      ticks,
      svg('path', { class: 'rule', d: `M0,${TOP_MARGIN + 0.5}H${width}M0,${floor + 0.5}H${width}` }),
      svg('g', { class: answer.followed ? 'behind' : null }, groups),
      answer.followed && area(answer.followed, 'followed'),
      svg('text', { x: 0, y: TOP_MARGIN - 5 }, top ? this.#word(top) : 'No samples in this time'),
    );
    this.#shadeAround(this.#range);
  }
}
