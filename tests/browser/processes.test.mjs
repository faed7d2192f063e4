// The process tree.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { assertAccessible, graphDrawn, launchBrowser, withPage } from '../support/browser.mjs';
import { buildProfile } from '../support/process-profile.mjs';
import { serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

test('the tree says which file was slow, and a row opens its flame graph', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(fs.readFileSync(buildProfile()));
  await withPage(browser, `${server.url}p/${id}?view=processes`, async (page) => {
    await page.getByText('gcc -c src/slow.c').waitFor();
    const shown = (row) => `${row.ariaLevel} ${row.querySelector('.mono').textContent}`;
    const rows = await Promise.all((await page.locator('.process').all()).map((row) => row.evaluate(shown)));
    assert.deepEqual(rows, [
      '1 make -j2',
      '2 gcc -c src/slow.c',
      '3 cc1 … src/slow.c',
      '2 cc1 … src/quick.c',
    ]);
    await assertAccessible(page);
    await page.getByText('cc1 … src/slow.c').click();
    await graphDrawn(page);
    assert.equal(new URL(page.url()).search, '?thread=12');
  });
});
