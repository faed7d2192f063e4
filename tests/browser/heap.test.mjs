// The strip of live heap and resident memory.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { assertAccessible, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { ok, scratchFile } from '../support/fireside.mjs';
import { serverFor } from '../support/server.mjs';

const browser = await launchBrowser();
after(() => browser.close());

const SECOND = 1e9;
const heapMetric = (name) => ({ name, unit: 'bytes', basis: 'scaled', default: name === 'alloc-bytes' });
/** `settings` stays from the start, and `cache` is live from the fourth second to the eighth. */
const profile = {
  format: 'fireside',
  version: 1,
  header: { heap: 'sampled', duration_ns: 10 * SECOND },
  chunks: [
    {
      metrics: [
        { name: 'time', unit: 'nanoseconds', basis: 'scaled' },
        ...['alloc-bytes', 'peak-bytes', 'leak-bytes'].map(heapMetric),
      ],
      strings: ['settings', 'cache'],
      functions: { name: [1, 2] },
      frames: { function: [1, 2] },
      stacks: { parent: [0, 0], frame: [1, 2] },
      samples: {
        stack: [1, 2],
        time: [0, 4 * SECOND],
        error: [0, 10],
        weights: [
          [0, 0],
          [1024, 3072],
          [1024, 3072],
          [1024, 0],
        ],
      },
      frees: { stack: [2], allocated: [4 * SECOND], freed: [8 * SECOND], bytes: [3072], error: [10] },
      memory: {
        time: [0, 4, 8, 10].map((seconds) => seconds * SECOND),
        heap: [1024, 4096, 1024, 1024],
        resident: [8192, 12288, 12288, 12288],
      },
    },
  ],
};

test('a thinly sampled range says that it may miss a leak, and exports name the metric', async (t) => {
  const file = scratchFile('heap.json', JSON.stringify(profile));
  const live = (range) => ok(['report', file, '--metric', 'leak-bytes', '--range', range]);
  assert.match(live('3:9'), /slow leak may be missing.*--heap=exact/);
  assert.doesNotMatch(live('2:6'), /may be missing/);
  assert.match(ok(['convert', file, '--metric', 'peak-bytes', '--to', 'svg']), />Metric: peak-bytes\.</);
  const server = await serverFor(t);
  const id = await server.upload(JSON.stringify(profile));
  await withPage(browser, `${server.url}p/${id}?metric=leak-bytes&range=3:9`, (page) =>
    page.getByText('a slow leak may be missing').waitFor(),
  );
});

test('a range on the heap shows what stayed live, and the peak is a button', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(JSON.stringify(profile));
  await withPage(browser, `${server.url}p/${id}?view=functions`, async (page) => {
    const shown = async () => {
      await settled(page);
      const text = await page.locator('main.view').innerText();
      return ['settings', 'cache'].filter((name) => text.includes(name));
    };
    const plot = await page.getByRole('img', { name: /Live heap.*Peak 4\.00 KiB/ }).boundingBox();
    async function drag(from, to) {
      await page.mouse.move(plot.x + from * plot.width, plot.y + 30);
      await page.mouse.down();
      await page.mouse.move(plot.x + to * plot.width, plot.y + 30, { steps: 3 });
      await page.mouse.up();
    }
    await drag(0.2, 0.6);
    assert.equal(new URL(page.url()).searchParams.get('metric'), 'leak-bytes');
    assert.deepEqual(await shown(), ['cache']);
    assert.match(await page.locator('.cost.self').first().getAttribute('title'), /100% ± 20/);
    await assertAccessible(page);
    await drag(0.3, 0.9);
    assert.deepEqual(await shown(), []);

    await page.getByRole('button', { name: 'Peak 4.00 KiB' }).click();
    assert.deepEqual(await shown(), ['settings', 'cache']);
    assert.equal(new URL(page.url()).searchParams.get('metric'), 'peak-bytes');
  });
});
