// The timeline: each thread's stacks in time order, under its regions and system calls.
import { clockTime } from '../model/activity.js';
import { subjectAt } from '../model/answers.js';
import { chartOf, itemAfterKey, itemNear } from '../model/chart.js';
import { formatDuration, formatMoment, formatPercent } from '../model/format.js';
import { showsHeap } from '../model/heap.js';
import { FLAG_ENDS_START_UP, FLAG_INLINED, FLAG_WAITING } from '../model/graph.js';
import { queryString } from '../model/request.js';
import { formatTimes, parseTimes, selectionOf, stepThrough, toggled } from '../model/state.js';
import { busyCount, threadName, threadsOf } from '../model/threads.js';
import { Viewport } from '../model/viewport.js';
import { paintAxis, ticksAcross } from '../render/activity.js';
import { ROW_HEIGHT, prepareCanvas } from '../render/canvas.js';
import { itemLabel, paintChart, paintLaneHeading, paintLifetime, rectOfItem } from '../render/chart.js';
import { paintedAsSvg } from '../render/svg-context.js';
import { button, emptyState, loadingState, segmented } from '../ui/controls.js';
import { fill, h, setAttributes, svg } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { hideTooltip, openMenu, showTooltip } from '../ui/popup.js';
import { tooltipHeading } from './figures.js';
import { openFunctionMenu } from './filters.js';
import { nothingToShow } from './notices.js';
import { Stage } from './stage.js';

/** @import { Meta, TimelineAnswer } from '../model/answers.js' */
/** @import { Chart, ChartItem } from '../model/chart.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { WorkingThread as Thread } from '../model/threads.js' */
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
/** As many as the server gives in one answer. */
const MOST_OPEN = 64;
const SHORTEST_WINDOW_NS = 1000;
/** A match that would be a smaller part of the window is zoomed to. */
const LEAST_SEEN_SHARE = 1 / 200;

/** @param {ChartItem} item @param {Meta} meta */
function itemTooltip(item, meta) {
  const { subject, start, end, flags = 0, kind, error, count = 1, name, paused } = item;
  const remarks = [
    flags & FLAG_INLINED && 'inlined',
    flags & FLAG_WAITING && 'waiting',
    flags & FLAG_ENDS_START_UP && 'after the start-up frames',
  ].filter(Boolean);
  const clock = clockTime(meta, start);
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
    `${length}, from ${formatMoment(start, (end - start) / 10)}${clock && ` (${clock})`}.`,
    paused ? ` No samples for ${formatDuration(paused)} of that.` : '',
  );
  return h('div', null, heading, when);
}

/**
 * A window in which a match can be seen: the present one if it will do.
 * @param {Interval} match @param {Interval} present @param {Interval} extent @returns {Interval}
 */
