// Pushed debug files, on any kind of store. tests/http runs it on a local one, and tests/all on a shared one.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { buildIdOf, buildSplit, framesByAddress, separateDebugFile } from './debug-files.mjs';
import { scratch, scratchFile } from './fireside.mjs';
import { otherWarnings, recordOk } from './recording.mjs';
import { assertRefused, runAsync, serverFor } from './server.mjs';
import { anyEngine, recordable, rows } from './stacks.mjs';
import { okOn, serve, TOKEN } from './store-suite.mjs';
import { merged, now, send } from './windows.mjs';

const MAC_ID = '00112233445566778899AABBCCDDEEFF0';
const BREAKPAD = `MODULE mac arm64 ${MAC_ID} Editor\nFUNC 1000 40 0 main\nFUNC 1040 30 0 insert\n`;
const macSample = (count) => `Analysis of sampling Editor (pid 7) every 1 millisecond
Process:         Editor [7]

Call graph:
    ${count} Thread_1
    + ${count} ???  (in Editor)  load address 0x100000000 + 0x1020  [0x100001020]
    +   ${count} ???  (in Editor)  load address 0x100000000 + 0x1050  [0x100001050]

Total number in stack (recursive counted multiple, when >=5):

Binary Images:
       0x100000000 -        0x100003fff +Editor (0) <00112233-4455-6677-8899-AABBCCDDEEFF> /bin/Editor
`;

const post = (server, body) => server.fetch('api/symbols', { method: 'POST', body });
const text = async (server, route) => (await server.fetch(route)).text();
const folded = (server, id) => text(server, `ui/p/${id}/export?to=folded`);
const push = (server, ...paths) =>
  runAsync(['push', '--symbols', ...paths, '--server', server.url], { FIRESIDE_TOKEN: TOKEN });
const warnings = async (server, id) =>
  otherWarnings((await server.json(`ui/p/${id}/meta`)).header).join('\n');

async function uploadStripped(server, folder) {
  const { file } = recordOk(['--', separateDebugFile(folder)], anyEngine);
  return { file, id: await server.upload(fs.readFileSync(file)) };
}

