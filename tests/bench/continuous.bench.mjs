// Services' windows: how fast they are taken, how small they are kept, and how soon long ranges are drawn.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { launchBrowser, waitUntil, withPage } from '../support/browser.mjs';
import { binary, environment, ok, scratch, seeded } from '../support/fireside.mjs';
import { childrenOf, eventually, filesBelow, metric, startServer } from '../support/server.mjs';
import { DAY, HOUR, PAST, pprof, send, WEEK } from '../support/windows.mjs';

const DISTINCT = 60;
const HOSTS = 10;
const SENDERS = 32;
const COMMANDS = [
  'get,set',
  'lpush,lrange_100',
  'sadd,spop,hset',
  'zadd,zpopmin',
  'incr,mset',
  'ping_inline,get',
];

/** Redis under changing load. A second at 990 Hz has the samples of a ten-second window at 99 Hz. */
async function recordRedis(folder) {
  const socket = `${folder}/redis.sock`;
  const redis = ['redis-server', '--port', '0', '--unixsocket', socket, '--dir', folder, '--save', ''];
  const flags = ['--rate', '990', '--no-source', '-o', `${folder}/redis.json`];
  const recorder = spawn(binary, ['record', ...flags, '--', ...redis], { env: environment, stdio: 'ignore' });
  const finished = once(recorder, 'exit');
  await eventually(() => fs.existsSync(socket));
  for (let phase = 0; phase <= DISTINCT / 5; phase++) {
    const load = [
      '-t',
      COMMANDS[phase % COMMANDS.length],
      '-P',
      `${8 << (phase % 3)}`,
      '-r',
      '100000',
      '-n',
      '50000',
      '-l',
    ];
    await once(spawn('redis-benchmark', ['-s', socket, ...load], { stdio: 'ignore', timeout: 5000 }), 'exit');
  }
  await once(spawn('redis-cli', ['-s', socket, 'shutdown', 'nosave'], { stdio: 'ignore' }), 'exit');
  await finished;
  return Array.from({ length: DISTINCT }, (_, second) => {
    const file = `${folder}/${second}.pb.gz`;
    ok(['convert', `${folder}/redis.json`, '--range', `${second + 1}:${second + 2}`, '-o', file]);
    return fs.readFileSync(file);
  });
}

/** Windows of 3,500 samples each, drawn from a large generated profile. */
function synthesise(bench) {
  const lines = fs.readFileSync(bench.big(1e5), 'utf8').trim().split('\n');
  const stacks = lines.flatMap((line) =>
    Array(Number(line.split(' ').at(-1))).fill(line.replace(/ \d+$/, '')),
  );
  const random = seeded(1);
  return Array.from({ length: DISTINCT }, () => {
    const counts = new Map();
    for (let sample = 0; sample < 3500; sample++) {
      const stack = stacks[Math.floor(random() * stacks.length)];
      counts.set(stack, (counts.get(stack) ?? 0) + 1);
    }
    return pprof(
      [...counts].map(([stack, count]) => [stack, [count, count * 1e7]]),
      { level: 6 },
    );
  });
}

/** Sends each host's window for each of the times. */
async function sendAll(server, windows, times, hosts) {
  let next = 0;
  const sender = async () => {
    for (let index; (index = next++) < times.length * hosts;) {
      const [step, host] = [Math.floor(index / hosts), index % hosts];
      await send(server, `shop{host=web-${host}}`, times[step], windows[(step + 7 * host) % windows.length], {
        format: 'pprof',
      });
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, sender));
}

const every = (step, from, until) =>
  Array.from({ length: Math.ceil((until - from) / step) }, (_, index) => from + index * step);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

async function rolledUp(server) {
  while (await metric(server, 'fireside_roll_ups_waiting'))
    await new Promise((resolve) => setTimeout(resolve, 500));
}

/** Of the server and its workers, those that have ended too. */
function cpuSeconds(server) {
  const ticks = (pid) =>
    fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15).map(Number);
  return sum([server.child.pid, ...childrenOf(server, 'worker')].flatMap(ticks)) / 100;
}

