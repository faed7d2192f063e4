// What every kind of store must do. tests/http runs it on a local store, and tests/all on a shared one.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import test from 'node:test';
import { environment, fixture, ok, run, scratch, seeded } from './fireside.mjs';
import {
  assertRefused,
  eventually,
  filesBelow,
  foldedStacks,
  runAsync,
  serverFor,
  startServer,
} from './server.mjs';
import { merged } from './windows.mjs';

export const TOKEN = 'correct-horse-battery-staple';
const SMALL = 'main;parse 3\nmain;emit 4\n';
/** Keeps a fixture's trash, however old the fixture grows. */
export const KEEP_TRASH = ['--keep-trash', '36500d'];

/** An empty local store, as testStore takes. */
export function createLocalStore() {
  const dir = scratch();
  return {
    env: {},
    flags: ['--dir', dir],
    files: () => filesBelow(`${dir}/blobs`).map((file) => `${dir}/blobs/${file}`),
    write: fs.writeFileSync,
    remove: fs.rmSync,
    start: (flags, options) => startServer(flags, { ...options, dir }),
  };
}

/** Starts a server on the store, which is killed when the test ends. */
export async function serve(t, store, flags, options) {
  const server = await store.start(flags, options);
  t.after(() => server.stop('SIGKILL'));
  return server;
}

const inStore = (store) => ({ env: { ...environment, ...store.env } });
export const runOn = (store, ...args) => run([...args, ...store.flags], inStore(store));
export const okOn = (store, ...args) => ok([...args, ...store.flags], inStore(store));
const names = async (server, query) =>
  (await server.json(`api/profiles?${query}`)).profiles.map(({ name }) => name);

/** All that a server says of its profiles, but for where it is. */
export async function contentsOf(server) {
  const contents = {};
  const profiles = [];
  for (let total = 1; profiles.length < total;) {
    const page = await server.json(`api/profiles?limit=1000&offset=${profiles.length}`);
    profiles.push(...page.profiles);
    total = page.total;
  }
  for (const profile of profiles) {
    const path = `api/profiles/${profile.id}`;
    const raw = Buffer.from(await (await server.fetch(`${path}/raw`)).arrayBuffer()).toString('base64');
    contents[profile.id] = { ...profile, url: '', raw, ...(await server.json(`${path}/notes`)) };
  }
  return contents;
}

/** Unpacks a store that a release wrote, with what that release answered for it. */
export function storeOfVersion(version) {
  const folder = scratch();
  execFileSync('tar', ['-xzf', fixture(`stores/version-${version}.tar.gz`), '-C', folder]);
  return { folder, dir: `${folder}/store`, ...JSON.parse(fs.readFileSync(`${folder}/answers.json`)) };
}

/** The server must hold all of such a store, and be able to go on from there. */
export async function assertHolds(server, { contents, trashed, windows }) {
  if (windows) assert.deepEqual(await merged(server, { service: 'shop', from: 0 }), windows);
  assert.deepEqual(await contentsOf(server), contents);
  for (const { id, total } of Object.values(contents))
    assert.equal((await server.json(`ui/p/${id}/graph`)).total, total);
  const { total, labels } = await server.json('ui/library');
  assert.deepEqual([total, labels[0]], [5, { key: 'branch', value: 'main', count: 4 }]);
  assert.deepEqual(await names(server, 'q=%C3%BCber+dir=c:%5Cbuild'), ['Über "fast"']);

  assert.equal((await server.fetch(`api/profiles/${trashed}`)).status, 404);
  await server.json(`ui/trash/${trashed}`, 'DELETE');
  assert.equal((await server.json('ui/library')).labels[0].count, 5);
  const used = Object.values(contents).flatMap(({ notes }) => notes.map(({ id }) => id));
  const note = await server.json(`api/profiles/${trashed}/notes`, 'POST', { text: 'new' });
  assert.ok(note.id > Math.max(...used));
}

