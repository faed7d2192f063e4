// Real files from other projects, read with their names removed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { corpus, needsCorpus, report, run } from '../support/fireside.mjs';

// The table gives gprof's times in microseconds.
const NANOSECONDS_IN = { seconds: 1e9, milliseconds: 1e6, microseconds: 1e3, time: 1e3 };

function expectations() {
  const [columns, ...rows] = fs
    .readFileSync(path.join(corpus, 'expected.tsv'), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => line.split('\t'));
  return rows.map((row) => Object.fromEntries(columns.map((column, i) => [column, row[i]])));
}

function check(expected) {
  const input = fs.readFileSync(path.join(corpus, expected.file));
  const flags = expected.format === 'perf' ? ['--metric', 'samples'] : [];
  const { status, stdout, stderr } = run(['report', '-', '--format', 'json', ...flags], { input });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /could not be read|text above the data|totals:/);
  const { metric, total, functions } = JSON.parse(stdout);
  const scale = NANOSECONDS_IN[expected.metric];
  assert.equal(metric, scale ? 'time' : expected.metric);
  if (expected.total !== '-') assert.equal(total, expected.total * (scale ?? 1));
  if (expected.total === '0') assert.match(stderr, /the profile is empty/);
  if (expected.top_function !== '-') assert.equal(functions[0].name, expected.top_function);
  if (expected.top_self !== '-') assert.equal(functions[0].self, expected.top_self * (scale ?? 1));
}

test('every file of the corpus gives its expected numbers', needsCorpus, async (t) => {
  const rows = expectations();
  assert.ok(rows.length > 0);
  for (const expected of rows) await t.test(expected.file, () => check(expected));
});

test("xctrace's export gives its expected numbers", needsCorpus, () => {
  const file = path.join(corpus, 'xctrace/time-profile.xml');
  const { total, interval_ns: interval, functions } = report(file);
  assert.deepEqual([total, interval], [9581, 1e6]);
  assert.deepEqual([functions[0].name, functions[0].self], ['rust_test2::bar::h508fcdedd66efbaa', 3548]);
  assert.equal(report(file, '--metric', 'time').total, 9581e6);
});
