// The library's logic, with no DOM: its state in the address, the sides of a comparison, and an axis.
import { queryString } from '../model/request.js';

/**
 * A catalogue entry; docs/http.md describes the members.
 * @typedef {object} Profile
 * @property {string} id
 * @property {string} name
 * @property {Record<string, string>} labels
 * @property {string} created
 * @property {number} size
 * @property {boolean} pinned
 * @property {number} notes
 * @property {string} metric
 * @property {string} unit
 * @property {number} total
 * @property {string[]} warnings
 * @property {number} [samples]
 * @property {string} [format]
 * @property {string} [command]
 * @property {string} [commit]
 * @property {string} [start]
 * @property {boolean} [two_sided]
 * @property {number[]} [preview] five numbers for each box: row, left, width, hue and shade
 * @property {{ name: string, share: number }} [hottest]
 */
/** @typedef {ReturnType<typeof stateFromSearch>} LibraryState */
/** @typedef {'base' | 'new'} Side */

export const PAGE_SIZE = 25;
const SORTS = ['created', 'name', 'size'];

/** Unknown values fall back, so an old link still opens. @param {string} search */
export function stateFromSearch(search) {
  const given = new URLSearchParams(search);
  const page = Number(given.get('page'));
  return {
    q: given.get('q') ?? '',
    name: given.get('name') ?? '',
    label: given.getAll('label').filter(Boolean),
    sort: SORTS.find((each) => each === given.get('sort')) ?? 'created',
    reverse: given.get('reverse') === '1',
    page: Number.isInteger(page) && page > 1 && page < 1e7 ? page : 1,
    fn: given.get('fn') ?? '',
  };
}

/** @param {LibraryState} state */
export function searchFromState(state) {
  const { sort, page } = state;
  return queryString({ ...state, sort: sort !== 'created' && sort, page: page > 1 && page });
}

/** The parameters that ask for the state's page of the list. @param {LibraryState} state */
export function listParams({ q, name, label, sort, reverse, page }) {
  const order = (sort === 'name') === reverse ? 'desc' : 'asc';
  return { q, name, label, sort, order, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
}

/** @param {Profile} profile */
export const linkTo = ({ id, two_sided }) => (two_sided ? `diff/${id}/${id}` : `p/${id}`);

/** @param {{ id: string }[]} before @param {{ id: string }[]} after */
export const linkToDiff = (before, after) =>
  `diff/${[before, after].map((runs) => runs.map(({ id }) => id).join(',')).join('/')}`;

/** Each label as KEY=VALUE. @param {Profile} profile */
export const labelPairs = ({ labels }) => Object.entries(labels).map((pair) => pair.join('='));

/** @param {Profile} profile */
export const timeOf = ({ start, created }) => Date.parse(start ?? '') || Date.parse(created);

/** @param {Profile} profile */
export const commitOf = ({ labels, commit }) => labels.commit || commit || '';

/** A hash is cut to seven digits; a tag or a build number is left whole. @param {string} commit */
export const shortCommit = (commit) => commit.replace(/^(?=\d*[a-f])([0-9a-f]{7})[0-9a-f]{5,}\b/, '$1');

/** @param {Profile[]} profiles */
const oldestFirst = (profiles) => [...profiles].sort((a, b) => timeOf(a) - timeOf(b));

/**
 * Guesses which profiles are runs of the base: the older of two commits, sets of labels or names,
 * or failing that the older half. Profiles of one moment keep their order.
 * @param {Profile[]} profiles @returns {Map<string, Side>}
 */
export function guessSides(profiles) {
  const sorted = oldestFirst(profiles);
  /** @type {((profile: Profile) => string)[]} */
  const traits = [
    commitOf,
    (profile) => labelPairs(profile).join('\n'),
    ({ name }) => name,
    ({ name }) => name.replace(/\d+(?=\D*$)/, ''),
  ];
  const trait = traits.find((each) => new Set(sorted.map(each)).size === 2);
  return new Map(
    sorted.map((profile, index) => {
      const isBase = trait ? trait(profile) === trait(sorted[0]) : index < sorted.length / 2;
      return [profile.id, isBase ? 'base' : 'new'];
    }),
  );
}

/**
 * Round values from 0 to at least `largest`, for an axis.
 * @param {number} largest @param {number} [steps] for an axis that shares another's grid
 */
export function axisTicks(largest, steps) {
  const least = (largest || 1) / (steps ?? 4);
  const power = 10 ** Math.floor(Math.log10(least));
  // Where the number of steps is fixed, coarse ones could leave half of the height empty.
  const round = steps ? [1, 1.5, 2, 3, 4, 5, 6, 8] : [1, 2, 5];
  const step = power * (round.find((each) => each * power >= least) ?? 10);
  const length = (steps ?? Math.max(1, Math.ceil(largest / step))) + 1;
  return Array.from({ length }, (_, index) => index * step);
}
