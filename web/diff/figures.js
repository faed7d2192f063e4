// How a change is written in tooltips, lists, tables and the inspector.
import { formatAmount, formatValue, unitWord } from '../model/format.js';
import { h } from '../ui/dom.js';
import { tooltipHeading } from '../views/figures.js';
import {
  changeOf,
  diffAnswer,
  formatBounds,
  formatRelative,
  formatSides,
  formatSigned,
  toneOf,
  verdictWord,
} from './changes.js';
import { runDots } from './dots.js';

/** @import { Answer, Entry, Line } from '../model/answers.js' */
/** @import { Change, CostKind, DiffBox } from './changes.js' */

const KIND_LABELS = { total: 'Total', self: 'Self' };

/** @param {Change} change @param {string} unit */
export const amountFigure = (change, unit) =>
  h('span', `change number ${change.tone}`, formatSigned(change.amount, unit));

/** @param {Change} change */
export const relativeFigure = (change) =>
  h('span', `change relative number ${change.tone}`, change.presence || formatRelative(change));

/** The end of a row in a list. @param {Entry} entry @param {CostKind} kind */
export function rowFigures({ values, answer }, kind) {
  const change = changeOf(values, kind);
  return [amountFigure(change, answer.unit), relativeFigure(change)];
}

/** The gutter of a line of source. @param {Line} values @param {Answer} answer */
export function lineFigures(values, { unit }) {
  const change = changeOf(values, 'total');
  const only = { added: 'Only in the new side’s excerpt', removed: 'Only in the base’s excerpt' };
  const title = [formatSides(change, unit), only[/** @type {keyof only} */ (values.listed)]];
  return (
    values.total > 0 &&
    h(
      'span',
      { class: 'line-figures', title: title.filter(Boolean).join('\n') },
      amountFigure(change, unit),
      relativeFigure(change),
    )
  );
}

/** @param {Entry} entry @param {CostKind} kind */
function boxSentence({ values: box, answer, subject }, kind) {
  const values = /** @type {DiffBox} */ (box);
  const change = changeOf(values, kind);
  if (change.tone !== 'same')
    return `The change is ${formatBounds(change, answer.unit)}, allowing for noise.`;
  if (values.own) return `Too small to judge alone, but part of the change in ${subject.short}.`;
  if (values.more || values.less) return 'The shaded part changed further along the stack.';
  return change.low === null
    ? 'This format hides its sample counts.'
    : 'Runs of the same code differ by this much.';
}

/** @param {Entry} entry @param {CostKind} chosen */
export function changeTooltip(entry, chosen) {
  const values = /** @type {DiffBox} */ (entry.values);
  const { unit } = entry.answer;
  const row = (/** @type {CostKind} */ kind) => {
    const change = changeOf(values, kind);
    if (kind === chosen && values.own) change.tone = toneOf(values.own);
    const cells = [formatSides(change, unit), amountFigure(change, unit), relativeFigure(change)];
    return (
      change.base + change.next > 0 &&
      h(
        'tr',
        null,
        h('th', null, KIND_LABELS[kind]),
        cells.map((cell) => h('td', null, cell)),
        h('td', 'muted', verdictWord(change, unit)),
      )
    );
  };
  return [
    tooltipHeading(entry.subject),
    h('table', 'tip-costs', row('total'), row('self')),
    h('p', 'tip-sentence', boxSentence(entry, values.verdictTotal && !values.own ? 'total' : chosen)),
  ];
}

/**
 * The figures under a function's name, with a dot for each run.
 * @param {Entry} entry @param {CostKind} chosen
 */
