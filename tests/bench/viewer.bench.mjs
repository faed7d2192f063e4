// How soon the page draws and redraws a large profile in Chromium, beside speedscope on the same file.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { browserAtRest, graphDrawn, launchBrowser, settled, withPage } from '../support/browser.mjs';
import { root, scratch } from '../support/fireside.mjs';
import { pointInRow } from '../support/page.mjs';
import { startServer, startServing } from '../support/server.mjs';

const SPEEDSCOPE = path.join(root, 'tests/node_modules/speedscope/dist/release');
const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.wasm': 'application/wasm',
};
export const SCREEN = { viewport: { width: 1440, height: 900 } };

/** Serves speedscope, and the profile beside it, on loopback. */
async function serveSpeedscope(profile) {
  const server = http.createServer((request, response) => {
    const name = path.basename(new URL(request.url, 'http://localhost').pathname);
    const file = name === path.basename(profile) ? profile : path.join(SPEEDSCOPE, name);
    if (!fs.existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { 'Content-Type': TYPES[path.extname(name)] ?? 'text/plain' });
    fs.createReadStream(file).pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** From the start of navigation to the frame after speedscope names the profile in its title. */
async function openInSpeedscope(browser, profile) {
  const server = await serveSpeedscope(profile);
  const page = await browser.newPage(SCREEN);
  try {
    const name = path.basename(profile);
    await browserAtRest(browser);
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html#profileURL=${name}&title=${name}`);
    await page.waitForFunction((title) => document.title.includes(title), name, { timeout: 900_000 });
    const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
    return { seconds: (await page.evaluate(nextFrame)) / 1000 };
  } finally {
    await page.close();
    server.close();
  }
}

/** With an empty browser cache. `bytes` counts everything up to the picture and for two seconds after. */
export function openLink(browser, url, lingers = false) {
  const use = async (page) => {
    await graphDrawn(page);
    if (lingers) await page.waitForTimeout(2000);
    return page.evaluate(() => ({
      seconds: performance.getEntriesByName('graph-drawn')[0].startTime / 1000,
      bytes: performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0),
    }));
  };
  return withPage(browser, url, use, { ...SCREEN, atRest: true });
}

/** From starting the command with an empty store until the picture, in a browser that is already running. */
export async function openColdFiles(browser, ...profiles) {
  const began = performance.now();
  const command = ['open', ...profiles, '--no-browser', '--listen', '127.0.0.1:0'];
  const server = await startServing(command, { env: { XDG_DATA_HOME: scratch() } });
  const listening = (performance.now() - began) / 1000;
  const { seconds } = await openLink(browser, server.url).finally(() => server.stop());
  return { seconds: listening + seconds };
}

/** From the last key or click of `act` until the graph is painted from the answer to it. */
export async function timeRedraw(page, act, pauseMs) {
  await settled(page);
  await page.waitForTimeout(pauseMs);
  await page.evaluate(() => {
    for (const type of ['keydown', 'input', 'pointerup']) {
      addEventListener(type, () => performance.clearMarks() ?? performance.mark('acted'), true);
    }
  });
  await act(page);
  await graphDrawn(page);
  const ms = await page.evaluate(() => performance.measure('redraw', 'acted', 'graph-drawn').duration);
  return { seconds: ms / 1000 };
}

/**
 * An entrant for each interaction, which `redraw(url, act)` times. Each round asks something new, so that
 * the server cannot answer from what it remembers.
 */
export async function interactions(server, id, timedId, redraw) {
  const [link, timedLink] = [id, timedId].map((each) => `${server.url}p/${each}`);
  const { subjects } = await server.json(`ui/p/${id}/functions?sort=total&limit=40`);
  const heaviest = subjects.name.slice(1);
  let round = 0;
  const selectThen = (key) => async (page) => {
    await page.mouse.click(...(await pointInRow(page, 3 + (round++ % 5), 0.001)));
    await settled(page);
    await page.keyboard.press(key);
  };
  const narrowRange = async (page) => {
    await page.getByRole('slider', { name: 'Range start' }).press('Shift+ArrowRight');
  };
  return {
    zoom: () => redraw(link, selectThen('Enter')),
    search: () =>
      redraw(link, (page) => page.getByRole('searchbox').fill(heaviest[round++ % heaviest.length])),
    invert: () => redraw(link, (page) => page.keyboard.press('i')),
    range: () => redraw(`${timedLink}?range=${(++round / 1e4).toFixed(4)}:`, narrowRange),
    transform: () =>
      redraw(`${link}?fn=${encodeURIComponent(heaviest[round++ % heaviest.length])}`, (page) =>
        page.keyboard.press('m'),
      ),
  };
}

export default async function (bench) {
  const profile = bench.big(bench.samples);
  const browser = await launchBrowser(['--enable-unsafe-swiftshader']);
  let server = await startServer();
  const upload = (file) => server.upload(fs.readFileSync(file));
  try {
    const [large, timed] = [await upload(profile), await upload(bench.big(bench.samples, 'cpuprofile'))];
    const tiny = await server.upload('main;parse 3\nmain;write 1\n');
    const linkTo = (id) => `${server.url}p/${id}`;
    await openLink(browser, linkTo(tiny)); // The browser's own first page is slow, whatever it is.
    const afterRestart = async () => {
      await server.stop();
      server = await startServer([], { dir: server.dir });
      return openLink(browser, linkTo(large));
    };
    const opened = await bench.race(
      `Until drawn, ${bench.samples.toLocaleString('en-US')} samples`,
      {
        speedscope: () => openInSpeedscope(browser, profile),
        'first link after a restart': afterRestart,
        'stored link': () => openLink(browser, linkTo(large)),
        'link to a tiny profile': () => openLink(browser, linkTo(tiny)),
        'fireside open, from the file': () => openColdFiles(browser, profile),
      },
      { slow: ['speedscope'] },
    );
    const peer = opened.speedscope.seconds;
    for (const name of ['stored link', 'first link after a restart']) {
      bench.target(`${name}, sooner than speedscope`, peer / opened[name].seconds, { atLeast: 100 });
      bench.target(
        `${name}, against a tiny profile`,
        opened[name].seconds / opened['link to a tiny profile'].seconds,
        { atMost: 2 },
      );
    }
    const { bytes } = await openLink(browser, linkTo(large), true);
    bench.target('stored link, transferred in all', bytes / 1000, { atMost: 300, unit: 'KB' });
    bench.target(
      'fireside open, sooner than speedscope',
      peer / opened['fireside open, from the file'].seconds,
      { atLeast: 20 },
    );

    const inNewWindow = (url, act) =>
      withPage(browser, url, (page) => timeRedraw(page, act, 1500), { ...SCREEN, atRest: true });
    const entrants = await interactions(server, large, timed, inNewWindow);
    const redrawn = await bench.race('Until redrawn', entrants, { repeats: bench.quick ? 1 : 3 });
    for (const [name, { seconds }] of Object.entries(redrawn)) {
      const atLeast = name === 'zoom' || name === 'search' ? 200 : 100;
      bench.target(`${name}, quicker than speedscope opens the file`, peer / seconds, { atLeast });
    }
  } finally {
    await Promise.all([browser.close(), server.stop()]);
  }
}
