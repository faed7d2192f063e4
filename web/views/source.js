// A function's source and assembly side by side, with the cost of each line and instruction. Picking
// either marks what corresponds to it in the other.
import { entriesOf, shareOf, subjectAt } from '../model/answers.js';
import { baseName, formatAmount, formatPercent } from '../model/format.js';
import { jumpsOf } from '../model/jumps.js';
import {
  ASSEMBLY_TOKENS,
  SOURCE_TOKENS,
  assemblyRows,
  hottestRow,
  lineKey,
  sourceRows,
  tokenise,
} from '../model/listing.js';
import { statusOf } from '../model/request.js';
import { jumpMargin } from '../render/jumps.js';
import { button, emptyState, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { VirtualList } from '../ui/virtual-list.js';
import { describeCost } from './figures.js';
import { nothingToShow } from './notices.js';
import { stepThroughFunctions } from './search.js';

/** @import { SourceAnswer } from '../model/answers.js' */
/** @import { Listed, ListingRow } from '../model/listing.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { App, Part } from './app.js' */

/**
 * @typedef {object} SourceOptions
 * @property {(values: Listed, answer: SourceAnswer) => Child} [figure] the gutter of a line or instruction
 * @property {(values: Listed, answer: SourceAnswer) => string} [tint] its background colour, or ""
 * @property {string} [hottest] what to call the line that matters most
 */

const LINE_HEIGHT = 20;
const LONGEST_LINE = 400;
const EDIT_MARKS = { added: '+', removed: '−', both: '' };

/** @param {Listed} values @param {SourceAnswer} answer */
function costGutter(values, answer) {
  const figure = (/** @type {'self' | 'total'} */ which) => {
    const { percent, amount, samples } = describeCost(values, which, answer);
    const title = [amount, samples, which === 'total' && 'with what it calls'].filter(Boolean).join(', ');
    return values[which] ? h('span', { class: which, title }, percent) : h('span');
  };
  return [figure('total'), figure('self')];
}

/** @param {Listed} [values] */
const columnsOf = (values) => (values?.text?.length ?? 0) + (values?.branches?.length ?? 0);

/** One of the two listings. */
class Listing {
  /** @type {ListingRow[]} */
  rows = [];
  answer = /** @type {SourceAnswer} */ ({});
  peak = 0;
  /** @type {import('../model/jumps.js').Jump[]} */
  jumps = [];
  /** The row that was last scrolled to. */
  interest = -1;

  /** @param {App} app @param {SourceOptions} options @param {boolean} isAssembly */
  constructor(app, options, isAssembly) {
    this.app = app;
    this.options = options;
    this.isAssembly = isAssembly;
    const label = isAssembly ? 'Assembly' : 'Source';
    /** @type {VirtualList} */
    this.list = new VirtualList({
      rowHeight: LINE_HEIGHT,
      row: (index) => this.row(index),
      attributes: { class: 'listing', role: 'listbox', 'aria-label': label },
      onClick: (index) => this.select(index),
    });
    const gutter = h(
      'span',
      'gutter',
      !options.figure && [h('span', null, 'Total'), h('span', null, 'Self')],
    );
    const heading = h('header', null, gutter, h('h2', null, label));
    this.element = h('section', `pane ${label.toLowerCase()}`, heading, this.list.element);
  }

  /** @param {SourceAnswer} answer */
  setAnswer(answer) {
    this.answer = answer;
    this.rows = this.isAssembly ? assemblyRows(answer) : sourceRows(answer);
    this.jumps = this.isAssembly ? jumpsOf(this.rows) : [];
    this.peak = this.rows[hottestRow(this.rows)]?.values?.total ?? 0;
    this.element.hidden = !this.rows.length;
    const longest = this.rows.reduce((most, { values }) => Math.max(most, columnsOf(values)), 0);
    this.list.element.style.setProperty('--columns', `${Math.min(longest, LONGEST_LINE)}`);
    this.list.current = -1;
    this.list.setCount(this.rows.length);
  }

  /** @param {number} index */
  row(index) {
    const { heading, values } = this.rows[index];
    if (!values) {
      const name = heading && [
        icon(this.isAssembly ? 'source' : 'file'),
        h('strong', null, this.isAssembly ? heading : baseName(heading)),
      ];
      const path =
        heading && !this.isAssembly && heading !== baseName(heading) && h('span', 'muted', heading);
      return h(
        'div',
        { class: heading ? 'listing-heading' : 'listing-gap', role: 'presentation' },
        name,
        path,
      );
    }
    const { figure = costGutter, tint } = this.options;
    const isLinked = Boolean(values.line) && lineKey(values) === this.app.state.line;
    const heat = values.total ? 0.06 + 0.3 * (values.total / this.peak) : 0;
    const background =
      tint?.(values, this.answer) ?? `color-mix(in srgb, var(--heat) ${heat * 100}%, transparent)`;
    const tokens = tokenise(
      values.text?.slice(0, LONGEST_LINE) ?? '',
      this.isAssembly ? ASSEMBLY_TOKENS : SOURCE_TOKENS,
    );
    return h(
      'div',
      {
        class: isLinked ? 'listing-row linked' : 'listing-row',
        role: 'option',
        'aria-selected': index === this.list.current,
        style: { '--tint': background || 'transparent' },
        title: this.isAssembly && values.line ? `${baseName(values.file)}:${values.line}` : null,
      },
      h('span', 'gutter', figure(values, this.answer)),
      h('span', 'position', this.isAssembly ? values.address?.replace(/^-?0x/, '') : values.line),
      values.listed &&
        h('span', `edit-mark ${values.listed}`, values.edited ? EDIT_MARKS[values.listed] : ''),
      this.jumps.length > 0 && jumpMargin(this.jumps, index, this.list.current, LINE_HEIGHT),
      h(
        'code',
        null,
        tokens.map(({ kind, text }) => (kind ? h('span', kind, text) : text)),
      ),
      values.branches && h('span', 'branch-note', values.branches),
    );
  }

  /** @param {number} index */
  select(index) {
    const { values } = this.rows[index] ?? {};
    if (!values) return;
    const fn = this.app.state.fn || subjectAt(this.answer, this.answer.subject).ref;
    this.app.set({ fn, line: lineKey(values), address: values.address ?? '' });
  }

  /** Follows the state: to the row that is picked, or else to the hottest of those that go with it. */
  follow(isNew = false) {
    const { line, address } = this.app.state;
    const ofLine = hottestRow(this.rows, (values) => Boolean(line) && lineKey(values) === line);
    const picked = this.isAssembly ? hottestRow(this.rows, (values) => values.address === address) : ofLine;
    const interest = picked >= 0 ? picked : ofLine >= 0 || !isNew ? ofLine : hottestRow(this.rows);
    this.list.current = picked;
    if (isNew || interest !== this.interest) this.list.reveal(interest);
    else this.list.render();
    this.interest = interest;
  }

  /** @param {string} key */
  move(key) {
    const { list, rows } = this;
    let index = list.indexAfterKey(key);
    if (index < 0) return false;
    if (list.current < 0 && key.startsWith('Arrow')) index = hottestRow(rows);
    const direction = index < list.current && index > 0 ? -1 : 1;
    while (rows[index] && !rows[index].values) index += direction;
    list.element.focus({ preventScroll: true });
    this.select(index);
    return true;
  }
}

/** What the listings cannot show, and why. @param {SourceAnswer} answer */
function remarks(answer) {
  const { why, unplaced, unit, metric } = answer;
  const amount = `${formatAmount(unplaced, unit, metric)} (${formatPercent(shareOf(unplaced, answer))})`;
  const sentences = [
    why,
    unplaced > 0 && answer.lines.line.length > 0 && `${amount} of this function has no line number.`,
  ].filter(Boolean);
  return sentences.length > 0 && h('p', 'notice', icon('info'), sentences.join(' '));
}

/** @param {App} app @param {SourceOptions} [options] @returns {Part} */
export function sourceView(app, options = {}) {
  const listings = [new Listing(app, options, false), new Listing(app, options, true)];
  const [message, cover] = [h('div'), h('div', 'cover', loadingState())];
  const element = h(
    'div',
    'table-view',
    message,
    h(
      'div',
      'panes',
      listings.map((each) => each.element),
    ),
    cover,
  );
  /** The listing that has the keyboard. */
  const active = () =>
    listings.find((each) => each.element.contains(document.activeElement)) ??
    listings.find(({ rows }) => rows.length) ??
    listings[0];
  const goToHottest = () => active().select(hottestRow(active().rows));
  const label = options.hottest ?? 'Hottest line';
  const hottest = button([label, h('kbd', { 'aria-hidden': true }, 'h')], goToHottest, {
    kind: 'small',
  });
  const name = h('strong', 'ellipsis source-name');
  /** @type {SourceAnswer | null} */
  let shown = null;

  const load = app.loader(
    'source',
    (answer) => {
      shown = answer;
      const subject = subjectAt(answer, answer.subject);
      fill(name, subject.short);
      for (const listing of listings) listing.setAnswer(answer);
      const isEmpty = listings.every(({ rows }) => !rows.length);
      const why =
        subject.kind === 'kernel'
          ? 'It is in the kernel. Its callers show which of your functions led there.'
          : (answer.why ?? 'No sample in this view has a line or an address in it.');
      fill(cover, isEmpty && emptyState('source', 'There is no source for this function', why));
      fill(message, !isEmpty && remarks(answer));
      hottest.disabled = isEmpty;
      for (const listing of listings) listing.follow(true);
      if (element.isConnected) app.report(answer);
    },
    (error) => {
      const status = statusOf(error);
      const advice = 'Pick another from the side panel, or from the Functions view.';
      fill(cover, status === 404 && emptyState('search', 'That function is not in this profile', advice));
      return status === 404;
    },
  );

  // With nothing selected, the function where most of the cost falls is the one to show.
  const loadTop = app.loader('functions', (answer) => {
    const subjects = entriesOf(answer, answer.rows).map(({ subject }) => subject);
    const own = subjects.filter(({ kind }) => kind === 'program');
    const top = own.find(({ file }) => file) ?? own[0] ?? subjects[0];
    if (top) return load({ function: top.ref });
    fill(cover, nothingToShow(app, answer));
    hottest.disabled = true;
  });

  return {
    element,
    controls: h('div', 'view-controls', name, h('span', 'view-end', hottest)),
    update() {
      const { fn } = app.state;
      loadTop(fn ? null : { limit: 20 });
      if (fn) load({ function: fn });
      for (const listing of listings) listing.follow();
      if (shown) app.report(shown);
    },
    stepMatch: (direction) => stepThroughFunctions(app, direction),
    onKey({ key }) {
      const side = ['ArrowLeft', 'ArrowRight'].indexOf(key);
      if (side >= 0) listings[side].list.element.focus();
      else if (key === 'h') goToHottest();
      else return active().move(key);
      return true;
    },
  };
}
