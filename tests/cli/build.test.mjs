// What the build does on a machine that is not ours.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { binary, root, scratch } from '../support/fireside.mjs';

const copy = scratch();
for (const name of ['Makefile', '.make', 'include', 'server/main.c', 'server/cli']) {
  fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
}
const OBJECT = 'build/release/server/main.o';
const make = (...args) =>
  spawnSync('make', [OBJECT, ...args], { cwd: copy, encoding: 'utf8', env: { PATH: process.env.PATH } });

test('a missing library is named, with its packages, before anything is compiled', () => {
  const headers = scratch();
  for (const name of fs.readdirSync('/usr/include').filter((each) => each !== 'jansson.h')) {
    fs.symlinkSync(path.join('/usr/include', name), path.join(headers, name));
  }
  const multiarch = spawnSync('cc', ['-print-multiarch'], { encoding: 'utf8' }).stdout.trim();
  const { status, stdout, stderr } = make(`CPPFLAGS=-nostdinc -I${headers} -I${headers}/${multiarch}`);
  assert.notEqual(status, 0);
  assert.equal(stdout, '');
  assert.match(stderr, /lacks: jansson\.h\n.*apt-get install libjansson-dev\n.*dnf install jansson-devel\n/);
});

test("a warning stops our own build, and not a user's, with gcc or clang", () => {
  fs.appendFileSync(path.join(copy, 'server/main.c'), 'static int never_used;\n');
  for (const compiler of ['CC=gcc', 'CC=clang']) {
    assert.notEqual(make('-B', compiler, 'WERROR=-Werror').status, 0);
    const { status, stderr } = make('-B', compiler);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /warning: .*never_used/);
  }
});

test("none of our functions can take the place of a library's", () => {
  const { stdout } = spawnSync('nm', ['--dynamic', binary], { encoding: 'utf8' });
  assert.match(stdout, / U PQconnectdbParams/);
  assert.deepEqual(stdout.match(/ T .*/g), null);
});
