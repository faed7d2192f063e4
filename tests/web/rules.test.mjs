// The rules that the page shares with the terminal and the exports. tests/unit/rules_test.c has the C half.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { formatRelative } from '../../web/diff/changes.js';
import { boxColours } from '../../web/model/colours.js';
import { csvText } from '../../web/model/csv.js';
import { formatAmount, formatPercent } from '../../web/model/format.js';
import { cutText } from '../../web/svg/text.js';

const read = (file) => fs.readFileSync(new URL(file, import.meta.url), 'utf8');

const RULES = {
  values: formatAmount,
  shares: formatPercent,
  changes: (base, next) => formatRelative({ base, next }),
  csv: (text) => csvText([[text]]).trimEnd(),
  labels: cutText,
  fills: (kind, hue, shade, inlined) =>
    boxColours({ kind, hue, shade }, false, inlined ? 'inlined' : 'plain').fill,
  changeColours: (name) => read('../../web/diff/diff.css').match(`--${name}: (#\\w+)`)[1],
};

for (const [name, cases] of Object.entries(JSON.parse(read('../fixtures/rules.json')))) {
  test(`the page follows the shared rule for ${name}`, () => {
    for (const row of cases) assert.equal(RULES[name](...row.slice(0, -1)), row.at(-1));
  });
}
