// The activity strip: cost over the whole run. Dragging across it picks the range that every view shows.
import { metricNamed } from '../model/answers.js';
import { formatDuration, formatMoment, plural } from '../model/format.js';
import { formatTimes, parseTimes } from '../model/state.js';
import { paintActivity, paintAxis } from '../render/activity.js';
import { currentTheme, darkScheme, prepareCanvas } from '../render/canvas.js';
import { button } from '../ui/controls.js';
import { fill, h, setAttributes } from '../ui/dom.js';
import { threadLanes } from './lanes.js';

/** @import { Interval } from '../model/state.js' */
/** @import { App, Part } from './app.js' */

const AXIS_HEIGHT = 17;
const PIXELS_PER_STEP = 4;
/** With fewer than this in a step, the picture shows the sampling and not the program. */
const SAMPLES_PER_STEP = 12;
const KEY_STEP = 0.01;
const LIVE_UPDATE_MS = 150;

/** How finely to ask for activity. @param {App} app */
export function activitySteps({ meta, state }) {
  const samples = metricNamed(meta, state.metric)?.samples ?? Infinity;
  return Math.round(Math.max(24, Math.min(innerWidth / PIXELS_PER_STEP, samples / SAMPLES_PER_STEP)));
}

/** The shaded range and its two handles. Dragging over `area` picks, moves or resizes it. */
function rangePicker(/** @type {App} */ app, /** @type {HTMLElement} */ area) {
  const { duration } = app.meta;
  const label = h('span', 'range-label number');
  const handles = /** @type {const} */ (['start', 'end']).map((edge) =>
    h('div', {
      class: `range-handle ${edge}`,
      role: 'slider',
      tabindex: 0,
      'aria-label': `Range ${edge}`,
      'data-edge': edge,
      'aria-valuemin': 0,
      'aria-valuemax': duration / 1e9,
      onkeydown: (/** @type {KeyboardEvent} */ event) => nudge(event, edge),
    }),
  );
  const element = h('div', 'range', h('div', 'range-window', label, handles));
  const chosen = () => parseTimes(app.state.range, duration) ?? { start: 0, end: duration };
  const clamp = (/** @type {number} */ time) => Math.max(0, Math.min(duration, time));
  /** @type {{ shape: (time: number) => Interval, x: number, hasMoved: boolean, committed: number } | null} */
  let drag = null;

  /** @param {Interval} times */
  function show({ start, end }) {
    element.classList.toggle('active', start > 0 || end < duration);
    element.style.setProperty('--start', `${clamp(start) / duration}`);
    element.style.setProperty('--end', `${clamp(end) / duration}`);
    fill(label, formatDuration(end - start));
    [start, end].forEach((time, index) =>
      setAttributes(handles[index], {
        'aria-valuenow': time / 1e9,
        'aria-valuetext': formatMoment(time, duration / 1000),
      }),
    );
  }

  /** @param {Interval} times @param {boolean} replace */
  function commit(times, replace) {
    const isWhole = times.start <= 0 && times.end >= duration;
    if (times.end > times.start)
      app.set({ range: isWhole ? '' : formatTimes(times), window: '' }, { replace });
  }

  /** @param {KeyboardEvent} event @param {'start' | 'end'} edge */
  function nudge(event, edge) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const moved = clamp(chosen()[edge] + direction * duration * KEY_STEP * (event.shiftKey ? 10 : 1));
    commit({ ...chosen(), [edge]: moved }, Boolean(app.state.range));
  }

  /** @param {PointerEvent} event */
  function timeAt({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    return ((clientX - left) / width) * duration;
  }

  /** How the range follows the pointer, given what was pressed. @param {PointerEvent} event */
  function shapeFor(event) {
    const [pressed, { start, end }] = [timeAt(event), chosen()];
    const target = /** @type {HTMLElement} */ (event.target);
    if (target === label) {
      return (/** @type {number} */ time) => {
        const shift = Math.max(-start, Math.min(duration - end, time - pressed));
        return { start: start + shift, end: end + shift };
      };
    }
    const fixed = { start: end, end: start }[target.dataset.edge ?? ''] ?? clamp(pressed);
    return (/** @type {number} */ time) => ({
      start: Math.min(fixed, clamp(time)),
      end: Math.max(fixed, clamp(time)),
    });
  }

  area.addEventListener('pointerdown', (event) => {
    const isOnPlot = event.target instanceof Element && event.target.closest('canvas, .range');
    if (event.button !== 0 || !isOnPlot) return;
    drag = { shape: shapeFor(event), x: event.clientX, hasMoved: false, committed: 0 };
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', (event) => {
    if (!drag || !(drag.hasMoved ||= Math.abs(event.clientX - drag.x) > 3)) return;
    show(drag.shape(timeAt(event)));
    if (event.timeStamp - drag.committed < LIVE_UPDATE_MS) return;
    commit(drag.shape(timeAt(event)), drag.committed > 0);
    drag.committed = event.timeStamp;
  });
  area.addEventListener('pointerup', (event) => {
    if (!drag) return;
    const time = timeAt(event);
    const isOutside = time < chosen().start || time > chosen().end;
    if (drag.hasMoved) commit(drag.shape(time), true);
    else if (isOutside) commit({ start: 0, end: duration }, false);
  });
  area.addEventListener('lostpointercapture', () => {
    drag = null;
    show(chosen());
  });
  return { element, update: () => drag || show(chosen()) };
}

