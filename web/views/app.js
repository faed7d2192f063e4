// What the parts of a page share: the state, which lives in the address, and the way to ask questions.
import { latestOnly } from '../model/data-source.js';
import { queryOf, searchFromState, stateFromSearch } from '../model/state.js';
import { recordAddress } from '../ui/history.js';

/** @import { Answer, Answers, Meta, Question } from '../model/answers.js' */
/** @import { DataSource } from '../model/data-source.js' */
/** @import { Params } from '../model/request.js' */
/** @import { Fields, State } from '../model/state.js' */

/**
 * A piece of the page. `update` runs at each change of state while it shows.
 * @typedef {object} Part
 * @property {HTMLElement} element
 * @property {() => void} update
 * @property {HTMLElement} [controls] a view's own controls, for the bar above it
 * @property {(event: KeyboardEvent) => boolean} [onKey] says whether it used the key
 * @property {(direction: number) => void} [stepMatch] selects the next or previous search match
 * @property {(path: string) => void} [seek] brings the selected box into view, zooming if need be
 * @property {() => import('../render/picture.js').Picture | null} [picture] what it shows, for a file
 * @property {() => Params} [exportParams] what else the server needs to put it in an exported page
 */
/**
 * @typedef {object} AppOptions
 * @property {DataSource} source
 * @property {Fields} [fields] more state for the address to hold
 * @property {(state: State) => Params} [query] more parameters for every question
 * @property {(answer: Answer) => string} [describeSearch] what the matches cost
 * @property {{ link: string, scope: string | null }} [fixed] an exported page's first view, and its filters,
 *   which cannot be changed
 */
/**
 * @typedef {object} AppEvents
 * @property {undefined} change
 * @property {Answer} answer the present view has a new one
 * @property {unknown} failure
 * @property {boolean} busy
 */

export class App {
  /** Set before any part is made. */
  meta = /** @type {Meta} */ ({});
  /** @type {Part | null} The view that is showing. */
  view = null;
  /** @type {Answer | null} The last that the view reported. */
  answer = null;
  #events = new EventTarget();
  #waiting = 0;
  #closing = new AbortController();
  /** For listeners on the window, which must go when a page replaces this with another. */
  whileOpen = { signal: this.#closing.signal };

  /** @param {AppOptions} options */
  constructor(options) {
    this.options = options;
    this.state = stateFromSearch(location.search, options.fields);
    // Once this page has been to an address, an empty one is a view like any other.
    if (options.fixed && !location.search && !history.state) this.go(options.fixed.link, true);
    const restore = () => {
      this.state = stateFromSearch(location.search, options.fields);
      this.emit('change', undefined);
    };
    addEventListener('popstate', restore, this.whileOpen);
  }

  close() {
    this.#closing.abort();
  }

  /**
   * @template {keyof AppEvents} Name @param {Name} name @param {(detail: AppEvents[Name]) => void} listener
   */
  on(name, listener) {
    this.#events.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));
  }

  /** @template {keyof AppEvents} Name @param {Name} name @param {AppEvents[Name]} detail */
  emit(name, detail) {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /**
   * Changes the state, as part of the user's present action, which Back undoes. A change that the page
   * makes by itself is to `replace` the address.
   * @param {Partial<State> | Fields} changes
   */
  set(changes, { replace = false } = {}) {
    const { fields } = this.options;
    const state = /** @type {State} */ ({ ...this.state, ...changes });
    const search = searchFromState(state, fields);
    if (search === searchFromState(this.state, fields) || this.whileOpen.signal.aborted) return;
    this.state = state;
    const address = new URL(location.href);
    address.search = search;
    recordAddress(address, replace);
    this.emit('change', undefined);
  }

  /** Opens the view that a link's query string describes. @param {string} search */
  go(search, replace = false) {
    this.set(stateFromSearch(search, this.options.fields), { replace });
  }

  /** @returns {Params} */
  query() {
    return { ...queryOf(this.state), ...this.options.query?.(this.state) };
  }

  /** @param {number} change */
  #onBusy = (change) => this.emit('busy', (this.#waiting += change) > 0);

  /** Marks the page as busy until the work is done. @template Result @param {Promise<Result>} work */
  track(work) {
    this.#onBusy(1);
    return work.finally(() => setTimeout(this.#onBusy, 0, -1));
  }

  /**
   * Asks once, under the present query. A failure is shown, and gives null.
   * @template {Question} Name
   * @param {Name} question @param {Params} params @returns {Promise<Answers[Name] | null>}
   */
  ask(question, params) {
    return this.track(this.options.source.ask(question, { ...this.query(), ...params })).catch((error) => {
      this.emit('failure', error);
      return null;
    });
  }

  /**
   * Gives a function that asks under the present query, skips repeats and drops overtaken answers. Given
   * null, it only drops what is awaited.
   * @template {Question} Name
   * @param {Name} question @param {(answer: Answers[Name]) => void} onAnswer
   * @param {(error: unknown) => unknown} [onError] unless it returns true, the failure is shown as a notice
   * @returns {(params?: Params | null) => void}
   */
  loader(question, onAnswer, onError) {
    const load = latestOnly(this.options.source, {
      onAnswer,
      onError: (error) => onError?.(error) === true || this.emit('failure', error),
      onBusy: this.#onBusy,
    });
    return (params) => load(params === null ? null : question, { ...this.query(), ...params });
  }

  /**
   * A view hands over its answer, for the status line, the notices and the search box.
   * @param {Answer} answer
   */
  report(answer) {
    this.emit('answer', (this.answer = answer));
  }
}
