// The table that the function list and the call tree share: columns of costs, then the name.
import { isMatch } from '../model/answers.js';
import { formatValue, unitWord } from '../model/format.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { VirtualList } from '../ui/virtual-list.js';
import { describeCost, placeOf, shareBar, swatch } from './figures.js';

/** @import { Answer, Entry } from '../model/answers.js' */
/** @import { Attributes, Child } from '../ui/dom.js' */
/** @import { ListOptions } from '../ui/virtual-list.js' */

/**
 * @typedef {object} Column
 * @property {string} label
 * @property {number} width in pixels; 0 takes what is left
 * @property {(entry: Entry) => Child} cell
 * @property {string} [title] explains the heading
 * @property {string} [sort] the server's name for this order
 * @property {boolean} [isMinor] it comes after the name, which must stay in sight in a narrow window
 * @property {string} [kind] "text" aligns left; "place" and "spare" give way when room is short
 * @property {(entry: Entry) => string | number | null} [csv]
 */
/** @typedef {{ by: string, isReversed: boolean, choose: (sort: string) => void }} Sorting */

const GRID_ROW_HEIGHT = 28;

/** @param {string} label @param {'self' | 'total'} which @param {Answer} answer @returns {Column} */
export function costColumn(label, which, { unit, metric }) {
  const word = unitWord(unit, metric);
  return {
    label: word ? `${label} ${word}` : label,
    title: which === 'self' ? 'Cost in its own code' : 'Cost with all that it calls',
    sort: which,
    width: 172,
    kind: 'number metered',
    csv: ({ values }) => values[which],
    cell({ values, answer }) {
      if (!values[which]) return h('span', 'cost', h('span', 'muted', '–'), h('span', 'meter empty'));
      const { share, percent, margin, samples } = describeCost(values, which, answer);
      return h(
        'span',
        {
          class: `cost ${which}`,
          title: [`${percent} ${margin}`.trim(), samples].filter(Boolean).join(', '),
        },
        h('span', 'muted', formatValue(values[which], answer.unit, values[`${which}Samples`])),
        h('span', 'percent', percent),
        h('span', 'meter', shareBar(share)),
      );
    },
  };
}

/** @param {Entry} entry */
export function nameCell({ subject, values, answer }) {
  const tag = isMatch(answer, values.subject) ? 'mark' : 'span';
  const name = h(tag, { class: 'ellipsis', title: subject.signature }, subject.short);
  return [swatch(subject), name];
}

/** @type {Column} */
export const PLACE_COLUMN = {
  label: 'Where',
  width: 0,
  kind: 'place',
  sort: 'module',
  cell: ({ subject }) =>
    h(
      'span',
      { class: 'ellipsis muted', title: `${subject.module}\n${subject.file}`.trim() },
      placeOf(subject),
    ),
};

/** @param {Column} column @param {Attributes} attributes @param {Child} content */
function cellOf({ width, kind = 'number' }, attributes, content) {
  const size = width ? { width: `${width}px` } : null;
  return h('div', { class: `cell ${kind}${width ? '' : ' wide'}`, style: size, ...attributes }, content);
}

export class Grid {
  /** @type {Column[]} */
  columns = [];
  #header = h('div', { class: 'grid-header', role: 'row', 'aria-rowindex': 1 });
  #headerKey = '';

  /**
   * @param {{ label: string, role: string } & Pick<ListOptions, 'onClick' | 'onMenu'>} options
   * @param {(index: number) => { entry: Entry, attributes?: Attributes } | null} rowAt null while it loads
   */
  constructor({ label, role, ...handlers }, rowAt) {
    /** @param {number} index */
    const row = (index) => {
      const { entry, attributes } = rowAt(index) ?? {};
      const cells = this.columns.map((column) =>
        cellOf(column, { role: 'gridcell' }, entry && column.cell(entry)),
      );
      const place = { 'aria-rowindex': index + 2, 'aria-selected': index === this.list.current };
      return h('div', { class: 'grid-row', role: 'row', ...place, ...attributes }, cells);
    };
    const attributes = { class: 'grid', role, 'aria-label': label };
    /** @type {VirtualList} */
    this.list = new VirtualList({
      rowHeight: GRID_ROW_HEIGHT,
      row,
      header: this.#header,
      attributes,
      ...handlers,
    });
  }

  /** @param {Column[]} columns @param {number} count of rows @param {Sorting} [sorting] */
  show(columns, count, sorting) {
    this.columns = columns;
    const key = JSON.stringify([columns.map(({ label }) => label), sorting]);
    if (key !== this.#headerKey) {
      const focused = [...this.#header.children].findIndex((cell) => cell.contains(document.activeElement));
      fill(
        this.#header,
        columns.map((column) => headingOf(column, sorting)),
      );
      this.#header.children[focused]?.querySelector('button')?.focus();
    }
    this.#headerKey = key;
    this.list.element.setAttribute('aria-rowcount', `${count + 1}`);
    this.list.setCount(count);
  }
}

/** @param {Column} column @param {Sorting} [sorting] */
function headingOf(column, sorting) {
  const { label, title, sort, kind } = column;
  const text = h('span', 'ellipsis', label);
  if (!sorting || !sort) return cellOf(column, { role: 'columnheader', title }, text);
  // Names start from A, and numbers from the largest.
  const isAscending = (kind === 'text' || kind === 'place') !== sorting.isReversed;
  const order = sort === sorting.by ? (isAscending ? 'ascending' : 'descending') : null;
  const choose = h(
    'button',
    { onclick: () => sorting.choose(sort) },
    text,
    order && icon(isAscending ? 'up' : 'down'),
  );
  return cellOf(column, { role: 'columnheader', title, 'aria-sort': order }, choose);
}