/** `createStore` is as for testStore. */
export function testSymbols(createStore) {
  test("pushed symbols name a service's windows, and its snapshots", recordable, async (t) => {
    const server = await serve(t, createStore(), [], { token: TOKEN });
    const folder = buildSplit();
    const { file } = recordOk(['--', separateDebugFile(folder)], anyEngine);
    await send(server, 'split', now() - 20, fs.readFileSync(file), { format: 'fireside' });
    const stacks = async () => Object.keys(await merged(server, { service: 'split' })).join('\n');
    assert.doesNotMatch(await stacks(), /;main;/);
    assert.equal((await push(server, path.join(folder, 'split.debug'))).status, 0);
    assert.match(await stacks(), /;main;/);
    assert.match(
      await folded(server, (await server.json('api/snapshots?service=split', 'POST')).id),
      /;main;/,
    );
  });

  test('pushed symbols name an earlier recording under its link, on every server', recordable, async (t) => {
    const store = createStore();
    const start = () => serve(t, store, [], { token: TOKEN });
    const [a, b] = [await start(), await start()];
    const folder = buildSplit();
    const direct = recordOk(['--', path.join(folder, 'split')], anyEngine).file;
    const { file, id } = await uploadStripped(a, folder);
    const debug = path.join(folder, 'split.debug');
    const advice = async (server) => (await server.json(`ui/p/${id}/meta`)).unnamed.join('\n');
    for (const server of [a, b])
      assert.match(await advice(server), RegExp(`split \\(build id ${buildIdOf(debug)}\\).*push --symbols`));

    const other = buildSplit('-O1');
    assert.equal((await push(a, other)).status, 0);
    assert.doesNotMatch(await folded(a, id), /;main;/);
    assert.equal(await text(a, `api/profiles/${id}/raw?named=1`), fs.readFileSync(file, 'utf8'));
    const pushed = await push(a, debug);
    assert.deepEqual([pushed.status, pushed.stdout], [0, `${buildIdOf(debug)}  ${debug}\n`]);

    for (const server of [a, b]) {
      assert.equal(await advice(server), '');
      const named = scratchFile('named.json', await text(server, `ui/p/${id}/export?to=json`));
      const [later, wanted] = [framesByAddress(named), framesByAddress(direct)];
      const common = [...later.keys()].filter((address) => wanted.has(address));
      assert.ok(common.length >= 6);
      for (const address of common) assert.deepEqual(later.get(address), wanted.get(address));
      assert.deepEqual(rows(named, 'sources'), [], 'the server opened a path that the debug file names');
      assert.equal(await text(server, `api/profiles/${id}/raw`), fs.readFileSync(file, 'utf8'));
      const byLink = await runAsync(['convert', new URL(`p/${id}`, server.url).href, '--to', 'folded']);
      assert.match(byLink.stdout, /;main;/, byLink.stderr);
      assert.equal(byLink.stdout, await folded(server, id));
    }
    assert.match(okOn(store, 'check'), /sound/);
  });

  test('a Breakpad file names earlier and later uploads, the library and trends', async (t) => {
    const store = createStore();
    const server = await serve(t, store);
    const upload = (count) => server.upload(macSample(count), { name: 'b', labels: { commit: `c${count}` } });
    const followed = async () => (await server.json('api/trend?name=b')).functions;
    const earlier = await upload(7);
    assert.ok(!(await followed()).includes('insert'));
    for (let times = 0; times < 2; times++) {
      const reply = await post(server, BREAKPAD);
      assert.equal((await reply.json()).build_id.toUpperCase(), MAC_ID);
    }
    assert.ok((await followed()).includes('insert'));
    const later = await upload(9);
    const { profiles } = await server.json('ui/library');
    assert.deepEqual(
      profiles.map(({ hottest }) => hottest.name),
      ['insert', 'insert'],
    );
    assert.equal(await folded(server, earlier), 'main;insert 7\n');
    assert.match(await text(server, `ui/diff/${earlier}/${later}/export?to=svg`), /insert/);

    await server.json(`api/profiles/${earlier}`, 'DELETE');
    const backup = scratch();
    okOn(store, 'backup', backup);
    const restored = await serverFor(t, [], { dir: backup });
    assert.equal(await folded(restored, later), 'main;insert 9\n');
  });

  test("dwz's shared file is missed aloud, and used once it is pushed", recordable, async (t) => {
    const server = await serve(t, createStore(), [], { token: TOKEN });
    const cwd = buildSplit();
    fs.copyFileSync(path.join(buildSplit('-O1'), 'split'), path.join(cwd, 'other'));
    const shared = path.join(cwd, 'shared.debug');
    execFileSync('dwz', ['-m', shared, '-M', shared, 'split', 'other'], { cwd });
    const { id } = await uploadStripped(server, cwd);
    await push(server, path.join(cwd, 'split.debug'));
    assert.match(await warnings(server, id), /shared\.debug, build id \w+, which was not found/);
    assert.match(await folded(server, id), /;main;run;large/);
    await push(server, shared);
    assert.equal(await warnings(server, id), '');
    assert.match(await folded(server, id), /;main;run;small/);
  });

  test('what has no names to give is refused, and nothing is stored', async (t) => {
    const store = createStore();
    const server = await serve(t, store, ['--max-upload', '1M'], { token: TOKEN });
    const folder = buildSplit();
    const stripped = separateDebugFile(folder);
    const cases = [
      ['', /neither an ELF file nor a Breakpad/],
      ['main;parse 3\n', /neither an ELF file nor a Breakpad/],
      [fs.readFileSync(stripped), /it is stripped/],
      [fs.readFileSync(`${stripped}.debug`).subarray(0, 3000), /cut short/],
      [BREAKPAD.replace('FUNC 1040', 'FUNC zz'), /line 3 is not a Breakpad record/],
    ];
    for (const [body, message] of cases) await assertRefused(await post(server, body), 422, message);
    assert.match((await push(server, stripped)).stderr, /split: .*it is stripped/);
    assert.match((await push(server, scratch())).stderr, /holds no debug file/);
    assert.match((await push(server, stripped, '--redact')).stderr, /--redact is for profiles/);
    assert.deepEqual(store.files(), []);
  });

  test('a profile still opens when its debug file is damaged, and says so', async (t) => {
    const store = createStore();
    const server = await serve(t, store);
    await post(server, BREAKPAD);
    store.write(store.files()[0], BREAKPAD.replace('insert', 'remove'));
    const id = await server.upload(macSample(5));
    assert.match(await warnings(server, id), /pushed gave no names: .*damaged/);
    assert.match(await folded(server, id), /^Editor\+0x1020;Editor\+0x1050 5\n$/);
  });
}
