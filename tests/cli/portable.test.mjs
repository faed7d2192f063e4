// The portable recorder, alone in a root with no libraries, /proc, /dev, /etc or /tmp.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { ok, root, scratch } from '../support/fireside.mjs';
import { canRun, engines, share, stacks, unprivileged, userStacks } from '../support/recording.mjs';

const portable = path.join(root, 'build/fireside-portable');
const run = (...args) => spawnSync(portable, args, { encoding: 'utf8', cwd: scratch() });

const NAMESPACES = ['unshare', '--map-root-user', '--pid', '--fork'];
const isolation = canRun([...NAMESPACES, '--mount-proc']);

/** A root with the recorder and these files, and a function that must succeed in running it there. */
function emptyRoot(files) {
  const folder = scratch();
  fs.copyFileSync(portable, path.join(folder, 'fireside'));
  for (const [name, bytes] of Object.entries(files))
    fs.writeFileSync(path.join(folder, name), bytes, { mode: 0o755 });
  const inside = (...args) => {
    const command = [...NAMESPACES.slice(1), `--root=${folder}`, '/fireside', ...args];
    const { status, stdout, stderr } = spawnSync('unshare', command, { encoding: 'utf8', ...unprivileged });
    assert.equal(status, 0, stderr);
    return stdout;
  };
  return { folder, inside };
}

const symbols = scratch();
const stripped = path.join(scratch(), 'app');
const flags = ['-O2', '-g', '-static', '-D_GNU_SOURCE', '-pthread', '-Wl,--build-id'];
execFileSync('cc', [...flags, path.join(root, 'tests/workloads/crowd.c'), '-o', path.join(symbols, 'app')]);
execFileSync('strip', [path.join(symbols, 'app'), '-o', stripped]);

test('it is under 10 MB', () => assert.ok(fs.statSync(portable).size < 10e6));

for (const engine of engines) {
  test(
    `${engine.name}: it records in an empty root, and its file is named elsewhere`,
    { skip: isolation.skip || engine.skip },
    () => {
      const { folder, inside } = emptyRoot({ app: fs.readFileSync(stripped) });
      inside('record', '--engine', engine.name, '--', '/app', '1', '300');
      const [file, named] = ['fireside.json', 'named.json'].map((name) => path.join(folder, name));
      assert.equal(share(stacks(file), 'stay_busy'), 0);
      ok(['symbolize', file, '--symbols', symbols, '-o', named]);
      assert.ok(share(userStacks(stacks(named)), 'stay_busy') > 0.9);
    },
  );
}

test('its other commands work there too', { skip: isolation.skip || engines[0].skip }, () => {
  const { folder, inside } = emptyRoot({ app: fs.readFileSync(path.join(symbols, 'app')) });
  assert.match(inside('doctor'), /perf engine +yes/);
  assert.match(
    inside('compare', '--runs', '2', '--warmup', '0', '-o', 'runs', '/app 1 20', '/app 1 90'),
    /slower/,
  );
  assert.match(inside('diff', 'runs/base', 'runs/new'), /slower/);
  inside('record', '--', '/app', '1', '100');
  assert.match(inside('report', 'fireside.json', '--view', 'lines', '--function', 'burn_ms'), /burn_ms/);
  assert.match(
    fs.readFileSync(path.join(folder, 'fireside.json'), 'utf8'),
    /"(add|sub|cmp|mov)\w* /,
    'it holds assembly',
  );
  inside('convert', 'fireside.json', '-o', 'page.html');
  assert.match(fs.readFileSync(path.join(folder, 'page.html'), 'utf8'), /^<!doctype html>/i);
});

test('what needs a /proc that cannot be had says so', isolation, () => {
  const { folder, inside } = emptyRoot({ app: fs.readFileSync('/bin/true') });
  assert.throws(() => inside('record', '--heap', '--', '/app'), /through \/proc, which is absent/);
  // With no pid namespace of its own, it may not mount one.
  const command = ['--map-root-user', `--root=${folder}`, '/fireside', 'doctor'];
  const { status, stdout } = spawnSync('unshare', command, { encoding: 'utf8', ...unprivileged });
  assert.equal(status, 2);
  assert.match(stdout, /^processes +no +\/proc is absent/);
});

test("it reads UTF-16 and Latin-1 without libc's converters", isolation, () => {
  const { inside } = emptyRoot({
    wide: Buffer.from('\ufeffmain;größe𝄞 3\n', 'utf16le'),
    latin: Buffer.from('main;größe 3\n', 'latin1'),
  });
  assert.equal(inside('convert', 'wide', '--to', 'folded'), 'main;größe𝄞 3\n');
  assert.equal(inside('convert', 'latin', '--to', 'folded'), 'main;größe 3\n');
});

test('it lists its own commands, and says where to get each of the others', () => {
  const listed = (help) => help.match(/Commands:\n([^]*?)\n\n/)[1].match(/(?<=^ {2})\w+/gm);
  const own = listed(run('--help').stdout);
  assert.deepEqual([...own].sort(), [
    'compare',
    'convert',
    'diff',
    'doctor',
    'record',
    'report',
    'sample',
    'symbolize',
  ]);
  const others = listed(ok(['--help'])).filter((name) => !own.includes(name));
  assert.ok(others.includes('serve'));
  for (const args of [
    ...others.map((name) => [name, '--listen', '127.0.0.1:0']),
    ['record', '--open', '--', 'echo', 'ran'],
    ['record', '--debuginfod', '--', 'echo', 'ran'],
    ['compare', '--push', 'true', 'true'],
    ['report', `http://127.0.0.1:0/p/${'0'.repeat(32)}`],
  ]) {
    const { status, stdout, stderr } = run(...args);
    assert.notEqual(status, 0, args.join(' '));
    assert.equal(stdout, '');
    assert.match(stderr, /needs the full fireside, which 'make'/);
  }
});
