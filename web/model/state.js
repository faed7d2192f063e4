// The whole view as a value, and its spelling in a link. A field at its default is left out of the link.
import { queryString } from './request.js';

export const DEFAULT_STATE = {
  view: '',
  // The query, which every view shares.
  metric: '',
  thread: /** @type {string[]} */ ([]),
  range: '', // START:END, in seconds
  region: '',
  state: '', // running or waiting
  t: /** @type {string[]} */ ([]), // transforms, in order
  // What is picked out.
  q: '',
  fn: '', // a function's reference
  sel: '', // the path of one of its boxes
  line: '', // FILE:LINE
  address: '',
  // How each view is arranged.
  invert: false,
  flip: false,
  unfold: false,
  zoom: '', // a box's path
  part: '', // FROM:TO, as fractions of that box
  window: '', // the timeline's START:END, in seconds
  lane: /** @type {string[]} */ ([]), // threads opened or closed on the timeline
  deep: false, // whole stacks in each of the timeline's lanes
  lanes: false,
  heat: '', // "on" or "off"; otherwise a long recording has the heat map
  nodes: '', // how many functions the call graph has
  magnify: '', // the call graph's size
  open: /** @type {string[]} */ ([]), // the tree's deepest open rows
  group: '',
  sort: '',
  reverse: false,
  panel: '', // "notes", or "off" to hide the side panel
};

/** @typedef {typeof DEFAULT_STATE} State */
/** @typedef {Record<string, string | boolean | string[]>} Fields each field's default gives its type */

/** Unknown parameters are ignored, so any link opens. @param {string} search @param {Fields} [extraFields] */
export function stateFromSearch(search, extraFields) {
  const given = new URLSearchParams(search);
  const entries = Object.entries({ ...DEFAULT_STATE, ...extraFields }).map(([name, fallback]) => {
    if (Array.isArray(fallback)) return [name, given.getAll(name).filter(Boolean)];
    if (!given.get(name)) return [name, fallback];
    return [name, typeof fallback === 'boolean' ? given.get(name) !== '0' : given.get(name)];
  });
  return /** @type {State} */ (Object.fromEntries(entries));
}

/** @param {Fields} state @param {Fields} [extraFields] */
export function searchFromState(state, extraFields) {
  const changed = Object.entries({ ...DEFAULT_STATE, ...extraFields })
    .filter(([name, fallback]) => state[name] !== fallback)
    .map(([name]) => [name, state[name] === false ? '0' : state[name]]);
  return queryString(Object.fromEntries(changed));
}

/** The part of the state that decides which samples count. @param {State} state */
export function queryOf({ metric, thread, range, region, state, t }) {
  return { metric, thread, range, region, state, t };
}

/** Paths mean nothing in a tree of another shape. */
export const WITHOUT_PATHS = { zoom: '', part: '', sel: '', open: [] };
export const WITHOUT_FILTERS = { thread: [], range: '', region: '', state: '', t: [], window: '' };

/** @param {string} ref @param {string} [path] */
export const selectionOf = (ref, path = '') => ({ fn: ref, sel: path, line: '', address: '' });

/** @param {string[]} list @param {string} item */
export const toggled = (list, item) =>
  list.includes(item) ? list.filter((each) => each !== item) : [...list, item];

/**
 * The item after or before `current`, round and round; the first or last if `current` is not there.
 * @template Item @param {Item[]} items not empty @param {Item | undefined} current @param {number} direction
 */
export function stepThrough(items, current, direction) {
  const at = items.findIndex((item) => item === current);
  return items[((at < 0 ? Math.min(direction, 0) : at + direction) + items.length) % items.length];
}

/** @typedef {{ start: number, end: number }} Interval */

/** Reads START:END, of which either may be missing; null if it is nonsense. @param {string} text */
export function parseInterval(text, whole = 1) {
  const parts = text.split(':');
  const start = parts[0] ? Number(parts[0]) : 0;
  const end = parts[1] ? Number(parts[1]) : whole;
  return parts.length === 2 && start >= 0 && start < end && Number.isFinite(end) ? { start, end } : null;
}

/** Keeps enough digits to place both ends within a pixel. @param {Interval} interval */
export function formatInterval({ start, end }) {
  const decimals = Math.min(15, Math.max(0, Math.ceil(-Math.log10(end - start)) + 3));
  const spell = (/** @type {number} */ value) => value.toFixed(decimals).replace(/\.0*$|(\..*?)0+$/, '$1');
  return `${spell(start)}:${spell(end)}`;
}

/** A range of seconds in a link, as nanoseconds. @param {string} text @param {number} duration */
export function parseTimes(text, duration) {
  const seconds = parseInterval(text, duration / 1e9);
  return seconds && { start: Math.round(seconds.start * 1e9), end: Math.round(seconds.end * 1e9) };
}

/** @param {Interval} times in nanoseconds */
export function formatTimes(times) {
  return formatInterval({ start: times.start / 1e9, end: times.end / 1e9 });
}

const MOST_BOXES = 20_000;
/** On a wider screen, boxes of a single pixel would double the answer and show nothing more. */
const FINEST_WIDTH = 2000;

/**
 * What to ask for the flame graph. Its width is a rounded guess, so that it can be asked before the page is
 * laid out.
 * @param {State} state @param {number} windowWidth
 */
export function graphQuestion({ invert, zoom, part, q, sel, panel }, windowWidth) {
  const view = parseInterval(part);
  const width = Math.min(FINEST_WIDTH, Math.ceil((windowWidth * (panel === 'off' ? 1 : 0.8)) / 200) * 200);
  const to = view && Math.min(view.end, 1);
  return { invert, zoom, from: view?.start, to, width, limit: MOST_BOXES, q, keep: sel === zoom ? '' : sel };
}