export function changeSummary({ values, answer }, chosen) {
  const { unit } = answer;
  const tile = (/** @type {CostKind} */ kind) => {
    const change = changeOf(values, kind);
    const size = h('strong', `change ${change.tone}`, change.presence || formatRelative(change));
    const label = h('span', 'eyebrow', KIND_LABELS[kind]);
    const word = h('div', 'muted', verdictWord(change, unit));
    return h(
      'div',
      `tile ${change.tone}`,
      label,
      h('div', null, size),
      word,
      h('div', null, formatSides(change, unit)),
    );
  };
  // A function with no cost of its own has only its total to show.
  const kind = values.self ? chosen : 'total';
  const change = changeOf(values, kind);
  const bounds = formatBounds(change, unit);
  return [
    h('div', 'tiles', tile('self'), tile('total')),
    values.note && h('p', 'notice', `${values.note.startsWith('cost') ? 'The' : 'It was'} ${values.note}.`),
    h('h3', 'eyebrow', `${KIND_LABELS[kind]} cost in each run`),
    runDots((kind === 'self' ? values.runsSelf : values.runsTotal) ?? [], change, answer),
    bounds && h('p', 'muted', `Allowing for noise, the change is ${bounds}.`),
  ];
}

/** The columns of the function table and the tree. @param {CostKind} kind */
export function changeColumns(kind) {
  /**
   * @param {string} label @param {string} sort @param {number} width
   * @param {(change: Change, unit: string) => import('../ui/dom.js').Child} show
   * @param {(change: Change) => string | number} exact
   */
  const column = (label, sort, width, show, exact) => ({
    label,
    sort,
    width,
    cell: (/** @type {Entry} */ { values, answer }) => show(changeOf(values, kind), answer.unit),
    csv: (/** @type {Entry} */ { values }) => exact(changeOf(values, kind)),
  });
  /** @param {string} label @param {string} sort @param {(change: Change) => number} cost */
  const sideColumn = (label, sort, cost) => ({
    ...column(label, sort, 88, (change, unit) => formatValue(cost(change), unit), cost),
    kind: 'number spare',
  });
  return [
    column(
      'Verdict',
      'change',
      108,
      (change, unit) => h('span', `change ${change.tone}`, verdictWord(change, unit)),
      ({ tone }) => ({ more: 'slower', less: 'faster', same: 'noise' })[tone],
    ),
    column(`${KIND_LABELS[kind]} change`, 'amount', 108, amountFigure, ({ amount }) => amount),
    column('Relative', 'relative', 84, relativeFigure, ({ base, amount }) => (base ? amount / base : '')),
    sideColumn('Base', 'base', ({ base }) => base),
    sideColumn('New', 'new', ({ next }) => next),
  ];
}

/** What the table's CSV has beyond its columns. @param {CostKind} kind */
export const changeCsv = (kind) => [
  { label: 'Low', csv: (/** @type {Entry} */ { values }) => changeOf(values, kind).low },
  { label: 'High', csv: (/** @type {Entry} */ { values }) => changeOf(values, kind).high },
  { label: 'Note', csv: (/** @type {Entry} */ { values }) => values.note ?? '' },
  { label: 'Scope', csv: (/** @type {Entry} */ { answer }) => answer.scope ?? '' },
];

/** For the status bar. @param {Answer} answer */
export function describeTotal(answer) {
  const { baseTotal, newTotal, unit, metric, noun } = diffAnswer(answer);
  const what = unitWord(unit, metric) ? '' : ` of ${noun}`;
  return `${formatValue(baseTotal, unit)} → ${formatAmount(newTotal, unit, metric)}${what} a run`;
}

/** For the search box. @param {Answer} answer */
export function describeSearch({ search = { functions: 0, total: 0 }, unit }) {
  return 'baseTotal' in search ? formatSides(changeOf(search, 'total'), unit) : '';
}

/** The fixed colour scale. */
export function scaleLegend() {
  const entry = (/** @type {string} */ sample, /** @type {string} */ label, extra = '') =>
    h('span', extra, h('span', `sample ${sample}`), label);
  const element = h(
    'div',
    { class: 'diff-legend', role: 'group', 'aria-label': 'Colour scale' },
    h('span', null, 'less: ×½', h('span', 'sample ramp less')),
    entry('same', 'noise'),
    h('span', null, h('span', 'sample ramp more'), 'more: ×2'),
    entry('below', 'changed further along', 'optional'),
    entry('gone', 'removed'),
  );
  return { element, update() {} };
}
