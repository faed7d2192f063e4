// What the parts of the library share: its state, the page of profiles, and those that are ticked.
import { formatCount } from '../model/format.js';
import { queryString, requestJson } from '../model/request.js';
import { recordAddress } from '../ui/history.js';
import { guessSides, listParams, PAGE_SIZE, searchFromState, stateFromSearch } from './model.js';

/** @import { LibraryState, Profile, Side } from './model.js' */
/**
 * @typedef {object} Listing
 * @property {Profile[]} profiles
 * @property {number} total
 * @property {boolean} [hasMore] a large library's matches are not counted, so `total` is only the least
 * @property {{ key: string, value: string, count?: number }[]} labels the commonest among all that match,
 *   or, with no counts, among those on the page
 * @property {number} trashCount
 * @property {number} trashSeconds how long the trash keeps a profile
 */

/** "1,234", or "25+" where counting stopped. @param {Listing} listing */
export const formatTotal = ({ total, hasMore }) =>
  hasMore ? `${formatCount(total - 1)}+` : formatCount(total);

/** It fires `listing` when a page of profiles or a failure arrives, and `ticks` when those change. */
export class Library extends EventTarget {
  state = stateFromSearch(location.search);
  /** @type {Listing | null} */
  listing = null;
  /** @type {unknown} Why the latest request failed, or null. */
  failure = null;
  /** @type {Map<string, Profile>} Ticks outlast searching and paging. */
  ticked = new Map();
  /** @type {Map<string, Side>} */
  sides = new Map();
  #sidesWereChosen = false;
  #loading = new AbortController();

  constructor() {
    super();
    addEventListener('popstate', () => {
      this.state = stateFromSearch(location.search);
      this.load();
    });
  }

  get isFiltered() {
    const { q, name, label } = this.state;
    return Boolean(q.trim() || name || label.length);
  }

  /** Any change but of the page goes back to the first. @param {Partial<LibraryState>} changes */
  set(changes, { replace = false } = {}) {
    this.state = { ...this.state, page: 1, ...changes };
    const search = searchFromState(this.state);
    if (search !== location.search) recordAddress(`./${search}`, replace);
    return this.load();
  }

  /** @param {string} pair KEY=VALUE */
  addLabelFilter(pair) {
    if (!this.state.label.includes(pair)) this.set({ label: [...this.state.label, pair] });
  }

  /** @param {Profile} profile */
  showTrend({ name }) {
    this.set({ name, label: [], q: '' }).then(() => scrollTo(0, 0));
  }

  /** @returns {Promise<void>} */
  async load() {
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    try {
      /** @type {Listing} */
      const listing = await requestJson(`ui/library${queryString(listParams(this.state))}`, { signal });
      const lastPage = Math.max(1, Math.ceil(listing.total / PAGE_SIZE));
      if (this.state.page > lastPage) return this.set({ page: lastPage }, { replace: true });
      this.listing = listing;
      this.failure = null;
    } catch (error) {
      if (signal.aborted) return;
      this.failure = error;
    }
    this.dispatchEvent(new Event('listing'));
  }

  /** @param {Profile[]} profiles @param {boolean} isTicked */
  tick(profiles, isTicked) {
    const { ticked } = this;
    for (const profile of profiles) {
      if (isTicked) ticked.set(profile.id, profile);
      else ticked.delete(profile.id);
    }
    this.#sidesWereChosen &&= ticked.size > 0;
    const guessed = guessSides([...ticked.values()]);
    const kept = this.#sidesWereChosen ? this.sides : guessed;
    this.sides = new Map([...guessed].map(([id, side]) => [id, kept.get(id) ?? side]));
    this.dispatchEvent(new Event('ticks'));
  }

  /** Moves ticked profiles to the other side. @param {string[]} ids */
  swapSides(ids) {
    for (const id of ids) this.sides.set(id, this.sides.get(id) === 'base' ? 'new' : 'base');
    this.#sidesWereChosen = true;
    this.dispatchEvent(new Event('ticks'));
  }

  /** @param {Side} side */
  runsOf(side) {
    return [...this.ticked.values()].filter(({ id }) => this.sides.get(id) === side);
  }
}
