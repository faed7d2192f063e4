// Trends: how often a step is put on the right commit, and how soon a long history is drawn.
import fs from 'node:fs';
import { launchBrowser, waitUntil, withPage } from '../support/browser.mjs';
import { trendRates } from '../support/histories.mjs';
import { startServer } from '../support/server.mjs';

const DISTINCT_PROFILES = 10;

function accuracy(bench) {
  for (const [title, noise, isPromised] of [
    ['3% drift', { drift: 0.03 }, true],
    ['8% drift', { drift: 0.08 }, true],
    ['erratic noise', { drift: 0.08, erratic: true }, false],
  ]) {
    const { found, marked } = trendRates(bench.quick ? 40 : 200, 1, noise);
    bench.target(`${title}: the step alone is marked`, 100 * found, {
      unit: '%',
      ...(isPromised && { atLeast: 90 }),
    });
    bench.target(`${title}: flat histories marked`, 100 * marked, {
      unit: '%',
      ...(isPromised && { atMost: 5 }),
    });
  }
}

async function longHistory(bench) {
  const commits = bench.quick ? 200 : 1000;
  const server = await startServer(['--quiet']);
  // Each upload of the same bytes is an entry with costs of its own, so a few files do for many commits.
  const profile = fs.readFileSync(bench.big(1e5));
  for (let commit = 0; commit < commits; commit++) {
    const body = Buffer.concat([profile, Buffer.from(`main ${1 + (commit % DISTINCT_PROFILES)}\n`)]);
    await server.upload(body, { name: 'nightly', labels: { commit: `${commit}` } });
  }
  const browser = await launchBrowser();
  const shown = (query, mark) => async () => {
    const shownAt = (name) => performance.getEntriesByName(name)[0]?.startTime;
    const wait = (page) => waitUntil(page, shownAt, mark).then(() => page.evaluate(shownAt, mark));
    return { seconds: (await withPage(browser, server.url + query, wait, { atRest: true })) / 1000 };
  };
  const title = `a trend of ${commits} commits of 100,000 samples`;
  const entrants = { library: shown('', 'library-shown'), trend: shown('?name=nightly', 'trend-shown') };
  const { library, trend } = await bench.race(title, entrants, { repeats: 9 });
  bench.target(`${title}, against the library page`, trend.seconds / library.seconds, { atMost: 2 });
  await browser.close();
  await server.stop();
}

export default async function (bench) {
  accuracy(bench);
  await longHistory(bench);
}
