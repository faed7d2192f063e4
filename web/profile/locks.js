// The top bar's way into a recording of locks: a deadlock, and both sides of the waiting.
import { metricNamed } from '../model/answers.js';
import { formatDuration } from '../model/format.js';
import { h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

/** @import { App } from '../views/app.js' */

/** @param {App} app @param {() => void} showDetails whose warnings spell out each cycle */
export function lockChips(app, showDetails) {
  const waited = metricNamed(app.meta, 'lock-wait')?.total;
  if (!waited) return null;
  /** @param {string} metric @param {string} label @param {string} title */
  const chip = (metric, label, title) =>
    h('button', { class: 'chip accent', title, onclick: () => app.set({ metric }) }, label);
  return h(
    'span',
    'badges',
    'deadlocks' in app.meta.header &&
      h('button', { class: 'chip danger', onclick: showDetails }, icon('warning'), 'Deadlock'),
    chip('lock-wait', `Lock waits: ${formatDuration(waited)}`, 'Where threads waited, under each lock'),
    chip('lock-held', 'Holders', 'What the holder of each lock was doing meanwhile'),
  );
}
