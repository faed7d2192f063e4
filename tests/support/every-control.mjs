// Tests that on a page nothing raises an error, each control does something, and Back undoes it. The
// controls are found in the page, so a new one needs no new test.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test, { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchBrowser, withPage } from './browser.mjs';
import { fixture, ok, scratch, scratchFile } from './fireside.mjs';
import { madeProfile } from './made-profile.mjs';
import { operateEverything } from './operate.mjs';
import { richProfile } from './page-profile.mjs';
import { startServer } from './server.mjs';

const read = (file) => fs.readFileSync(file, 'utf8');
const [calls, heap] = [read(fixture('callgrind/calls.out')), read(fixture('massif/peak.out'))];
const nothing = (title) => read(madeProfile({ header: { title } }));
/** Those that `make test` operates; `make test-all` adds the rest. */
export const USUAL_PAGES = ['the page of a recording', 'the library'];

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

async function operate(browser, url, isEmpty, fewest) {
  const { faults, worked, idle } = await withPage(browser, url, (page) => page.evaluate(operateEverything));
  assert.deepEqual(faults, []);
  assert.deepEqual(
    idle.filter((name) => !isEmpty || !NEEDS_SAMPLES.test(name)),
    [],
    'these had no effect',
  );
  assert.ok(worked.length >= fewest, `only these were found: ${worked}`);
}

/** Each kind of page on each kind of profile. `isWanted` picks among them by name. */
export async function testEveryControl(isWanted) {
  const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
  after(() => Promise.all([browser.close(), server.stop()]));
  const pages = [];
  for (const [kind, texts] of Object.entries(PROFILES)) {
    const [base, next] = await Promise.all(
      texts.map((text) => server.upload(text, { name: kind, labels: { kind } })),
    );
    const isEmpty = kind.includes('empty');
    pages.push(
      [`the page of ${kind}`, () => `${server.url}p/${base}`, isEmpty],
      [`a diff of ${kind}`, () => `${server.url}diff/${base}/${next}`, isEmpty],
      [`the export of ${kind}`, () => exported(texts[0]), isEmpty],
    );
  }
  pages.push(['the library', () => server.url, false, 15]); // Last, since it deletes.
  for (const [name, url, isEmpty, fewest = isEmpty ? 15 : 50] of pages.filter(([each]) => isWanted(each)))
    test(`every control of ${name}`, () => operate(browser, url(), isEmpty, fewest));
}
