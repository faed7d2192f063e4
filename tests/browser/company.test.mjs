// The pages of a server for many people: a library too large to count, and a sign-in proxy.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, withPage } from '../support/browser.mjs';
import { serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const STACKS = 'main;parse 60\nmain;emit 40\n';

test('a search of a large library claims no count that it has not made', async (t) => {
  const server = await serverFor(t);
  for (let i = 0; i < 27; i++) await server.upload(STACKS, { name: `run ${i}`, labels: { os: 'linux' } });
  const grow = 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])';
  const update = "UPDATE counters SET value = 20000 WHERE name = 'profiles'";
  execFileSync('python3', ['-c', grow, `${server.dir}/catalogue.sqlite`, update]);
  await withPage(browser, `${server.url}?q=run`, async (page) => {
    await page.getByText('1–25 of 25+').waitFor();
    assert.deepEqual(await page.locator('h1 .count, .filters .chip').allTextContents(), ['25+', 'os=linux']);
    await page.getByLabel('Next page').click();
    await page.getByText('26–27 of 27').waitFor();
    assert.ok(await page.getByLabel('Next page').isDisabled());
  });
});

test('behind a sign-in proxy, notes are signed with its name, and nobody signs out', async (t) => {
  const token = 'correct-horse-battery-staple';
  const server = await serverFor(t, ['--auth-header', 'X-User', '--trusted-proxy', '127.0.0.1'], { token });
  const id = await server.upload(STACKS, { name: 'nightly' });
  const use = async (page) => {
    await page.locator('.notes footer').getByText('reviewer@example.com').waitFor();
    assert.equal(await page.getByLabel('Your name').count(), 0);
    await page.locator('.notes textarea').fill('too slow');
    await page.getByRole('button', { name: 'Add note' }).click();
    await page.locator('.note').getByText('reviewer@example.com').waitFor();
    await assertAccessible(page);
    await page.goto(server.url, { waitUntil: 'networkidle' });
    await page.getByRole('link', { name: 'nightly' }).waitFor();
    assert.equal(await page.getByRole('button', { name: 'Sign out' }).count(), 0);
  };
  await withPage(browser, `${server.url}p/${id}?panel=notes`, use, {
    extraHTTPHeaders: { 'X-User': 'reviewer@example.com' },
  });
});
