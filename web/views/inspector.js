// The side panel: the selected function with its callers, callees and hottest lines, merged over the whole
// profile; or the top functions when nothing is selected.
import { entriesOf, rowsOf, shareOf, subjectAt } from '../model/answers.js';
import { baseName, formatAmount, formatPercent, plural } from '../model/format.js';
import { interestOf, lineKey } from '../model/listing.js';
import { statusOf } from '../model/request.js';
import { WITHOUT_PATHS, selectionOf } from '../model/state.js';
import { button, emptyState, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { toast } from '../ui/popup.js';
import { costSentence, describeCost, listedName, placeOf, shareBar, swatch } from './figures.js';
import { openFunctionMenu, transformSelection } from './filters.js';

/** @import { Entry, FunctionAnswer, SourceAnswer, Subject } from '../model/answers.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { App, Part } from './app.js' */

/**
 * @typedef {object} InspectorOptions
 * @property {(entry: Entry) => Child} [summary] the figures under the name
 * @property {(entry: Entry) => Child} [figure] the figures at the end of a row
 * @property {Part} [home] shown while nothing is selected
 * @property {string} [linesTitle] lines with a title of their own come before callers and callees
 */

const SHORT_LIST = 6;
const LONGEST_LIST = 300;
const TOP_FUNCTIONS = 30;

/** @param {Entry} entry @param {'self' | 'total'} which */
function rowFigures({ values, answer }, which) {
  const { amount, percent } = describeCost(values, which, answer);
  const isCount = answer.samples === answer.total;
  return [
    h('span', 'muted number', isCount ? amount.split(' ')[0] : amount),
    h('span', 'percent number', percent),
  ];
}

/**
 * @param {Child} label @param {Child} figures @param {number | null} share
 * @param {Record<string, unknown>} attributes
 */
function listRow(label, figures, share, attributes) {
  return h('button', { class: 'list-row', ...attributes }, share !== null && shareBar(share), label, figures);
}

/** Namesakes in one list show where they are. @param {Subject} subject @param {Entry[]} listed */
function nameAmong(subject, listed) {
  const hasNamesake = listed.some(
    (other) => other.subject !== subject && other.subject.short === subject.short,
  );
  const place = subject.file ? placeOf({ ...subject, module: '' }) : placeOf(subject);
  return h(
    'span',
    'ellipsis spacer',
    listedName(subject.short),
    hasNamesake && h('span', 'muted', ` ${place}`),
  );
}

/**
 * @param {App} app @param {Entry} entry @param {Entry[]} listed
 * @param {Child} figures @param {number | null} share
 */
function functionRow(app, { subject, values }, listed, figures, share) {
  const label = [swatch(subject), nameAmong(subject, listed)];
  /** @param {MouseEvent} event */
  const oncontextmenu = (event) => {
    event.preventDefault();
    openFunctionMenu(app, { x: event.clientX, y: event.clientY }, subject);
  };
  const title = [subject.signature, placeOf(subject), values.calls && plural(values.calls, 'call')];
  const onclick = () => app.set(selectionOf(subject.ref));
  return listRow(label, figures, share, {
    title: title.filter(Boolean).join('\n'),
    'aria-current': subject.ref === app.state.fn, // A recursive function is among its own callers.
    onclick,
    oncontextmenu,
  });
}

/**
 * A heading and the first few of a list.
 * @template Item
 * @param {string} title @param {string} remark @param {Item[]} items @param {(item: Item) => HTMLElement} row
 */
function listSection(title, remark, items, row, shown = SHORT_LIST) {
  const rest = items.length > shown + 1 ? items.slice(shown, LONGEST_LIST) : [];
  const showRest = (/** @type {{ currentTarget: HTMLElement }} */ { currentTarget }) => {
    const rows = rest.map(row);
    currentTarget.replaceWith(...rows);
    rows[0].focus();
  };
  return h(
    'section',
    { class: 'list', 'aria-label': title },
    h('header', null, h('h3', 'eyebrow', title), h('span', 'muted', remark)),
    items.slice(0, rest.length ? shown : undefined).map(row),
    rest.length > 0 && button(`Show ${rest.length} more`, showRest, { kind: 'small quiet' }),
  );
}

/** @param {Entry} entry */
function costSummary({ values, answer }) {
  const tile = (/** @type {string} */ label, /** @type {'self' | 'total'} */ which, title = '') => {
    const { amount, percent, margin } = describeCost(values, which, answer);
    const error = h(
      'span',
      { class: 'muted', title: 'The 95% margin of sampling, in percentage points' },
      margin,
    );
    const share = h('div', null, h('strong', null, percent), ' ', error);
    return h(
      'div',
      { class: `tile ${which}`, title },
      h('span', 'eyebrow', label),
      share,
      h('div', null, amount),
    );
  };
  const perCall = values.calls && formatAmount(values.total / values.calls, answer.unit, answer.metric);
  const calls = values.calls ? ` Called ${plural(values.calls, 'time')}, at ${perCall} a call.` : '';
  return [
    h(
      'div',
      'tiles',
      tile('Total', 'total', 'With all that it calls'),
      tile('Self', 'self', 'In its own code'),
    ),
    h('p', 'muted', costSentence(values, answer, 'Over all its callers, on the stack'), calls),
  ];
}

/** @param {App} app @returns {Part} */
function topFunctions(app) {
  const element = h('div');
  const load = app.loader('functions', (answer) => {
    const entries = entriesOf(answer, answer.rows).filter(({ values }) => values.self > 0);
    const row = (/** @type {Entry} */ entry) =>
      functionRow(app, entry, entries, rowFigures(entry, 'self'), entry.values.self / entries[0].values.self);
    const hint = 'Select a function here or in the view to see its callers, callees and hottest lines.';
    const list = listSection('Top functions', 'by self cost', entries, row, 14);
    fill(element, entries.length > 0 && [list, h('p', 'side-hint muted', hint)]);
  });
  return { element, update: () => load({ sort: 'self', limit: TOP_FUNCTIONS }) };
}

/** @param {App} app */
async function showInGraph(app) {
  const [path] = (await app.ask('locate', { function: app.state.fn, limit: 1 }))?.paths ?? [];
  if (!path) return toast('The present filters leave nothing of that function.');
  app.set({ ...(app.state.invert && WITHOUT_PATHS), view: '', invert: false, sel: path });
  app.view?.seek?.(path);
}

/** @param {string} label @param {import('../ui/icons.js').IconName} icon @param {string} title */
const action = (label, icon, title, /** @type {() => unknown} */ run) =>
  button(label, run, { kind: 'small', icon, title });

/** A long name wraps between its scopes. @param {string} name */
const breakable = (name) => name.split(/(?<=::|\/)|(?=\+0x|\.[A-Za-z(])/).map((part) => [part, h('wbr')]);

/** @param {App} app @param {Entry} entry @param {InspectorOptions} options */
function functionHeading(app, entry, { summary = costSummary }) {
  const { subject } = entry;
  const deselect = iconButton('close', 'Deselect (Esc)', () => app.set(selectionOf('')), 'small');
  const more = iconButton('more', 'More actions', () => openFunctionMenu(app, more, subject), 'small');
  return h(
    'div',
    'inspected',
    h(
      'div',
      'inspected-name',
      swatch(subject),
      h('h2', { title: subject.signature }, breakable(subject.short)),
      more,
      deselect,
    ),
    subject.signature !== subject.short && h('code', { class: 'full-name', tabindex: 0 }, subject.signature),
    h('p', { class: 'muted place', title: `${subject.module}\n${subject.file}`.trim() }, placeOf(subject)),
    summary(entry),
    h(
      'div',
      'inspected-actions',
      action('Source', 'source', 'Show its lines and instructions', () => app.set({ view: 'source' })),
      action('Flame', 'flame', 'Go to its widest box', () => showInGraph(app)),
      action('Calls', 'calls', 'Show it in the call graph', () => app.set({ view: 'calls' })),
      !app.options.fixed &&
        action('Focus', 'focus', 'Keep only its stacks (f)', () => transformSelection(app, 'focus')),
    ),
  );
}

/** @param {App} app @param {SourceAnswer} answer @param {InspectorOptions} options */
function hottestLines(app, answer, { figure, linesTitle = 'Hottest lines' }) {
  const subject = subjectAt(answer, answer.subject);
  const costly = rowsOf(answer.lines)
    .filter(({ total }) => total > 0)
    .sort((a, b) => interestOf(b) - interestOf(a));
  // What is inlined from a header counts at the line that calls it, and would only be said twice.
  const own = costly.filter(({ file }) => file === subject.file);
  const lines = own.length ? own : costly;
  return (
    lines.length > 0 &&
    listSection(
      linesTitle,
      'with what they call',
      lines,
      (values) => {
        const { file, line, text, total } = values;
        const label = [
          h('span', 'muted number', line),
          h('code', 'ellipsis spacer', text?.trim() || baseName(file)),
        ];
        const figures =
          figure?.({ subject, values, answer }) ??
          h('span', 'percent number', formatPercent(shareOf(total, answer)));
        const onclick = () => app.set({ view: 'source', line: lineKey(values), address: '' });
        return listRow(label, figures, figure ? null : total / lines[0].total, {
          title: `${file}:${line}`,
          onclick,
        });
      },
      5,
    )
  );
}

/** @param {App} app @param {InspectorOptions} [options] @returns {Part} */
export function inspectorPanel(app, options = {}) {
  const home = options.home ?? topFunctions(app);
  const [details, lines] = [h('div'), h('div')];
  const selection = h('div', { tabindex: -1 }, details, !options.linesTitle && lines);
  const element = h('div', 'inspector', home.element, selection);
  /** A list's button is replaced when pressed, so the keyboard's place is kept here. */
  const keepFocus = () =>
    element.contains(document.activeElement) && selection.focus({ preventScroll: true });

  /** @param {FunctionAnswer} answer */
  function showFunction(answer) {
    const entry = { subject: subjectAt(answer, answer.subject), values: answer.cost, answer };
    const row = (/** @type {Entry} */ other, /** @type {Entry[]} */ listed) => {
      const share = options.figure ? null : other.values.total / entry.values.total;
      return functionRow(app, other, listed, options.figure?.(other) ?? rowFigures(other, 'total'), share);
    };
    const relatives = (/** @type {string} */ title, /** @type {Entry[]} */ entries) =>
      listSection(title, entries.length ? '' : 'none', entries, (other) => row(other, entries));
    keepFocus();
    fill(
      details,
      functionHeading(app, entry, options),
      options.linesTitle && lines,
      answer.why
        ? h('p', 'side-hint muted', answer.why)
        : [
            relatives('Callers', entriesOf(answer, answer.callers)),
            relatives('Callees', entriesOf(answer, answer.callees)),
          ],
    );
    element.scrollTop = 0;
  }

  const loadFunction = app.loader('function', showFunction, (error) => {
    if (statusOf(error) !== 404) return false;
    const advice = [
      h('strong', null, app.state.fn),
      app.options.fixed
        ? ' is too light to be in this file.'
        : ' is not in this profile. It may have been renamed or inlined.',
    ];
    fill(
      details,
      emptyState(
        'search',
        'No such function',
        advice,
        button('Deselect', () => app.set(selectionOf(''))),
      ),
    );
    fill(lines);
    return true;
  });
  const loadLines = app.loader(
    'source',
    (answer) => fill(lines, hottestLines(app, answer, options)),
    (error) => statusOf(error) === 404,
  );

  return {
    element,
    update() {
      const { fn } = app.state;
      selection.hidden = !fn;
      if (fn) keepFocus();
      home.element.hidden = Boolean(fn);
      if (!fn) [details, lines].forEach((part) => fill(part));
      if (!fn) home.update();
      loadFunction(fn ? { function: fn } : null);
      loadLines(fn && app.meta.hasLines ? { function: fn } : null);
    },
  };
}
