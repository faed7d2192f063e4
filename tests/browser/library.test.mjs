// The home page, and two people sharing a link.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import {
  assertAccessible,
  graphDrawn,
  launchBrowser,
  settled,
  waitUntil,
  withPage,
} from '../support/browser.mjs';
import { scratchFile } from '../support/fireside.mjs';
import { runAsync, serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const TOKEN = 'correct-horse-battery-staple';
const MARKUP = '<img src=x onerror=alert(1)>';
const stacks = (parse) => `main;run;parse;lex ${parse}\nmain;run;emit 40\nmain;flush 20\n`;
const click = (page, name, role = 'button') => page.getByRole(role, { name, exact: true }).click();

/** Waits until the list holds exactly these names. */
const listed = (page, names) =>
  waitUntil(
    page,
    (all) => `${[...document.querySelectorAll('.row .name')].map((a) => a.text)}` === all,
    `${names}`,
  );

test('dropped files are added or explained, and two can be compared', async (t) => {
  const server = await serverFor(t);
  await withPage(browser, server.url, async (page) => {
    await page.getByText('Drop or paste a profile here').waitFor();
    const drop = (files) =>
      page.evaluate((given) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of Object.entries(given)) dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
      }, files);
    await drop({ 'prose.txt': 'dear reader', [MARKUP]: stacks(1) });
    await page.getByRole('alert').getByText('not a profile').waitFor();
    await listed(page, [MARKUP]);
    await drop({ 'before.folded': stacks(30), 'after.folded': stacks(90) });
    await click(page, 'Compare these two');
    await page.waitForURL(/\/diff\/\w+\/\w+/);
    assert.match(await page.title(), /before\.folded.*after\.folded/);
  });
});

test('profiles are found, renamed, deleted with undo and ticked to compare', async (t) => {
  const server = await serverFor(t);
  const ids = [
    await server.upload(stacks(1), { name: 'alpha' }),
    await server.upload(stacks(1), { name: 'beta' }),
  ];
  for (let number = 0; number < 25; number++) await server.upload(stacks(1), { name: `filler ${number}` });
  await withPage(browser, server.url, async (page) => {
    await click(page, 'Next page');
    await listed(page, ['beta', 'alpha']);
    await click(page, 'More for alpha');
    await click(page, 'Rename and label…', 'menuitem');
    await page.getByLabel('Name', { exact: true }).fill('gamma');
    await page.getByLabel('Labels').fill(`team=${MARKUP}`);
    await click(page, 'Save');
    await listed(page, ['beta', 'gamma']);

    await click(page, 'More for beta');
    await click(page, 'Delete', 'menuitem');
    await listed(page, ['gamma']);
    await click(page, 'Undo');
    await page.getByLabel('Select beta').check();
    await page.getByRole('searchbox').fill('GAMM');
    await listed(page, ['gamma']);
    await page.getByLabel('Select gamma').check();
    const comparison = () => page.getByRole('link', { name: 'Compare' }).getAttribute('href');
    assert.equal(await comparison(), `diff/${ids[0]}/${ids[1]}`);
    await click(page, 'Swap the sides');
    assert.equal(await comparison(), `diff/${ids[1]}/${ids[0]}`);
    await assertAccessible(page);

    await page.goBack();
    await listed(page, ['beta', 'gamma']);
    await server.stop();
    await click(page, 'Name');
    await page.getByText('The server is not answering').waitFor();
  });
});

test('one person pushes, zooms, writes a note and shares; another sees the same', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const file = scratchFile('job.folded', stacks(140));
  const pushed = await runAsync(['push', file, '--server', server.url], { FIRESIDE_TOKEN: TOKEN });
  const picture = async (page) => {
    await page.mouse.move(0, 0);
    await page.evaluate(() => document.activeElement.blur());
    await settled(page);
    return page
      .locator('.flame canvas')
      .first()
      .evaluate((canvas) => canvas.toDataURL());
  };

  const author = async (page) => {
    await page.getByRole('button', { name: 'Notes' }).click();
    await click(page, 'Sign in', 'link');
    await page.getByLabel('Token').fill('wrong');
    await click(page, 'Sign in');
    await page.getByText('The token is wrong').waitFor();
    await assertAccessible(page);
    await page.getByLabel('Token').fill(TOKEN);
    await click(page, 'Sign in');
    await page.getByLabel('Note', { exact: true }).fill(`Too slow ${MARKUP}`);
    assert.equal(await page.evaluate(() => document.cookie), '');
    await graphDrawn(page);
    const whole = await picture(page);
    await page.locator('.flame').dblclick({ position: { x: 60, y: 70 } });
    await page.waitForURL(/zoom=/);
    await click(page, 'Add note');
    await page.locator('.note').waitFor();
    await assertAccessible(page);
    const zoomed = await picture(page);
    assert.notEqual(zoomed, whole);
    await click(page, 'Share');
    await waitUntil(page, async () => (await navigator.clipboard.readText()).includes('zoom='));
    return { zoomed, link: await page.evaluate(() => navigator.clipboard.readText()) };
  };
  const permissions = ['clipboard-read', 'clipboard-write'];
  const { zoomed, link } = await withPage(browser, pushed.stdout.trim(), author, { permissions });

  await withPage(browser, link, async (page) => {
    assert.equal(await page.locator('.note-text').textContent(), `Too slow ${MARKUP}`);
    assert.equal(await page.locator('.note .chip').textContent(), 'parse');
    await graphDrawn(page);
    assert.ok((await picture(page)) === zoomed, 'the pictures differ');
    assert.equal(await page.getByLabel('Delete this note').count(), 0);
    await page.goto(server.url);
    await page.getByText('Sign in to Fireside').waitFor();
  });
});