/** @param {App} app */
function overallPlot(app) {
  const canvas = h('canvas', {
    role: 'img',
    'aria-label': 'Activity over time. Drag across it to pick a range.',
  });
  const element = h('div', { class: 'plot', title: 'Drag to pick a time range' }, canvas);
  /** @type {number[]} */
  let weights = [];
  function paint() {
    const { clientWidth: width, clientHeight: height } = element;
    const [context, theme] = [prepareCanvas(canvas, width, height), currentTheme()];
    paintAxis(context, { x: 0, y: 3, width, height }, { start: 0, end: app.meta.duration }, theme);
    const rect = { x: 0, y: AXIS_HEIGHT + 2, width, height: height - AXIS_HEIGHT - 2 };
    if (weights.length) paintActivity(context, rect, weights, Math.max(...weights), theme.heat);
  }
  new ResizeObserver(paint).observe(element);
  darkScheme.addEventListener('change', paint);
  const load = app.loader('activity', ({ all }) => {
    weights = all;
    paint();
  });
  return { element, update: () => load({ range: null, steps: activitySteps(app) }) };
}

/** @param {App} app @returns {Part} */
export function activityStrip(app) {
  const { hasTimes, duration, threads } = app.meta;
  const isTimed = hasTimes && duration > 0;
  const count = threads.ref.length;
  const toggle = button(plural(count, 'thread'), () => app.set({ lanes: !app.state.lanes }), {
    kind: 'small quiet disclosure',
    icon: 'right',
    title: 'Show a lane for each thread',
  });
  const plot = isTimed ? overallPlot(app) : null;
  const remark = h('span', 'muted', 'This file has no times, so there is no activity to plot.');
  const lanesHolder = h('div');
  const element = h(
    'section',
    {
      class: isTimed ? 'activity timed' : 'activity',
      'aria-label': 'Activity',
      hidden: !isTimed && count < 2,
    },
    h('div', 'activity-row', h('div', 'activity-label', toggle), plot?.element ?? remark),
    lanesHolder,
  );
  const range = isTimed ? rangePicker(app, element) : null;
  if (range) element.append(range.element);
  /** @type {Part | undefined} */
  let lanes;
  return {
    element,
    update() {
      toggle.setAttribute('aria-expanded', `${app.state.lanes}`);
      element.classList.toggle('expanded', app.state.lanes);
      lanesHolder.hidden = !app.state.lanes;
      plot?.update();
      range?.update();
      if (!app.state.lanes) return;
      if (!lanes) fill(lanesHolder, (lanes = threadLanes(app, isTimed ? activitySteps(app) : 0)).element);
      lanes.update();
    },
  };
}
