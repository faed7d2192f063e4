// Every kind of page, on every kind of profile: nothing raises an error, each control does something, and
// Back undoes it. The controls are found in the page, so a new one needs no new test.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test, { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchBrowser, withPage } from '../support/browser.mjs';
import { fixture, ok, scratch, scratchFile } from '../support/fireside.mjs';
import { madeProfile } from '../support/made-profile.mjs';
import { operateEverything } from '../support/operate.mjs';
import { richProfile } from '../support/page-profile.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));

const read = (file) => fs.readFileSync(file, 'utf8');
const [calls, heap] = [read(fixture('callgrind/calls.out')), read(fixture('massif/peak.out'))];
const nothing = (title) => read(madeProfile({ header: { title } }));
/** Two of each kind, for a diff. */
const PROFILES = {
  'a recording': [richProfile(), richProfile({ title: 'slower' }).replaceAll('[1000000,', '[900000000,')],
  'a callgrind file': [calls, calls.replaceAll('parse', 'scan')],
  'a heap profile': [heap, heap.replaceAll('grow', 'reserve')],
  'an empty profile': [nothing('one'), nothing('two')],
};

function exported(text) {
  const output = path.join(scratch(), 'report.html');
  ok(['convert', scratchFile('profile', text), '-o', output]);
  return pathToFileURL(output).href;
}

/** With no samples there is nothing to move over, zoom to or find. */
const NEEDS_SAMPLES = /^the key|match \(/;

async function operate(url, isEmpty, fewest) {
  const { faults, worked, idle } = await withPage(browser, url, (page) => page.evaluate(operateEverything));
  if (process.env.SHOW) console.log(worked.join(' | '));
  assert.deepEqual(faults, []);
  assert.deepEqual(
    idle.filter((name) => !isEmpty || !NEEDS_SAMPLES.test(name)),
    [],
    'these had no effect',
  );
  assert.ok(worked.length >= fewest, `only these were found: ${worked}`);
}

for (const [kind, texts] of Object.entries(PROFILES)) {
  const [base, next] = await Promise.all(
    texts.map((text) => server.upload(text, { name: kind, labels: { kind } })),
  );
  const isEmpty = kind.includes('empty');
  const fewest = isEmpty ? 15 : 50;
  test(`every control of the page of ${kind}`, () => operate(`${server.url}p/${base}`, isEmpty, fewest));
  test(`every control of a diff of ${kind}`, () =>
    operate(`${server.url}diff/${base}/${next}`, isEmpty, fewest));
  test(`every control of the export of ${kind}`, () => operate(exported(texts[0]), isEmpty, fewest));
}

// Last, since it deletes.
test('every control of a library that holds them all', () => operate(server.url, false, 15));
