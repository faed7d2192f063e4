// A scrolling list of any length that makes only the rows in view. The list keeps the keyboard's focus,
// and names its current row to screen readers.
import { fill, h, setAttributes } from './dom.js';

/**
 * @typedef {object} ListOptions
 * @property {number} rowHeight
 * @property {(index: number) => HTMLElement} row
 * @property {import('./dom.js').Attributes} attributes
 * @property {HTMLElement} [header] stays at the top
 * @property {(index: number, event: MouseEvent) => unknown} [onClick]
 * @property {(index: number, event: MouseEvent) => unknown} [onMenu]
 */

const SPARE_ROWS = 6;
/** Browsers cannot lay out much more than this; a longer list scrolls faster than its rows. */
const TALLEST = 8_000_000;

let listsMade = 0;

export class VirtualList {
  count = 0;
  current = -1;
  /** The rows that were last made. */
  first = 0;
  end = 0;
  #id = `list-${(listsMade += 1)}`;
  #rows = h('div', 'virtual-rows');
  #body = h('div', 'virtual-body', this.#rows);
  /** A row to bring into view once the list has a size. */
  #awaited = -1;

  /** @param {ListOptions} options */
  constructor(options) {
    this.options = options;
    this.element = h('div', { tabindex: 0, ...options.attributes }, options.header, this.#body);
    this.element.classList.add('virtual-list');
    this.element.style.setProperty('--row-height', `${options.rowHeight}px`);
    this.element.addEventListener('scroll', () => this.render());
    new ResizeObserver(() => (this.#awaited < 0 ? this.render() : this.reveal(this.#awaited))).observe(
      this.element,
    );
    this.#body.addEventListener('click', (event) => this.#dispatch(event, options.onClick));
    this.#body.addEventListener('contextmenu', (event) => {
      if (options.onMenu) event.preventDefault();
      this.#dispatch(event, options.onMenu);
    });
  }

  /** @param {MouseEvent} event @param {ListOptions['onClick']} handler */
  #dispatch(event, handler) {
    const at = [...this.#rows.children].findIndex((row) => row.contains(/** @type {Node} */ (event.target)));
    // A drag that selects text is not a click on its row.
    if (at >= 0 && (event.type !== 'click' || event.detail > 1 || getSelection()?.isCollapsed)) {
      handler?.(this.first + at, event);
    }
  }

  get #room() {
    return this.element.clientHeight - (this.options.header?.offsetHeight ?? 0);
  }

  /** Pixels of rows for each pixel scrolled. */
  get #gearing() {
    const height = this.count * this.options.rowHeight;
    return height > TALLEST ? (height - this.#room) / (TALLEST - this.#room) : 1;
  }

  /** @param {number} count */
  setCount(count) {
    this.count = count;
    this.#body.style.height = `${Math.min(TALLEST, count * this.options.rowHeight)}px`;
    this.render();
  }

  render() {
    const { rowHeight, row } = this.options;
    const { scrollTop } = this.element;
    const top = scrollTop * this.#gearing;
    this.first = Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS);
    this.end = Math.min(this.count, Math.ceil((top + this.#room) / rowHeight) + SPARE_ROWS);
    const rows = [];
    for (let index = this.first; index < this.end; index++) {
      const element = row(index);
      element.id = `${this.#id}-${index}`;
      element.classList.toggle('current', index === this.current);
      rows.push(element);
    }
    fill(this.#rows, rows);
    this.#rows.style.transform = `translateY(${this.first * rowHeight - (top - scrollTop)}px)`;
    const isMade = this.current >= this.first && this.current < this.end;
    setAttributes(this.element, { 'aria-activedescendant': isMade ? `${this.#id}-${this.current}` : null });
  }

  /** Scrolls by a little if the row is near, and to the middle if it is far. @param {number} index */
  reveal(index) {
    const { rowHeight } = this.options;
    const room = this.#room;
    this.#awaited = room > 0 ? -1 : index;
    const [top, rowTop] = [this.element.scrollTop * this.#gearing, index * rowHeight];
    const nearest = Math.min(Math.max(top, rowTop + rowHeight - room), rowTop);
    const wanted = Math.abs(nearest - top) > 2 * rowHeight ? rowTop - room * 0.4 : nearest;
    if (room > 0 && index >= 0) this.element.scrollTop = wanted / this.#gearing;
    this.render();
  }

  /** @param {number} index -1 for none */
  moveTo(index) {
    const hasMoved = index !== this.current;
    this.current = index;
    if (hasMoved) this.reveal(index);
    else this.render();
  }

  /** The row that a key leads to, or -1 if it is not a key that moves. @param {string} key */
  indexAfterKey(key) {
    const page = Math.max(1, Math.floor(this.#room / this.options.rowHeight) - 1);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[
      key
    ];
    return step && this.count ? Math.max(0, Math.min(this.count - 1, this.current + step)) : -1;
  }
}
