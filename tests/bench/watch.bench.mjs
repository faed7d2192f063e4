// What leaving `watch` on costs: a Redis server under load, and the agent's own CPU time and memory.
// WATCH_MINUTES sets how long the memory is followed.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { environment, scratch } from '../support/fireside.mjs';
import { until } from '../support/recording.mjs';
import { startServer } from '../support/server.mjs';

const read = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
const threadsOf = (pid) => fs.readdirSync(`/proc/${pid}/task`);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function familyOf(pid) {
  const children = threadsOf(pid).flatMap((tid) => read(pid, `task/${tid}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap(familyOf)];
}

const cpuSeconds = (pids) =>
  sum(pids.flatMap((pid) => threadsOf(pid).map((tid) => parseInt(read(pid, `task/${tid}/schedstat`))))) / 1e9;
const mebibytes = (pids) =>
  sum(pids.map((pid) => +read(pid, 'smaps_rollup').match(/^Pss:\s*(\d+)/m)[1])) / 1024;

async function startRedis() {
  const socket = path.join(scratch(), 'redis');
  const flags = ['--port', '0', '--unixsocket', socket, '--requirepass', 'bench', '--save', ''];
  const child = spawn('redis-server', flags, { cwd: scratch(), stdio: 'ignore' });
  await until('Redis', () => fs.existsSync(socket));
  const load = (requests, tests) =>
    promisify(execFile)('redis-benchmark', [
      ...['-s', socket, '-a', 'bench', '-q', '-P', '64', '-c', '8', '-r', '10000'],
      ...['-n', `${requests}`, '-t', tests],
    ]);
  return { child, load };
}

async function watching(bench, server, pid, use) {
  const flags = ['--pid', `${pid}`, '--server', server.url, '--spool', scratch()];
  const agent = spawn(bench.binary, ['watch', ...flags], { env: environment, stdio: 'ignore' });
  await sleep(500);
  try {
    return await use(familyOf(agent.pid));
  } finally {
    agent.kill('SIGINT');
    await once(agent, 'exit');
  }
}

async function cpuForShortLoad({ child: { pid }, load }) {
  const before = cpuSeconds([pid]);
  await load(2e4, 'set,get,zadd');
  return cpuSeconds([pid]) - before;
}

/**
 * The machine's speed drifts within seconds, by far more than `watch` costs. So two servers take turns at a
 * short load while one is watched, and then change roles. These are the logarithms of the pairs' ratios.
 */
async function shortPairs(bench, server, twins) {
  const logs = [];
  for (const [watched, bare] of [twins, [twins[1], twins[0]]]) {
    await watching(bench, server, watched.child.pid, async () => {
      for (let pair = 0; pair < (bench.quick ? 100 : 1000); pair++) {
        const first = pair % 2 ? await cpuForShortLoad(bare) : 0;
        logs.push(Math.log((await cpuForShortLoad(watched)) / (first || (await cpuForShortLoad(bare)))));
      }
    });
  }
  return logs;
}

async function slowdown(bench, server, twins) {
  const logs = await shortPairs(bench, server, twins);
  const mean = sum(logs) / logs.length;
  const error = Math.sqrt(sum(logs.map((log) => (log - mean) ** 2)) / (logs.length - 1) / logs.length);
  const title = `Redis's CPU time for the same work, over the bare run's (± ${(200 * error).toFixed(1)})`;
  bench.target(title, 100 * Math.expm1(mean), { atMost: 1.5, unit: '%' });
}

async function footprint(bench, server, { child: { pid }, load }) {
  const minutes = Number(process.env.WATCH_MINUTES ?? (bench.quick ? 1 : 30));
  const loads = ['set,get', 'zadd,zpopmin', 'hset,incr', 'sadd,spop', 'mset'];
  await watching(bench, server, pid, async (agent) => {
    const before = { agent: cpuSeconds(agent), redis: cpuSeconds([pid]) };
    const sizes = [];
    for (const end = Date.now() + minutes * 60e3; Date.now() < end; sizes.push(mebibytes(agent)))
      await load(5e5, loads[sizes.length % loads.length]);
    const share = (cpuSeconds(agent) - before.agent) / (cpuSeconds([pid]) - before.redis);
    bench.target("the agent's CPU time, of its target's", 100 * share, { atMost: 1, unit: '%' });
    bench.target("the agent's memory at its most", Math.max(...sizes), { atMost: 50, unit: 'MiB' });
    const growth = sizes.at(-1) - sizes[sizes.length >> 1];
    bench.target(`its growth in the second half of ${minutes} minutes`, growth, { atMost: 1, unit: 'MiB' });
  });
}

export default async function (bench) {
  const server = await startServer(['--quiet']);
  const twins = [await startRedis(), await startRedis()];
  try {
    await slowdown(bench, server, twins);
    await footprint(bench, server, twins[0]);
  } finally {
    for (const { child } of twins) child.kill();
    await server.stop();
  }
}