function windowFor(match, present, extent) {
  const [length, width] = [match.end - match.start, present.end - present.start];
  const isLargeEnough = length >= width * LEAST_SEEN_SHARE;
  if (isLargeEnough && match.start >= present.start && match.start < present.end) return present;
  const span = isLargeEnough ? width : Math.max(SHORTEST_WINDOW_NS, length / (8 * LEAST_SEEN_SHARE));
  const centred = match.start - Math.max(span / 10, (span - length) / 2);
  const start = Math.max(extent.start, Math.min(centred, extent.end - span));
  return { start, end: Math.min(extent.end, start + span) };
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
  /** @type {Thread[]} With their figures under the query. */
  threads = [];
  /** The query that `threads` are for. */
  threadsQuery = '';
  total = 0;
  /** @type {{ thread: number, start: number, ref: string } | null} The match last stepped to. */
  match = null;
  isMatchAwaited = false;
  /** @type {Pick | undefined} */
  cursor;

  isNewData = false;
  isMoving = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.stage = new Stage(this.viewport, this, app.whileOpen);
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
      !app.options.fixed &&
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
    this.loadThreads = app.loader(
      'threads',
      (answer) => {
        [this.threads, this.total] = [threadsOf(app.meta, answer), answer.total];
        [this.threadsQuery, this.laidOut] = [queryString(app.query()), ''];
        if (this.element.isConnected) this.update();
      },
      () => fill(this.cover),
    );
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

  /** The threads that did the work start open; the link lists those that have been switched. */
  listLanes() {
    const { meta, state } = this.app;
    const picked = this.threads.filter(({ ref }) => state.thread.includes(ref));
    const listed = picked.length ? picked : this.threads.filter(({ total }) => total || meta.hasSpans);
    const busy = busyCount(listed);
    return listed.map((thread, index) => ({
      thread,
      isOpen: index < busy !== state.lane.includes(thread.ref),
    }));
  }

  /** The question about what is in view. */
  exportParams() {
    const { meta, state } = this.app;
    const { start, end } = parseTimes(state.window, meta.duration) ?? this.extent;
    const open = this.listLanes().filter(({ isOpen }) => isOpen);
    const lane = open.slice(0, MOST_OPEN).map(({ thread }) => thread.id);
    const depth = lane.length < 2 || state.deep ? null : SHALLOW_ROWS;
    return { start, end: Math.max(end, start + 1), lane, depth, unfold: state.unfold };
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
    // Allocations are summed over steps of time, so they have no order to draw.
    const clock = showsHeap(app.meta, app.state.metric) ? { metric: 'time' } : {};
    this.loadThreads(clock);
    if (this.threadsQuery !== queryString(app.query())) return this.load(null);
    const params = this.exportParams();
    this.depth.element.hidden = params.lane.length < 2 || Boolean(app.options.fixed);
    this.depth.show(app.state.deep ? 'deep' : '');
    this.rowLimit = params.depth;
    this.load({ ...params, ...clock, steps: Math.min(4000, Math.ceil(innerWidth / 400) * 200), q });
    if (this.answer) app.report(this.answer);
    this.layOut();
    this.stage.repaint();
  }

  /** @param {TimelineAnswer} answer */
  receive(answer) {
    const query = queryString({ ...this.app.query(), depth: this.rowLimit, unfold: this.app.state.unfold });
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
    if (this.isMatchAwaited) this.arriveAtMatch();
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
    fill(
      content,
      this.lanes.map((lane) => this.laneElement(lane)),
    );
    content.children[focused]?.querySelector('button')?.focus({ preventScroll: true });
    this.stage.setContent(top);
  }

  /** A lane's name, where it is, and its figures. @param {Thread} thread */
  headingOf(thread) {
    const name = threadName(thread);
    const process = thread.process && thread.process !== name && `in ${thread.process}`;
    const { total, running } = thread;
    const { state, metric } = this.app.state;
    const figures = [
      this.threads.length > 1 &&
        `${formatPercent(total / this.total)} of ${this.app.state.range ? 'the range' : 'the run'}`,
      running < total &&
        !state &&
        !metric.startsWith('lock-') &&
        `running ${formatPercent(running / total)} of its time`,
    ];
    return [name, [thread.tid, process].filter(Boolean).join(' '), figures.filter(Boolean).join(' · ')];
  }

  /** @param {LanePlace} lane */
  laneElement({ thread, isOpen, height }) {
    const { app } = this;
    const [name, where, figures] = this.headingOf(thread);
    const onclick = () => app.set({ lane: toggled(app.state.lane, thread.ref) });
    // An exported page has only the lanes that were open.
    const disabled = app.options.fixed && !this.charts.has(thread.id);
    const header = h(
      'button',
      { class: 'lane-header disclosure', 'aria-expanded': isOpen, onclick, disabled },
      icon('right'),
      h('strong', 'ellipsis', name),
      h('span', 'muted ellipsis spacer', where),
      h('span', 'muted number ellipsis', figures),
    );
    return h('div', { style: { height: `${height}px` } }, header);
  }

  /** @param {LanePlace} lane @param {Frame} frame */
  frameOf(lane, frame) {
    return { ...frame, times: this.times, top: lane.top + LANE_HEADER - frame.scroll };
  }

  /** @param {Frame} frame */
  lanesInView({ scroll, height }) {
    return this.lanes.filter((lane) => lane.top <= scroll + height && lane.top + lane.height >= scroll);
  }

  /** @param {CanvasRenderingContext2D} context @param {Frame} frame */
  paint(context, frame) {
    const { width, theme, scroll } = frame;
    const { times, answer, cursor } = this;
    paintAxis(
      prepareCanvas(this.axis, width, AXIS_HEIGHT),
      { x: 0, y: 0, width, height: AXIS_HEIGHT },
      times,
      theme,
    );
    context.fillStyle = theme.line;
    for (const { x } of ticksAcross(times, width)) {
      for (const lane of this.lanesInView(frame).filter(({ isOpen }) => isOpen)) {
        context.fillRect(x, lane.top - scroll + CLOSED_LANE, 1, lane.height - CLOSED_LANE);
      }
    }
    if (!answer) return;
    const slack = (times.end - times.start) / width;
    const isCovered = answer.start <= times.start + slack && answer.end >= times.end - slack;
    for (const lane of this.lanesInView(frame)) {
      if (!lane.isOpen) {
        paintLifetime(context, { ...frame, times, top: lane.top - scroll }, lane.thread);
        continue;
      }
      const { id } = lane.thread;
      const chart = (!isCovered && this.overviews.get(id)) || this.charts.get(id);
      const marks = {
        isSearching: Boolean(answer.search?.functions),
        ref: this.app.state.fn,
        cursor: cursor?.thread.id === id ? cursor.item : undefined,
      };
      if (chart) paintChart(context, this.frameOf(lane, frame), chart, marks);
    }
    if (this.isNewData) performance.mark('graph-drawn');
    this.isNewData = false;
  }

  picture() {
    const { frame } = this.stage;
    const { width, theme, scroll } = frame;
    const { times, lanes } = this;
    if (!this.answer || !lanes.length) return null;
    const axis = paintedAsSvg(width, theme, (context) =>
      paintAxis(context, { x: 0, y: 0, width, height: AXIS_HEIGHT }, times, theme),
    );
    const charts = paintedAsSvg(width, theme, (context) => {
      this.paint(context, frame);
      for (const { top, thread, isOpen, height } of this.lanesInView(frame)) {
        const y = Math.min(Math.max(top - scroll, 0), top - scroll + height - CLOSED_LANE);
        const rect = { x: 0, y, width, height: CLOSED_LANE };
        paintLaneHeading(context, rect, this.headingOf(thread), isOpen, theme);
      }
    });
    const last = lanes[lanes.length - 1];
    const height = Math.min(frame.height, last.top + last.height - scroll);
    const content = svg('g', {}, axis, svg('svg', { y: AXIS_HEIGHT, width, height }, charts));
    const [from, to] = [times.start, times.end].map((time) =>
      formatMoment(time, (times.end - times.start) / 100),
    );
    const clock = clockTime(this.app.meta, times.start);
    const remark = `Timeline from ${from}${clock && ` (${clock})`} to ${to}.`;
    return { width, height: height + AXIS_HEIGHT, content, remark };
  }

  narrowest() {
    return SHORTEST_WINDOW_NS / (this.extent.end - this.extent.start);
  }

  moved() {
    const { app } = this;
    this.isMoving = true;
    app.set({ window: this.viewport.span < 1 ? formatTimes(this.times) : '' });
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
    const lane = this.lanes.find((each) => each.thread.id === thread.id) ?? this.lanes[0];
    return rectOfItem(this.frameOf(lane, this.stage.frame), item);
  }

  /** @param {Spot | null} spot */
  hover(spot) {
    const pick = this.pickAt(spot);
    this.stage.highlight(pick ? this.rectOf(pick) : null);
    if (spot && pick) showTooltip(spot.clientX, spot.clientY, itemTooltip(pick.item, this.app.meta));
    else hideTooltip();
  }

  /** @param {Pick | undefined} pick */
  select(pick) {
    this.cursor = pick;
    fill(this.spoken, pick && itemTooltip(pick.item, this.app.meta));
    this.app.set(selectionOf(pick?.item.subject?.ref ?? ''));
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
    const filters = [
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
      filters.push({
        label: 'Keep only this region',
        icon: 'tag',
        run: () => app.set({ region: item.name }),
      });
    }
    const { unfold } = app.state;
    if (unfold || (item.flags ?? 0) & FLAG_ENDS_START_UP) {
      filters.push({
        label: 'Fold start-up frames',
        checked: !unfold,
        run: () => app.set({ unfold: !unfold }),
      });
    }
    /** @type {MenuItem[]} */
    const items = [
      { label: 'Zoom to this box', icon: 'zoom', run: () => this.zoomTo(item) },
      ...(app.options.fixed ? [] : filters),
    ];
    this.select(pick);
    if (item.subject) openFunctionMenu(app, anchor, item.subject, items);
    else openMenu(anchor, 'Span', [itemLabel(item), ...items]);
  }

  /** Selects an item from the keyboard, and has the tooltip follow. @param {Pick} pick */
  goTo(pick) {
    const lane = this.lanes.find(({ thread }) => thread.id === pick.thread.id);
    if (!lane) return;
    this.select(pick);
    const top = lane.top + pick.item.row * ROW_HEIGHT;
    this.stage.reveal(top, top + LANE_HEADER + 2 * ROW_HEIGHT);
    const rect = this.rectOf(pick);
    const { x, y } = this.stage.toWindow(rect.x, rect.y + ROW_HEIGHT / 2);
    showTooltip(x, y, itemTooltip(pick.item, this.app.meta));
  }

  /** Everything in the open lanes. @returns {Pick[]} */
  picks() {
    return this.lanes.flatMap(({ thread, isOpen }) =>
      ((isOpen && this.charts.get(thread.id)?.rows.flat()) || []).map((item) => ({ thread, item })),
    );
  }

  /** Goes to the next match wherever it is: it opens its lane, and moves the window. */
  async stepMatch(/** @type {number} */ direction) {
    const { app, match, times } = this;
    const { q, fn, lane, deep } = app.state;
    if (!q || app.options.fixed || !app.meta.hasTimes) return this.stepThroughDrawn(direction);
    const isInView = match?.ref === fn && match.start >= times.start && match.start <= times.end;
    const edge = { start: Math.round(direction > 0 ? times.start - 1 : times.end), thread: 0 };
    const { start: time, thread: from } = match && isInView ? match : edge;
    const answer = await app.ask('occurrence', { q, time, lane: from, backward: direction < 0 });
    const found = answer?.found;
    const place = this.listLanes().find(({ thread }) => thread.id === found?.thread);
    if (!answer || !found || !place) return;
    const { ref } = subjectAt(answer, found.subject);
    this.match = { thread: found.thread, start: found.start, ref };
    const shown = windowFor(found, times, this.extent);
    const hasRoom = place.isOpen ? !this.rowLimit || found.depth < SHALLOW_ROWS : found.depth < SHALLOW_ROWS;
    const before = queryString(this.exportParams());
    app.set({
      ...selectionOf(ref),
      ...(shown !== times && { window: formatTimes(shown) }),
      lane: place.isOpen ? lane : toggled(lane, place.thread.ref),
      deep: deep || !hasRoom,
    });
    this.isMatchAwaited = true;
    if (before === queryString(this.exportParams())) this.arriveAtMatch();
  }

  arriveAtMatch() {
    const { match } = this;
    this.isMatchAwaited = false;
    if (!match || match.ref !== this.app.state.fn) return;
    const own = this.picks().filter(
      ({ thread, item }) => thread.id === match.thread && item.subject?.ref === match.ref,
    );
    const item = itemNear(
      own.map((pick) => pick.item),
      match.start + 1,
    );
    if (item) this.goTo({ thread: own[0].thread, item });
  }

  /** An exported page knows only the matches that it draws. @param {number} direction */
  stepThroughDrawn(direction) {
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
