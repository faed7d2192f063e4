// A store in PostgreSQL and S3: the suite for every kind, and what only this kind must do.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { pipeline } from 'node:stream';
import test, { after } from 'node:test';
import { binary, environment, run, scratch } from '../support/fireside.mjs';
import {
  assertRefused,
  eventually,
  filesBelow,
  foldedStacks,
  listenFor,
  serverFor,
} from '../support/server.mjs';
import { freePort, startServices } from '../support/services.mjs';
import {
  assertHolds,
  contentsOf,
  KEEP_TRASH,
  okOn,
  runOn,
  serve,
  storeOfVersion,
  testStore,
  TOKEN,
} from '../support/store-suite.mjs';
import { assertWindowsMigrate, testWindows } from '../support/windows-suite.mjs';
import { testSymbols } from '../support/symbols-suite.mjs';

const { postgres, minio, createStore, stop } = await startServices();
after(stop);
const post = (server, body) => server.fetch('api/profiles', { method: 'POST', body });
/** With this, a server fails any import that it tries. */
const CANNOT_IMPORT = ['--import-timeout', '1ns'];

testStore(createStore, 60);
testWindows(createStore, 3);
test('windows migrate once, however often that is run', (t) =>
  assertWindowsMigrate(t, scratch(), createStore()));
testSymbols(createStore);

test('a new server takes an index from the bucket, and replaces one that is damaged', async (t) => {
  const store = createStore();
  const id = await (await serve(t, store)).upload(foldedStacks(50_000));
  const open = async (flags) => (await serve(t, store, flags)).fetch(`ui/p/${id}/graph`);
  assert.equal((await (await open(CANNOT_IMPORT)).json()).total, 50_000);
  for (const harm of [(file) => store.write(file, 'rubbish'), store.remove]) {
    await eventually(() => store.files('derived').length === 1);
    harm(store.files('derived')[0]);
    await assertRefused(await open(CANNOT_IMPORT), 413, /--import-timeout/);
    assert.equal((await open([])).status, 200);
    assert.equal((await open(CANNOT_IMPORT)).status, 200);
  }
});

test('--dir is a cache within --cache-disk, and drops what another server deleted', async (t) => {
  const store = createStore();
  const writer = await serve(t, store);
  const reader = await serve(t, store, ['--cache-disk', '1M', '--cache-memory', '1K', '--keep-trash', '1s']);
  const ids = [];
  for (let i = 0; i < 12; i++) ids.push(await writer.upload(foldedStacks(2000, `run${i}`)));
  const sizes = () => filesBelow(reader.dir).map((file) => fs.statSync(`${reader.dir}/${file}`).size);
  for (const [width, id] of [...ids, ...ids].entries()) {
    assert.equal((await reader.json(`ui/p/${id}/graph?width=${500 + width}`)).total, 2000);
    assert.equal((await (await reader.fetch(`api/profiles/${id}/raw`)).text()).split('\n').length, 2001);
    assert.ok(sizes().reduce((sum, size) => sum + size) <= 1 << 20);
  }
  assert.ok(sizes().length < 24);
  for (const id of ids) await writer.json(`api/profiles/${id}`, 'DELETE');
  await eventually(() => filesBelow(reader.dir).length === 0);
  assert.deepEqual(store.files(''), []);
});

for (const [name, service] of Object.entries({ database: postgres, bucket: minio })) {
  const outages = {
    killed: [service.kill, service.start],
    frozen: [() => service.signal('SIGSTOP'), () => service.signal('SIGCONT')],
  };
  for (const [how, [begin, end]] of Object.entries(outages)) {
    test(`while the ${name} is ${how}, requests get 503, and then the server recovers`, async (t) => {
      const store = createStore();
      const id = await (await serve(t, store)).upload(foldedStacks(10));
      const server = await serve(t, store, [], { token: TOKEN });
      await server.json('api/profiles');
      await begin();
      const paths = [`ui/p/${id}/graph`, `api/profiles/${id}/raw`];
      const replies = Promise.all([post(server, 'lost 1\n'), ...paths.map((path) => server.fetch(path))]);
      try {
        for (const path of ['healthz', 'metrics', 'sign-in'])
          assert.equal((await server.fetch(path)).status, 200);
        for (const reply of await replies) {
          assert.ok(reply.headers.has('Retry-After'));
          await assertRefused(reply, 503, new RegExp(`${name}|catalogue`));
        }
      } finally {
        await end();
      }
      for (const path of paths) assert.equal((await server.fetch(path)).status, 200);
      await server.upload('found 1\n');
      assert.equal((await server.json('api/profiles')).total, 2);
    });
  }
}

