// Each view of a profile, used as a person would: act, copy the address, and find the same view there.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, settled, waitUntil, withPage } from '../support/browser.mjs';
import { HOSTILE, richProfile } from '../support/page-profile.mjs';
import { addressed, appearance, click, pointInRow, press, search, text, texts } from '../support/page.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));
const link = `${server.url}p/${await server.upload(richProfile({ lost_samples: 10 }), { name: HOSTILE })}`;

/** Runs `act`, checks that the result is accessible, and that its address alone brings it all back. */
function viewTest(name, query, act) {
  test(name, () =>
    withPage(browser, link + query, async (page) => {
      await settled(page);
      await act(page);
      const { picture, ...seen } = await appearance(page);
      const { picture: pictureAgain, ...seenAgain } = await withPage(browser, page.url(), appearance);
      assert.deepEqual(seenAgain, seen);
      assert.ok(pictureAgain === picture, 'the canvas shows the same');
      assert.equal(await page.locator('img, body script').count(), 0, 'names stay text');
      await assertAccessible(page);
    }),
  );
}

async function downloaded(page, role, name) {
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole(role, { name }).click(),
  ]);
  return fs.readFileSync(await download.path(), 'latin1');
}

viewTest('the flame graph: tooltip, selection, transform, zoom, search and Back', '', async (page) => {
  assert.equal(await text(page, 'h1'), HOSTILE);
  const parse = await pointInRow(page, 2, 0.2);
  await page.mouse.move(...parse);
  assert.match(
    await text(page, '.tooltip'),
    /^parse app · app.c Total 400 ms 40.0% ± 3.0 .* 400 of 1,000 samples/,
  );
  await page.mouse.click(...parse);
  await settled(page);
  assert.deepEqual(await texts(page, '[aria-label=Callees] .list-row'), ['next_token 300 ms 30.0%']);

  await press(page, 'd');
  assert.match(await text(page, '.status-total'), /^600 ms of 1.00 s/);
  await page.goBack();
  await settled(page);
  await press(page, 'ArrowRight', 'r');
  assert.deepEqual(await texts(page, '.chips .chip'), ['Fold sort']);

  await page.mouse.dblclick(...(await pointInRow(page, 1, 0.2)));
  await settled(page);
  await page.mouse.move(...(await pointInRow(page, 2, 0.8)));
  assert.match(await text(page, '.tooltip'), /^sort /, 'main now fills the width');
  await search(page, 'sort$');
  assert.equal(await text(page, '.search-result'), '2 matches · 20.0%');
  await page.keyboard.down('Control');
  await page.mouse.wheel(0, -100);
  await page.keyboard.up('Control');
  await waitUntil(page, () => location.search.includes('part='));
  // The address rounds the view to within a pixel.
  await page.reload();
});

viewTest('the inverted graph, by keyboard alone', '', async (page) => {
  await press(page, 'i', 'u', 'ArrowUp', 'ArrowRight', 'ArrowUp', 'Enter');
  assert.equal(await text(page, '[role=treeitem][aria-selected=true]'), 'worker, 25.0%');
  assert.equal(addressed(page, 'zoom'), addressed(page, 'sel'));
});

viewTest('the timeline: spans, lanes, a range and a zoom', '?view=timeline', async (page) => {
  const laneTop = 36;
  await page.mouse.move(...(await pointInRow(page, 0, 0.3, laneTop)));
  assert.match(await text(page, '.tooltip'), /^loading Region 400 ms/);
  await page.mouse.move(...(await pointInRow(page, 1, 0.93, laneTop)));
  assert.match(await text(page, '.tooltip'), /^read System call, failed with EAGAIN 100 ms/);

  await click(page, 'button', '2 threads');
  await page.locator('.lane .activity-label').first().click();
  const { x, y, width } = await page.locator('.plot').boundingBox();
  await page.mouse.move(x + width / 2, y + 30);
  await page.mouse.down();
  await page.mouse.move(x + width + 5, y + 30, { steps: 3 });
  await page.mouse.up();
  await settled(page);
  assert.match(await text(page, '.status-total'), /^3(49|50|51) ms of 1.00 s/);
  await press(page, '+');
  assert.match(addressed(page, 'window'), /^0.43\d*:0.61\d*$/);
  await page.reload();
});

