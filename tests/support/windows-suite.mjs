// What every kind of store must do with services' windows. store-suite.mjs describes a store.
import assert from 'node:assert/strict';
import test from 'node:test';
import { scratch, seeded } from './fireside.mjs';
import { assertRefused, eventually, metric, serverFor } from './server.mjs';
import { okOn, serve } from './store-suite.mjs';
import { DAY, HOUR, ingest, merged, now, PAST, plainSum, pprof, rolledUp, send, WEEK } from './windows.mjs';

/** Times near the edges of every level's spans, where a window could be lost or counted twice. */
function chooser(seed) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  const time = () =>
    PAST +
    pick([0, WEEK]) +
    pick([0, 0, DAY, 6 * HOUR]) +
    pick([0, HOUR]) +
    pick([0, 600]) +
    pick([-1, 0, 1, 299]);
  const sample = () => {
    const count = 1 + below(900);
    const stack = Array.from({ length: 1 + below(4) }, () => `f${below(3)}`).join(';');
    return [
      stack,
      [count, count * 1e7 + below(2)],
      pick([{}, { route: '/a' }, { route: '/b', host: 'own' }]),
    ];
  };
  const window = () => ({
    start: time(),
    labels: { host: pick(['a', 'b', 'c']), version: pick(['1', '2']) },
    samples: Array.from({ length: 1 + below(12) }, sample),
  });
  const range = () => {
    const [from, until] = [time(), time()].sort((a, b) => a - b);
    const labels = ['host=a', 'host=own', 'version=2', 'route=/a', 'route='].filter(() => random() < 0.2);
    return {
      service: 'shop',
      ...pick([
        { from, until },
        { from, until },
        { from: 0, until: now() },
      ]),
      labels,
    };
  };
  return { pick, below, window, range };
}

function deliver(server, { start, labels, samples }) {
  const name = `shop{host=${labels.host},version=${labels.version}}`;
  return send(server, name, start, pprof(samples), { format: 'pprof' });
}

async function assertSums(server, windows, range) {
  for (const [column, name] of ['samples', 'cpu'].entries()) {
    const sums = await merged(server, { ...range, metric: name });
    assert.deepEqual(sums, plainSum(windows, range, column), JSON.stringify(range));
  }
}

const cases = {
  async 'any range is the plain sum of its windows, through roll-ups, repeats and kill -9'(t, store, rounds) {
    const choose = chooser(21);
    const servers = await Promise.all([serve(t, store), serve(t, store)]);
    const windows = [];
    const check = () => assertSums(choose.pick(servers), windows, choose.range());
    const waiting = () => metric(servers[0], 'fireside_roll_ups_waiting');
    for (let round = 0; round < rounds; round++) {
      const fresh = Array.from({ length: 40 }, choose.window);
      const again = [...windows, ...fresh].filter(() => !choose.below(4));
      // One server dies while it takes them. What it did not acknowledge is sent again.
      const sending = [...fresh, ...again].map(async (window, index) => {
        await deliver(servers[index % 2], window).catch(() => deliver(servers[0], window));
        if (index === 10) await servers[1].stop('SIGKILL');
      });
      await Promise.all(sending);
      windows.push(...fresh);
      servers[1] = await serve(t, store);
      const before = await waiting();
      assert.ok(before > 0);
      while ((await waiting()) === before) await check();
      // A server that dies in a roll-up holds it for its lease, which only the long run can wait for.
      if (rounds > 2) {
        await servers[1].stop('SIGKILL');
        servers[1] = await serve(t, store);
      }
      while (await waiting()) await check();
      for (let i = 0; i < 15; i++) await check();
    }
    assert.match(okOn(store, 'check'), /sound: 0 profiles and the windows of 1 service/);
    const backup = scratch();
    okOn(store, 'backup', backup);
    const restored = await serverFor(t, [], { dir: backup });
    await deliver(restored, windows[0]);
    await assertSums(restored, windows, { service: 'shop', from: 0, until: now() });
  },

  async '--keep removes old windows and their roll-ups, and spares a snapshot'(t, store) {
    const first = await serve(t, store);
    await send(first, 'shop{host=gone}', PAST, 'main;old 3\n');
    await send(first, 'retired', PAST, 'main;old 4\n');
    await send(first, 'shop{host=kept}', now() - 60, 'main;new 5\n');
    const { id } = await first.json(`api/snapshots?service=shop&from=${PAST}&until=${PAST + 10}`, 'POST');
    await first.stop();

    const server = await serve(t, store, ['--keep', '1d']);
    assert.deepEqual(await merged(server, { service: 'shop', from: 0 }), { 'main;new': 5 });
    const { services } = await server.json('api/services');
    assert.deepEqual(
      services.map(({ name, labels }) => [name, labels]),
      [['shop', { host: ['kept'] }]],
    );
    await assertRefused(await ingest(server, 'shop', PAST, 'main 1\n'), 400, /--keep/);
    await server.stop();

    const keeper = await serve(t, store);
    assert.deepEqual(await merged(keeper, { service: 'shop', from: 0 }), { 'main;new': 5 });
    assert.equal((await keeper.fetch('api/merge?service=retired')).status, 404);
    const forgetful = await serve(t, store, ['--keep', '1s']);
    await eventually(async () => (await forgetful.fetch('api/merge?service=shop')).status === 404);
    assert.equal((await forgetful.json(`ui/p/${id}/graph`)).total, 3);
  },

  async 'too many series refuses one window, and harms no other'(t, store) {
    const server = await serve(t, store, ['--max-series', '3']);
    const start = now() - 30;
    const routes = (...names) => pprof(names.map((route) => ['main', [1, 10], { route }]));
    await send(server, 'shop', start, routes('a'));
    await assertRefused(
      await ingest(server, 'shop', start, routes('a', 'b', 'c')),
      400,
      /add 2 series.*--max-series/,
    );
    await send(server, 'shop', start + 10, routes('a', 'b'));
    await send(server, 'shop', start + 20, routes('b'));
    assert.deepEqual(await merged(server, { service: 'shop' }), { main: 4 });
    assert.deepEqual((await server.json('api/services')).services[0].labels, { route: ['a', 'b'] });
  },
};

export function testWindows(createStore, rounds) {
  for (const [name, body] of Object.entries(cases)) test(name, (t) => body(t, createStore(), rounds));
}

/** `local` and `shared` are stores. */
export async function assertWindowsMigrate(t, local, shared) {
  const choose = chooser(5);
  const windows = Array.from({ length: 30 }, choose.window);
  const from = await serverFor(t, [], { dir: local });
  const grow = (first, end) => Promise.all(windows.slice(first, end).map((window) => deliver(from, window)));
  const migrate = () => assert.match(okOn(shared, 'migrate', '--dir', local), /every window of 1 service/);
  await grow(0, 10);
  migrate();
  // Spans that were copied in part grow, and are rolled up: first here, and then on both sides.
  await grow(10, 20);
  await rolledUp(from);
  migrate();
  const to = await serve(t, shared);
  await deliver(to, windows[0]);
  await grow(20, 30);
  await Promise.all([rolledUp(from), rolledUp(to)]);
  migrate();
  migrate();
  await assertSums(to, windows, { service: 'shop', from: 0, until: now() });
  await rolledUp(to);
  for (let i = 0; i < 20; i++) await assertSums(to, windows, choose.range());
}