test('a server that wakes after its lease has run out acknowledges nothing', async (t) => {
  const store = createStore();
  await serve(t, store, ['--keep-trash', '1s']);
  // The sleeper stops just as the bucket has stored its bytes, before it can hear so.
  let isArmed = false;
  const relay = net.createServer((client) => {
    const bucket = net.connect(Number(new URL(minio.env.AWS_ENDPOINT_URL).port), '127.0.0.1');
    bucket.on('data', (bytes) => {
      if (!isArmed || !bytes.includes('200 OK')) return;
      isArmed = false;
      sleeper.child.kill('SIGSTOP');
    });
    pipeline(client, bucket, client, () => {});
  });
  const env = { ...store.env, AWS_ENDPOINT_URL: await listenFor(t, relay) };
  const sleeper = await serverFor(t, [], { env });
  isArmed = true;
  const reply = post(sleeper, 'late 1\n');
  await eventually(() => !isArmed);
  assert.equal(store.files().length, 1);
  store.sql('UPDATE objects SET lease_ends = now()');
  await eventually(() => store.files().length === 0);
  sleeper.child.kill('SIGCONT');
  // If its clean-up was in a transaction as it stopped, PostgreSQL has hung up on it since.
  await assertRefused(await reply, 503, /stalled|database is unavailable/);
  assert.equal((await sleeper.json('api/profiles')).total, 0);
});

test('servers that start together make one schema, and none writes to a newer one', async (t) => {
  const store = createStore();
  const servers = await Promise.all([1, 2, 3, 4].map(() => serve(t, store)));
  const id = await servers[0].upload('a 1\n');
  store.sql("UPDATE counters SET value = 99 WHERE name = 'schema'");
  await assertRefused(await post(servers[1], 'b 1\n'), 503, /upgrade this server/);
  assert.equal((await servers[2].json(`ui/p/${id}/graph`)).total, 1);
  for (const args of [['serve', '--listen', '0'], ['check']])
    assert.match(runOn(store, ...args).stderr, /newer release/);
});

