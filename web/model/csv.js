// Comma-separated values that a spreadsheet opens as plain data.

/** @param {string | number | null | undefined} value */
function csvField(value) {
  if (typeof value !== 'string') return `${value ?? ''}`;
  // A spreadsheet would run a name such as "=cmd|..." as a formula.
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {(string | number | null | undefined)[][]} rows */
export const csvText = (rows) => rows.map((row) => `${row.map(csvField).join(',')}\r\n`).join('');
