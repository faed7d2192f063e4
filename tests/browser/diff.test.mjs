import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertAccessible, graphDrawn, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { ok, scratch, scratchFile } from '../support/fireside.mjs';
import { addressed, click, text, texts } from '../support/page.mjs';
import { startServing } from '../support/server.mjs';
import { simulate, writeSides } from '../support/simulation.mjs';

const changed = simulate(1, { functions: 30, effect: (name) => ({ f1: 2, f4: 0 })[name] ?? 1 });
const unchanged = simulate(2, { functions: 30 });
const open = (sides) => startServing(['open', '--listen', '127.0.0.1:0', '--no-browser', ...sides]);
let browser, serving;
before(async () => ([browser, serving] = await Promise.all([launchBrowser(), open(changed)])));
after(() => Promise.all([browser.close(), serving.stop()]));

/** How many of the graph's pixels are plainly red, and plainly blue. */
const colouredPixels = (page) =>
  page.evaluate(() => {
    const canvas = document.querySelector('.diff-pane:not([hidden]) canvas');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const counts = { red: 0, blue: 0 };
    for (let at = 0; at < data.length; at += 4) {
      const lean = data[at + 3] === 255 ? data[at] - data[at + 2] : 0;
      if (Math.abs(lean) > 100) counts[lean > 0 ? 'red' : 'blue']++;
    }
    return counts;
  });

async function press(page, key) {
  await page.keyboard.press(key);
  await settled(page);
}

test('a diff names its changes, steps through them with a dot for each run, and swaps', () =>
  withPage(browser, serving.url, async (page) => {
    await settled(page);
    assert.match(
      await page.textContent('.verdict h2'),
      /f1 has 98% more samples, and 1 other function changed/,
    );
    const names = await page.locator('[aria-label=Changes] .change-row .ellipsis').allTextContents();
    assert.deepEqual(names, ['f1', 'f4']);
    const { red, blue } = await colouredPixels(page);
    assert.ok(red > blue && blue > 100, `${red} red, ${blue} blue`);
    await press(page, ']');
    assert.match(page.url(), /fn=f1/);
    assert.equal(await page.locator('.inspected .dot').count(), 10);
    await assertAccessible(page);

    await press(page, 's');
    assert.match(page.url(), /mode=flip&side=base/);
    await page.click('text=Side by side');
    await settled(page);
    assert.equal(await page.locator('.diff-pane canvas:visible').count(), 2);
    for (const key of ['2', '3']) {
      await press(page, key);
      assert.match(await page.textContent('main'), /within noise/);
    }
    await Promise.all([page.waitForEvent('load'), page.keyboard.press('x')]);
    await settled(page);
    assert.match(await page.textContent('.inspected .tile'), /faster/);
  }));

/** `big` has a hot line, twelve warm ones and a last one, which is what changes. It starts at `first`. */
function build(folder, first, last, lastCost) {
  const lines = [
    'void big(void) {',
    'hot();',
    ...Array.from({ length: 12 }, (_, n) => `warm(${n});`),
    last,
    '}',
  ];
  const costs = lines.slice(1, -1).map((line) => (line === 'hot();' ? 9000 : line === last ? lastCost : 900));
  const strings = ['main', 'big', 'a.c', 'add rax, 1', `imul rax, ${lastCost}`, ...lines];
  const numbers = costs.map((_, n) => n + 2);
  const chunk = {
    metrics: [
      { name: 'samples', unit: 'samples', basis: 'counted', default: true },
      { name: 'misses', unit: 'count', basis: 'exact' },
    ],
    strings,
    functions: { name: [1, 2], file: [3, 3], line: [first - 3, first] },
    frames: {
      function: [1, ...costs.map(() => 2)],
      file: [3, ...costs.map(() => 3)],
      line: [first - 2, ...costs.map((_, n) => first + 1 + n)],
      address: ['0x1', ...costs.map((_, n) => `0x${first}${10 + n}`)],
    },
    stacks: { parent: [0, ...costs.map(() => 1)], frame: [1, ...numbers] },
    samples: { stack: numbers, weights: [costs, costs] },
    sources: {
      file: lines.map(() => 3),
      line: lines.map((_, n) => first + n),
      text: lines.map((_, n) => 6 + n),
    },
    instructions: {
      function: costs.map(() => 2),
      address: costs.map((_, n) => `0x${first}${10 + n}`),
      text: costs.map((_, n) => (n === costs.length - 1 ? 5 : 4)),
      file: costs.map(() => 3),
      line: costs.map((_, n) => first + 1 + n),
    },
  };
  const header = { command: [`/ci/${folder}/app`], elapsed_ns: 1e6 * (20_000 + lastCost) };
  return JSON.stringify({ format: 'fireside', version: 1, header, chunks: [chunk] });
}

const openBuilds = async (t, newFirst) => {
  const textOf = (isNew) =>
    isNew ? build('new', newFirst, 'work(4);', 4000) : build('old', 10, 'work(1);', 100);
  const site = await open(writeSides(2, textOf));
  t.after(() => site.stop());
  return site.url;
};

