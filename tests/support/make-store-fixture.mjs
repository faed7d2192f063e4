// Writes tests/fixtures/stores/version-N.tar.gz: a small store, and what its server answered for it.
// Run it for each new version of the schema, and never again once that is released:
//
//   FIRESIDE_BINARY=THAT_RELEASE node tests/support/make-store-fixture.mjs N
import fs from 'node:fs';
import { execFileSync } from 'node:child_process';
import zlib from 'node:zlib';
import { scratch, fixture, root } from './fireside.mjs';
import { startServer } from './server.mjs';
import { contentsOf, okOn } from './store-suite.mjs';
import { startServices } from './services.mjs';
import { pprof, rolledUp, send } from './windows.mjs';

const version = Number(process.argv[2]);
const folder = scratch();
const dir = `${folder}/store`;
const server = await startServer([], { dir });
const SMALL = 'main;parse 3\nmain;emit 4\n';
const main = { branch: 'main' };
const nightly = await server.upload(SMALL, { name: 'nightly', labels: { ...main, commit: 'abc123' } });
const unusual = await server.upload(SMALL, { name: 'Über "fast"', labels: { ...main, dir: 'C:\\build' } });
await server.upload(zlib.gzipSync('main;zipped 9\n'), { name: 'zipped', labels: main });
await server.upload(fs.readFileSync(fixture('fireside/version-1.json')));
await (await server.fetch('api/profiles?from=folded&name=forced', { method: 'POST', body: SMALL })).json();
const trashed = await server.upload('main;old 2\n', { name: 'trashed', labels: main });
await server.json(`api/profiles/${await server.upload('gone 1\n')}`, 'DELETE');
await server.json(`api/profiles/${nightly}`, 'PATCH', { pinned: true });
const note = (id, body) => server.json(`api/profiles/${id}/notes`, 'POST', body);
await server.json(`api/profiles/${nightly}/notes/${(await note(nightly, { text: 'dropped' })).id}`, 'DELETE');
await note(trashed, { text: 'in the trash' });
await note(nightly, { text: 'parse is slow', author: 'a reviewer', function: 'parse' });
await note(unusual, { text: 'zwei\nZeilen ✓', view: '?q=emit' });
await server.json(`ui/trash/${trashed}`, 'PUT');
// Windows in three spans, so that there is a roll-up. One is sent late, and stays raw.
const WINDOW = pprof([
  ['main;parse', [3, 3e7]],
  ['main;emit', [4, 4e7], { route: '/a' }],
]);
const windows = version > 1 && { 'main;parse': 9, 'main;emit': 12 };
if (windows) {
  for (const start of [0, 600]) await send(server, 'shop{host=a}', 1_700_002_800 + start, WINDOW);
  await rolledUp(server);
  await send(server, 'shop{host=b}', 1_700_006_400, WINDOW);
}
fs.writeFileSync(
  `${folder}/answers.json`,
  JSON.stringify({ contents: await contentsOf(server), trashed, windows }, null, 1),
);
await server.stop();
fs.rmSync(`${dir}/server.lock`);

// The same as a shared store, which version 1 did not have.
if (version > 1) {
  const { postgres, minio, createStore, stop } = await startServices();
  const store = createStore();
  okOn(store, 'migrate', '--dir', dir);
  const flags = ['--no-owner', '--no-privileges', '--no-comments'];
  const dump = execFileSync(`${postgres.bin}/pg_dump`, [...flags, store.env.FIRESIDE_DATABASE]);
  fs.writeFileSync(`${folder}/database.sql`, `${dump}`.replace(/^\\(un)?restrict.*\n/gm, ''));
  for (const file of store.files('')) {
    const path = `${folder}/bucket/${file.split('team/a/')[1]}`;
    fs.mkdirSync(path.replace(/[^/]*$/, ''), { recursive: true });
    fs.writeFileSync(path, minio.s3('GET', file));
  }
  await stop();
}
execFileSync('tar', [
  '--owner=0',
  '--group=0',
  '--numeric-owner',
  '-czf',
  `${root}/tests/fixtures/stores/version-${version}.tar.gz`,
  '-C',
  folder,
  ...fs.readdirSync(folder),
]);