async function ingestAndSize(bench, title, windows) {
  const server = await startServer(['--quiet']);
  const times = every(10, PAST, PAST + 600);
  // Only windows that all differ say how small they get.
  await sendAll(server, windows, times, 1);
  await rolledUp(server);
  const blobs = () => filesBelow(`${server.dir}/blobs`);
  await eventually(() => blobs().length === 1);
  const [stored, sent] = [
    fs.statSync(`${server.dir}/blobs/${blobs()[0]}`).size,
    sum(windows.map(({ length }) => length)),
  ];
  const each = (bytes) => Math.round(bytes / DISTINCT);
  bench.note(`${title}: a window is ${each(sent)} bytes as gzipped pprof, and ${each(stored)} stored`);
  bench.target(`${title}: stored, against gzipped pprof`, sent / stored, {
    atLeast: 5,
    unit: 'times smaller',
  });

  const [before, start] = [cpuSeconds(server), performance.now()];
  await sendAll(server, windows, every(10, PAST + WEEK, PAST + WEEK + 1200), HOSTS);
  const seconds = (performance.now() - start) / 1000;
  const taken = cpuSeconds(server) - before;
  await rolledUp(server);
  const rate = (time) => (120 * HOSTS) / time;
  bench.target(`${title}: windows taken in a second of CPU time`, rate(taken), {
    atLeast: 200,
    unit: 'windows',
  });
  bench.target(`${title}: the same, with rolling them up`, rate(cpuSeconds(server) - before), {
    unit: 'windows',
  });
  bench.target(`${title}: in a second on the clock, beside their senders`, rate(seconds), {
    unit: 'windows',
  });
  await server.stop();
}

async function longRanges(bench, windows, folder) {
  const server = await startServer(['--quiet']);
  // No edge is that of a roll-up. The earlier days are read only as roll-ups, so few windows make them.
  const until = PAST + 30 * DAY + 14 * HOUR + 25 * 60;
  const [day, month] = [until - DAY, until - 30 * DAY];
  const dense = bench.quick ? 120 : 10;
  await sendAll(
    server,
    windows,
    [
      ...every(dense, month - 300, month + HOUR),
      ...every(HOUR, month + HOUR, day),
      ...every(dense, day, until),
    ],
    HOSTS,
  );
  await rolledUp(server);
  const id = await server.upload(fs.readFileSync(`${folder}/redis.json`));

  const browser = await launchBrowser();
  let repeat = 0; // Each asks for a range that is not in the cache.
  const drawn = (path) => async () => {
    const drawnAt = () => performance.getEntriesByName('graph-drawn')[0]?.startTime;
    const wait = (page) => waitUntil(page, drawnAt).then(() => page.evaluate(drawnAt));
    return { seconds: (await withPage(browser, server.url + path(++repeat), wait, { atRest: true })) / 1000 };
  };
  const range = (from) => (shift) => `s/shop?from=${from + shift}&until=${until}`;
  const files = every(1, 0, 300).map((index) => `${folder}/${index % DISTINCT}.pb.gz`);
  const times = await bench.race(`${HOSTS} hosts, with a window every ${dense} s`, {
    'an ordinary link': drawn(() => `p/${id}`),
    'a day': drawn(range(day)),
    'thirty days': drawn(range(month)),
    'go tool pprof, 300 windows': ['go', 'tool', 'pprof', '-symbolize=none', '-proto', ...files],
  });
  const [ordinary, oneDay, thirty, peer] = Object.values(times).map(({ seconds }) => seconds);
  bench.target('a day is drawn, against an ordinary link', oneDay / ordinary, { atMost: 2 });
  bench.target(
    'a day is drawn, against go tool pprof',
    (peer * ((HOSTS * DAY) / dense / files.length)) / oneDay,
    { atLeast: 100, unit: 'times sooner' },
  );
  bench.target('thirty days, against one', thirty / oneDay, { atMost: 8 });
  await browser.close();
  await server.stop();
}

export default async function (bench) {
  const folder = scratch();
  const redis = await recordRedis(folder);
  await ingestAndSize(bench, 'Redis', redis);
  await ingestAndSize(bench, 'synthetic', synthesise(bench));
  await longRanges(bench, redis, folder);
}
