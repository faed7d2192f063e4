// What `api/trend` answers, which docs/trends.md describes, and its wording. No DOM.
import { formatRelative } from '../diff/changes.js';
import { formatAmount, plural, unitWord } from '../model/format.js';
import { shortCommit } from './model.js';

/**
 * @typedef {object} Point
 * @property {string} commit "" for a profile that has none
 * @property {number} time in Unix seconds
 * @property {string[]} ids
 * @property {number | null} value null if every run was left out
 * @property {number[]} values
 * @property {{ id: string, reason: string }[]} [left_out]
 * @property {number} [self] of the function that is followed
 * @property {number} [total]
 * @property {number} [at_most] in their place, if that function is not among those kept
 */
/**
 * @typedef {object} Step
 * @property {number} point
 * @property {'slower' | 'faster'} verdict
 * @property {boolean} total_changed
 * @property {number} base
 * @property {number} new
 * @property {string[]} functions_display
 * @property {number[]} functions_base
 * @property {number[]} functions_new
 * @property {string[]} base_ids
 * @property {string[]} new_ids
 */
/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} metric
 * @property {string} unit
 * @property {'wall'} [mode]
 * @property {string} [arguments]
 * @property {'commit_time' | 'build_number' | 'first_measured'} order
 * @property {Point[]} points
 * @property {Step[]} changes
 */
/** @typedef {{ series: Series[], functions: string[], warnings: string[] }} TrendAnswer */
/** @typedef {'self' | 'total'} CostKind */

const NAMED_FUNCTIONS = 3;

/** @param {Point} point */
export function nameOfPoint({ commit, time }) {
  if (commit) return shortCommit(commit);
  /** @type {Intl.DateTimeFormatOptions} */
  const format =
    Date.now() - time * 1000 < 864e5 ? { timeStyle: 'short' } : { month: 'short', day: 'numeric' };
  return new Date(time * 1000).toLocaleString(undefined, format);
}

/** What a series' values are of. @param {Series} series */
export const measureOf = ({ metric, unit, mode }) =>
  mode === 'wall' && unit === 'nanoseconds' ? 'thread time' : unitWord(unit, metric) || metric;

/** @param {Series} series @param {number} value */
export const amountIn = ({ unit, metric }, value) => formatAmount(value, unit, metric);

/** A function that is absent costs 0, and one too small to have been kept is unknown.
 * @param {Point} point @param {CostKind} kind @returns {number | null} */
export const costAt = (point, kind) => point[kind] ?? (point.at_most === 0 ? 0 : null);

/** "total +4.1%, parse +31%". @param {Step} step */
export function describeStep(step) {
  const parts = step.functions_display
    .slice(0, NAMED_FUNCTIONS)
    .map(
      (name, i) => `${name} ${formatRelative({ base: step.functions_base[i], next: step.functions_new[i] })}`,
    );
  const more = step.functions_display.length - parts.length;
  return [
    ...(step.total_changed ? [`total ${formatRelative({ base: step.base, next: step.new })}`] : []),
    ...parts,
    ...(more ? [plural(more, 'more function')] : []),
  ].join(', ');
}

/** The sentences under a chart. @param {Series} series @param {string} followed */
export function remarksOn({ points, changes, order }, followed) {
  const leftOut = points.flatMap((point) => point.left_out ?? []);
  const reasons = [...new Set(leftOut.map(({ reason }) => reason))].join('; ');
  const isFound = points.some((point) => point.self !== undefined);
  return [
    !changes.length && 'No commit stepped beyond noise.',
    leftOut.length && `Left out, and marked ×: ${plural(leftOut.length, 'run')} (${reasons}).`,
    order === 'first_measured' &&
      points.some(({ commit }) => commit) &&
      'Commits with no commit_time stand where they were first measured.',
    followed && !isFound && `“${followed}” is not among the heavier functions of these profiles.`,
  ].filter((text) => typeof text === 'string');
}
