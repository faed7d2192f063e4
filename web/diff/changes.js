// A change as a value and in words. Its columns are described in docs/page-protocol.md.
import { formatSignificant, formatValue } from '../model/format.js';

/** @import { Answer, Box, ChangeColumns, Cost, DiffAnswer, Table } from '../model/answers.js' */
/** @typedef {Box & ChangeColumns & { own: number, more: number, less: number }} DiffBox */
/** @typedef {'self' | 'total'} CostKind */
/** @typedef {{ base: number, next: number }} Sides */
/** @typedef {'more' | 'less' | 'same'} Tone */
/**
 * @typedef {object} Change
 * @property {number} base the mean over the base's runs
 * @property {number} next the same for the new side
 * @property {number} amount
 * @property {number | null} low null if the noise is unknown
 * @property {number | null} high
 * @property {Tone} tone
 * @property {'' | 'added' | 'removed'} presence of what it is the change of, if only one side has it
 */

const LONGEST_SHARED_START = 24;

/** What a diff adds to the state in the address. */
export const DIFF_FIELDS = {
  cost: 'self',
  scale: 'absolute',
  mode: 'overlay',
  side: 'new',
  weights: '',
  effect: '',
  swap: false,
};

/** @param {{ state: object }} app */
export const diffState = ({ state }) => /** @type {typeof DIFF_FIELDS} */ (state);

/** @param {{ state: object }} app @returns {CostKind} */
export const costKind = (app) => (diffState(app).cost === 'total' ? 'total' : 'self');

/** @param {number} sign @returns {Tone} */
export const toneOf = (sign) => (sign > 0 ? 'more' : sign < 0 ? 'less' : 'same');

/** @param {Sides} total */
export const presenceOf = ({ base, next }) => (!base === !next ? '' : next ? 'added' : 'removed');

// The views know only what a diff has in common with a profile. These give back the rest.
export const diffAnswer = (/** @type {Answer} */ answer) => /** @type {DiffAnswer} */ (answer);
export const diffBoxes = (/** @type {Table<Box>} */ boxes) => /** @type {Table<DiffBox>} */ (boxes);

/** @param {Pick<Cost, 'total'>} cost any in a diff's answer @param {CostKind} kind @returns {Change} */
export function changeOf(cost, kind) {
  const values = /** @type {Cost & ChangeColumns} */ (cost);
  const suffix = kind === 'self' ? 'Self' : 'Total';
  const [base, next] = [values[`base${suffix}`], values[`new${suffix}`]];
  return {
    base,
    next,
    amount: next - base,
    low: values[`low${suffix}`],
    high: values[`high${suffix}`],
    tone: toneOf(values[`verdict${suffix}`]),
    // What has a sample or two may be on one side by chance.
    presence: values.verdictTotal ? presenceOf({ base: values.baseTotal, next: values.newTotal }) : '',
  };
}

/** @param {number} value */
const signOf = (value) => (value > 0 ? '+' : value < 0 ? '−' : '');

/** "+12.0 ms". @param {number} value @param {string} unit */
export const formatSigned = (value, unit) => signOf(value) + formatValue(Math.abs(value), unit);

/** "+31%", "×2.4", or "from 0": always against the base's own cost. @param {Sides} change */
export function formatRelative({ base, next }) {
  if (base === next) return '0%';
  if (!base) return 'from 0';
  if (next >= 1.9995 * base) return `×${formatSignificant(next / base, 2)}`;
  const percent = (100 * Math.abs(next - base)) / base;
  const hasDecimal = percent < 9.95 || (percent > 99.4 && percent < 100);
  return `${signOf(next - base)}${percent.toFixed(hasDecimal ? 1 : 0)}%`;
}

/** "40.0 ms → 52.0 ms". @param {Sides} change @param {string} unit */
export const formatSides = ({ base, next }, unit) =>
  `${formatValue(base, unit)} → ${formatValue(next, unit)}`;

/** "+8.00 ms to +16.0 ms", or "" if the noise is unknown. @param {Change} change @param {string} unit */
export function formatBounds({ low, high }, unit) {
  return low === null || high === null
    ? ''
    : [low, high].map((bound) => formatSigned(bound, unit).replace(' ', '\u00a0')).join(' to ');
}

/** @param {Change} change @param {string} unit */
export function verdictWord({ tone, low }, unit) {
  const isTime = unit === 'nanoseconds' || unit === 'samples';
  if (tone === 'same') return low === null ? 'noise unknown' : 'within noise';
  return isTime ? { more: 'slower', less: 'faster' }[tone] : tone;
}

/** From 0 for no change to 1 for twice or half the cost, whatever else changed. @param {Sides} change */
export const strengthOf = ({ base, next }) =>
  base === next ? 0 : Math.min(1, Math.abs(Math.log2(next / base)));

/**
 * The change after or before the selected one, going round.
 * @param {string[]} refs @param {string} selected @param {number} direction
 */
export function stepThrough(refs, selected, direction) {
  const at = refs.indexOf(selected);
  return refs.at((at < 0 ? Math.min(direction, 0) : at + direction) % refs.length);
}

/**
 * What to call two commands: without the folder or the long start that they share.
 * @param {string[]} commands @returns {string[]}
 */
export function tellApart(commands) {
  const [base, next] = commands;
  let same = 0;
  while (same < base.length && base[same] === next[same]) same++;
  const shared = base.slice(0, same);
  const start = shared.match(/^[\w./-]*\//)?.[0].length ?? 0;
  const lastWord = shared.search(/[^\s/]*$/);
  const isLong = base !== next && lastWord - start > LONGEST_SHARED_START;
  return commands.map((command) => (isLong ? `…${command.slice(lastWord)}` : command.slice(start)));
}

/**
 * Names a diff, whichever way round, without giving away the ids that open it.
 * @param {string} baseIds @param {string} newIds
 */
export function diffTag(baseIds, newIds) {
  let hash = 0x811c9dc5; // FNV-1a
  for (const letter of [baseIds, newIds].sort().join('/'))
    hash = Math.imul(hash ^ letter.charCodeAt(0), 0x1000193);
  return (hash >>> 0).toString(36);
}