const cases = {
  async 'servers on one store see the same entries, labels and notes'(t, store) {
    const [a, b] = await Promise.all([serve(t, store), serve(t, store)]);
    const id = await a.upload(SMALL, { name: 'one', labels: { branch: 'main', os: 'linux' } });
    assert.equal(await b.upload(SMALL, { name: 'one', labels: { os: 'linux', branch: 'main' } }), id);
    assert.equal((await b.json(`ui/p/${id}/graph`)).total, 7);
    assert.equal(await (await b.fetch(`api/profiles/${id}/raw`)).text(), SMALL);
    await b.json(`api/profiles/${id}`, 'PATCH', { name: 'two', pinned: true });
    const post = (server) =>
      server.fetch(`api/profiles/${id}/notes`, {
        method: 'POST',
        headers: { 'Idempotency-Key': 'k' },
        body: '{"text": "it\'s ?1 \\\\ $2"}',
      });
    const [first, second] = await Promise.all([a, b].map(async (server) => (await post(server)).json()));
    assert.deepEqual(first, second);
    const { name, pinned, labels, notes } = (await contentsOf(a))[id];
    assert.deepEqual([name, pinned, labels, notes], ['two', true, { branch: 'main', os: 'linux' }, [first]]);
    assert.equal(first.text, "it's ?1 \\ $2");

    await a.json(`ui/trash/${id}/notes/${first.id}`, 'PUT');
    assert.equal((await b.json(`api/profiles/${id}`)).notes, 0);
    await b.json(`ui/trash/${id}/notes/${first.id}`, 'DELETE');
    assert.deepEqual((await a.json(`api/profiles/${id}/notes`)).notes, [first]);
    await a.json(`api/profiles/${id}`, 'DELETE');
    for (const path of [`ui/p/${id}/graph`, `api/profiles/${id}/raw`, 'api/profiles/%ff%fe'])
      assert.equal((await b.fetch(path)).status, 404);
    await eventually(() => store.files().length === 0);
  },

  async 'a search matches the text itself, in any case, and lists sort alike'(t, store) {
    const server = await serve(t, store);
    await server.upload('a 1\n', { name: 'Über', labels: { dir: 'C:\\build' } });
    await server.upload('a 10\n', { name: 'a_b 100%', labels: { dir: 'STRASSE' } });
    await server.upload('a 100\n', { name: 'Say "hi"', labels: { size: 'big' } });
    const searches = [
      ['über', 'Über'],
      ['U\u0308BER', 'Über'],
      ['C:\\build', 'Über'],
      ['\\', 'Über'],
      ['"', 'Say "hi"'],
      ['dir=straße', 'a_b 100%'],
      ['_', 'a_b 100%'],
      ['% A_', 'a_b 100%'],
      ['{'],
      ["' OR 1=1 --"],
      ['%'.repeat(2000)],
    ];
    for (const [words, ...expected] of searches)
      assert.deepEqual(await names(server, `q=${encodeURIComponent(words)}`), expected, words);
    assert.deepEqual(await names(server, 'sort=name'), ['a_b 100%', 'Say "hi"', 'Über']);
    assert.deepEqual(await names(server, 'sort=size&label=dir&offset=1'), ['Über']);
    assert.deepEqual(await names(server, 'name=%C3%BCber'), []);
    assert.equal((await server.json('api/profiles?label=dir&limit=1')).total, 2);
  },

  async 'the counts of profiles and labels follow any run of changes'(t, store) {
    const server = await serve(t, store);
    const random = seeded(16);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const someLabels = () => ({ [pick(['os', 'cpu'])]: pick(['a', 'b']), team: pick(['x', 'y', 'z']) });
    const [live, trash] = [new Map(), new Map()];
    for (let step = 0; step < 80; step++) {
      const [id, labels] = [pick([...live.keys(), ...trash.keys()]), someLabels()];
      const action = id ? pick(['add', 'add', 'change', 'trash', 'restore', 'delete']) : 'add';
      const move = (to) => {
        const kept = live.get(id) ?? trash.get(id);
        [live, trash].forEach((place) => place.delete(id));
        to?.set(id, kept);
      };
      if (action === 'add') live.set(await server.upload(SMALL, { name: `p${step}`, labels }), labels);
      if (action === 'change' && live.has(id))
        live.set(id, (await server.json(`api/profiles/${id}`, 'PATCH', { labels })).labels);
      if (action === 'trash') await server.json(`ui/trash/${id}`, 'PUT').then(() => move(trash));
      if (action === 'restore') await server.json(`ui/trash/${id}`, 'DELETE').then(() => move(live));
      if (action === 'delete') await server.json(`api/profiles/${id}`, 'DELETE').then(() => move(null));

      const expected = {};
      for (const pair of [...live.values()].flatMap(Object.entries))
        expected[pair] = (expected[pair] ?? 0) + 1;
      for (const query of ['', '?q=p']) {
        const library = await server.json(`ui/library${query}`);
        const counts = Object.fromEntries(
          library.labels.map(({ key, value, count }) => [[key, value], count]),
        );
        assert.deepEqual([library.total, library.trashCount, counts], [live.size, trash.size, expected]);
      }
    }
  },

  async 'an upload that races a deletion of the same bytes keeps them'(t, store) {
    const [a, b] = await Promise.all([serve(t, store), serve(t, store)]);
    for (let round = 0; round < store.races; round++) {
      const text = foldedStacks(5, `race${round}`);
      const old = await a.upload(text, { name: 'old' });
      const pause = new Promise((resolve) => setTimeout(resolve, round % 10));
      const [id] = await Promise.all([
        b.upload(text, { name: 'new' }),
        pause.then(() => a.json(`api/profiles/${old}`, 'DELETE')),
      ]);
      assert.equal(await (await a.fetch(`api/profiles/${id}/raw`)).text(), text);
    }
    assert.match(okOn(store, 'check'), new RegExp(`sound: ${store.races} profiles`));
  },

  async 'old profiles and the trash expire, and their bytes go'(t, store) {
    const first = await serve(t, store);
    const ids = {};
    for (const name of ['plain', 'pinned', 'noted', 'trashed'])
      ids[name] = await first.upload(`${name} 1\n`, { name });
    await first.json(`api/profiles/${ids.pinned}`, 'PATCH', { pinned: true });
    await first.json(`api/profiles/${ids.noted}/notes`, 'POST', { text: 'keep this' });
    await first.json(`ui/trash/${ids.trashed}`, 'PUT');
    await Promise.all([1, 2].map(() => serve(t, store, ['--keep', '10ms'])));
    await eventually(() => store.files().length === 3);
    assert.equal((await first.json('ui/library')).trashCount, 1);
    await serve(t, store, ['--keep-trash', '10ms']);
    await eventually(() => store.files().length === 2);
    assert.deepEqual(await names(first, ''), ['noted', 'pinned']);
  },

  async 'check names a damaged profile, and uploading it again mends it'(t, store) {
    const server = await serve(t, store);
    const id = await server.upload(SMALL, { name: 'rotten' });
    for (const harm of [(file) => store.write(file, SMALL.toUpperCase()), store.remove]) {
      harm(store.files()[0]);
      assert.equal((await server.fetch(`api/profiles/${id}/raw`)).status, 500);
      for (const args of [['check'], ['backup', scratch()]]) {
        const { status, stderr } = runOn(store, ...args);
        assert.deepEqual([status, stderr.includes(`rotten (${id})`)], [2, true], stderr);
      }
      assert.equal(await server.upload(SMALL, { name: 'rotten' }), id);
      assert.match(okOn(store, 'check'), /sound: 1 profile\./);
      await server.json(`api/profiles/${await server.upload('other 1\n')}`, 'DELETE');
      await eventually(() => store.files().length === 1);
    }
    store.write(store.files()[0].replace(/.$/, 'x'), 'stray');
    assert.match(runOn(store, 'check').stderr, /no profile uses.*: 1\n/);
  },

  async 'a backup taken amid uploads and deletions is a sound local store'(t, store) {
    const server = await serve(t, store);
    const id = await server.upload(SMALL, { name: 'kept', labels: { a: 'b' } });
    await server.json(`api/profiles/${id}/notes`, 'POST', { text: 'remember' });
    const destination = scratch();
    let isBusy = true;
    const churn = (async () => {
      for (let round = 0; isBusy; round++)
        await server.json(`api/profiles/${await server.upload(`churn ${round + 1}\n`)}`, 'DELETE');
    })();
    for (let round = 0; round < 4; round++) {
      const { status, stderr } = await runAsync(['backup', destination, ...store.flags], store.env);
      assert.deepEqual([status, stderr], [0, '']);
      assert.deepEqual((await runAsync(['check', destination], store.env)).stderr, '');
    }
    isBusy = false;
    await churn;
    assert.match(okOn(store, 'backup', destination), /1 profile; 0 of 1 files needed copying/);
    const restored = await serverFor(t, [], { dir: destination });
    assert.deepEqual(await contentsOf(restored), await contentsOf(server));
    assert.deepEqual((await restored.json('ui/library?q=kept')).labels, [{ key: 'a', value: 'b', count: 1 }]);
    assert.match(runOn(store, 'backup', destination).stderr, /cannot back up to .*choose a new folder/);
  },

  async 'named tokens have roles, and are revoked singly with their sessions'(t, store) {
    const server = await serve(t, store, ['--private'], { token: TOKEN });
    const add = (name, role) => okOn(store, 'token', 'add', name, '--role', role).trim();
    const [ci, ada, bob] = [add('ci', 'upload'), add('ada', 'write'), add('bob', 'write')];
    const other = await serve(t, store, ['--private']);
    const as = (token, path, init) =>
      other.fetch(path, { ...init, headers: { Authorization: `Bearer ${token}` } });
    const { id } = await (await as(ci, 'api/profiles', { method: 'POST', body: SMALL })).json();
    await assertRefused(await as(ci, 'api/profiles'), 403, /only upload/);
    await assertRefused(await as(ci, `api/profiles/${id}`, { method: 'DELETE' }), 403, /only upload/);

    const signIn = (token) => server.fetch('ui/session', { method: 'POST', body: JSON.stringify({ token }) });
    const cookie = async (token) => ({
      Cookie: (await signIn(token)).headers.get('set-cookie').split(';')[0],
    });
    await assertRefused(await signIn(ci), 403, /only upload/);
    const sessions = [await cookie(ada), await cookie(bob), await cookie(bob)];
    const bearers = [ada, bob].map((token) => ({ Authorization: `Bearer ${token}` }));
    const statuses = () =>
      Promise.all(
        [...sessions, ...bearers].map(
          async (headers) => (await other.fetch('api/profiles', { headers })).status,
        ),
      );
    assert.deepEqual(await statuses(), [200, 200, 200, 200, 200]);
    await fetch(`${server.url}ui/session`, { method: 'DELETE', headers: sessions[1] });
    okOn(store, 'token', 'revoke', 'ada');
    assert.deepEqual(await statuses(), [401, 401, 200, 401, 200]);
    assert.equal((await server.json('api/profiles')).total, 1);
    const listed = JSON.parse(okOn(store, 'token', 'list', '--format', 'json'));
    assert.deepEqual(
      listed.map(({ name, role }) => `${name} ${role}`),
      ['bob write', 'ci upload'],
    );

    const backup = scratch();
    okOn(store, 'backup', backup);
    const saved = fs.readFileSync(`${backup}/catalogue.sqlite`, 'latin1');
    for (const secret of [bob, sessions[2].Cookie]) assert.ok(!saved.includes(secret.slice(-32)));
    assert.match(ok(['token', 'list', '--dir', backup]), /bob +write/);
  },
};

/**
 * `createStore()` gives an empty store: { start(flags, options), `flags` and `env` that name it to a
 * command, files() of its blobs, write(file, bytes), remove(file) }. `races` is how often to race.
 */
export function testStore(createStore, races) {
  for (const [name, body] of Object.entries(cases)) test(name, (t) => body(t, { ...createStore(), races }));
}
