// A server under attack by its own users: every route on the worst profiles, and other people's
// latency meanwhile. Memory is what the server and its children hold that the kernel cannot drop.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { childrenOf, connect, foldedStacks, startServer } from '../support/server.mjs';
import { deepRecursion, manyFunctions, manyThreads } from '../support/worst-profiles.mjs';

const MEMORY_BYTES = 256 << 20;
const FORMATS = ['json', 'folded', 'svg', 'html', 'pprof', 'speedscope', 'callgrind', 'sample', 'dot'];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Reads the reply and drops it. Gives its status, or "cut". */
const get = (url, options = {}) =>
  new Promise((resolve) => {
    const finish = (reply) =>
      reply.resume().on('close', () => resolve(reply.complete ? reply.statusCode : 'cut'));
    http
      .get(url, { headers: { 'Accept-Encoding': 'gzip' }, ...options }, finish)
      .on('error', () => resolve('cut'));
  });

/** The dearest form of every route that reads a profile. */
function dearPaths(name, id, other) {
  const questions = [
    'graph?width=0&limit=500000',
    'graph?width=0&limit=500000&invert=1&q=.',
    'graph?t=fold-recursion:&t=hide-inlined:',
    'functions?limit=2000000000',
    'locate?q=.&limit=2000',
    `function?function=${name}`,
    `source?function=${name}`,
    'calls?nodes=200',
    'heat?q=.',
    'occurrence?q=.',
  ];
  const plain = ['meta', 'activity', 'timeline', 'threads', 'processes'];
  const exports = ['svg', 'html', 'markdown'].map((format) => `export?to=${format}`);
  const sides = [`${id}/${other}`, `${Array(100).fill(id)}/${Array(100).fill(other)}`];
  return [
    ...[...plain, ...questions].map((question) => `ui/p/${id}/${question}`),
    ...[...FORMATS, 'svg&invert=1'].map((format) => `ui/p/${id}/export?to=${format}`),
    ...sides.flatMap((both) =>
      ['summary', questions[1], questions[3], ...exports].map((each) => `ui/diff/${both}/${each}`),
    ),
    ...[`p/${id}`, `api/profiles/${id}/raw`, `api/profiles/${id}/pprof`, 'ui/library', 'api/trend'],
  ];
}

/** Samples until the function that it returns is called, which gives the peak in bytes. */
function watchMemory(server) {
  const anonymous = (pid) => {
    try {
      return 1024 * Number(fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/RssAnon:\s*(\d+)/)[1]);
    } catch {
      return 0; // It has ended.
    }
  };
  let peak = 0;
  const timer = setInterval(() => {
    const pids = [server.child.pid, ...childrenOf(server, 'worker')];
    peak = Math.max(
      peak,
      pids.map(anonymous).reduce((sum, bytes) => sum + bytes),
    );
  }, 50);
  return () => (clearInterval(timer), peak);
}

async function everyRoute(bench, server, paths) {
  const peak = watchMemory(server);
  const counts = {};
  const queue = paths.values();
  const client = async () => {
    for (const path of queue) {
      const status = await get(server.url + path);
      counts[status] = (counts[status] ?? 0) + 1;
    }
  };
  await Promise.all(Array.from({ length: 8 }, client));
  bench.note(`${paths.length} dear requests, 8 at a time; statuses: ${JSON.stringify(counts)}`);
  bench.target('peak memory, against --cache-memory', peak() / MEMORY_BYTES, { atMost: 2 });
  bench.target('requests that crashed', counts[500] ?? 0, { atMost: 0, unit: 'in all' });
  assert.equal((await server.json('healthz')).status, 'ok');
}

/** Eight clients that ask the dearest things, and 200 that stall, until the thread is told to stop. */
async function attack({ url, paths }) {
  const stallers = await Promise.all(Array.from({ length: 200 }, () => connect(url)));
  const head = 'GET /healthz HTTP/1.1\r\nX-Slow: ';
  stallers.forEach(({ socket }) => socket.write(head));
  setInterval(() => {
    stallers.forEach(async ({ socket }, index) => {
      if (!socket.destroyed) return socket.write('x');
      (stallers[index] = await connect(url)).socket.write(head);
    });
  }, 1000);
  let serial = 0;
  for (let client = 0; client < 8; client++) {
    (async () => {
      // The serial number keeps an answer from being found in a cache.
      for (let next = client * 7; ; next += 11)
        await get(`${url}${paths[next % paths.length]}&n=${serial++}`);
    })();
  }
  parentPort.postMessage('started');
}

/** Two people who open a link and zoom, a request every 5 ms. */
async function read(server, id, seconds) {
  const agent = new http.Agent({ keepAlive: true });
  const times = [];
  let failures = 0;
  const end = performance.now() + seconds * 1000;
  const person = async () => {
    while (performance.now() < end) {
      const graph = `ui/p/${id}/graph?width=${600 + Math.random() * 1200}`;
      for (const path of [`p/${id}`, `ui/p/${id}/meta`, graph, 'api/profiles']) {
        const start = performance.now();
        failures += (await get(server.url + path, { agent })) !== 200;
        times.push((performance.now() - start) / 1000);
        await sleep(5);
      }
    }
  };
  await Promise.all([person(), person()]);
  agent.destroy();
  times.sort((a, b) => a - b);
  return { seconds: times[Math.floor(times.length * 0.99)], failures };
}

async function othersLatency(bench, server, paths) {
  const id = await server.upload(foldedStacks(2000));
  const seconds = bench.quick ? 4 : 10;
  let failures = 0;
  let peakBytes = 0;
  await read(server, id, 1);
  const quiet = () => read(server, id, seconds / 2);
  const attacked = async () => {
    const asked = paths.filter((path) => path.includes('?'));
    const attackers = new Worker(new URL(import.meta.url), { workerData: { url: server.url, paths: asked } });
    await new Promise((resolve) => attackers.once('message', resolve));
    const result = await read(server, id, seconds);
    const peak = watchMemory(server); // Afterwards, since sampling would delay the readers.
    await sleep(1000);
    peakBytes = Math.max(peakBytes, peak());
    await attackers.terminate();
    await sleep(500);
    failures += result.failures;
    return result;
  };
  const title = 'other people’s 99th percentile';
  const results = await bench.race(title, { quiet, attacked }, { repeats: bench.quick ? 1 : 3 });
  const slowdown = results.attacked.seconds / results.quiet.seconds;
  bench.target(`${title} beside 8 dear clients and 200 stalling`, slowdown, { atMost: 5 });
  bench.target('their failed requests', failures, { atMost: 0, unit: 'in all' });
  bench.target('memory meanwhile, against --cache-memory', peakBytes / MEMORY_BYTES, { atMost: 2 });
}

export default async function (bench) {
  const server = await startServer([
    '--quiet',
    '--cache-memory',
    `${MEMORY_BYTES}`,
    '--query-timeout',
    '20s',
  ]);
  const pairs = {
    term: [deepRecursion(10_000), deepRecursion(9_999)],
    main: [manyFunctions(bench.samples), manyFunctions(bench.samples, 'g')],
    start_thread: [manyThreads(20_000), manyThreads(19_999)],
  };
  const paths = [];
  for (const [busiest, texts] of Object.entries(pairs)) {
    paths.push(...dearPaths(busiest, ...(await Promise.all(texts.map((text) => server.upload(text))))));
  }
  if (!process.env.SKIP_ROUTES) await everyRoute(bench, server, paths);
  if (!process.env.SKIP_LATENCY) await othersLatency(bench, server, paths);
  await server.stop();
}

if (!isMainThread) await attack(workerData);