test('a change leads to its line, where an edit is two marked rows with their assembly', async (t) =>
  withPage(browser, await openBuilds(t, 10), async (page) => {
    await settled(page);
    assert.deepEqual(await texts(page, '.side-label a'), ['old/app', 'new/app']);
    assert.match(await text(page, '.measures'), /^Elapsed time 20\.1 s → 24\.0 s \+19%/);
    await press(page, ']');
    assert.match((await texts(page, '[aria-label="Changed lines"] .list-row'))[0], /work\(4\)/);
    await click(page, 'button', /^Source/);
    await press(page, 'h');
    const selected = () => text(page, '.source .listing-row[aria-selected=true]');
    assert.match(await selected(), /24 \+ work\(4\);$/);
    assert.match(await text(page, '.assembly .linked'), /\+ imul rax, 4000$/);
    await press(page, 'ArrowUp');
    assert.match(await selected(), /24 − work\(1\);$/);
    assert.match(await text(page, '.assembly .linked'), /− imul rax, 100$/);
    assert.equal(await page.locator('.source .linked').count(), 1);
    await press(page, 'ArrowDown');
    await press(page, 'ArrowDown');
    assert.match(await selected(), /25 }$/);
    await assertAccessible(page);

    await page.click('[title=Metric]');
    await page.getByText('misses', { exact: true }).click();
    assert.equal(addressed(page, 'metric'), 'misses');
  }));

test('a diff is exported under its filters, and keeps its notes when the sides swap', () =>
  withPage(browser, `${serving.url}?t=drop:f0`, async (page) => {
    const saved = async (role, name) => {
      const [file] = await Promise.all([page.waitForEvent('download'), click(page, role, name)]);
      return fs.readFileSync(await file.path(), 'utf8');
    };
    await settled(page);
    for (const [name, content] of [
      [/^SVG/, /<svg[^]*Filtered \(drop f0\)/],
      [/^PNG/, /^.PNG/],
      [/^HTML/, /^<!doctype html>[^]*Filtered \(drop f0\)/i],
      [/^Markdown/, /^\*\*Filtered \(drop f0\)[^]*\| f1 \|[^]*\]\(http:\S+\/diff\/\S+t=drop\S+f0\)/],
    ]) {
      await click(page, 'button', 'Export');
      assert.match(await saved('menuitem', name), content);
    }
    await click(page, 'button', 'Functions');
    assert.match(await saved('button', 'CSV'), /Low,High[^]*f1,,,samples,slower,[^]*drop f0/);

    await click(page, 'button', 'Notes');
    await page.getByRole('textbox', { name: 'Note' }).fill('f1 hashes twice');
    await click(page, 'button', 'Add note');
    await page.locator('.note-text').waitFor();
    await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: /^Swap/ }).click()]);
    assert.equal(await page.textContent('.note-text'), 'f1 hashes twice');
  }));

test('the CSV of a diff tells overloads apart', async (t) => {
  const site = await open(writeSides(1, () => 'main;_Z5parsei 900\nmain;_Z5parsed 100\n'));
  t.after(() => site.stop());
  await withPage(browser, `${site.url}?view=functions`, async (page) => {
    await settled(page);
    const [file] = await Promise.all([page.waitForEvent('download'), click(page, 'button', 'CSV')]);
    const csv = fs.readFileSync(await file.path(), 'utf8');
    assert.match(csv, /,900,900,.*,parse\(int\)\s*$/m);
    assert.match(csv, /,100,100,.*,parse\(double\)\s*$/m);
  });
});

test('a swap keeps the zoom, the open rows and the line, though their numbers differ', async (t) => {
  const url = await openBuilds(t, 13);
  const pathOfBig = async (link) =>
    (await (await fetch(`${link.replace('/diff/', '/ui/diff/')}/locate?function=big`)).json()).paths[0];
  const box = await pathOfBig(url);
  await withPage(browser, `${url}?fn=big&zoom=${box}&open=${box}&line=a.c:14`, async (page) => {
    await settled(page);
    await Promise.all([page.waitForEvent('load'), page.keyboard.press('x')]);
    const swapped = await pathOfBig(page.url().split('?')[0]);
    assert.notEqual(swapped, box);
    assert.deepEqual(
      ['zoom', 'open', 'line'].map((name) => addressed(page, name)),
      [swapped, swapped, 'a.c:11'],
    );
  });
});

test('profiles with no metric in common say so, and each has a link', async (t) => {
  const callgrind = (event) =>
    scratchFile(`${event}.out`, `# callgrind format\nevents: ${event}\nfn=f\n1 5\n`);
  const site = await open([callgrind('Ir'), callgrind('Bc')]);
  t.after(() => site.stop());
  await withPage(browser, site.url, async (page) => {
    await page.getByText('no metric in common').waitFor();
    await click(page, 'link', 'Open Bc.out');
    assert.match(page.url(), /\/p\//);
  });
});

test('an exported diff works from a file, and is grey when nothing changed', async () => {
  const file = path.join(scratch(), 'diff.html');
  ok(['diff', ...unchanged, '-o', file, '--title', 'Nightly <b>']);
  await withPage(browser, pathToFileURL(file).href, async (page) => {
    await graphDrawn(page);
    await settled(page);
    assert.match(await page.textContent('.verdict h2'), /^No change found/);
    assert.match(`${await page.title()} ${await text(page, 'h1')}`, /^Nightly <b>.* Nightly <b>/);
    assert.deepEqual(await colouredPixels(page), { red: 0, blue: 0 });
    await click(page, 'button', 'Functions');
    assert.match(await text(page, 'main'), /within noise/);
  });
});
