// Getting a profile in, being told what it lacks, and reading it on a small screen.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { fixture } from '../support/fireside.mjs';
import { madeProfile } from '../support/made-profile.mjs';
import { richProfile } from '../support/page-profile.mjs';
import { press, text, texts } from '../support/page.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));
const PHONE = { viewport: { width: 390, height: 760 } };
const visit = (path, act, options) =>
  withPage(browser, server.url + path, (page) => settled(page).then(() => act(page)), options);
const made = (given) => server.upload(fs.readFileSync(madeProfile(given)));

/** What lies beyond the window's sides, other than within a list or a picture that scrolls. */
const stickingOut = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll('button, a, input, canvas, h1, h2, p, code, .status-bar > *')]
      .filter((each) => each.checkVisibility() && !each.closest('.virtual-list, .visually-hidden'))
      .filter(
        (each) =>
          each.getBoundingClientRect().right > innerWidth + 0.5 || each.getBoundingClientRect().left < 0,
      )
      .map((each) => each.outerHTML.slice(0, 120)),
  );

test("an empty library says how to begin, and takes sample's text when it is pasted", () =>
  withPage(
    browser,
    server.url,
    async (page) => {
      await page.locator('.welcome').waitFor();
      assert.match(await text(page, '.ways'), /fireside record.*Mac.*sample MyApp.*curl/);
      assert.deepEqual(await stickingOut(page), []);
      await assertAccessible(page);
      const [name] = fs.readdirSync(fixture('sample')).filter((each) => !each.endsWith('.expected'));
      await page.evaluate(
        (pasted) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData('text/plain', pasted);
          document.body.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }));
        },
        fs.readFileSync(fixture(`sample/${name}`), 'utf8'),
      );
      await page.locator('li.row').waitFor();
      assert.deepEqual(await stickingOut(page), []);
      const [{ format }] = (await server.json('api/profiles')).profiles;
      assert.equal(format, 'sample');
    },
    PHONE,
  ));

test('a file dropped on a profile or a diff is uploaded and opened, and a bad one is explained', async () => {
  const [base, next] = [await server.upload('a;b 1\n'), await server.upload('a;b 2\n')];
  const drop = (page, contents) =>
    page.evaluate((given) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([given], 'dropped.txt'));
      document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
    }, contents);
  await visit(`p/${base}`, async (page) => {
    await drop(page, 'Dear team, see the attachment.\n');
    await page.getByText(/dropped.txt was not added/).waitFor();
    for (const path of [`p/${base}`, `diff/${base}/${next}`]) {
      await page.goto(server.url + path);
      await settled(page);
      await drop(page, 'main;dropped 7\n');
      await page.getByRole('heading', { name: 'dropped.txt' }).waitFor();
    }
  });
});

test('every view of a profile and of a diff fits 390 pixels', async () => {
  const [base, next] = [
    await server.upload(richProfile({ lost_samples: 9 })),
    await server.upload(richProfile()),
  ];
  for (const path of [`p/${base}?lanes=1&range=0.1:0.6&`, `diff/${base}/${next}?`]) {
    const check = async (page) => {
      for (const key of '123456') {
        await press(page, key);
        assert.deepEqual(await stickingOut(page), [], `view ${key} of ${path}`);
        assert.ok((await page.locator('main').boundingBox()).height >= 150, `view ${key} has room`);
      }
    };
    await visit(`${path}q=sort&fn=parse`, check, PHONE);
  }
});

test('at 1280 pixels the Where column ends within the table', async () => {
  const frame = { name: 'f', module: '/lib/libwith_a_long_name.so', file: '/src/a_long_name_too.c' };
  const id = await made({ samples: [{ stack: [frame], weights: [5] }], tallies: [{ frame, calls: 3 }] });
  await visit(`p/${id}?view=functions`, async (page) => {
    const [cell, table] = await Promise.all(
      ['.grid-row .place', '.grid'].map((each) => page.locator(each).boundingBox()),
    );
    assert.ok(cell.x + cell.width <= table.x + table.width);
  });
});

test('namesakes differ in Top functions', async () => {
  const frames = [
    { name: '_Z5parsei' },
    { name: '_Z5parsed' },
    { name: 'init', file: '/src/a.c' },
    { name: 'init', file: '/src/b.c' },
  ];
  const id = await made({
    samples: frames.map((frame, index) => ({ stack: [frame], weights: [9 - index] })),
  });
  await visit(`p/${id}`, async (page) => {
    assert.deepEqual(await texts(page, '.list-row .ellipsis'), [
      'parse(int)',
      'parse(double)',
      'init a.c',
      'init b.c',
    ]);
  });
});

test("Source opens on the program's own code, and says why the kernel has none", async () => {
  const kernel = { name: 'schedule', module: '[kernel]', flags: 1 };
  const work = { name: 'work', module: '/src/app' };
  const samples = [
    { stack: [work, kernel], weights: [9] },
    { stack: [work], weights: [2] },
  ];
  await visit(`p/${await made({ samples })}?view=source`, async (page) => {
    assert.equal(await text(page, '.source-name'), 'work');
    await page.locator('.list-row', { hasText: 'schedule' }).click();
    await page.getByText('It is in the kernel.').waitFor();
  });
});

test('only a recording is advised to raise its rate, and missing names come with their cure', async () => {
  const unnamed = { header: { engine: 'perf' }, samples: [{ stack: ['main', '[unknown]'], weights: [4] }] };
  const [imported, recorded, stripped] = await Promise.all(
    [{}, { header: unnamed.header }, unnamed].map(made),
  );
  await visit(`p/${imported}`, async (page) => {
    assert.match(await text(page, '.view .state'), /holds none/);
    assert.doesNotMatch(await text(page, '.view .state'), /--rate/);
    await page.goto(`${server.url}p/${recorded}`);
    await page.getByText('--rate').waitFor();
    await page.goto(`${server.url}p/${stripped}`);
    await page.getByText(/100% of the profile has no function name.*fireside symbolize/).waitFor();
  });
});
