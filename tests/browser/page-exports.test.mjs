// What is exported is what was seen, and says which filters made it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test, { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertAccessible, launchBrowser, settled, waitUntil, withPage } from '../support/browser.mjs';
import { ok, scratch, scratchFile } from '../support/fireside.mjs';
import { richProfile } from '../support/page-profile.mjs';
import { click, pointInRow, press, search, text, texts } from '../support/page.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));
const link = `${server.url}p/${await server.upload(richProfile(), { name: 'app.json' })}`;

const visit = (query, act) => withPage(browser, link + query, (page) => settled(page).then(() => act(page)));

/** Saves an item of the Export menu under the name that the page gives it, and returns the path. */
async function exported(page, item) {
  await click(page, 'button', 'Export');
  const [download] = await Promise.all([page.waitForEvent('download'), click(page, 'menuitem', item)]);
  const file = path.join(scratch(), download.suggestedFilename());
  await download.saveAs(file);
  return file;
}

const open = (page, file) => page.goto(pathToFileURL(file).href);
const svgTexts = (page) => page.locator('text').allTextContents();

test('the HTML opens on the zoom, direction, search and selection that it was made from', () =>
  visit('', async (page) => {
    await press(page, 'i');
    await page.mouse.dblclick(...(await pointInRow(page, 1, 0.1)));
    await search(page, 'pars');
    const picked = () =>
      texts(page, '[role=treeitem], .search-result, [aria-label=Direction] [aria-pressed=true]');
    const before = await picked();
    assert.ok(before.includes('Inverted') && before.includes('1 match · 40.0%'));
    await open(page, await exported(page, 'HTML'));
    await settled(page);
    assert.deepEqual(await picked(), before);
    await page.mouse.move(...(await pointInRow(page, 1, 0.95)));
    assert.match(await text(page, '.tooltip'), /^next_token /, 'its box fills the width');

    await press(page, 'Escape', 'Escape', 'Escape', 'i');
    await page.reload();
    await settled(page);
    assert.equal(await text(page, '.segmented [aria-pressed=true]'), 'Top-down', 'a cleared view stays so');
  }));

test('the HTML is a whole report: each view says what the served page says', () =>
  visit('?fn=parse&range=0:0.65&thread=100&t=merge:qsort', async (page) => {
    const file = await exported(page, 'HTML');
    const tour = async () => {
      const seen = [];
      for (const view of ['Tree', 'Functions', 'Source', 'Call graph']) {
        await page.locator('.tab', { hasText: view }).click();
        await settled(page);
        if (view === 'Functions') await click(page, 'button', /^Total$/);
        seen.push(
          await text(page, 'main'),
          await text(page, '.side .list'),
          await text(page, '.status-total'),
        );
      }
      return seen;
    };
    const served = await tour();
    assert.match(served.join(), /skip_blanks.*cmp al, 0x20/);
    await open(page, file);
    assert.deepEqual(await tour(), served);
    assert.equal(
      await text(page, '.scope'),
      'Filters: 1 of 2 threads (app 100); 0 s to 0.65 s; merge qsort. They keep 650 ms of 1.00 s (65.0%).',
    );
    await assertAccessible(page);
    await click(page, 'button', 'Profile details');
    assert.match(await text(page, 'dialog'), /Threads 2/);
  }));

test('the SVG shows the part that Ctrl+wheel zoomed to, with the search and the filters', () =>
  visit('?thread=100&q=sort&fn=qsort', async (page) => {
    await page.mouse.move(...(await pointInRow(page, 2, 0.72)));
    await page.keyboard.down('Control');
    for (let turn = 0; turn < 4; turn++) await page.mouse.wheel(0, -100);
    await page.keyboard.up('Control');
    await waitUntil(page, () => {
      const [from, to] = new URLSearchParams(location.search).get('part')?.split(':') ?? [];
      return to - from < 0.25;
    });
    const file = await exported(page, 'SVG');
    assert.equal(path.basename(file), 'app.svg');
    await open(page, file);
    const boxes = await page.evaluate(() =>
      [...document.querySelectorAll('#frames g')].map(({ children: [title, rect], classList }) =>
        [title.textContent.split(' ')[0], Math.round(rect.getAttribute('width')), ...classList].join(' '),
      ),
    );
    assert.deepEqual(boxes.slice(3), [
      'main 1180',
      'sort 1180 match',
      'sort 1180 match',
      'qsort 1180 match same',
    ]);
    const words = (await svgTexts(page)).join(' ');
    assert.match(words, /1 of 2 threads \(app 100\)\. They keep 700 ms of 1\.00 s \(70\.0%\)/);
    assert.match(words, /Zoomed to 20\.\d% .*Search: sort, which matches 28\.6%.*Selected: qsort/);
    assert.equal(await page.locator('#search').evaluate(({ value }) => value), 'sort');
  }));

test('a zoomed timeline is exported as that window, with thread names and a time axis', () =>
  visit('?view=timeline&window=0.42:0.58&t=hide-inlined', async (page) => {
    const [svg, png, html] = [
      await exported(page, 'SVG'),
      await exported(page, 'PNG'),
      await exported(page, 'HTML'),
    ];
    await open(page, svg);
    const labels = await svgTexts(page);
    for (const label of ['app', '500 ms', '… main', 'sort', 'qsort'])
      assert.ok(labels.includes(label), label);
    assert.ok(!labels.includes('parse') && !labels.includes('checksum'));
    assert.match(labels.join(' '), /hide inlined frames.*Timeline from 420 ms to 580 ms/);

    // The PNG is that same picture, at twice the size.
    assert.equal(path.basename(png), 'app.png');
    const size = await page.evaluate(() =>
      ['width', 'height'].map((name) => 2 * document.rootElement.getAttribute(name)),
    );
    assert.deepEqual(
      [16, 20].map((at) => fs.readFileSync(png).readUInt32BE(at)),
      size,
    );

    await open(page, html);
    await settled(page);
    await page.mouse.move(...(await pointInRow(page, 3, 0.5, 36)));
    assert.match(await text(page, '.tooltip'), /^qsort /);
  }));

test('a picture from the command line names its filters too, unless it is redacted', () => {
  const file = scratchFile('app.json', richProfile());
  const svg = (...flags) => ok(['convert', file, '--to', 'svg', ...flags]);
  assert.match(svg('--focus', 'parse'), /Filters: focus on parse\. They keep 400 ms of 1\.00 s \(40\.0%\)/);
  assert.match(svg('--top', '1'), /the 1 heaviest stack\. They keep 300 ms of 1\.00 s/);
  assert.match(svg('--redact', '--thread', '100'), /Filters: redacted\. They keep 700 ms/);
  assert.doesNotMatch(svg(), /Filters/);
});

test("the SVG's script cuts labels as the server did", () => {
  const names = ['a_long_name_that_does_not_fit_in_its_box', '漢字の長い名前は二列を使う関数', 'short'];
  const file = path.join(scratch(), 'a.svg');
  const stacks = names.flatMap((name) =>
    [2, 5, 9].map((count) => `in${count}${name.length};${name} ${count}\n`),
  );
  ok(['convert', scratchFile('a.folded', stacks.join('')), '-o', file]);
  return withPage(browser, pathToFileURL(file).href, async (page) => {
    const labels = () => page.locator('#frames text').allTextContents();
    const drawn = await labels();
    assert.ok(drawn.filter((label) => label.endsWith('…')).length >= 4);
    await page.keyboard.press('Escape');
    assert.deepEqual(await labels(), drawn);
  });
});
