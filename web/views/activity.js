// The activity strip: cost over the whole run. Dragging across it picks the range that every view shows.
import { clockTime, formatRate, highestRate, scaleTop } from '../model/activity.js';
import { metricNamed } from '../model/answers.js';
import { formatDuration, formatMoment, formatPercent, plural } from '../model/format.js';
import { formatTimes, parseTimes } from '../model/state.js';
import { threadCount } from '../model/threads.js';
import { paintActivity, paintAxis, paintScale } from '../render/activity.js';
import { currentTheme, darkScheme, prepareCanvas } from '../render/canvas.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h, setAttributes } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';
import { heatMap } from './heat-map.js';
import { threadLanes } from './lanes.js';
import { memoryRow } from './memory.js';

/** @import { ActivityAnswer } from '../model/answers.js' */
/** @import { Interval } from '../model/state.js' */
/** @import { App, Part } from './app.js' */

const AXIS_HEIGHT = 17;
const PIXELS_PER_STEP = 4;
/** With fewer than this in a step, the picture shows the sampling and not the program. */
const SAMPLES_PER_STEP = 12;
const KEY_STEP = 0.01;
const LIVE_UPDATE_MS = 150;
/** The heat map is offered from the first length of recording, and shown from the second. */
const [HEAT_OFFERED_NS, HEAT_SHOWN_NS] = [3e9, 20e9];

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
  /** @type {{ shape: (time: number) => Interval, x: number, hasMoved: boolean, committed: number,
   *   metric?: string } | null} */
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

  /** @param {Interval} times @param {string} [metric] the one that the plot under the pointer stands for */
  function commit(times, metric = app.state.metric) {
    const isWhole = times.start <= 0 && times.end >= duration;
    if (times.end > times.start) app.set({ range: isWhole ? '' : formatTimes(times), window: '', metric });
  }

  /** @param {KeyboardEvent} event @param {'start' | 'end'} edge */
  function nudge(event, edge) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const moved = clamp(chosen()[edge] + direction * duration * KEY_STEP * (event.shiftKey ? 10 : 1));
    commit({ ...chosen(), [edge]: moved });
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
    const { metric } = /** @type {HTMLElement} */ (event.target).dataset;
    drag = { shape: shapeFor(event), x: event.clientX, hasMoved: false, committed: 0, metric };
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', (event) => {
    if (!drag || !(drag.hasMoved ||= Math.abs(event.clientX - drag.x) > 3)) return;
    show(drag.shape(timeAt(event)));
    if (event.timeStamp - drag.committed < LIVE_UPDATE_MS) return;
    commit(drag.shape(timeAt(event)), drag.metric);
    drag.committed = event.timeStamp;
  });
  area.addEventListener('pointerup', (event) => {
    if (!drag) return;
    const time = timeAt(event);
    const isOutside = time < chosen().start || time > chosen().end;
    if (drag.hasMoved) commit(drag.shape(time), drag.metric);
    else if (isOutside) commit({ start: 0, end: duration });
  });
  area.addEventListener('lostpointercapture', () => {
    drag = null;
    show(chosen());
  });
  return { element, update: () => drag || show(chosen()) };
}

/** What was running in one step of the strip. @param {App} app @param {ActivityAnswer} answer */
function describeStep({ meta, state }, answer, /** @type {number} */ step) {
  const { all, selected, matched, end } = answer;
  const length = end / all.length;
  const when = [formatMoment(step * length, length), clockTime(meta, step * length)];
  /** @param {string} kind @param {string} label @param {number[] | undefined} weights */
  const part = (kind, label, weights) =>
    weights &&
    h(
      'p',
      'strip-key',
      h('span', `swatch ${kind}`),
      h('span', 'ellipsis spacer', label),
      h('span', 'number', formatPercent(weights[step] / all[step])),
    );
  return [
    h('strong', null, when.filter(Boolean).join(' · ')),
    h('p', null, formatRate(Math.min((all[step] * 1e9) / length, highestRate(answer, meta)), answer, meta)),
    part('selected', state.fn, selected),
    part('matched', `Matches of ${state.q}`, matched),
    !state.range && h('p', 'muted', 'Drag to pick a time range.'),
  ];
}

