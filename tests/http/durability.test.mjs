// What was acknowledged survives crashes, full disks, damaged caches and new releases.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import test from 'node:test';
import { fixture, ok, run, scratch, seeded } from '../support/fireside.mjs';
import { eventually, filesBelow, foldedStacks, serverFor, startServer } from '../support/server.mjs';

const SMALL = 'main;parse 3\nmain;emit 4\n';
const post = (server, body) => server.fetch('api/profiles', { method: 'POST', body });
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

test('50 rounds of kill -9 during uploads lose nothing that was acknowledged', async (t) => {
  const dir = scratch();
  const random = seeded(6);
  const sent = new Map();
  const acknowledged = [];
  for (let round = 0; round < 50; round++) {
    const server = await startServer([], { dir });
    // Node 20's fetch never settles if its first connection breaks while it loads its HTTP parser.
    if (round === 0) await server.json('api/profiles');
    const before = acknowledged.length;
    const keepUploading = async () => {
      for (;;) {
        const name = `upload_${sent.size}`;
        sent.set(name, foldedStacks(1 + (sent.size % 7) * 300, name));
        acknowledged.push(await server.upload(sent.get(name), { name }));
      }
    };
    const uploaders = Promise.allSettled([keepUploading(), keepUploading(), keepUploading()]);
    if (round % 5) await eventually(() => acknowledged.length > before);
    await pause(random() * 20);
    await server.stop('SIGKILL');
    // Only a broken connection may have ended them, never a refusal.
    for (const { reason } of await uploaders) assert.notEqual(reason.code, 'ERR_ASSERTION', reason.message);
  }

  const server = await serverFor(t, [], { dir });
  const { profiles } = await server.json('api/profiles?limit=1000');
  assert.deepEqual(
    acknowledged.filter((id) => !profiles.some((profile) => profile.id === id)),
    [],
  );
  for (const { id, name, total } of profiles) {
    assert.equal(await (await server.fetch(`api/profiles/${id}/raw`)).text(), sent.get(name));
    assert.equal((await server.json(`ui/p/${id}/functions?limit=1`)).total, total);
  }
  await server.stop();
  assert.equal(filesBelow(`${dir}/blobs`).length, profiles.length);
  assert.deepEqual(filesBelow(`${dir}/drafts`), []);
  assert.match(ok(['check', dir]), /sound/);
});

