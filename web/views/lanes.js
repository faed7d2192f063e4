// The activity strip, expanded: a lane for each process and thread. Ticking lanes filters every view.
import { formatPercent } from '../model/format.js';
import { queryString } from '../model/request.js';
import { lanesOf, threadsOf, toggleLane } from '../model/threads.js';
import { paintActivity } from '../render/activity.js';
import { currentTheme, darkScheme, prepareCanvas } from '../render/canvas.js';
import { h } from '../ui/dom.js';
import { VirtualList } from '../ui/virtual-list.js';
import { shareBar } from './figures.js';

/** @import { ActivityAnswer } from '../model/answers.js' */
/** @import { Params } from '../model/request.js' */
/** @import { Lane } from '../model/threads.js' */
/** @import { App, Part } from './app.js' */

const LANE_HEIGHT = 24;
const LANES_PER_QUESTION = 32;

/** @param {App} app @param {number} steps 0 if the profile has no times @returns {Part} */
export function threadLanes(app, steps) {
  /** @type {Lane[]} */
  let lanes = [];
  let total = 0;
  /** @type {Map<string, ActivityAnswer | null>} By question; null until it is answered. */
  let answers = new Map();
  let query = '';
  // Threads share one scale, so that a quiet one looks quiet.
  let threadPeak = 0;

  /** @param {Params} params */
  function answerTo(params) {
    const [key, asked] = [queryString(params), answers];
    if (!asked.has(key)) {
      asked.set(key, null);
      app.ask('activity', { range: null, thread: null, steps, ...params }).then((answer) => {
        if (!answer) return asked.delete(key);
        asked.set(key, answer);
        if (asked === answers)
          threadPeak = Math.max(threadPeak, ...answer.lanes.map((lane) => Math.max(...lane)));
        list.render();
      });
    }
    return asked.get(key);
  }

  /** @param {Lane} lane @returns {number[] | undefined} */
  function weightsOf(lane) {
    if (lane.isProcess) return answerTo({ thread: lane.threads.map(({ ref }) => ref) })?.all;
    const { id } = lane.threads[0];
    const first = id - (id % LANES_PER_QUESTION);
    return answerTo({ lanes: `${first}:${first + LANES_PER_QUESTION}` })?.lanes[id - first];
  }

  /** @param {Lane} lane @param {boolean} isCounted */
  function plotOf(lane, isCounted) {
    if (!steps) return h('div', 'lane-share', shareBar(lane.total / total || 0));
    const canvas = h('canvas', { 'aria-hidden': true });
    const width = list.element.closest('.activity')?.querySelector('.plot')?.clientWidth ?? 0;
    const context = prepareCanvas(canvas, width, LANE_HEIGHT);
    const [weights, { heat, muted }] = [weightsOf(lane), currentTheme()];
    const peak = lane.isProcess && weights ? Math.max(...weights) : threadPeak;
    const rect = { x: 0, y: 4, width, height: LANE_HEIGHT - 4 };
    if (weights) paintActivity(context, rect, weights, peak, isCounted ? heat : muted);
    return canvas;
  }

  /** @param {number} index */
  function laneRow(index) {
    const lane = lanes[index];
    const chosen = new Set(app.state.thread);
    const isChosen = lane.threads.every(({ ref }) => chosen.has(ref));
    const label = h(
      'div',
      { class: 'activity-label', title: `${lane.label} ${lane.detail}` },
      h('span', 'tick'),
      h('span', 'ellipsis', lane.label),
      h('span', 'muted spacer', lane.detail),
      h('span', 'muted number', formatPercent(lane.total / total)),
    );
    const kind = lane.isProcess ? 'process' : lane.isNested ? 'nested' : '';
    const attributes = { class: `lane ${kind}`, role: 'option', 'aria-selected': isChosen };
    return h('div', attributes, label, plotOf(lane, isChosen || !chosen.size));
  }

  /** @param {number} index */
  const toggle = (index) => app.set({ thread: toggleLane(app.state.thread, lanes[index]) });
  /** @type {VirtualList} */
  const list = new VirtualList({
    rowHeight: LANE_HEIGHT,
    row: laneRow,
    attributes: { class: 'lanes', role: 'listbox', 'aria-label': 'Threads', 'aria-multiselectable': true },
    onClick: (index, { target }) => target instanceof HTMLCanvasElement || toggle(index),
  });
  list.element.addEventListener('keydown', (event) => {
    const index = list.indexAfterKey(event.key);
    if (index >= 0) list.moveTo(index);
    else if (event.key === ' ' || event.key === 'Enter') toggle(Math.max(0, list.current));
    else return;
    event.preventDefault();
  });
  darkScheme.addEventListener('change', () => list.render());

  // The figures follow all of the query but its threads, so that a lane that is not ticked still has some.
  const loadThreads = app.loader('threads', (answer) => {
    [lanes, total] = [lanesOf(threadsOf(app.meta, answer)), answer.total];
    list.setCount(lanes.length);
  });

  return {
    element: list.element,
    update() {
      const wanted = queryString({ ...app.query(), range: null, thread: null });
      if (wanted !== query) [answers, query, threadPeak] = [new Map(), wanted, 0];
      loadThreads({ thread: null });
      list.render();
    },
  };
}
