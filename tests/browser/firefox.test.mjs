// The main flows in Firefox, whose canvas, SVG and history differ from Chromium's.
import assert from 'node:assert/strict';
import path from 'node:path';
import test, { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';
import { findProgram, seriousViolations, settled, waitUntil } from '../support/browser.mjs';
import { ok, scratch, scratchFile } from '../support/fireside.mjs';
import { richProfile } from '../support/page-profile.mjs';
import { startServer } from '../support/server.mjs';

/** With no names resolved, nothing but the test's own server can be reached. */
const OFFLINE = {
  'network.dns.disabled': true,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'browser.region.update.enabled': false,
  'dom.push.connection.enabled': false,
  'ui.prefersReducedMotion': 1,
};
const [browser, server] = await Promise.all([
  puppeteer.launch({
    browser: 'firefox',
    executablePath: findProgram('firefox-esr', 'firefox'),
    extraPrefsFirefox: OFFLINE,
    defaultViewport: { width: 1280, height: 800 },
    env: { ...process.env, HOME: scratch() },
    timeout: 120_000,
  }),
  startServer(),
]);
after(() => Promise.all([browser.close(), server.stop()]));
const file = scratchFile('app.json', richProfile());
const [id, slower] = await Promise.all(
  [richProfile(), richProfile().replaceAll('[1000000,', '[900000000,')].map((text) => server.upload(text)),
);

const page = await browser.newPage();
page.setDefaultTimeout(120_000);
const errors = [];
page.on('pageerror', (error) => errors.push(error.message));

const text = (selector) =>
  page.$$eval(selector, (all) =>
    all.map((each) => (each.innerText ?? each.textContent).replace(/\s+/g, ' ').trim()).join('|'),
  );

async function press(...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

function flow(name, url, act) {
  test(`Firefox: ${name}`, async () => {
    await page.goto(url);
    await act();
    assert.deepEqual(await seriousViolations(page), []);
    assert.deepEqual(errors.splice(0), []);
  });
}

flow('hover, select, transform, search, every view and Back', `${server.url}p/${id}`, async () => {
  await settled(page);
  const { x, y } = await (await page.$('.stage canvas')).boundingBox();
  await page.mouse.move(x + 100, y + 50);
  assert.match(await text('.tooltip'), /^parse .* 400 ms/);
  await page.mouse.click(x + 100, y + 50);
  await settled(page);
  await press('d');
  assert.match(await text('.status-total'), /^600 ms of 1.00 s/);
  await page.evaluate(() => history.back());
  await waitUntil(page, () => !location.search.includes('drop'));
  await press('/', 's', 'o', 'r', 't');
  assert.equal(await text('.search-result'), '2 matches · 20.0%');
  await press('Escape');
  for (const [key, selector, expected] of [
    ['2', '.lane-header', /^app 100 70.0%/],
    ['3', '.grid-row', /700 ms 70.0% .*main/],
    ['4', '.grid-row', /300 ms 30.0% next_token/],
    ['5', '.assembly', /cmp al, 0x20/],
    ['6', '.node', /parse 10.0% self of 40.0%/],
  ]) {
    await press(key);
    assert.match(await text(selector), expected);
  }
  await press('ArrowDown', 'ArrowDown', 'Enter');
  assert.equal(await text('.inspected h2'), 'next_token');
});

flow('a view is saved as a PNG', `${server.url}p/${id}?view=timeline`, async () => {
  await settled(page);
  await page.evaluate(() => {
    HTMLAnchorElement.prototype.click = async function () {
      const image = Object.assign(new Image(), { src: this.href });
      await image.decode();
      const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
      context.drawImage(image, 0, 0);
      const { data } = context.getImageData(0, 0, image.width, image.height);
      window.savedColours = new Set(new Uint32Array(data.buffer)).size;
    };
  });
  await page.click('button[title=Export]');
  await page.click('::-p-text(PNG of this view)');
  await waitUntil(page, () => window.savedColours > 50);
});

flow('a diff', `${server.url}diff/${id}/${slower}`, async () => {
  await settled(page);
  await press(']', '6');
  assert.match(await text('.node[aria-pressed=true]'), /^parse \+899 ms/);
});

const report = path.join(scratch(), 'report.html');
ok(['convert', file, '-o', report]);
flow('an exported page', pathToFileURL(report).href, async () => {
  await settled(page);
  await press('3');
  assert.match(await text('.grid-row'), /next_token/);
});

flow('a file is added to the library', server.url, async () => {
  const added = scratchFile('added.folded', 'main;added 3\n');
  await (await page.waitForSelector('input[type=file]')).uploadFile(added);
  await page.waitForSelector('.upload.done');
});
