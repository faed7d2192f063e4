// When things ran: the timeline, the lanes, the activity strip and the heat map. And Back.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, settled, waitUntil, withPage } from '../support/browser.mjs';
import { madeProfile } from '../support/made-profile.mjs';
import { richProfile } from '../support/page-profile.mjs';
import { addressed, click, pointInRow, press, search, text, texts } from '../support/page.mjs';
import { startServer } from '../support/server.mjs';

const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
after(() => Promise.all([browser.close(), server.stop()]));
const linkTo = async (text) => `${server.url}p/${await server.upload(text)}`;
const rich = await linkTo(richProfile());

/** Half a minute of a compiler that flushes for 20 ms in each second, under a driver that hardly runs. */
const start = ['_start', '__libc_start_main', '__libc_start_call_main', 'main'];
const sample = (name, tid, ms, ...stack) => ({
  stack: [...start, ...stack],
  thread: { name, tid },
  time: ms * 1e6,
  weights: [1e7, 1],
});
const build = await linkTo(
  fs.readFileSync(
    madeProfile({
      header: { mode: 'cpu', rate_hz: 100, interval_ns: 1e7, start: '2024-05-06T07:08:09' },
      metrics: [
        { name: 'time', unit: 'nanoseconds', basis: 'scaled', counts: 1, default: true },
        { name: 'samples', unit: 'samples', basis: 'counted' },
      ],
      samples: [
        sample('g++', 1, 0, 'spawn'),
        ...Array.from({ length: 3000 }, (_, tick) =>
          sample('cc1plus', 2, tick * 10, tick % 100 === 40 || tick % 100 === 41 ? 'flush' : 'compile'),
        ),
        sample('as', 3, 29_990, 'assemble'),
      ],
    }),
  ),
);

const visit = (link, act) => withPage(browser, link, (page) => settled(page).then(() => act(page)));

/** Whether a canvas is in a theme's colour, at fractions of its width and `y` pixels down. */
const isColoured = (page, selector, token, y, fractions) =>
  page.locator(selector).evaluate(
    (canvas, given) => {
      const hex = getComputedStyle(canvas).getPropertyValue(given.token).trim();
      const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
      return given.fractions.map((across) => {
        const pixel = canvas.getContext('2d').getImageData(across * canvas.width, given.y, 1, 1).data;
        return pixel[3] > 100 && wanted.every((level, channel) => Math.abs(level - pixel[channel]) < 30);
      });
    },
    { token, y, fractions },
  );

test('the line that says when a thread ran has a gap where it slept', () =>
  visit(`${rich}?view=timeline`, async (page) => {
    assert.deepEqual(await isColoured(page, '.stage canvas', '--heat', 31, [0.1, 0.8, 0.9, 0.98]), [
      true,
      true,
      false,
      false,
    ]);
    assert.match((await texts(page, '.lane-header'))[0], /70.0% of the run · running 85.7% of its time/);
  }));

test('the figures and the order of lanes follow the metric, the state and the range', () =>
  visit(rich, async (page) => {
    for (const [query, shares] of [
      ['', '100 70.0%,101 30.0%'],
      ['metric=page-faults', '101 100%,100 0%'],
      ['state=running', '100 66.7%,101 33.3%'],
      ['state=waiting', '100 100%,101 0%'],
      ['range=0.2:0.4', '100 66.7%,101 33.3%'],
    ]) {
      await page.goto(`${rich}?view=timeline&lanes=1&${query}`);
      await settled(page);
      for (const selector of ['.lane', '.lane-header']) {
        const lanes = (await texts(page, selector)).map((each) =>
          /(10[01]) .*?([\d.]+%)/.exec(each).slice(1).join(' '),
        );
        assert.equal(lanes.join(), shares, `${selector} with ${query}`);
      }
    }
  }));

test('the timeline gives its room to the busy thread, and folds the start-up chain', () =>
  visit(`${build}?view=timeline`, async (page) => {
    assert.deepEqual(await texts(page, '.lane-header[aria-expanded=true] strong'), ['cc1plus']);
    assert.deepEqual(await texts(page, '.lane-header[aria-expanded=false] strong'), ['g++', 'as']);
    await page.mouse.move(...(await pointInRow(page, 0, 0.5, 36)));
    assert.match(await text(page, '.tooltip'), /^main after the start-up frames .*\(07:08:09\)/);
  }));

test('Enter goes to a match outside the window, even in a closed lane', () =>
  visit(`${build}?view=timeline&window=1:2`, async (page) => {
    await search(page, 'assemble');
    await press(page, 'Enter');
    assert.deepEqual([addressed(page, 'fn'), addressed(page, 'window')], ['assemble', '29:30']);
    assert.match(await text(page, '.tooltip'), /^assemble /);
    await page.goBack();
    assert.equal(addressed(page, 'window'), '1:2');
    await search(page, 'flush');
    await press(page, 'Enter', 'Enter', 'Enter');
    assert.match(await text(page, '.tooltip'), /^flush .* from 3.400 s/);
    await press(page, 'Shift+Enter');
    assert.match(await text(page, '.tooltip'), /^flush .* from 2.400 s/);
  }));

