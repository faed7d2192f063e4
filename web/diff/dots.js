// A dot for each run, the base's above the new side's on one axis, so that the noise can be seen.
import { formatValue } from '../model/format.js';
import { h } from '../ui/dom.js';
import { diffAnswer } from './changes.js';

/** @import { Answer } from '../model/answers.js' */
/** @import { Change } from './changes.js' */

/** The axis spans at least this much of the largest value, so that a trifle does not look like a gulf. */
const LEAST_SPAN = 0.25;

/** @param {number[]} values the base's runs, then the new @param {Change} change @param {Answer} answer */
export function runDots(values, change, answer) {
  const { runs, unit } = diffAnswer(answer);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const padding = Math.max(0, LEAST_SPAN * most - (most - least)) / 2;
  const start = Math.max(0, least - padding);
  const span = most + padding - start || 1;
  const at = (/** @type {number} */ value) => ({ left: `${(100 * (value - start)) / span}%` });

  /** @param {string} label @param {number[]} own @param {number} mean @param {string} tone */
  const lane = (label, own, mean, tone) => {
    const shown = own.map((value) => formatValue(value, unit));
    const dots = own.map((value, run) =>
      h('span', { class: 'dot', style: at(value), title: `Run ${run + 1}: ${shown[run]}` }),
    );
    const attributes = { class: `track ${tone}`, role: 'img', 'aria-label': `${label}: ${shown.join(', ')}` };
    return [
      h('span', 'muted', label),
      h('div', attributes, dots, h('span', { class: 'mean', style: at(mean) })),
      h('span', 'number', formatValue(mean, unit)),
    ];
  };
  return h(
    'div',
    'dots',
    lane('Base', values.slice(0, runs[0]), change.base, 'same'),
    lane('New', values.slice(runs[0]), change.next, change.tone),
  );
}
