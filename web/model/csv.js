// Comma-separated values that a spreadsheet opens as plain data.

/** Characters that a terminal acts on, or that reorder or break a line. */
const CONTROLS = /[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;

/** @param {string} character */
function spellOut(character) {
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
}

/** By the rule of `escape_csv`. @param {string | number | null | undefined} value */
function csvField(value) {
  if (typeof value !== 'string') return `${value ?? ''}`;
  // A spreadsheet would run "=cmd|..." as a formula, and some locales split fields at ';'.
  const text = (/^ *[=+\-@]/.test(value) ? "'" : '') + value.replace(CONTROLS, spellOut);
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {(string | number | null | undefined)[][]} rows */
export const csvText = (rows) => rows.map((row) => `${row.map(csvField).join(',')}\r\n`).join('');
