// The timeline: each thread's stacks in time order, under its regions and system calls.
import { chartOf, itemAfterKey, itemNear } from '../model/chart.js';
import { formatDuration, formatMoment, formatPercent } from '../model/format.js';
import { FLAG_INLINED, FLAG_WAITING } from '../model/graph.js';
import { queryString } from '../model/request.js';
import { formatTimes, parseTimes, selectionOf, stepThrough, toggled } from '../model/state.js';
import { threadName, threadsOf } from '../model/threads.js';
import { Viewport } from '../model/viewport.js';
import { paintAxis, ticksAcross } from '../render/activity.js';
import { ROW_HEIGHT, prepareCanvas } from '../render/canvas.js';
import { itemLabel, paintChart, rectOfItem } from '../render/chart.js';
import { button, emptyState, loadingState, segmented } from '../ui/controls.js';
import { fill, h, setAttributes } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { hideTooltip, openMenu, showTooltip } from '../ui/popup.js';
import { tooltipHeading } from './figures.js';
import { openFunctionMenu } from './filters.js';
import { nothingToShow } from './notices.js';
import { Stage } from './stage.js';

/** @import { Thread, TimelineAnswer } from '../model/answers.js' */
/** @import { Chart, ChartItem } from '../model/chart.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { Frame } from '../render/flame.js' */
/** @import { MenuItem } from '../ui/popup.js' */
/** @import { App, Part } from './app.js' */
/** @import { Spot } from './stage.js' */
/** @typedef {{ thread: Thread, isOpen: boolean, top: number, height: number }} LanePlace */
/** @typedef {{ thread: Thread, item: ChartItem }} Pick */

/** From the top of a lane to its first row. */
const LANE_HEADER = 36;
const CLOSED_LANE = 28;
/** The rows of stack that each of several lanes gets at first, so that they can be seen together. */
const SHALLOW_ROWS = 12;
const LANE_GAP = 10;
const AXIS_HEIGHT = 18;
const OPEN_AT_FIRST = 6;
/** As many as the server gives in one answer. */
const MOST_OPEN = 64;
const SHORTEST_WINDOW_NS = 1000;

/** @param {ChartItem} item */
function itemTooltip(item) {
  const { subject, start, end, flags = 0, kind, error, count = 1, name, paused } = item;
  const remarks = [flags & FLAG_INLINED && 'inlined', flags & FLAG_WAITING && 'waiting'].filter(Boolean);
  const what =
    count > 1
      ? `Starting with ${name}. Zoom in to tell them apart.`
      : kind === 'region'
        ? 'Region'
        : 'System call';
  const heading = subject
    ? tooltipHeading(subject, remarks.join(' · '))
    : [
        h('strong', null, itemLabel(item)),
        h('p', 'muted', what, error && count === 1 && `, failed with ${error}`),
      ];
  const length = `${subject ? 'About ' : ''}${formatDuration(end - start)}`;
  const when = h(
    'p',
    subject ? 'tip-sentence' : 'muted',
    `${length}, from ${formatMoment(start, (end - start) / 10)}.`,
    paused ? ` No samples for ${formatDuration(paused)} of that.` : '',
  );
  return h('div', null, heading, when);
}

/** @implements {Part} */
class TimelineView {
  viewport = new Viewport();
  /** @type {TimelineAnswer | null} */
  answer = null;
  /** @type {Map<number, Chart>} By thread. */
  charts = new Map();
  /** @type {Map<number, Chart>} The unzoomed charts, which show beneath until detail arrives. */
  overviews = new Map();
  shownQuery = '';
  /** @type {number | null} */
  rowLimit = null;
  /** @type {LanePlace[]} */
  lanes = [];
  laidOut = '';
  /** @type {Pick | undefined} */
  cursor;

