// A `source` answer as the rows of two listings, and the tokens that colour them.
import { rowsOf, subjectAt } from './answers.js';

/** @import { Line, SourceAnswer } from './answers.js' */
/** @typedef {Line & { address?: string }} Listed a line or an instruction */
/** @typedef {{ heading?: string, isGap?: boolean, values?: Listed }} ListingRow one of the three */

/** How a link names a line. @param {Listed} values */
export const lineKey = ({ key, file, line }) => key ?? (line ? `${file}:${line}` : '');

/** How much a row matters: by its cost, or in a diff by its change. @param {Listed} values */
export const interestOf = ({ interest, total }) => interest ?? total;

/**
 * @template {Listed} Item
 * @param {Item[]} items @param {(item: Item) => string} headingOf @returns {ListingRow[]}
 */
function withHeadings(items, headingOf, hasGaps = false) {
  /** @type {ListingRow[]} */
  const rows = [];
  let [heading, lastLine] = ['', Infinity];
  for (const values of items) {
    // In a diff, a line that was removed keeps its number from the other side.
    const isNumbered = hasGaps && values.text !== null && values.listed !== 'removed';
    if (!rows.length || heading !== headingOf(values)) rows.push({ heading: (heading = headingOf(values)) });
    else if (isNumbered && values.line > lastLine + 1) rows.push({ isGap: true });
    if (isNumbered) lastLine = values.line;
    rows.push({ values });
  }
  return rows;
}

/** @param {SourceAnswer} answer */
export const sourceRows = (answer) =>
  withHeadings(rowsOf(answer.lines), ({ file }) => file || 'Unknown file', true);

/** @param {SourceAnswer} answer */
export const assemblyRows = (answer) =>
  withHeadings(rowsOf(answer.instructions), ({ subject }) => subjectAt(answer, subject).short);

/**
 * The row that matters most among those that pass; -1 if none does.
 * @param {ListingRow[]} rows @param {(values: Listed) => boolean} passes
 */
export function hottestRow(rows, passes = () => true) {
  let [best, most] = [-1, -1];
  rows.forEach(({ values }, index) => {
    if (values && passes(values) && interestOf(values) > most) [best, most] = [index, interestOf(values)];
  });
  return best;
}

const KEYWORDS =
  'as|auto|bool|break|case|catch|char|class|const|constexpr|continue|def|default|defer|delete|do|' +
  'double|else|enum|extern|false|float|fn|for|func|goto|if|impl|inline|int|let|long|loop|mut|namespace|' +
  'new|nullptr|pub|return|short|signed|sizeof|static|struct|switch|template|this|throw|true|try|typedef|' +
  'typename|union|unsafe|unsigned|using|var|void|volatile|while';

/** Lines are coloured one at a time, so the inside of a block comment is known by its leading star. */
export const SOURCE_TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[\s/].*|$))/.source,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')/.source,
    `(?<keyword>^\\s*#\\s*\\w+|\\b(?:${KEYWORDS})\\b)`,
    /(?<literal>\b\d[\w.]*)/.source,
  ].join('|'),
  'g',
);
export const ASSEMBLY_TOKENS = /(?<keyword>^\S+)|(?<comment>[;#] .*|<.*>)|(?<literal>\$?-?\b\d\w*)/g;

/** Cuts a line into pieces; `kind` is "" for plain text. @param {string} line @param {RegExp} pattern */
export function tokenise(line, pattern) {
  const tokens = [];
  let done = 0;
  for (const { 0: text, index, groups = {} } of line.matchAll(pattern)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined) ?? '';
    tokens.push({ kind: '', text: line.slice(done, index) }, { kind, text });
    done = index + text.length;
  }
  return [...tokens, { kind: '', text: line.slice(done) }].filter(({ text }) => text);
}