test('the bytes and their folder are synced before the entry, and the entry before the reply', async (t) => {
  const trace = `${scratch()}/trace`;
  const calls = 'trace=fsync,fdatasync,rename,renameat,renameat2,sendmsg,sendto';
  const server = await serverFor(t, [], { wrapper: ['strace', '-D', '-f', '-y', '-e', calls, '-o', trace] });
  await server.upload(SMALL);
  await eventually(() => fs.readFileSync(trace, 'utf8').includes('201 Created'));
  const order =
    /fsync\(\d+<\S+draft-[^]*rename.*\/blobs\/[^]*fsync\(\d+<\S+\/blobs\/\w\w>[^]*sync\(\d+<\S+-wal>[^]*201 Created/;
  assert.match(fs.readFileSync(trace, 'utf8'), order);
});

const ON_SMALL_DISK = ['unshare', '-rm', 'sh', '-c', 'mount -t tmpfs -o size=3m tmpfs "$0" && exec "$@"'];
const canMount = spawnSync(ON_SMALL_DISK[0], [...ON_SMALL_DISK.slice(1), scratch(), 'true']).status === 0;

test(
  'a full disk answers 507, and deleting makes room',
  { skip: !canMount && 'no user namespaces' },
  async (t) => {
    const dir = scratch();
    const server = await serverFor(t, [], { dir, wrapper: [...ON_SMALL_DISK, dir] });
    assert.equal((await post(server, foldedStacks(100_000))).status, 507);
    const ids = [];
    let reply;
    while ((reply = await post(server, foldedStacks(3000, `run${ids.length}`))).ok)
      ids.push((await reply.json()).id);
    assert.equal(reply.status, 507);
    assert.match((await reply.json()).error, /space/);
    assert.equal((await server.json('api/profiles')).total, ids.length);
    assert.equal((await server.json(`ui/p/${ids[0]}/graph`)).total, 3000);
    for (const id of ids) await server.json(`api/profiles/${id}`, 'DELETE');
    await server.upload(foldedStacks(3000, 'afterwards'));
  },
);

test('a write that fails midway answers 507, for the bytes and for their index', async (t) => {
  const server = await serverFor(t, [], { wrapper: ['prlimit', '--fsize=500000'] });
  for (const lines of [50_000, 12_000]) assert.equal((await post(server, foldedStacks(lines))).status, 507);
  await server.upload(SMALL);
  assert.deepEqual(filesBelow(`${server.dir}/drafts`), []);
  assert.equal((await server.json('api/profiles')).total, 1);
});

test('a damaged or missing index is made again, even under a running server', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(foldedStacks(2000));
  const index = `${server.dir}/cache/${filesBelow(`${server.dir}/cache`)[0]}`;
  const good = fs.readFileSync(index);
  const harms = [
    () => fs.writeFileSync(index, Buffer.from(good).fill(7, good.length >> 1, (good.length >> 1) + 64)),
    () => fs.truncateSync(index, 100),
  ];
  for (const [attempt, harm] of harms.entries()) {
    harm();
    assert.equal((await server.json(`ui/p/${id}/graph?width=${100 + attempt}`)).total, 2000);
    assert.equal(fs.statSync(index).size, good.length);
  }
  await server.stop();
  fs.rmSync(`${server.dir}/cache`, { recursive: true });
  const restarted = await serverFor(t, [], { dir: server.dir });
  const answers = await Promise.all([1, 2, 3].map(() => restarted.json(`ui/p/${id}/graph`)));
  assert.deepEqual(
    answers.map(({ total }) => total),
    [2000, 2000, 2000],
  );
});

/** A store as the first release wrote it. The fixture must never be made again. */
function firstStore() {
  const dir = scratch();
  execFileSync('tar', ['-xzf', fixture('store-version-1.tar.gz'), '-C', dir]);
  return dir;
}

test('a version 1 store still opens, with its links, labels and notes', async (t) => {
  const server = await serverFor(t, [], { dir: firstStore() });
  const [profile] = (await server.json('ui/library?label=branch=main')).profiles;
  assert.deepEqual(
    [profile.id, profile.name, profile.pinned],
    ['4f9971adac4acfea46767b9e17d5c935', 'nightly', true],
  );
  assert.equal((await server.json(`api/profiles/${profile.id}/notes`)).notes[0].function, 'parse');
  assert.equal((await server.json(`ui/p/${profile.id}/graph`)).total, 7);
  await server.upload('main 1\n');
});

test('a store from a newer release, or without its catalogue, is refused untouched', () => {
  const USER_VERSION = 60;
  const harms = [
    [
      /newer release/,
      (file) => fs.writeFileSync(file, fs.readFileSync(file).fill(99, USER_VERSION + 3, USER_VERSION + 4)),
    ],
    [/catalogue/, (file) => fs.rmSync(file)],
    [/damaged/, (file) => fs.writeFileSync(file, 'not a database, and long enough to tell'.repeat(9))],
  ];
  for (const [reason, harm] of harms) {
    const dir = firstStore();
    harm(`${dir}/catalogue.sqlite`);
    const contents = () => filesBelow(dir).map((file) => [file, fs.readFileSync(`${dir}/${file}`)]);
    const before = contents();
    for (const command of [['serve', '--listen', '0'], ['check'], ['backup', scratch()]]) {
      const { status, stderr } = run([...command, '--dir', dir]);
      assert.equal(status, 2);
      assert.match(stderr, reason);
    }
    assert.deepEqual(contents(), before);
  }
});

test('--keep removes old profiles, but not those with a pin or a note', async (t) => {
  const first = await serverFor(t);
  const ids = [];
  for (const name of ['plain', 'pinned', 'noted']) ids.push(await first.upload(`${name} 1\n`, { name }));
  await first.json(`api/profiles/${ids[1]}`, 'PATCH', { pinned: true });
  await first.json(`api/profiles/${ids[2]}/notes`, 'POST', { text: 'keep this' });
  await first.stop();
  const patient = await serverFor(t, ['--keep', '1d'], { dir: first.dir });
  await patient.stop();
  assert.equal(filesBelow(`${first.dir}/blobs`).length, 3);

  const server = await serverFor(t, ['--keep', '10ms'], { dir: first.dir });
  await eventually(() => filesBelow(`${first.dir}/blobs`).length === 2);
  assert.deepEqual(
    (await server.json('api/profiles')).profiles.map(({ name }) => name),
    ['noted', 'pinned'],
  );
});
