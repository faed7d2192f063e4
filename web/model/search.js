// The search of an exported file, which has no server to ask. It follows server/analysis/search.h, and
// tests/fixtures/search.json holds the two to each other.

/** @typedef {{ names: string[], paths: string[] }} Searchable */

/**
 * Gives the test for a text, by the first way of reading it that finds one of `all`. Throws a SyntaxError if
 * it finds nothing as it stands and is no regular expression.
 * @param {string} typed @param {Searchable[]} all @returns {(item: Searchable) => boolean}
 */
export function matcherFor(typed, all) {
  const text = typed.trim() || typed;
  const mindsCase = /[A-Z]/.test(text.replace(/\\./g, ''));
  const folded = (/** @type {string} */ field) => (mindsCase ? field : field.toLowerCase());
  const holdsText = (/** @type {string} */ field) => folded(field).includes(folded(text));
  const inPathsToo = /[./[]/.test(text);
  /** @type {((item: Searchable) => boolean)[]} */
  const literally = [
    ({ names, paths }) => names.some(holdsText) || (inPathsToo && paths.some(holdsText)),
    ({ paths }) => paths.some(holdsText),
  ];
  const literal = literally.find((test) => all.some(test));
  if (literal) return literal;
  const expression = new RegExp(text, mindsCase ? '' : 'i');
  const fits = (/** @type {string} */ field) => field !== '' && expression.test(field);
  const inNames = (/** @type {Searchable} */ { names }) => names.some(fits);
  return all.some(inNames) ? inNames : ({ paths }) => paths.some(fits);
}
