// The table of functions, files or modules. The server sorts it, and pages arrive as they scroll into view.
import { entriesOf } from '../model/answers.js';
import { csvText } from '../model/csv.js';
import { baseName, formatCount, formatSignificant, formatValue, plural } from '../model/format.js';
import { queryString } from '../model/request.js';
import { selectionOf } from '../model/state.js';
import { button, emptyState, loadingState, segmented } from '../ui/controls.js';
import { download, fill, h } from '../ui/dom.js';
import { swatch } from './figures.js';
import { openFunctionMenu } from './filters.js';
import { Grid, PLACE_COLUMN, costColumn } from './grid.js';
import { nothingToShow } from './notices.js';

/** @import { Answer, Entry, FunctionsAnswer } from '../model/answers.js' */
/** @import { App, Part } from './app.js' */
/** @import { Column } from './grid.js' */

const PAGE_ROWS = 200;
const CSV_PAGE_ROWS = 20_000;
/** @type {[string, string][]} */
const GROUPS = [
  ['', 'Functions'],
  ['file', 'Files'],
  ['module', 'Modules'],
];

/** @param {'self' | 'total'} which @param {string} label @returns {Column} */
function perCallColumn(which, label) {
  const csv = (/** @type {Entry} */ { values }) => (values.calls ? values[which] / values.calls : null);
  const cell = (/** @type {Entry} */ entry) => {
    const value = csv(entry);
    return value
      ? formatValue(value, entry.answer.unit, entry.values[`${which}Samples`])
      : h('span', 'muted', '–');
  };
  return { label, sort: `${which}PerCall`, width: 104, isMinor: true, csv, cell };
}

/** @param {FunctionsAnswer} answer @param {boolean | undefined} hasCalls @returns {Column[]} */
function standardColumns(answer, hasCalls) {
  /** @type {Column} */
  const calls = {
    label: 'Calls',
    sort: 'calls',
    width: 112,
    isMinor: true,
    csv: ({ values }) => values.calls || null,
    cell: ({ values }) => (values.calls ? formatCount(values.calls) : h('span', 'muted', '–')),
  };
  return [
    costColumn('Self', 'self', answer),
    costColumn('Total', 'total', answer),
    ...(hasCalls
      ? [calls, perCallColumn('self', 'Self / call'), perCallColumn('total', 'Total / call')]
      : []),
    ...answer.ratios.map(({ name, description }, index) => ({
      label: name,
      title: description,
      isMinor: true,
      width: Math.max(80, 24 + 7 * name.length),
      csv: (/** @type {Entry} */ { values }) => values.ratios?.[index] ?? null,
      cell(/** @type {Entry} */ { values }) {
        const ratio = values.ratios?.[index] ?? null;
        return ratio === null ? h('span', 'muted', '–') : formatSignificant(ratio);
      },
    })),
  ];
}

/** @param {string} group @returns {Column[]} */
function nameColumns(group) {
  const label = { file: 'File', module: 'Module' }[group] ?? 'Function';
  /** @param {Entry} entry */
  const cell = ({ subject }) => [
    swatch(subject),
    h(
      'span',
      { class: 'ellipsis', title: subject.signature },
      group ? baseName(subject.name) : subject.short,
    ),
  ];
  const path = (/** @type {Entry} */ { subject }) => h('span', 'ellipsis muted', subject.name);
  return [
    { label, sort: 'name', width: 0, kind: 'text', cell },
    group ? { label: 'Path', width: 0, kind: 'place', cell: path } : PLACE_COLUMN,
  ];
}

/** @param {FunctionsAnswer} answer */
function rowsOfPage(answer) {
  const entries = entriesOf(answer, answer.rows);
  entries.forEach(({ values }, row) => (values.ratios = answer.ratios.map((ratio) => ratio.values[row])));
  return entries;
}

/** What tells overloads apart, in a CSV file. @param {Entry} entry */
const signatureBeyondName = ({ subject }) => (subject.signature === subject.name ? '' : subject.signature);

/** @implements {Part} */
class FunctionsView {
  /** @type {FunctionsAnswer | null} The first page. */
  answer = null;
  /** @type {Map<number, Entry[]>} Empty while a page is on its way. */
  pages = new Map();
  /** The order of rows that `pages` belongs to. */
  listing = '';
  /** A row that the keyboard has reached before its page. */
  awaited = -1;

  /**
   * @param {App} app
   * @param {{ moreCsv?: () => Pick<Column, 'label' | 'csv'>[],
   *   columns?: (answer: Answer) => Column[], defaultSort?: string }} options
   */
  constructor(app, options) {
    this.app = app;
    this.options = options;
    const rowAt = (/** @type {number} */ index) => {
      const entry = this.entryAt(index);
      return entry ? { entry } : null;
    };
    this.grid = new Grid(
      {
        label: 'Functions',
        role: 'grid',
        onClick: (index, { detail }) => (detail > 1 ? this.openSource() : this.select(index)),
        onMenu: (index, { clientX: x, clientY: y }) => {
          const entry = this.entryAt(index);
          if (entry && !app.state.group) openFunctionMenu(app, { x, y }, entry.subject);
        },
      },
      rowAt,
    );
    this.cover = h('div', 'cover', loadingState());
    this.element = h('div', 'table-view', this.grid.list.element, this.cover);
    this.groups = segmented('Group by', GROUPS, (group) => app.set({ group }));
    this.count = h('span', 'muted number');
    const save = button('CSV', () => this.saveCsv(), {
      kind: 'small',
      icon: 'download',
      title: 'Download every row',
    });
    this.controls = h('div', 'view-controls', this.groups.element, h('span', 'view-end', this.count, save));
    this.load = app.loader(
      'functions',
      (answer) => this.receive(answer),
      () => fill(this.cover),
    );
  }

