// The library's trend chart.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, withPage } from '../support/browser.mjs';
import { serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

/** `parse` has 1% of the time, and triples from the fourth commit on. Returns each commit's ids. */
async function addHistory(server, name) {
  const ids = [];
  for (let commit = 0; commit < 6; commit++) {
    const text = (run) => `main;parse ${(commit < 3 ? 1000 : 3000) + run}\nmain;emit 99000\n`;
    const options = { name, labels: { commit: `v${commit}` } };
    ids.push([await server.upload(text(0), options), await server.upload(text(2), options)]);
  }
  return ids;
}

test('a followed function has its own axis, and a mark or two points open their diff', async (t) => {
  const server = await serverFor(t);
  const ids = await addHistory(server, 'nightly');
  await withPage(browser, server.url, async (page) => {
    await page.getByLabel('Trend of nightly').first().click();
    await page.getByLabel('Follow a function').fill('parse');
    await page.keyboard.press('Enter');
    const line = page.locator('.plot .part polyline');
    assert.ok((await line.boundingBox()).height > 60);
    await assertAccessible(page);
    const mark = page.getByRole('link', { name: /v3\s*slower\s*parse ×3\.0/ });
    const sides = [ids.slice(0, 3).reverse(), ids.slice(3)].map((side) => side.flat().join());
    assert.equal(await mark.getAttribute('href'), `diff/${sides.join('/')}`);

    await page.getByRole('slider').focus();
    for (const key of ['ArrowLeft', 'ArrowLeft', 'Enter']) await page.keyboard.press(key);
    assert.match(await page.getByRole('tooltip').textContent(), /parse3,001 samples×3\.0/);
    await page.getByRole('slider').click({ position: { x: 80, y: 100 } });
    await page.waitForURL(`**/diff/${ids[0]}/${ids[3]}*`);
  });
});

test('a request that fails leaves no chart of the filter before', async (t) => {
  const server = await serverFor(t);
  await addHistory(server, 'nightly');
  await withPage(browser, `${server.url}?label=commit`, async (page) => {
    await page.getByRole('slider').waitFor();
    await page.route('**/api/trend*', (route) => route.fulfill({ body: 'not JSON' }));
    await page.getByLabel('Trend of nightly').first().click();
    const again = page.getByRole('button', { name: 'Try again' });
    await again.waitFor();
    assert.equal(await page.getByRole('slider').count(), 0);
    await page.unroute('**/api/trend*');
    await again.click();
    await page.getByRole('slider').waitFor();
  });
});
