// The oldest libraries that are supported, which are those of Debian 11.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { binary, root, scratch } from '../support/fireside.mjs';
import { firstRun, needsRoot } from '../support/fresh-root.mjs';

test('make run in a fresh Debian 11', needsRoot, (t) => firstRun(t, 'bullseye', ['CFLAGS=-O0']));

test("the store's tests pass on SQLite 3.34", () => {
  const library = execFileSync('find', [
    path.join(root, 'build/roots/old-sqlite'),
    '-name',
    'libsqlite3.so.0',
  ]);
  const folder = scratch();
  fs.copyFileSync(String(library).trim(), path.join(folder, 'libsqlite3.so.0'));
  const env = { ...process.env, LD_LIBRARY_PATH: folder };
  delete env.NODE_TEST_CONTEXT;
  assert.ok(execFileSync('ldd', [binary], { env, encoding: 'utf8' }).includes(folder));
  const suites = ['tests/http/store.test.mjs', 'tests/cli/backup.test.mjs'];
  const { status, stdout } = spawnSync('node', ['--test', ...suites], { cwd: root, env, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});
