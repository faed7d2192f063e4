// The server under load: readers while a large file imports, and a store of many profiles.
import assert from 'node:assert/strict';
import http from 'node:http';
import { launchBrowser, waitUntil, withPage } from '../support/browser.mjs';
import { foldedStacks, runAsync, startServer } from '../support/server.mjs';

const CLIENTS = 64;

/** Keeps every client asking until `work` ends. Returns the 99th percentile, and how many failed. */
async function readUntil(server, id, work) {
  const agent = new http.Agent({ keepAlive: true });
  const get = (path) =>
    new Promise((resolve) => {
      const options = { agent, headers: { 'Accept-Encoding': 'gzip' } };
      const finish = (reply) => reply.resume().on('end', () => resolve(reply.statusCode === 200));
      http.get(server.url + path, options, finish).on('error', () => resolve(false));
    });
  const times = [];
  let failures = 0;
  let isDone = false;
  const client = async () => {
    while (!isDone) {
      // The graph is asked at ever new widths, so that it is worked out and not found in a cache.
      const graph = `ui/p/${id}/graph?width=${600 + (times.length % 1200)}`;
      for (const path of [`p/${id}`, `ui/p/${id}/meta`, graph, 'api/profiles']) {
        const start = performance.now();
        if (!(await get(path))) failures++;
        times.push((performance.now() - start) / 1000);
      }
    }
  };
  await Promise.all([work.finally(() => (isDone = true)), ...Array.from({ length: CLIENTS }, client)]);
  agent.destroy();
  times.sort((a, b) => a - b);
  return { seconds: times[Math.floor(times.length * 0.99)], failures, requests: times.length };
}

async function readersDuringImport(bench) {
  const server = await startServer(['--quiet']);
  const id = await server.upload(foldedStacks(2000));
  const file = bench.big(bench.samples);
  let failures = 0;
  const load = async (work) => {
    const result = await readUntil(server, id, work);
    failures += result.failures;
    return result;
  };
  const importing = async () => {
    const start = performance.now();
    const pushed = runAsync(['push', file, '--server', server.url]);
    const result = await load(pushed);
    const { status, stdout, stderr } = await pushed;
    assert.equal(status, 0, stderr);
    const pushSeconds = (performance.now() - start) / 1000;
    await server.json(`api/profiles/${stdout.trim().split('/').pop()}`, 'DELETE');
    return { ...result, pushSeconds };
  };
  const alone = () => load(new Promise((resolve) => setTimeout(resolve, 3000)));
  const title = `99th percentile of ${CLIENTS} readers`;
  const results = await bench.race(title, { alone, importing }, { repeats: bench.quick ? 1 : 3 });
  await server.stop();
  const slowdown = results.importing.seconds / results.alone.seconds;
  bench.target('readers alone', results.alone.requests / 3, { unit: 'requests/s' });
  bench.target('the push, under that load', results.importing.pushSeconds, { unit: 's' });
  bench.target(`${title} during an import, against none`, slowdown, { atMost: 5 });
  bench.target('failed requests', failures, { atMost: 0, unit: 'in all' });
}

/** The folder of a store with `count` labelled entries, which share 100 distinct files. */
async function storeOf(count) {
  const server = await startServer(['--quiet']);
  let next = 0;
  const uploader = async () => {
    for (let number; (number = next++) < count;) {
      const labels = { branch: `branch-${number % 7}`, commit: `c${number >> 2}` };
      await server.upload(foldedStacks(60, `run${number % 100}`), { name: `job ${number}`, labels });
    }
  };
  await Promise.all([uploader(), uploader(), uploader()]);
  await server.stop();
  return server.dir;
}

async function manyProfiles(bench) {
  const many = bench.quick ? 1000 : 10_000;
  const stores = { few: await storeOf(100), many: await storeOf(many) };
  const browser = await launchBrowser();
  const startUp = async (dir) => {
    const start = performance.now();
    const server = await startServer([], { dir });
    const seconds = (performance.now() - start) / 1000;
    await server.stop();
    return { seconds };
  };
  const libraryPage = async (dir) => {
    const server = await startServer([], { dir });
    const shownAt = () => performance.getEntriesByName('library-shown')[0]?.startTime;
    const ms = await withPage(browser, server.url, (page) =>
      waitUntil(page, shownAt).then(() => page.evaluate(shownAt)),
    );
    await server.stop();
    return { seconds: ms / 1000 };
  };
  for (const [title, measure] of Object.entries({ 'start-up': startUp, 'the library page': libraryPage })) {
    const entrants = { few: () => measure(stores.few), many: () => measure(stores.many) };
    const results = await bench.race(title, entrants, { repeats: 7 });
    bench.target(`${title} with ${many} profiles, against 100`, results.many.seconds / results.few.seconds, {
      atMost: 2,
    });
  }
  await browser.close();
}

export default async function (bench) {
  await readersDuringImport(bench);
  await manyProfiles(bench);
}
