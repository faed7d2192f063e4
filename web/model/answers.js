// The shapes of the server's answers, which docs/page-protocol.md describes, and rows taken from them.

/**
 * A function, file or module.
 * @typedef {object} Subject
 * @property {string} name
 * @property {string} short the part of the name that identifies it
 * @property {string} ref how a link or a question names it
 * @property {string} key its step in a box's path
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {'program' | 'library' | 'kernel' | 'unknown' | 'waiting' | 'synthetic'} kind
 * @property {number} hue
 * @property {number} shade
 */

/** @typedef {Record<string, any[]>} Table columns of equal length */
/** @typedef {Record<string, any>} Values one row of a table, by column */

/**
 * @typedef {object} SharedMembers
 * @property {string} metric
 * @property {string} unit
 * @property {number} total
 * @property {number | null} samples
 * @property {number} unfilteredTotal
 * @property {number} [idleHidden]
 * @property {string[]} [notices]
 * @property {Table} subjects
 * @property {{ functions: number, total: number, samples?: number | null, error?: string }} [search]
 * @typedef {SharedMembers & Record<string, any>} Answer
 */

/** @typedef {{ name: string, unit: string, basis: string, total: number, samples: number | null }} Metric */

/**
 * @typedef {object} MetaMembers
 * @property {Record<string, any>} header
 * @property {string} command
 * @property {Metric[]} metrics
 * @property {string} defaultMetric
 * @property {number} duration
 * @property {string[]} [regions]
 * @property {Table} threads
 * @typedef {MetaMembers & Record<string, any>} Meta
 */

/** @typedef {{ subject: Subject, values: Values, answer: Answer }} Entry what a box or a row stands for */

/** @param {Table} table @param {number} row @returns {Values} */
export function valuesAt(table, row) {
  /** @type {Values} */
  const values = {};
  for (const name in table) values[name] = table[name]?.[row];
  return values;
}

/** @param {Table | undefined} table */
export function rowsOf(table = {}) {
  return (Object.values(table)[0] ?? []).map((_, row) => valuesAt(table, row));
}

/** @param {Table} subjects @param {number} index */
function readSubject(subjects, index) {
  const subject = /** @type {Subject} */ (valuesAt(subjects, index));
  subject.short ||= subject.name;
  subject.ref ||= subject.name;
  return subject;
}

/** @type {WeakMap<Table, Subject[]>} */
const subjectCache = new WeakMap();

/** @param {{ subjects: Table }} answer @param {number} index @returns {Subject} */
export function subjectAt({ subjects }, index) {
  let known = subjectCache.get(subjects);
  if (!known) subjectCache.set(subjects, (known = new Array(subjects.name.length)));
  return (known[index] ??= readSubject(subjects, index));
}

/** @param {Answer} answer @param {Table} table @param {number} row @returns {Entry} */
export function entryAt(answer, table, row) {
  return { subject: subjectAt(answer, table.subject[row]), values: valuesAt(table, row), answer };
}

/** @param {Answer} answer @param {Table} table */
export const entriesOf = (answer, table) => table.subject.map((_, row) => entryAt(answer, table, row));

/** A weight's part of all that the query keeps. @param {number} weight @param {{ total: number }} answer */
export const shareOf = (weight, answer) => (answer.total ? weight / answer.total : 0);

/** @param {Meta} meta @param {string} name "" for the default */
export function metricNamed({ metrics, defaultMetric }, name) {
  return metrics.find((metric) => metric.name === (name || defaultMetric));
}
