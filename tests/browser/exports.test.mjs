import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { graphDrawn, launchBrowser, withPage } from '../support/browser.mjs';
import { ok, root, scratch, scratchFile } from '../support/fireside.mjs';
import { hostileNames, hostileProfile, madeProfile, recordedProfile } from '../support/made-profile.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const folded = scratchFile('a.folded', 'main;walk;walk;leaf 6\nmain;walk 3\nmain;emit;leaf 1\n');

function exported(file, name, ...flags) {
  const output = path.join(scratch(), name);
  ok(['convert', file, '-o', output, ...flags]);
  return pathToFileURL(output).href;
}

/** The visible boxes of an SVG. */
const boxesOf = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll('#frames g')].flatMap(({ children: [title, rect] }) => {
      const { x, y, width, height } = rect.getBoundingClientRect();
      return width ? { title: title.textContent, x: Math.round(x), y, width: Math.round(width), height } : [];
    }),
  );

test("the SVG shows without scripts, at flamegraph.pl's sizes", () =>
  withPage(
    browser,
    exported(folded, 'a.svg'),
    async (page) => {
      const [all, main, walk] = await boxesOf(page);
      assert.deepEqual([all.x, all.width, all.height, all.y - main.y], [10, 1180, 15, 16]);
      assert.deepEqual([walk.title, walk.width], ['walk (9 samples, 90.00%)', 1062]);
      assert.equal(await page.locator('#search').count(), 0);
    },
    { javaScriptEnabled: false },
  ));

test("the SVG takes flamegraph.pl's flags", () => {
  const flags = ['--title', 'T', '--subtitle', 'S', '--width', '420', '--minwidth', '15%'];
  flags.push('--countname', 'ticks', '--inverted', '--reverse');
  return withPage(browser, exported(folded, 'a.svg', ...flags), async (page) => {
    const [all, leaf, ...rest] = await boxesOf(page);
    assert.deepEqual([leaf.title, leaf.width, leaf.y - all.y], ['leaf (7 ticks, 70.00%)', 280, 16]);
    assert.ok(rest.length && rest.every(({ title }) => !title.startsWith('emit')));
    assert.deepEqual(await page.locator('#title, #subtitle').allTextContents(), ['T', 'S']);
  });
});

test('the SVG has hover, zoom and search', () =>
  withPage(browser, exported(folded, 'a.svg'), async (page) => {
    const before = await boxesOf(page);
    const emit = before.find(({ title }) => title.startsWith('emit'));
    await page.mouse.move(emit.x + 5, emit.y + 5);
    assert.equal(await page.textContent('#details'), 'emit (1 samples, 10.00%)');
    assert.equal(await page.textContent('#tooltip text'), 'emit');

    await page.mouse.click(emit.x + 5, emit.y + 5);
    const zoomed = (await boxesOf(page)).map(({ title, width }) => `${title.split(' ')[0]} ${width}`);
    assert.deepEqual(zoomed, ['all 1180', 'main 1180', 'emit 1180', 'leaf 1180']);
    await page.click('#unzoom');
    assert.deepEqual(await boxesOf(page), before);

    await page.keyboard.press('Control+f');
    await page.keyboard.type('wal.');
    assert.equal(await page.textContent('#matched'), '2 matches, 90.0%');
    await page.keyboard.type('(');
    assert.equal(await page.textContent('#matched'), 'No match');
    await page.keyboard.press('Escape');
    assert.equal(await page.textContent('#matched'), '');
  }));

test('hostile names stay text in the SVG', () =>
  withPage(browser, exported(hostileProfile(), 'a.svg', '--subtitle', hostileNames[1]), async (page) => {
    const boxes = await boxesOf(page);
    assert.equal(boxes.length, hostileNames.length + 2);
    const script = boxes.find(({ title }) => title.startsWith(hostileNames[0]));
    await page.mouse.click(script.x + 5, script.y + 5);
    assert.equal(await page.locator('#frames text').last().textContent(), hostileNames[0]);
    assert.equal(await page.textContent('#subtitle'), hostileNames[1]);
    assert.equal(await page.evaluate(() => window.hacked), undefined);
  }));

test('the HTML draws from a file, searches and inverts, and keeps hostile names as text', () =>
  withPage(browser, exported(hostileProfile(), 'a.html'), async (page) => {
    await graphDrawn(page);
    assert.match(await page.title(), /^'<\/title><b>'/);
    await page.keyboard.press('i');
    await graphDrawn(page, 2);
    await page.keyboard.press('/');
    await page.keyboard.type('script');
    await page
      .getByText(/1 match/)
      .first()
      .waitFor();
    assert.equal(await page.getByText(/Pruned/).count(), 0);
    assert.equal(await page.evaluate(() => window.hacked), undefined);
  }));

test('the HTML shows a deadlock, with the line at which each thread waits', () => {
  const thread = { tid: 7, thread: 'io', holds: 'a', waits_for: 'b', function: 'f', file: '/x.c', line: 9 };
  const header = { deadlocks: [{ threads: [thread] }, null, { threads: 3 }] };
  const file = madeProfile({ header, samples: [{ stack: ['main', 'f'], weights: [1] }] });
  return withPage(browser, exported(file, 'a.html'), async (page) => {
    await page.getByRole('button', { name: 'Deadlock' }).click();
    await page.getByText('thread 7 (io) holds a and waits for b in f (x.c:9)').waitFor();
  });
});

test('a large HTML is pruned to about 5 MB, and says so', async () => {
  const lines = Array.from({ length: 6000 }, (_, row) => `main;f${row}_${'x'.repeat(900)} ${row + 1}\n`);
  const url = exported(scratchFile('wide.folded', lines.join('')), 'a.html');
  const { size } = fs.statSync(new URL(url));
  assert.ok(size > 4e6 && size < 5.5e6, `${size} bytes`);
  await withPage(browser, url, (page) => page.getByText(/Pruned/).waitFor());
});

test('speedscope reads the same total and top function', async () => {
  const page = await browser.newPage();
  const speedscope = path.join(root, 'tests/node_modules/speedscope/dist/release/index.html');
  const file = fileURLToPath(exported(recordedProfile(), 'a.speedscope.json'));
  await page.goto(pathToFileURL(speedscope).href);
  await page.setInputFiles('input[type=file]', file);
  await page.getByText('job (70)').first().waitFor();
  await page.getByText('Sandwich').click();
  await page.getByText('parse', { exact: true }).waitFor();
  const rows = await page.locator('tr').allInnerTexts();
  const words = rows.map((row) => row.trim().split(/\s+/).join(' '));
  assert.deepEqual(
    words.filter((row) => /^\d/.test(row)),
    [
      '1job (70)75.00ms',
      '2loader (71)25.00ms',
      '70.00ms (93%) 50.00ms (67%) parse',
      '20.00ms (27%) 20.00ms (27%) digit',
      '75.00ms (100%) 5.00ms (6.7%) main',
    ],
  );
  await page.close();
});
