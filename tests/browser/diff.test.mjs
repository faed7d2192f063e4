import assert from 'node:assert/strict';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertAccessible, graphDrawn, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { ok, scratch } from '../support/fireside.mjs';
import { startServing } from '../support/server.mjs';
import { simulate } from '../support/simulation.mjs';

const changed = simulate(1, { functions: 30, effect: (name) => ({ f1: 2, f4: 0 })[name] ?? 1 });
const unchanged = simulate(2, { functions: 30 });
const open = (sides) => startServing(['open', '--listen', '127.0.0.1:0', '--no-browser', ...sides]);
let browser, serving;
before(async () => ([browser, serving] = await Promise.all([launchBrowser(), open(changed)])));
after(() => Promise.all([browser.close(), serving.stop()]));

/** How many of the graph's pixels are plainly red, and plainly blue. */
const colouredPixels = (page) =>
  page.evaluate(() => {
    const canvas = document.querySelector('.diff-pane:not([hidden]) canvas');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const counts = { red: 0, blue: 0 };
    for (let at = 0; at < data.length; at += 4) {
      const lean = data[at + 3] === 255 ? data[at] - data[at + 2] : 0;
      if (Math.abs(lean) > 100) counts[lean > 0 ? 'red' : 'blue']++;
    }
    return counts;
  });

async function press(page, key) {
  await page.keyboard.press(key);
  await settled(page);
}

test('a diff names its changes, steps through them with a dot for each run, and swaps', () =>
  withPage(browser, serving.url, async (page) => {
    await settled(page);
    assert.match(await page.textContent('.verdict h2'), /f1 has 98% more samples, and 1 other function changed/);
    const names = await page.locator('[aria-label=Changes] .change-row .ellipsis').allTextContents();
    assert.deepEqual(names, ['f1', 'f4']);
    const { red, blue } = await colouredPixels(page);
    assert.ok(red > blue && blue > 100, `${red} red, ${blue} blue`);
    await press(page, ']');
    assert.match(page.url(), /fn=f1/);
    assert.equal(await page.locator('.inspected .dot').count(), 10);
    await assertAccessible(page);

    await press(page, 's');
    assert.match(page.url(), /mode=flip&side=base/);
    await page.click('text=Side by side');
    await settled(page);
    assert.equal(await page.locator('.diff-pane canvas:visible').count(), 2);
    for (const key of ['2', '3']) {
      await press(page, key);
      assert.match(await page.textContent('main'), /within noise/);
    }
    await Promise.all([page.waitForEvent('load'), page.keyboard.press('x')]);
    await settled(page);
    assert.match(await page.textContent('.inspected .tile'), /faster/);
  }));

test('an exported diff works from a file, and is grey when nothing changed', async () => {
  const file = path.join(scratch(), 'diff.html');
  ok(['diff', ...unchanged, '-o', file]);
  await withPage(browser, pathToFileURL(file).href, async (page) => {
    await graphDrawn(page);
    await settled(page);
    assert.match(await page.textContent('.verdict h2'), /^No change found/);
    assert.deepEqual(await colouredPixels(page), { red: 0, blue: 0 });
  });
});
