// Pyroscope's own client for Node, unchanged, against a server with a token.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import test from 'node:test';
import { root, scratchFile } from '../support/fireside.mjs';
import { eventually, serverFor } from '../support/server.mjs';
import { merged } from '../support/windows.mjs';

const TOKEN = 'correct-horse-battery-staple';
const HELD_BYTES = 64 << 20;

const PROGRAM = `
const Pyroscope = require(${JSON.stringify(`${root}/build/pyroscope/node_modules/@pyroscope/nodejs`)});
Pyroscope.init({
  serverAddress: process.argv[2], authToken: '${TOKEN}', appName: 'shop', tags: { region: 'eu' },
  flushIntervalMs: 2000, wall: { collectCpuTime: true },
});
Pyroscope.start();
const held = [];
function fillCache() { while (held.length < ${HELD_BYTES / 65536}) held.push(new Array(8192).fill(0.5)); }
function spin(rounds) { let sum = 0; for (let i = 0; i < rounds; i++) sum += Math.sqrt(i); held.sum = sum; }
function checkout() { spin(9e6); }
function browse() { spin(3e6); }
fillCache();
setInterval(() => {
  Pyroscope.wrapWithLabels({ route: '/checkout' }, checkout);
  Pyroscope.wrapWithLabels({ route: '/browse' }, browse);
}, 5);
`;

const through = (sums, name) =>
  Object.entries(sums).reduce((sum, [stack, weight]) => sum + (stack.includes(name) ? weight : 0), 0);

test('@pyroscope/nodejs sends CPU and heap profiles that show what the program did', async (t) => {
  const server = await serverFor(t, [], { token: TOKEN });
  const client = spawn('node', [scratchFile('shop.cjs', PROGRAM), server.url.replace(/\/$/, '')], {
    stdio: 'inherit',
  });
  t.after(() => client.kill('SIGKILL'));
  const service = async () => (await server.json('api/services')).services[0];
  await eventually(async () => {
    const { from, until } = (await service()) ?? {};
    return until - from >= 12;
  });
  const { labels, default_metric: usual } = await service();
  assert.deepEqual([usual, labels.region, labels.route], ['cpu', ['eu'], ['/browse', '/checkout']]);

  const cpu = await merged(server, { service: 'shop', metric: 'cpu' });
  const ratio = through(cpu, 'checkout') / through(cpu, 'browse');
  assert.ok(ratio > 2 && ratio < 4.5, `${ratio}`);
  const browsing = await merged(server, { service: 'shop', metric: 'wall', labels: ['route=/browse'] });
  assert.ok(through(browsing, 'browse') > 0.9 * through(browsing, ''));

  const heap = await merged(server, { service: 'shop', metric: 'inuse_space' });
  assert.ok(Math.abs(through(heap, 'fillCache') / HELD_BYTES - 1) < 0.3, `${through(heap, 'fillCache')}`);
  assert.doesNotMatch(server.log(), /ingest [45]\d\d/);
});
