// What the served page of a diff and the exported one share.
import { plural } from '../model/format.js';
import { segmented } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { DIFF_FIELDS, diffState } from './changes.js';
import { describeSearch, describeTotal, scaleLegend } from './figures.js';
import { flipSides } from './graphs.js';
import { stepChange, verdictBanner } from './summary.js';

/** @import { DiffMeta } from '../model/answers.js' */
/** @import { App } from '../views/app.js' */
/** @import { ShellOptions } from '../views/shell.js' */

/** @type {NonNullable<ShellOptions['keys']>} */
export const DIFF_KEYS = [
  { key: '[', label: 'Previous change', run: (app) => stepChange(app, -1) },
  { key: ']', label: 'Next change', run: (app) => stepChange(app, 1) },
  { key: 's', label: 'Flip between the sides', run: flipSides },
];

export const DIFF_PARTS = {
  fields: DIFF_FIELDS,
  above: verdictBanner,
  legend: scaleLegend,
  describeTotal,
  describeSearch,
};

/** Names one side in the top bar. @param {App} app @param {0 | 1} side @param {HTMLElement} name */
export function sideLabel({ meta }, side, name) {
  const { runs, command, header } = /** @type {DiffMeta} */ (meta).sides[side];
  const facts = [typeof header.commit === 'string' && header.commit.slice(0, 7), plural(runs, 'run')];
  return h(
    'span',
    { class: 'side-label', title: command || null },
    h('span', 'eyebrow', side ? 'New' : 'Base'),
    name,
    h('span', 'muted roomy', facts.filter(Boolean).join(' · ')),
  );
}

/**
 * @param {App} app
 * @param {'cost' | 'scale'} field @param {string} title @param {[string, string][]} choices
 */
function choice(app, field, title, choices) {
  const { element, show } = segmented(title, choices, (value) => app.set({ [field]: value }));
  element.title = title;
  app.on('change', () => show(diffState(app)[field]));
  return element;
}

/** @param {App} app */
export const diffChoices = (app) =>
  h(
    'div',
    'diff-choices',
    choice(app, 'cost', 'Compare a function’s own cost, or its cost with all that it calls', [
      ['self', 'Self'],
      ['total', 'Total'],
    ]),
    choice(app, 'scale', 'Compare amounts, or shares of recordings of different lengths', [
      ['absolute', 'Absolute'],
      ['share', 'Normalised'],
    ]),
  );

/** What a served diff adds to every question. @param {object} state */
export function diffQuery(state) {
  const { cost, scale, weights, effect, swap } = diffState({ state });
  return { cost, scale, weights, effect, swap };
}