viewTest('the tree: the heaviest path, and opening and closing by keyboard', '?view=tree', async (page) => {
  const names = () => texts(page, '.grid-row .text .ellipsis');
  await press(page, 'h');
  assert.equal(addressed(page, 'fn'), 'next_token');
  await press(
    page,
    'ArrowLeft',
    'ArrowLeft',
    'End',
    'ArrowLeft',
    'ArrowLeft',
    'ArrowUp',
    'ArrowUp',
    'ArrowRight',
  );
  assert.deepEqual(await names(), [
    '_start',
    '__libc_start_main',
    'main',
    'parse',
    'sort',
    'sort',
    'read',
    'worker',
  ]);
});

viewTest('the functions: calls, ratios, sorting, grouping and CSV', '?view=functions', async (page) => {
  assert.match(await text(page, '.grid-header'), /Calls Self \/ call Total \/ call IPC/);
  await click(page, 'button', /^Calls/);
  assert.match(
    (await texts(page, '.grid-row'))[0],
    /^100 ms 10.0% 400 ms 40.0% parse 1,234 81.0 µs 324 µs 1.50/,
  );
  assert.match(
    await downloaded(page, 'button', 'CSV'),
    /\nparse,\/bin\/app,\/src\/app.c,nanoseconds,100000000,400000000,1234,/,
  );
  await click(page, 'button', 'Modules');
  assert.match((await texts(page, '.grid-row')).join(), /300 ms 30.0% 700 ms 70.0% .*libc.so.6/);
  await page.goBack();
  await settled(page);
  await page.getByRole('row', { name: 'checksum' }).click();
});

viewTest('source and assembly are linked', '?fn=parse', async (page) => {
  await click(page, 'button', /skip_blanks/);
  assert.match(await text(page, '.source [aria-selected=true]'), /^10.0% 10.0% 11 skip_blanks/);
  assert.match(await text(page, '.assembly .linked'), /cmp al, 0x20$/);
  await click(page, 'option', /inc rdi/);
  assert.match(await text(page, '.source [aria-selected=true]'), /^30.0% .*21 return \*text\+\+;$/);
});

test('each metric, state and region redraws the graph', () =>
  withPage(browser, link, async (page) => {
    await settled(page);
    const rows = () => texts(page, '[role=treeitem]');
    const totals = [
      ['samples', '1,000 samples', '_start, 70.0%'],
      ['page-faults', '2,100 page-faults', 'worker, 100%'],
      ['cycles', '2,000,000 cycles', '_start, 70.0%'],
      ['instructions', '3,300,000 instructions', '_start, 63.6%'],
      ['time', '1.00 s · 1,000 samples', '_start, 70.0%'],
    ];
    for (const [metric, total, heaviest] of totals) {
      await page.getByTitle('Metric').click();
      await click(page, 'menuitemcheckbox', new RegExp(`^${metric}`));
      assert.deepEqual([await text(page, '.status-total'), (await rows())[1]], [total, heaviest]);
    }
    await click(page, 'button', 'Waiting');
    assert.match(await text(page, '.status-total'), /^100 ms of/);
    await click(page, 'button', 'Running');
    assert.match(await text(page, '.status-total'), /^900 ms of/);
    await click(page, 'button', 'Region');
    await click(page, 'menuitemcheckbox', 'loading');
    assert.match(await text(page, '.status-total'), /^400 ms of/);
  }));

test('help, details, Share and Export', () =>
  withPage(browser, `${link}?fn=parse`, async (page) => {
    await settled(page);
    await press(page, '?');
    await assertAccessible(page);
    await press(page, 'Escape');
    assert.equal(addressed(page, 'fn'), 'parse', 'Escape closes only the dialog');
    await click(page, 'button', '1.0% lost');
    assert.match(await page.getByRole('dialog').innerText(), /10 samples were lost[^]*onerror/);
    await press(page, 'Escape');
    await click(page, 'button', 'Share');
    assert.equal(await page.getByRole('textbox', { name: 'Link' }).inputValue(), page.url());
    assert.match(await text(page, '.share'), /works only on this machine/);
    await assertAccessible(page);
    for (const [item, content] of [
      ['SVG', /<svg/],
      ['PNG', /^.PNG/],
      ['original', /^\{"format":"fireside"/],
    ]) {
      await click(page, 'button', 'Export');
      assert.match(await downloaded(page, 'menuitem', item), content);
    }
  }));