/** All threads together, with the parts of the selected function and of the search. @param {App} app */
function overallPlot(app) {
  const canvas = h('canvas', { role: 'img', 'aria-label': 'Activity over time' });
  const element = h('div', 'plot', canvas);
  /** @type {ActivityAnswer | null} */
  let shown = null;
  function paint() {
    const { clientWidth: width, clientHeight: height } = element;
    const [context, theme] = [prepareCanvas(canvas, width, height), currentTheme()];
    paintAxis(context, { x: 0, y: 3, width, height }, { start: 0, end: app.meta.duration }, theme);
    if (!shown) return;
    const { all, selected, matched, end } = shown;
    const rect = { x: 0, y: AXIS_HEIGHT + 2, width, height: height - AXIS_HEIGHT - 2 };
    const stepsInSecond = (all.length * 1e9) / end;
    const top = scaleTop(
      Math.min(Math.max(...all) * stepsInSecond, highestRate(shown, app.meta)),
      shown.unit,
    );
    const isMarked = Boolean(selected || matched);
    paintActivity(context, rect, all, top / stepsInSecond, theme.heat, isMarked ? 0.12 : 0.22);
    if (selected) paintActivity(context, rect, selected, top / stepsInSecond, theme.heatStrong, 0.6);
    if (matched) paintActivity(context, rect, matched, top / stepsInSecond, theme.accent, 0.55);
    const scale = formatRate(top, shown, app.meta);
    if (top) paintScale(context, rect, scale, theme);
    canvas.ariaLabel = `Activity over time, up to ${scale}. Drag across it to pick a range.`;
  }
  new ResizeObserver(paint).observe(element);
  darkScheme.addEventListener('change', paint);
  canvas.addEventListener('pointermove', ({ clientX, clientY, offsetX }) => {
    const step = Math.floor((offsetX / element.clientWidth) * (shown?.all.length ?? 0));
    if (shown?.all[step] !== undefined) showTooltip(clientX, clientY, describeStep(app, shown, step));
  });
  canvas.addEventListener('pointerleave', hideTooltip);
  const load = app.loader('activity', (answer) => {
    shown = answer;
    paint();
  });
  return {
    element,
    update: () => load({ range: null, steps: activitySteps(app), function: app.state.fn, q: app.state.q }),
  };
}

/** The heat map, and the button that shows it. @param {App} app */
function heatMapSwitch(app) {
  const isUsual = app.meta.duration >= HEAT_SHOWN_NS;
  const isShown = () => (app.state.heat ? app.state.heat === 'on' : isUsual);
  const flip = () => app.set({ heat: isShown() !== isUsual ? '' : isUsual ? 'off' : 'on' });
  const toggle = iconButton('heat', 'Heat map of each second', flip, 'small');
  const map = heatMap(app);
  function update() {
    toggle.setAttribute('aria-pressed', `${isShown()}`);
    map.element.hidden = !isShown();
    if (isShown()) map.update();
  }
  return { toggle, element: map.element, update };
}

/** @param {App} app @returns {Part} */
export function activityStrip(app) {
  const { hasTimes, duration, threads, memory } = app.meta;
  const isTimed = hasTimes && duration > 0;
  const count = threads.ref.length;
  const toggle = button(plural(threadCount(app.meta), 'thread'), () => app.set({ lanes: !app.state.lanes }), {
    kind: 'small quiet disclosure',
    icon: 'right',
    title: 'Show a lane for each thread',
  });
  const plot = isTimed ? overallPlot(app) : null;
  const heat = isTimed && duration >= HEAT_OFFERED_NS ? heatMapSwitch(app) : null;
  const remark = h('span', 'muted', 'This file has no times, so there is no activity to plot.');
  const lanesHolder = h('div');
  const label = h('div', 'activity-label', toggle, heat?.toggle);
  const levels = isTimed && memory ? memoryRow(app, memory) : null;
  const overall = h('div', 'activity-row', label, plot?.element ?? remark);
  const strip = h('div', 'strip', overall, levels?.element, lanesHolder);
  const element = h(
    'section',
    { class: 'activity', 'aria-label': 'Activity', hidden: !isTimed && count < 2 },
    strip,
    heat?.element,
  );
  element.classList.toggle('timed', Boolean(isTimed));
  element.classList.toggle('with-heat', Boolean(heat));
  const range = isTimed ? rangePicker(app, strip) : null;
  if (range) strip.append(range.element);
  /** @type {Part | undefined} */
  let lanes;
  return {
    element,
    update() {
      toggle.setAttribute('aria-expanded', `${app.state.lanes}`);
      element.classList.toggle('expanded', app.state.lanes);
      lanesHolder.hidden = !app.state.lanes;
      for (const part of [plot, levels, range, heat]) part?.update();
      if (!app.state.lanes) return;
      if (!lanes) fill(lanesHolder, (lanes = threadLanes(app, isTimed ? activitySteps(app) : 0)).element);
      lanes.update();
    },
  };
}
