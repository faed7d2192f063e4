// A service's page, as a person uses it.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, withPage } from '../support/browser.mjs';
import { addressed, text, texts } from '../support/page.mjs';
import { eventually, startServer } from '../support/server.mjs';
import { DAY, now, pprof, pushRequest, send } from '../support/windows.mjs';

const [server, browser] = await Promise.all([startServer(), launchBrowser()]);
after(() => Promise.all([server.stop(), browser.close()]));

const showsTotal = (page, pattern) =>
  eventually(async () => pattern.test(await text(page, '.service-viewer[aria-busy=false] .status-total')));
const press = (page, name) => page.getByRole('button', { name }).first().click();

test('the page waits for the first window, follows new ones, and keeps names as text', async () => {
  const name = '<b>new</b>/α';
  await withPage(browser, `${server.url}s/${encodeURIComponent(name)}?split=host`, async (page) => {
    await page.getByText(`No windows of ${name} yet`).waitFor();
    await send(server, `${name}{host=<i>a}`, now() - 30, 'main;first 3\n');
    await showsTotal(page, /^3 samples/);
    await send(server, `${name}{host=b}`, now() - 10, 'main;second 4\n');
    await showsTotal(page, /^7 samples/);
    await eventually(async () => (await text(page, '.chart-legend .chip')) === '<i>a | b');
    await page.goto(server.url);
    await page.getByRole('navigation', { name: 'Services' }).getByText(name).click();
    await showsTotal(page, /^7 samples/);
  });
});

test('a spike is found by its clock time, followed, shared and compared', async () => {
  // 14:00 in Kolkata, where a wrong zone would show.
  const start = (Math.floor(now() / DAY) - 2) * DAY + 8.5 * 3600;
  const windows = [0, -DAY].flatMap((day) =>
    Array.from({ length: 60 }, (_, index) => {
      const spike = !day && index === 30 ? [['main;rebuild_index', [500, 5e9]]] : [];
      const samples = [['main;serve', [100, 1e9]], ['main;log', day ? [10, 1e8] : [30, 3e8]], ...spike];
      return [
        { service_name: 'shop', host: `web-${index % 2}` },
        pprof(samples, { start: start + day + 10 * index }),
      ];
    }),
  );
  assert.ok((await pushRequest(server, windows)).ok);
  const use = async (page) => {
    await showsTotal(page, /8,300 samples/);
    assert.ok((await page.locator('.service-chart text').allTextContents()).includes('14:00'));
    await assertAccessible(page);

    const { x, y, width } = await page.locator('.service-chart').boundingBox();
    const at = (seconds) => [x + ((300 + seconds) / 900) * width, y + 50];
    await page.mouse.move(...at(305));
    await page.mouse.down();
    await page.mouse.move(...at(315));
    await page.mouse.up();
    await showsTotal(page, /760 samples/);
    assert.match(await text(page, '.time'), /14:05:00 – 14:05:20/);
    await page.locator('.side').getByText('rebuild_index').click();
    await page.locator('.service-chart .followed').waitFor();
    await page.mouse.move(...at(305));
    assert.match(await text(page, '.chart-tip'), /All 0.63 CPUs rebuild_index 0.5 CPUs \(79.4%\)/);

    await press(page, 'Filter');
    await page.getByLabel('Find a label').fill('web-1');
    await page.keyboard.press('Enter');
    await showsTotal(page, /130 samples/);
    await page.goBack();
    await showsTotal(page, /760 samples/);

    await press(page, 'Share');
    const snapshot = new URL(await page.getByLabel('Link', { exact: true }).inputValue());
    assert.deepEqual([...snapshot.searchParams.keys()], ['fn']);
    assert.equal((await server.json(`ui${snapshot.pathname}/graph`)).total, 7.6e9);
    await page.keyboard.press('Escape');
    await press(page, 'Export');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByText('SVG of this view').click(),
    ]);
    assert.equal(download.suggestedFilename(), 'shop.svg');

    await page.getByTitle('Choose the time').click();
    const [from, until] = await page.locator('[type=datetime-local]').all();
    const day = (await from.inputValue()).slice(0, 11);
    await from.fill(`${day}14:00`);
    await until.fill(`${day}14:05`);
    await press(page, 'Show this range');
    await showsTotal(page, /3,900 samples/);
    assert.equal(addressed(page, 'from'), `${start}`);

    await press(page, 'Compare');
    assert.match(
      (await texts(page, '.comparisons .menu-item'))[0],
      /^The same hours yesterday .*14:00 – 14:05$/,
    );
    await page.getByText('The same hours yesterday').click();
    await page.locator('.verdict h2').waitFor();
    assert.match(await text(page, '.verdict-text'), /serve went from 91% to 77%.*is short/);
    await assertAccessible(page);
  };
  await withPage(browser, `${server.url}s/shop`, use, { timezoneId: 'Asia/Kolkata' });
});