test('wrong settings are refused with their cause, and without their secrets', async (t) => {
  const [store, other] = [createStore(), createStore()];
  await (await serve(t, store)).upload('a 1\n');
  const database = store.env.FIRESIDE_DATABASE;
  const cases = [
    [{ FIRESIDE_BUCKET: '' }, /needs both/],
    [{ FIRESIDE_BUCKET: 'bucket-1' }, /s3:\/\/BUCKET/],
    [{ FIRESIDE_BUCKET: 's3://absent' }, /NoSuchBucket/],
    [{ FIRESIDE_BUCKET: other.env.FIRESIDE_BUCKET }, /lacks them/],
    [{ AWS_ACCESS_KEY_ID: '' }, /AWS_ACCESS_KEY_ID/],
    [{ AWS_SECRET_ACCESS_KEY: 'hunter2-hunter2' }, /SignatureDoesNotMatch/],
    [{ FIRESIDE_DATABASE: database.replace('only-for', 'hunter2') }, /password authentication failed/],
    [{ FIRESIDE_DATABASE: database.replace('only-for', 'hunter2%') }, /percent-encoded/],
    [{ FIRESIDE_DATABASE: database.replace(/:\d+\//, `:${await freePort()}/`) }, /Connection refused/],
  ];
  for (const [env, reason] of cases) {
    const { status, stderr } = run(['serve', '--listen', '0'], {
      env: { ...environment, ...store.env, ...env },
    });
    assert.deepEqual([status, stderr.split('\n').length], [2, 2], stderr);
    assert.match(stderr, reason);
    assert.doesNotMatch(stderr, /hunter2|this-test/);
  }
  assert.match(runOn(other, 'check').stderr, /holds no store/);
});

for (const version of [1, 2]) {
  test(`a version ${version} store migrates whole, and stays as it was`, async (t) => {
    const [local, store] = [storeOfVersion(version), createStore()];
    const catalogue = () => fs.readFileSync(`${local.dir}/catalogue.sqlite`);
    const before = catalogue();
    assert.match(okOn(store, 'migrate', '--dir', local.dir), /Copied 6 profiles; 0 were/);
    assert.match(okOn(store, 'migrate', '--dir', local.dir), /Copied 0 profiles; 6 were/);
    assert.deepEqual(catalogue(), before);
    await assertHolds(await serve(t, store, KEEP_TRASH), local);
  });
}

test('a shared store of version 2 opens whole', async (t) => {
  const [saved, store] = [storeOfVersion(2), createStore()];
  store.sql(fs.readFileSync(`${saved.folder}/database.sql`, 'utf8'));
  const prefix = store.env.FIRESIDE_BUCKET.replace('s3://', '');
  for (const key of filesBelow(`${saved.folder}/bucket`))
    store.write(`${prefix}/${key}`, fs.readFileSync(`${saved.folder}/bucket/${key}`));
  await assertHolds(await serve(t, store, KEEP_TRASH), saved);
});

test('migrate goes on after kill -9, and a later run brings only what has changed', async (t) => {
  const store = createStore();
  const local = await serverFor(t, [], { token: TOKEN });
  const ids = [];
  for (let i = 0; i < 60; i++)
    ids.push(await local.upload(foldedStacks(10, `run${i % 50}`), { name: `p${i}` }));
  const token = run(['token', 'add', 'ada', '--role', 'write', '--dir', local.dir]).stdout.trim();
  for (const copied of [5, 20]) {
    const child = spawn(binary, ['migrate', '--dir', local.dir], { env: { ...environment, ...store.env } });
    const exited = once(child, 'exit');
    await eventually(() => store.files().length >= copied);
    child.kill('SIGKILL');
    await exited;
  }
  okOn(store, 'migrate', '--dir', local.dir);
  const shared = await serve(t, store, CANNOT_IMPORT, { token: TOKEN });
  assert.deepEqual(await contentsOf(shared), await contentsOf(local));
  assert.equal((await shared.json(`ui/p/${ids[7]}/graph`)).total, 10);
  assert.ok((await shared.fetch('api/profiles', { headers: { Authorization: `Bearer ${token}` } })).ok);

  const rename = (server, id, name) => server.json(`api/profiles/${id}`, 'PATCH', { name });
  await local.json(`api/profiles/${ids[0]}/notes`, 'POST', { text: 'late' });
  await rename(shared, ids[1], 'renamed there');
  await Promise.all([rename(local, ids[2], 'mine'), rename(shared, ids[2], 'theirs')]);
  await shared.json(`api/profiles/${ids[20]}`, 'DELETE');
  const { status, stdout, stderr } = runOn(store, 'migrate', '--dir', local.dir);
  assert.deepEqual([status, stdout], [2, 'Copied 1 profile; 57 were there already.\n']);
  assert.match(stderr, new RegExp(`${ids[2]}: it was changed in both[^]*not brought back: 1`));
  const now = await contentsOf(shared);
  assert.deepEqual(
    [now[ids[0]].notes[0].text, now[ids[1]].name, now[ids[2]].name, now[ids[20]]],
    ['late', 'renamed there', 'theirs', undefined],
  );

  const [backup, restored] = [scratch(), createStore()];
  okOn(store, 'backup', backup);
  okOn(restored, 'migrate', '--dir', backup);
  assert.deepEqual(await contentsOf(await serve(t, restored, [], { token: TOKEN })), now);
});

test('check lists a bucket of more than one page', async (t) => {
  const store = createStore();
  await (await serve(t, store)).upload('a 1\n');
  store.write(store.files()[0].replace(/\w+\.\w+$/, 'stray-[1-1005]'), 'stray'); // curl expands the range.
  const { stdout, stderr } = runOn(store, 'check');
  assert.match(stdout + stderr, /sound: 1 profile[^]*no profile uses.*: 1,005\n/);
});