  isNewData = false;
  isMoving = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.threads = threadsOf(app.meta).sort((a, b) => b.total - a.total);
    this.stage = new Stage(this.viewport, this);
    setAttributes(this.stage.surface, { role: 'group', 'aria-label': 'Timeline' });
    this.axis = h('canvas', { 'aria-hidden': true });
    this.cover = h('div', 'cover', loadingState());
    this.spoken = h('div', { class: 'visually-hidden', role: 'status' });
    this.element = h(
      'div',
      'flame timeline',
      h('div', 'axis', this.axis),
      this.stage.element,
      this.spoken,
      this.cover,
    );
    const useRange = () => app.set({ range: app.state.window, window: '' });
    this.zoomed = h(
      'span',
      'view-end',
      button('Use as the range', useRange, {
        kind: 'small',
        icon: 'clock',
        title: 'Filter every view to this time',
      }),
      button('Reset zoom', () => app.set({ window: '' }), {
        kind: 'small',
        icon: 'unzoom',
        title: 'Reset zoom (0)',
      }),
    );
    this.depth = segmented(
      'Depth',
      [
        ['', `${SHALLOW_ROWS} rows`],
        ['deep', 'Whole stacks'],
      ],
      (deep) => app.set({ deep: Boolean(deep) }),
    );
    this.controls = h('div', 'view-controls', this.depth.element, this.zoomed);
    this.load = app.loader(
      'timeline',
      (answer) => this.receive(answer),
      () => fill(this.cover),
    );
  }

  /** All that can be panned to. */
  get extent() {
    const { meta, state } = this.app;
    return parseTimes(state.range, meta.duration) ?? { start: 0, end: Math.max(1, meta.duration) };
  }

  /** @param {number} position */
  timeAt(position) {
    const { start, end } = this.extent;
    return start + position * (end - start);
  }

  get times() {
    return { start: this.timeAt(this.viewport.start), end: this.timeAt(this.viewport.end) };
  }

  /** The heaviest threads start open; the link lists those that have been switched. */
  listLanes() {
    const { thread: chosen, lane: switched } = this.app.state;
    const picked = this.threads.filter(({ ref }) => chosen.includes(ref));
    return (picked.length ? picked : this.threads).map((thread, index) => ({
      thread,
      isOpen: index < OPEN_AT_FIRST !== switched.includes(thread.ref),
    }));
  }

  update() {
    const { app, extent } = this;
    const { window: wanted, range, q, fn } = app.state;
    const times = parseTimes(wanted, app.meta.duration) ?? extent;
    const length = extent.end - extent.start;
    const view = { start: (times.start - extent.start) / length, end: (times.end - extent.start) / length };
    if (this.viewport.aimedAt !== `${range} ${wanted}` && !this.isMoving) {
      this.stage.glideTo(view, !this.viewport.aimedAt.startsWith(`${range} `));
    }
    this.viewport.aimedAt = `${range} ${wanted}`;
    this.zoomed.hidden = !wanted;
    if (this.cursor?.item.subject && this.cursor.item.subject.ref !== fn) this.cursor = undefined;
    const lane = this.listLanes()
      .filter(({ isOpen }) => isOpen)
      .slice(0, MOST_OPEN)
      .map(({ thread }) => thread.id);
    this.depth.element.hidden = lane.length < 2;
    this.depth.show(app.state.deep ? 'deep' : '');
    this.rowLimit = lane.length < 2 || app.state.deep ? null : SHALLOW_ROWS;
    const steps = Math.min(4000, Math.ceil(innerWidth / 400) * 200);
    this.load({
      start: times.start,
      end: Math.max(times.end, times.start + 1),
      steps,
      lane,
      q,
      depth: this.rowLimit,
    });
    if (this.answer) app.report(this.answer);
    this.layOut();
    this.stage.repaint();
  }

  /** @param {TimelineAnswer} answer */
  receive(answer) {
    const query = queryString({ ...this.app.query(), depth: this.rowLimit });
    if (query !== this.shownQuery) [this.charts, this.overviews] = [new Map(), new Map()];
    [this.answer, this.shownQuery] = [answer, query];
    for (const lane of answer.lanes) {
      const chart = chartOf(answer, lane, this.charts.get(lane.thread));
      this.charts.set(lane.thread, chart);
      if (!this.app.state.window) this.overviews.set(lane.thread, chart);
    }
    fill(this.cover, !answer.total && !this.app.meta.hasSpans && nothingToShow(this.app, answer));
    if (this.element.isConnected) this.app.report(answer);
    this.layOut();
    this.isNewData = true;
    this.stage.paintNow();
  }

  layOut() {
    let top = 0;
    this.lanes = this.listLanes().map(({ thread, isOpen }) => {
      const rows = isOpen ? (this.charts.get(thread.id)?.rows.length ?? 0) : 0;
      const height = rows ? LANE_HEADER + rows * ROW_HEIGHT + LANE_GAP : CLOSED_LANE;
      return { thread, isOpen, top: (top += height) - height, height };
    });
    const key = this.lanes.map(({ thread, isOpen, height }) => [thread.id, isOpen, height]).join();
    if (key === this.laidOut) return;
    this.laidOut = key;
    const { content } = this.stage;
    const focused = [...content.children].findIndex((lane) => lane.contains(document.activeElement));
    const total = this.threads.reduce((sum, thread) => sum + thread.total, 0);
    fill(
      content,
      this.lanes.map((lane) => this.laneElement(lane, total)),
    );
    content.children[focused]?.querySelector('button')?.focus({ preventScroll: true });
    this.stage.setContent(top);
  }

  /** @param {LanePlace} lane @param {number} total */
  laneElement({ thread, isOpen, height }, total) {
    const { app } = this;
    const name = threadName(thread);
    const process = thread.process && thread.process !== name && `in ${thread.process}`;
    const onclick = () => app.set({ lane: toggled(app.state.lane, thread.ref) });
    const header = h(
      'button',
      { class: 'lane-header disclosure', 'aria-expanded': isOpen, onclick },
      icon('right'),
      h('strong', 'ellipsis', name),
      h('span', 'muted ellipsis spacer', [thread.tid, process].filter(Boolean).join(' ')),
      this.threads.length > 1 &&
        h('span', 'muted number', `${formatPercent(thread.total / total)} of the run`),
    );
    return h('div', { style: { height: `${height}px` } }, header);
  }

  /** @param {LanePlace} lane @param {Frame} frame */
  frameOf(lane, frame) {
    return { ...frame, times: this.times, top: lane.top + LANE_HEADER - frame.scroll };
  }

  /** @param {CanvasRenderingContext2D} context @param {Frame} frame */
  paint(context, frame) {
    const { width, height, theme, scroll } = frame;
    const { times, answer, cursor } = this;
    paintAxis(
      prepareCanvas(this.axis, width, AXIS_HEIGHT),
      { x: 0, y: 0, width, height: AXIS_HEIGHT },
      times,
      theme,
    );
    context.fillStyle = theme.line;
    for (const { x } of ticksAcross(times, width)) context.fillRect(x, 0, 1, height);
    if (!answer) return;
    const slack = (times.end - times.start) / width;
    const isCovered = answer.start <= times.start + slack && answer.end >= times.end - slack;
    for (const lane of this.lanes) {
      if (!lane.isOpen || lane.top > scroll + height || lane.top + lane.height < scroll) continue;
      const { id } = lane.thread;
      const chart = (!isCovered && this.overviews.get(id)) || this.charts.get(id);
      const marks = {
        isSearching: Boolean(answer.search?.functions),
        ref: this.app.state.fn,
        cursor: cursor?.thread === lane.thread ? cursor.item : undefined,
      };
      if (chart) paintChart(context, this.frameOf(lane, frame), chart, marks);
    }
    if (this.isNewData) performance.mark('graph-drawn');
    this.isNewData = false;
  }

  picture() {
    return this.stage.canvas;
  }

  narrowest() {
    return SHORTEST_WINDOW_NS / (this.extent.end - this.extent.start);
  }

  moved() {
    const { app } = this;
    this.isMoving = true;
    app.set(
      { window: this.viewport.span < 1 ? formatTimes(this.times) : '' },
      { replace: Boolean(app.state.window) },
    );
    this.isMoving = false;
  }

  /** @param {Spot | null} spot @returns {Pick | undefined} */
  pickAt(spot) {
    const lane = spot && this.lanes.find(({ top, height }) => spot.offset < top + height);
    if (!spot || !lane?.isOpen) return undefined;
    const row = Math.floor((spot.offset - lane.top - LANE_HEADER) / ROW_HEIGHT);
    const pixel = (this.times.end - this.times.start) / this.stage.frame.width;
    const item = itemNear(this.charts.get(lane.thread.id)?.rows[row], this.timeAt(spot.position), 2 * pixel);
    return item && { thread: lane.thread, item };
  }

  /** @param {Pick} pick */
  rectOf({ thread, item }) {
    const lane = this.lanes.find((each) => each.thread === thread) ?? this.lanes[0];
    return rectOfItem(this.frameOf(lane, this.stage.frame), item);
  }

  /** @param {Spot | null} spot */
  hover(spot) {
    const pick = this.pickAt(spot);
    this.stage.highlight(pick ? this.rectOf(pick) : null);
    if (spot && pick) showTooltip(spot.clientX, spot.clientY, itemTooltip(pick.item));
    else hideTooltip();
  }

  /** @param {Pick | undefined} pick */
  select(pick, replace = false) {
    this.cursor = pick;
    fill(this.spoken, pick && itemTooltip(pick.item));
    this.app.set(selectionOf(pick?.item.subject?.ref ?? ''), { replace });
    this.stage.repaint();
  }

  /** @param {Spot} spot */
  click(spot) {
    this.select(this.pickAt(spot));
  }

  /** @param {Interval | undefined} times */
  zoomTo(times) {
    const margin = times ? Math.max(SHORTEST_WINDOW_NS / 2, (times.end - times.start) * 0.05) : 0;
    const padded = times && {
      start: Math.max(this.extent.start, times.start - margin),
      end: Math.min(this.extent.end, times.end + margin),
    };
    this.hover(null);
    this.app.set({ window: padded ? formatTimes(padded) : '' });
  }

  /** @param {Spot} spot */
  doubleClick(spot) {
    this.zoomTo(this.pickAt(spot)?.item);
  }

  /** @param {Spot} spot */
  menu(spot) {
    const { app } = this;
    const pick = this.pickAt(spot);
    if (!pick) return;
    const { item, thread } = pick;
    const anchor = { x: spot.clientX, y: spot.clientY };
    /** @type {MenuItem[]} */
    const items = [
      { label: 'Zoom to this box', icon: 'zoom', run: () => this.zoomTo(item) },
      {
        label: 'Keep only this time',
        icon: 'clock',
        run: () => app.set({ range: formatTimes(item), window: '' }),
      },
      {
        label: 'Keep only this thread',
        icon: 'threads',
        run: () => app.set({ thread: [thread.ref], lane: [] }),
      },
    ];
    if (item.kind === 'region') {
      items.push({ label: 'Keep only this region', icon: 'tag', run: () => app.set({ region: item.name }) });
    }
    this.select(pick);
    if (item.subject) openFunctionMenu(app, anchor, item.subject, items);
    else openMenu(anchor, 'Span', [itemLabel(item), ...items]);
  }

  /** Selects an item from the keyboard, and has the tooltip follow. @param {Pick} pick */
  goTo(pick) {
    const lane = this.lanes.find(({ thread }) => thread === pick.thread);
    if (!lane) return;
    this.select(pick, Boolean(this.cursor));
    const top = lane.top + pick.item.row * ROW_HEIGHT;
    this.stage.reveal(top, top + LANE_HEADER + 2 * ROW_HEIGHT);
    const rect = this.rectOf(pick);
    const { x, y } = this.stage.toWindow(rect.x, rect.y + ROW_HEIGHT / 2);
    showTooltip(x, y, itemTooltip(pick.item));
  }

  /** Everything in the open lanes. @returns {Pick[]} */
  picks() {
    return this.lanes.flatMap(({ thread, isOpen }) =>
      ((isOpen && this.charts.get(thread.id)?.rows.flat()) || []).map((item) => ({ thread, item })),
    );
  }

  /** @param {number} direction */
  stepMatch(direction) {
    const matches = this.picks()
      .filter(({ item }) => item.isMatch)
      .sort((a, b) => a.item.start - b.item.start);
    const current = matches.find(({ item }) => item === this.cursor?.item);
    if (matches.length) this.goTo(stepThrough(matches, current, direction));
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, shiftKey }) {
    const { cursor } = this;
    const chart = cursor && this.charts.get(cursor.thread.id);
    if (shiftKey && (key === 'ArrowLeft' || key === 'ArrowRight')) {
      this.viewport.pan(key === 'ArrowLeft' ? -0.25 : 0.25);
      this.moved();
    } else if (key.startsWith('Arrow')) {
      const next = chart ? { ...cursor, item: itemAfterKey(chart, cursor.item, key) } : this.picks()[0];
      if (next) this.goTo(next);
    } else if (key === 'Enter' || key === '0') {
      this.zoomTo(key === '0' ? undefined : cursor?.item);
    } else {
      return this.stage.zoomByKey(key);
    }
    return true;
  }
}

/** @param {App} app @returns {Part} */
export function timelineView(app) {
  if (app.meta.hasTimes || app.meta.hasSpans) return new TimelineView(app);
  const advice = [
    'It says how often each stack was seen, but not when. A recording made with ',
    h('code', null, 'fireside record'),
    ' has a timeline.',
  ];
  const back = button('Back to the flame graph', () => app.set({ view: '' }));
  return { element: emptyState('timeline', 'This file has no times', advice, back), update() {} };
}
