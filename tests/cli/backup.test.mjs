// fireside backup and fireside check.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { environment, ok, run, scratch, scratchFile } from '../support/fireside.mjs';
import { filesBelow, foldedStacks, runAsync, serverFor } from '../support/server.mjs';

test('a backup taken amid uploads and deletions is a sound store', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(foldedStacks(10), { name: 'kept' });
  await server.json(`api/profiles/${id}/notes`, 'POST', { text: 'remember' });
  const destination = `${scratch()}/backup`;
  let isBusy = true;
  const churn = (async () => {
    for (let round = 0; isBusy; round++) {
      await server.json(`api/profiles/${await server.upload(foldedStacks(50, `r${round}`))}`, 'DELETE');
    }
  })();
  for (let round = 0; round < 4; round++) {
    for (const args of [
      ['backup', '--dir', server.dir, destination],
      ['check', destination],
    ]) {
      const { status, stderr } = await runAsync(args);
      assert.deepEqual([status, stderr], [0, '']);
    }
  }
  isBusy = false;
  await churn;
  assert.match(ok(['backup', '--dir', server.dir, destination]), /1 profile; 0 of 1 files needed copying/);
  assert.equal(filesBelow(`${destination}/blobs`).length, 1);

  const restored = await serverFor(t, [], { dir: destination });
  assert.equal((await restored.json(`ui/p/${id}/graph`)).total, 10);
  assert.equal((await restored.json(`api/profiles/${id}/notes`)).notes[0].text, 'remember');
  // Once it has been served it may hold profiles of its own.
  for (const folder of [destination, server.dir, scratchFile('other', 'x').replace(/other$/, '')]) {
    assert.match(run(['backup', '--dir', server.dir, folder]).stderr, /choose a new folder/);
  }
});

test('check names a damaged profile, backup keeps its good copy, and uploading again mends it', async (t) => {
  const server = await serverFor(t);
  const text = foldedStacks(10);
  const id = await server.upload(text, { name: 'rotten' });
  const destination = scratch();
  ok(['backup', '--dir', server.dir, destination]);
  const blob = `${server.dir}/blobs/${filesBelow(`${server.dir}/blobs`)[0]}`;
  for (const harm of [() => fs.writeFileSync(blob, text.replace('main', 'mein')), () => fs.rmSync(blob)]) {
    harm();
    for (const args of [['check'], ['backup', scratch()]]) {
      const { status, stderr } = run([...args, '--dir', server.dir]);
      assert.equal(status, 2);
      assert.ok(stderr.includes(`rotten (${id})`), stderr);
    }
    ok(['backup', '--dir', server.dir, destination]);
    ok(['check', destination]);
    assert.equal(await server.upload(text, { name: 'rotten' }), id);
    assert.match(ok(['check', '--dir', server.dir]), /sound: 1 profile\./);
  }
  assert.match(run(['check', scratch()]).stderr, /is not a store/);
});

test('a command never works on another store than the one that --dir names', () => {
  const dir = scratch();
  assert.match(run(['token', 'add', 'ada', '--role', 'write', '--dir', dir]).stderr, /held no store/);
  assert.doesNotMatch(run(['token', 'add', 'bob', '--role', 'write', '--dir', dir]).stderr, /no store/);
  const env = { ...environment, FIRESIDE_DATABASE: `postgresql:///none?host=${scratch()}` };
  for (const args of [['check'], ['backup', scratch()], ['token', 'list']]) {
    const { status, stderr } = run([...args, '--dir', dir], { env });
    assert.equal(status, 2);
    assert.match(stderr, /--dir names a local store, and FIRESIDE_DATABASE a shared one/);
  }
});