test('the strip has a scale, and shades the selection and the search', () =>
  visit(`${rich}?fn=sort&q=read`, async (page) => {
    assert.match(await page.locator('.plot canvas').getAttribute('aria-label'), /up to 2 threads/);
    const shaded = (token) => isColoured(page, '.plot canvas', token, 52, [0.3, 0.7, 0.95]);
    assert.deepEqual(await shaded('--heat-strong'), [false, true, false]);
    assert.deepEqual(await shaded('--accent'), [false, false, true]);
  }));

test('in a long recording the heat map shows what recurs, and a drag over it picks a range', () =>
  visit(`${build}?fn=flush`, async (page) => {
    const hot = (y) => isColoured(page, '.heat canvas', '--heat-strong', y, [0.05, 0.52, 0.95]);
    assert.deepEqual(
      [await hot(41), await hot(60)],
      [
        [true, true, true],
        [false, false, false],
      ],
    );
    const { x, y, width } = await page.locator('.heat canvas').boundingBox();
    await page.mouse.move(x + (7.5 / 30) * width, y + 39);
    await page.mouse.down();
    await page.mouse.move(x + (7.5 / 30) * width, y + 43, { steps: 2 });
    await page.mouse.up();
    await settled(page);
    assert.equal(addressed(page, 'range'), '7.38:7.44');
    assert.match(await text(page, '.chips .chip'), /60.0 ms from 07:08:16/);
    await assertAccessible(page);
  }));

test('each action is exactly one step of Back', () =>
  visit(rich, async (page) => {
    const box = page.getByRole('searchbox');
    const drag = async ([x, y], distance) => {
      await page.mouse.move(x, y);
      await page.mouse.down();
      for (const part of [0.5, 1]) {
        await page.mouse.move(x + part * distance, y, { steps: 2 });
        await page.waitForTimeout(170);
      }
      await page.mouse.up();
    };
    const retype = async (letters) => {
      await box.selectText();
      await box.pressSequentially(letters);
    };
    const strip = await page.locator('.plot').boundingBox();
    const actions = {
      'a search': () => box.pressSequentially('pars'),
      'a second search': () => retype('sort'),
      'a third, in one go': () => box.fill('main'),
      Escape: () => page.keyboard.press('Escape'),
      'a double click': async () => page.mouse.dblclick(...(await pointInRow(page, 1, 0.2))),
      'an arrow key': () => page.keyboard.press('ArrowDown'),
      another: () => page.keyboard.press('ArrowRight'),
      'a zoom': () => page.keyboard.press('+'),
      'a pan': async () => drag(await pointInRow(page, 2, 0.5), 120),
      'a second pan': async () => drag(await pointInRow(page, 2, 0.5), 120),
      'a drag over the strip': () => drag([strip.x + 100, strip.y + 40], 500),
      'a nudged handle': () => page.getByRole('slider', { name: 'Range end' }).press('ArrowRight'),
      'a second nudge': () => page.keyboard.press('ArrowRight'),
    };
    const addresses = [];
    for (const [name, act] of Object.entries(actions)) {
      addresses.push([name, page.url()]);
      await act();
      await waitUntil(page, (before) => location.href !== before, addresses.at(-1)[1]);
      await settled(page);
    }
    for (const [name, address] of addresses.reverse()) {
      await page.goBack();
      assert.equal(page.url(), address, `Back after ${name}`);
    }
  }));

test('the call graph works by keyboard, and its link brings it back', () =>
  visit(rich, async (page) => {
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    await press(page, '6', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowDown');
    assert.equal(await focused(), 'parse 10.0% self of 40.0%');
    await press(page, 'Enter', '+');
    assert.equal(await text(page, '.calls-extent'), '1 caller · 1 callee · outer edges count all paths');
    await press(page, 'ArrowDown');
    assert.equal(await focused(), 'next_token 30.0% self');
    await assertAccessible(page);
    const drawn = () =>
      page.locator('.calls svg').evaluate((svg) => svg.textContent + svg.getAttribute('width'));
    const before = await drawn();
    await page.reload();
    await settled(page);
    assert.equal(await drawn(), before);
    await click(page, 'button', 'Whole graph');
    await click(page, 'button', 'Waiting');
    assert.doesNotMatch(await drawn(), /parse/);
  }));

test('the call graph says when its edges are not the whole story', async () => {
  // Too many light callers to draw make up most of the cost of `shared`.
  const light = Array.from({ length: 200 }, (_, i) => `other${i};shared;leaf 1\n`).join('');
  const link = await linkTo(`main;work 10000\nmain;work;shared;leaf 150\n${light}`);
  await visit(`${link}?view=calls`, async (page) => {
    assert.match(await page.locator('.calls svg').textContent(), /1\.4%/);
  });
  await visit(`${link}?view=calls&fn=work`, async (page) => {
    assert.match(await text(page, '.calls-extent'), /outer edges count all paths$/);
  });
});
