// The top bar's way into a recording of locks: both sides of the waiting.
import { metricNamed } from '../model/answers.js';
import { formatDuration } from '../model/format.js';
import { h } from '../ui/dom.js';

/** @import { App } from '../views/app.js' */

/** @param {App} app */
export function lockChips(app) {
  const waited = metricNamed(app.meta, 'lock-wait')?.total;
  if (!waited) return null;
  /** @param {string} metric @param {string} label @param {string} title */
  const chip = (metric, label, title) =>
    h('button', { class: 'chip accent', title, onclick: () => app.set({ metric }) }, label);
  return h(
    'span',
    'badges',
    chip('lock-wait', `Lock waits: ${formatDuration(waited)}`, 'Where threads waited, under each lock'),
    chip('lock-held', 'Holders', 'What the holder of each lock was doing meanwhile'),
  );
}
