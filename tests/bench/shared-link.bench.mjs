// How soon a large profile's link opens from PostgreSQL and S3, beside a local store.
import assert from 'node:assert/strict';
import { launchBrowser } from '../support/browser.mjs';
import { runAsync, startServer } from '../support/server.mjs';
import { startServices } from '../support/services.mjs';
import { openLink } from './viewer.bench.mjs';

async function push(server, file) {
  const { status, stdout, stderr } = await runAsync(['push', file, '--server', server.url]);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

export default async function (bench) {
  const file = bench.big(bench.samples);
  const services = await startServices();
  const store = services.createStore();
  const servers = [await startServer(['--quiet']), await store.start(['--quiet'])];
  const [local, warm] = await Promise.all(servers.map((server) => push(server, file)));
  const browser = await launchBrowser();
  for (const link of [local, warm]) await openLink(browser, link);
  const entrants = {
    local: () => openLink(browser, local),
    warm: () => openLink(browser, warm),
    async new() {
      const server = await store.start(['--quiet']);
      return openLink(browser, warm.replace(servers[1].url, server.url)).finally(() => server.stop());
    },
  };
  const results = await bench.race('a link, until the graph is painted', entrants, {
    repeats: bench.quick ? 3 : 5,
  });
  await Promise.all([browser.close(), ...servers.map((server) => server.stop())]);
  await services.stop();
  const ratio = (name) => results[name].seconds / results.local.seconds;
  bench.target('a shared store’s link on a warm server, against a local one', ratio('warm'), { atMost: 1.2 });
  bench.target('on a server that has never seen it', ratio('new'), { atMost: 3 });
}
