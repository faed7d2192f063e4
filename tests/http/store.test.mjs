// The local store: the suite for every kind, and the stores that releases wrote.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { ok, run, scratch } from '../support/fireside.mjs';
import { filesBelow, serverFor } from '../support/server.mjs';
import {
  assertHolds,
  createLocalStore,
  KEEP_TRASH,
  storeOfVersion,
  testStore,
} from '../support/store-suite.mjs';
import { testWindows } from '../support/windows-suite.mjs';

testStore(createLocalStore, 10);
testWindows(createLocalStore, 2);

for (const version of [1, 2]) {
  test(`a version ${version} store opens whole, as does its backup`, async (t) => {
    const store = storeOfVersion(version);
    const backup = scratch();
    const schemaOf = (dir) => fs.readFileSync(`${dir}/catalogue.sqlite`).readUInt32BE(60);
    assert.match(ok(['check', store.dir]), /sound: 5 profiles/);
    ok(['backup', '--dir', store.dir, backup]);
    assert.deepEqual([store.dir, backup].map(schemaOf), [version, version]);
    for (const dir of [store.dir, backup]) await assertHolds(await serverFor(t, KEEP_TRASH, { dir }), store);
  });
}

test('backup blames the folder that is at fault', () => {
  const { dir } = storeOfVersion(1);
  const [blob] = filesBelow(`${dir}/blobs`);
  const destination = scratch();
  ok(['backup', '--dir', dir, destination]);
  fs.rmSync(`${destination}/blobs`, { recursive: true });
  fs.writeFileSync(`${destination}/blobs`, '');
  const unwritable = run(['backup', '--dir', dir, destination]).stderr;
  assert.ok(unwritable.startsWith(`fireside: cannot back up to ${destination}:`), unwritable);
  assert.doesNotMatch(unwritable, /the store/);

  fs.rmSync(`${dir}/blobs/${blob}`);
  fs.mkdirSync(`${dir}/blobs/${blob}`);
  const unreadable = run(['backup', '--dir', dir, scratch()]).stderr;
  assert.match(unreadable, /not copied: .*Is a directory/);
  assert.doesNotMatch(unreadable, /cannot back up to/);
});
