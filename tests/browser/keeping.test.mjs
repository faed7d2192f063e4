// Nothing that a person did is lost: deletions, edits, uploads and notes, with a network that fails.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { assertAccessible, graphDrawn, launchBrowser, waitUntil, withPage } from '../support/browser.mjs';
import { eventually, serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const STACKS = 'main;parse 60\nmain;emit 40\n';
const click = (page, name, role = 'button') => page.getByRole(role, { name, exact: true }).click();
const shows = (page, selector, texts) =>
  waitUntil(
    page,
    ([which, all]) => `${[...document.querySelectorAll(which)].map((each) => each.textContent)}` === all,
    [selector, `${texts}`],
  );
const listed = (page, names) => shows(page, '.row .name', names);
const choose = async (page, name, item) => {
  await click(page, `More for ${name}`);
  await click(page, item, 'menuitem');
};

test('the library loses no profile, label or upload', async (t) => {
  const server = await serverFor(t);
  const long = 'shop-checkout-nightly.cpuprofile';
  const ids = {};
  for (const name of ['alpha', 'beta', long])
    ids[name] = await server.upload(STACKS, { name, labels: { a: '1' } });
  const entry = (name) => `api/profiles/${ids[name]}`;
  await withPage(browser, server.url, async (page) => {
    await t.test('what is deleted comes back from the trash, even after a failed Undo', async () => {
      await choose(page, 'alpha', 'Delete');
      await listed(page, [long, 'beta']);
      await choose(page, 'beta', 'Delete');
      await listed(page, [long]);
      await page.context().setOffline(true);
      await click(page, 'Undo');
      await page.getByText('Could not restore “beta”').waitFor();
      await page.context().setOffline(false);
      await page.getByRole('button', { name: /^Trash/ }).click();
      await shows(page, '.trash strong', ['beta', 'alpha']);
      await assertAccessible(page);
      await click(page, 'Restore alpha');
      await shows(page, '.trash strong', ['beta']);
      await click(page, 'Restore beta');
      await page.getByText('The trash is empty').waitFor();
      await page.keyboard.press('Escape');
      await listed(page, [long, 'beta', 'alpha']);
    });

    await t.test('an edit keeps what someone else has changed', async () => {
      await server.json(entry('alpha'), 'PATCH', { label_changes: { theirs: '2' } });
      await choose(page, 'alpha', 'Rename and label…');
      await page.getByLabel('Name', { exact: true }).fill('gamma');
      await page.getByLabel('Labels').fill('tag=a\ntag=b');
      await click(page, 'Save');
      await page.getByText('a key has one value').waitFor();
      await page.getByLabel('Labels').fill('tag=a');
      await click(page, 'Save');
      await listed(page, [long, 'beta', 'gamma']);
      assert.deepEqual((await server.json(entry('alpha'))).labels, { tag: 'a', theirs: '2' });
    });

    await t.test('pinning keeps the focus', async () => {
      await choose(page, 'beta', 'Pin, to keep it for good');
      await page.getByLabel('Pinned').waitFor();
      assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), 'More for beta');
    });

    await t.test('ticked rows that are hidden are not deleted', async () => {
      for (const name of ['beta', 'gamma']) await page.getByLabel(`Select ${name}`).check();
      await page.getByRole('searchbox').fill('gamma');
      await listed(page, ['gamma']);
      await click(page, 'Delete the ticked profiles');
      await page.getByText('Kept 1 ticked profile').waitFor();
      await click(page, 'Show all profiles');
      await listed(page, [long, 'beta']);
      await page.getByRole('button', { name: /^Trash/ }).click();
      await click(page, 'Delete gamma for good');
      await click(page, 'Delete for good');
      await page.getByText('The trash is empty').waitFor();
      await page.keyboard.press('Escape');
      assert.equal((await server.json('api/profiles?trash=1')).total, 0);
    });

    await t.test('a name can be read on a phone', async () => {
      await page.setViewportSize({ width: 390, height: 800 });
      const isCut = (name) => name.scrollWidth > name.clientWidth || name.clientWidth < 150;
      assert.equal(await page.getByRole('link', { name: long }).evaluate(isCut), false);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
      await page.setViewportSize({ width: 1280, height: 800 });
    });

    await t.test('leaving during an upload warns, and a failed one can be sent again', async () => {
      const held = [];
      await page.route('**/api/profiles?name=slow', (route) => held.push(route));
      const files = ['known', 'slow'].map((name) => ({
        name,
        mimeType: 'text/plain',
        buffer: Buffer.from(STACKS),
      }));
      await server.upload(STACKS, { name: 'known' });
      await page.locator('input[type=file]').setInputFiles(files);
      await page.getByText('Already stored').waitFor();
      const warns = () =>
        page.evaluate(() => !dispatchEvent(new Event('beforeunload', { cancelable: true })));
      assert.equal(await warns(), true);
      await eventually(() => held.length);
      await held[0].abort();
      await page.unrouteAll();
      await click(page, 'Try again');
      await listed(page, ['slow', 'known', long, 'beta']);
      assert.equal(await warns(), false);
    });
  });
});

test('no note is lost, doubled or moved', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(STACKS);
  const url = `api/profiles/${id}/notes`;
  const notes = async () => (await server.json(url)).notes;
  for (const text of ['first', 'second']) await server.json(url, 'POST', { text });
  await withPage(browser, `${server.url}p/${id}?panel=notes&fn=parse`, async (page) => {
    const composer = page.locator('.notes > div textarea');
    const editor = page.locator('.note textarea');

    await t.test('an open edit outlasts another note’s deletion, whose Undo keeps its date', async () => {
      const before = await notes();
      await page.getByLabel('Edit this note').first().click();
      await editor.fill('first, improved');
      await page.getByLabel('Delete this note').last().click();
      await shows(page, '.note-text', []);
      await click(page, 'Undo');
      await shows(page, '.note-text', ['second']);
      assert.equal(await editor.inputValue(), 'first, improved');
      assert.deepEqual(await notes(), before);
    });

    await t.test('drafts outlast the page, and stay with their function', async () => {
      await composer.fill('too slow');
      await page.goto(`${server.url}p/${id}?panel=notes&fn=emit`);
      await graphDrawn(page);
      assert.deepEqual(
        [await composer.inputValue(), await editor.inputValue()],
        ['too slow', 'first, improved'],
      );
      await click(page, 'Save');
      await shows(page, '.note-text', ['first, improved', 'second']);
      await assertAccessible(page);
    });

    await t.test('a note whose answer was lost is added once, with its latest text', async () => {
      const loseAnswer = async (route) => {
        await route.fetch();
        await route.abort();
      };
      await page.route(`**/${url}`, loseAnswer, { times: 1 });
      await composer.press('Control+Enter');
      await page.getByText('The server is not answering').waitFor();
      await composer.fill('far too slow');
      await composer.evaluate(({ form }) => [1, 2].forEach(() => form.requestSubmit()));
      await shows(page, '.note-text', ['first, improved', 'second', 'far too slow']);
      const added = (await notes()).slice(2);
      assert.deepEqual(
        added.map((note) => note.function),
        ['parse'],
      );
      assert.match(added[0].view, /fn=parse/);
      assert.equal(await page.evaluate((key) => localStorage.getItem(key), `fireside.draft.${id}`), null);
    });
  });
});