  params(offset = 0, limit = PAGE_ROWS) {
    const { group, sort, reverse, q } = this.app.state;
    return { group, sort: sort || this.options.defaultSort, reverse, q, offset, limit };
  }

  wantedListing() {
    return queryString({ ...this.app.query(), ...this.params() });
  }

  update() {
    this.groups.show(this.app.state.group);
    this.load(this.params());
    if (this.listing === this.wantedListing()) this.show();
  }

  /** @param {FunctionsAnswer} answer */
  receive(answer) {
    this.answer = answer;
    this.listing = this.wantedListing();
    this.pages = new Map([[0, rowsOfPage(answer)]]);
    Object.assign(this.grid.list, { current: -1 }).element.scrollTop = 0;
    this.show();
    if (this.grid.list.current < 0) this.findSelection();
  }

  /** @param {FunctionsAnswer} answer */
  costColumns(answer) {
    return (
      this.options.columns?.(answer) ??
      standardColumns(answer, this.app.meta.hasCalls && !this.app.state.group)
    );
  }

  show() {
    const { app, answer, grid } = this;
    if (!answer) return;
    const { sort, reverse, group, fn } = app.state;
    const by = sort || this.options.defaultSort || 'self';
    const choose = (/** @type {string} */ chosen) =>
      app.set({ sort: chosen, reverse: chosen === by && !reverse });
    const [costs, [name, place]] = [this.costColumns(answer), nameColumns(group)];
    const columns = [
      ...costs.filter(({ isMinor }) => !isMinor),
      name,
      ...costs.filter(({ isMinor }) => isMinor),
      place,
    ];
    grid.show(columns, answer.count, { by, isReversed: reverse, choose });
    if (!group && this.awaited < 0) grid.list.moveTo(this.indexOf(fn));
    fill(this.count, plural(answer.count, group || 'function'));
    const noMatch = () =>
      emptyState(
        'search',
        'Nothing matches',
        'The text was tried as it stands and as a regular expression, in names, files and modules.',
        button('Clear the search', () => app.set({ q: '' })),
      );
    fill(this.cover, !answer.count && (answer.search ? noMatch() : nothingToShow(app, answer)));
    if (this.element.isConnected) app.report(answer);
  }

  /** Among the pages that are here; -1 if it is not. @param {string} ref */
  indexOf(ref) {
    for (const [page, entries] of this.pages) {
      const at = entries.findIndex(({ subject }) => subject.ref === ref);
      if (at >= 0) return page * PAGE_ROWS + at;
    }
    return -1;
  }

  /** A link may select a function that lies beyond the first page. */
  async findSelection() {
    const { app, listing } = this;
    if (!app.state.fn || app.state.group || (this.answer?.count ?? 0) <= PAGE_ROWS) return;
    const answer = await app.ask('functions', { ...this.params(0, 1), find: app.state.fn });
    const found = answer?.found ?? -1;
    if (listing === this.listing && found >= 0) this.entryAt(found);
  }

  /** Asks for its page if need be. @param {number} index */
  entryAt(index) {
    const { pages } = this;
    const page = Math.floor(index / PAGE_ROWS);
    if (!pages.has(page) && this.listing === this.wantedListing()) {
      pages.set(page, []);
      this.app.ask('functions', this.params(page * PAGE_ROWS)).then((answer) => {
        if (!answer) return pages.delete(page);
        pages.set(page, rowsOfPage(answer));
        if (pages !== this.pages) return;
        if (this.awaited >= 0) this.select(this.awaited);
        this.show();
      });
    }
    return pages.get(page)?.[index % PAGE_ROWS];
  }

  /** @param {number} index */
  select(index) {
    const entry = this.entryAt(index);
    this.awaited = entry ? -1 : index;
    this.grid.list.moveTo(index);
    if (entry && !this.app.state.group) this.app.set(selectionOf(entry.subject.ref));
  }

  openSource() {
    if (this.app.state.fn && !this.app.state.group) this.app.set({ view: 'source' });
  }

  /** The table holds only matches. @param {number} direction */
  stepMatch(direction) {
    const { current, count } = this.grid.list;
    if (count) this.select((Math.max(current, Math.min(0, -direction)) + direction + count) % count);
  }

  /** @param {KeyboardEvent} event */
  onKey({ key }) {
    const { list } = this.grid;
    const index = list.indexAfterKey(key);
    if (key === 'Enter') this.openSource();
    if (index < 0) return key === 'Enter';
    list.element.focus({ preventScroll: true });
    this.select(index);
    return true;
  }

  async saveCsv() {
    const { app, answer: first } = this;
    if (!first) return;
    const columns = [
      ...this.costColumns(first).filter(({ csv }) => csv),
      ...(this.options.moreCsv?.() ?? []),
      { label: 'Signature', csv: signatureBeyondName },
    ];
    /** @type {Parameters<typeof csvText>[0]} */
    let rows = [['Name', 'Module', 'File', 'Unit', ...columns.map(({ label }) => label)]];
    const params = { ...app.query(), ...this.params(0, CSV_PAGE_ROWS) };
    while (rows.length <= first.count) {
      const answer = await app.ask('functions', { ...params, offset: rows.length - 1 });
      if (!answer?.rows.subject.length) return;
      rows = rows.concat(
        rowsOfPage(answer).map((entry) => {
          const { name, module, file } = entry.subject;
          return [name, module, file, answer.unit, ...columns.map(({ csv }) => csv?.(entry))];
        }),
      );
    }
    download(`${params.group || 'function'}s.csv`, new Blob([csvText(rows)], { type: 'text/csv' }));
  }
}

/** @param {App} app @param {FunctionsView['options']} [options] @returns {Part} */
export const functionsView = (app, options = {}) => new FunctionsView(app, options);
