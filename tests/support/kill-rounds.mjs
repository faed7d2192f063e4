// Three servers behind nginx, while a server, the database or the bucket is killed again and again.
import assert from 'node:assert/strict';
import { seeded } from './fireside.mjs';
import { eventually, foldedStacks } from './server.mjs';
import { freePort, startNginx, startServices } from './services.mjs';
import { contentsOf, runOn, TOKEN } from './store-suite.mjs';

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Clients that remember what was acknowledged, and check every answer against it. */
function createClients(url, random) {
  const kept = new Map();
  const deleted = new Set();
  const unsure = new Set(); // Asked to be deleted, with no answer yet.
  const counts = { uploads: 0, notes: 0, deletes: 0, reads: 0, failures: 0 };
  const pick = ([...ids]) => ids[Math.floor(random() * ids.length)];
  let serial = 0;

  /** Null if the service was away, which is the only failure allowed. */
  async function ask(path, init) {
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const read = async (reply) => ({ status: reply.status, text: await reply.text() });
    const reply = await fetch(url + path, { ...init, headers })
      .then(read)
      .catch(() => null);
    if (reply && ![502, 503].includes(reply.status)) {
      assert.ok([200, 201, 204, 404].includes(reply.status), `${path}: ${reply.status} ${reply.text}`);
      return reply;
    }
    counts.failures++;
    return pause(30).then(() => null);
  }

  // Half of the uploads repeat a few files, so that they race with deletions of the same bytes.
  async function upload() {
    const lines = random() < 0.5 ? 1 + (serial % 4) : 5 + (serial % 3000);
    const reply = await ask(`api/profiles?name=p${serial++}`, { method: 'POST', body: foldedStacks(lines) });
    if (!reply) return;
    kept.set(JSON.parse(reply.text).id, { lines, notes: [] });
    counts.uploads++;
  }

  async function remove() {
    const id = pick(unsure) ?? pick([...kept.keys()].slice(20).slice(-6));
    if (!id) return;
    const wasKept = kept.delete(id);
    unsure.add(id);
    const reply = await ask(`api/profiles/${id}`, { method: 'DELETE' });
    if (!reply) return;
    if (wasKept && reply.status === 204) counts.deletes++;
    unsure.delete(id);
    deleted.add(id);
  }

  async function annotate() {
    const [id, text] = [pick(kept.keys()), `note ${serial++}`];
    const reply =
      id && (await ask(`api/profiles/${id}/notes`, { method: 'POST', body: JSON.stringify({ text }) }));
    if (!reply || !kept.has(id)) return;
    assert.equal(reply.status, 201);
    kept.get(id).notes.push(text);
    counts.notes++;
  }

  async function read() {
    const [id, gone] = [pick(kept.keys()), pick(deleted)];
    const wantsRaw = random() < 0.5;
    const reply = id && (await ask(wantsRaw ? `api/profiles/${id}/raw` : `ui/p/${id}/graph`));
    if (reply && kept.has(id)) {
      const { lines } = kept.get(id);
      if (wantsRaw) assert.equal(reply.text, foldedStacks(lines));
      else assert.equal(JSON.parse(reply.text).total, lines, reply.text);
      counts.reads++;
    }
    if (gone) assert.equal((await ask(`ui/p/${gone}/graph`))?.status ?? 404, 404);
  }

  return { kept, deleted, counts, actions: [upload, upload, upload, remove, annotate, read, read] };
}

async function assertWhole(store, servers, { kept, deleted }) {
  const contents = await contentsOf(servers[0]);
  for (const [id, { lines, notes }] of kept) {
    assert.equal(atob(contents[id]?.raw ?? ''), foldedStacks(lines), id);
    const texts = contents[id].notes.map(({ text }) => text);
    for (const text of notes) assert.ok(texts.includes(text), text);
  }
  for (const id of deleted) {
    assert.equal(contents[id], undefined);
    for (const server of servers) assert.equal((await server.fetch(`ui/p/${id}/graph`)).status, 404);
  }
  await eventually(() => store.sql("SELECT count(*) FROM objects WHERE state <> 'live'") === '0');
  const { status, stderr } = runOn(store, 'check');
  assert.deepEqual([status, stderr], [0, '']);
  const digests = new Set(Object.values(contents).map(({ sha256 }) => sha256));
  assert.equal(store.files().length, digests.size);
  for (const file of store.files('derived')) assert.ok(digests.has(file.match(/\w{64}/)[0]), file);
}

async function killInTurn(rounds, { postgres, minio, createStore }, { nginx, ports, servers }) {
  const store = createStore();
  async function startServer(index) {
    const flags = [
      '--listen',
      `127.0.0.1:${ports[index]}`,
      '--base-url',
      nginx.url,
      '--cache-disk',
      '5M',
      '-q',
    ];
    servers[index] = await store.start(flags, { token: TOKEN, dir: servers[index]?.dir });
  }
  await Promise.all([0, 1, 2].map(startServer));
  const victims = [0, 1, 2].map((i) => ({
    kill: () => servers[i].stop('SIGKILL'),
    start: () => startServer(i),
  }));
  victims.push(postgres, minio);

  const { kept, deleted, counts, actions } = createClients(nginx.url, seeded(16));
  const random = seeded(50);
  let isBusy = true;
  const clients = Promise.all(
    actions.map(async (act) => {
      while (isBusy) await act().then(() => pause(10));
    }),
  ).finally(() => (isBusy = false));
  clients.catch(() => {}); // It is awaited below.
  for (let round = 0; round < rounds && isBusy; round++) {
    const before = counts.uploads;
    await eventually(() => counts.uploads >= before + 8 || !isBusy);
    await pause(random() * 50);
    const victim = victims[round % victims.length];
    await victim.kill();
    await pause(random() * 200);
    await victim.start();
  }
  isBusy = false;
  await clients;
  assert.ok(Math.min(...Object.values(counts)) >= rounds, JSON.stringify(counts));
  await assertWhole(store, servers, { kept, deleted });
  return counts;
}

/**
 * Fails if anything acknowledged is lost, a deleted link returns, or an orphan stays. Every five rounds
 * kill each of the five once. Returns how many requests of each kind were answered, and how many failed.
 */
export async function survivesKills(rounds) {
  const services = await startServices();
  const ports = [await freePort(), await freePort(), await freePort()];
  const nginx = await startNginx(ports);
  const servers = [];
  try {
    return await killInTurn(rounds, services, { nginx, ports, servers });
  } finally {
    await Promise.all([services.stop(), nginx.kill(), ...servers.map((server) => server.stop('SIGKILL'))]);
  }
}
