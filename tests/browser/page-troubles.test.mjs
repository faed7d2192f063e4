// What the page does with bad links, awkward profiles and a server that fails it.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { assertAccessible, graphDrawn, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { addressed, click, pointInRow, press, search, text, texts } from '../support/page.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));

const crowd = Array.from({ length: 3000 }, (_, index) => `main;crowd;f${index} ${3000 - index}\n`).join('');
const link = `${server.url}p/${await server.upload(`main;big 9000000\nmain;big;a;needle 1\n${crowd}`)}`;

const visit = (address, act, options) =>
  withPage(browser, address, (page) => settled(page).then(() => act(page)), options);

test('an unknown id says so', () =>
  visit(`${server.url}p/${'0'.repeat(32)}`, async (page) => {
    assert.match(await page.locator('body').innerText(), /no such profile/i);
    await assertAccessible(page);
  }));

test('whatever an old link names that is not there gets a message, and the graph is still drawn', () =>
  visit(`${link}?fn=gone&zoom=zzzzz&metric=joules&t=merge:vanished&view=nonsense&part=x`, async (page) => {
    await graphDrawn(page);
    assert.match(await text(page, '.side'), /gone is not in this profile/);
    assert.match(await text(page, '.view-column .notice'), /no metric “joules”.*vanished.*not in this view/);
    await assertAccessible(page);

    await page.goto(`${link}?range=soon`);
    await settled(page);
    await click(page, 'button', 'Reset the view');
    await graphDrawn(page);
    assert.equal(await text(page, '.notice'), '');

    await page.goto(`${link}?t=drop:main`);
    await settled(page);
    assert.match(await text(page, '.view'), /Nothing is left/);
    await press(page, '2');
    assert.match(await text(page, '.view'), /This file has no times/);
  }));

test('search reports a bad pattern, and finds a box far too small to draw', () =>
  visit(link, async (page) => {
    const graphsAsked = () => performance.getEntries().filter(({ name }) => name.includes('/graph?')).length;
    assert.equal(await page.evaluate(graphsAsked), 1, 'the view uses the answer that was asked for early');
    await search(page, 'need(');
    assert.match(await text(page, '.search-problem'), /parenthesis/);
    assert.match(await text(page, '[role=treeitem]'), /main, 100%/);
    await search(page, 'need(le)');
    assert.equal(await text(page, '.search'), '1 match · <0.1%');
    await press(page, 'Enter');
    assert.equal(addressed(page, 'fn'), 'needle');
    await page.mouse.move(...(await pointInRow(page, 4, 0.5)));
    assert.match(await text(page, '.tooltip'), /^needle /);
  }));

test('a long table makes only the rows in view, and a link finds its row', () =>
  visit(`${link}?view=functions&fn=f2500`, async (page) => {
    assert.match(await text(page, '.grid-row[aria-selected=true]'), /^500 .* f2500$/);
    assert.ok((await texts(page, '.grid-row')).length < 60);
    await press(page, 'End');
    assert.equal(addressed(page, 'fn'), 'a', 'the last row is the lightest with no cost of its own');
  }));

test('an overtaken reply is dropped, hover asks nothing, and the view outlives the server', () =>
  visit(link, async (page) => {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route(/graph\?.*q=big/, (route) => held.then(() => route.continue()));
    await page.getByRole('searchbox').fill('big');
    await page.getByRole('searchbox').fill('^f1.$');
    await page.getByText('10 matches').waitFor();
    release();
    await settled(page);
    assert.match(await text(page, '.search-result'), /^10 matches/);

    await page.route(/\/ui\//, (route) => route.abort('connectionrefused'));
    await press(page, 'Escape', 'i');
    assert.match(await text(page, '.notice.danger'), /not answering/);
    await page.mouse.move(...(await pointInRow(page, 2, 0.1)));
    assert.match(await text(page, '.tooltip'), /^big /);
    await page.unroute(/\/ui\//);
    await page.locator('.notice.danger').waitFor({ state: 'detached' });
    assert.match((await texts(page, '[role=treeitem]'))[1], /^big, /);
  }));

test('at 800 pixels nothing sticks out of the window', () =>
  visit(
    `${link}?q=big&fn=big&t=hide-idle`,
    async (page) => {
      for (const key of ['1', '3', '4', '5']) {
        await press(page, key);
        const outside = await page.evaluate(() =>
          [...document.querySelectorAll('button, input, canvas')]
            .filter((each) => each.getBoundingClientRect().right > innerWidth)
            .map((each) => each.outerHTML),
        );
        assert.deepEqual(outside, []);
      }
    },
    { viewport: { width: 800, height: 600 } },
  ));
