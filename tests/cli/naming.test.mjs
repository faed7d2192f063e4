// Names, debug files, source excerpts and assembly in a recording.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { buildSplit, separateDebugFile, serveDebugFiles } from '../support/debug-files.mjs';
import { scratch } from '../support/fireside.mjs';
import {
  commandLine,
  header,
  otherWarnings,
  share,
  stacks,
  start,
  unprivileged,
  weight,
} from '../support/recording.mjs';
import { anyEngine, assertCallers, program, recordable, recordStacks, rows } from '../support/stacks.mjs';

const record = (...args) => recordStacks(args, anyEngine);
const UNKNOWN = 2;

for (const compiler of ['gcc', 'clang']) {
  test(`${compiler}: a C++ function has one row, inlined or not`, recordable, () => {
    const { all, file } = record('--', program(`names-${compiler}`));
    const functions = rows(file, 'functions');
    for (const name of ['shapes::Grid<int>::fill', '(anonymous namespace)::hidden']) {
      assertCallers(all, name, /;main$/);
      assert.equal(functions.filter((row) => row.name === name).length, 1);
      const frames = rows(file, 'frames').filter((frame) => functions[frame.function - 1].name === name);
      assert.deepEqual(new Set(frames.map((frame) => Boolean(frame.inlined))), new Set([true, false]));
    }
  });
}

test('a function with no symbol is one box, named by its module and start', recordable, () => {
  const symbols = execFileSync('nm', [program('split')], { encoding: 'utf8' });
  const name = `split-stripped+0x${symbols.match(/^0*(\w+) t large$/m)[1]}`;
  const { all, file } = record('--', program('split-stripped'));
  assert.ok(share(all, name) > 0.35);
  assert.equal(rows(file, 'functions').find((row) => row.name === name).flags, UNKNOWN);
});

test('a debug file is found by its link, unless it is from another build', recordable, () => {
  for (const flags of [[], ['-Wl,--build-id=none']]) {
    const folder = buildSplit(...flags);
    const stripped = separateDebugFile(folder, '--add-gnu-debuglink=split.debug');
    assertCallers(record('--', stripped).all, 'small', /;main;run$/);
    fs.copyFileSync(program('split-lto'), path.join(folder, 'split.debug'));
    assert.equal(weight(record('--', stripped, '30').all, 'run'), 0);
  }
});

test('split DWARF gives inlined frames', recordable, () => {
  assertCallers(record('--', path.join(buildSplit('-gsplit-dwarf'), 'split')).all, 'small', /;main;run$/);
});

test('DWARF that cannot be read gives a warning, and the symbols still give names', recordable, () => {
  const packed = buildSplit();
  execFileSync('objcopy', ['--compress-debug-sections=zstd', 'split'], { cwd: packed });
  const packaged = buildSplit('-gsplit-dwarf', '-gdwarf-4');
  execFileSync('dwp', ['-e', 'split'], { cwd: packaged });
  fs.rmSync(path.join(packaged, 'split.dwo'));
  for (const [folder, warning] of [
    [packed, /compressed with zstd/],
    [packaged, /\.dwp file/],
  ]) {
    const { all, stderr } = record('--', path.join(folder, 'split'));
    assertCallers(all, 'large', /;main;run$/);
    // A newer libdw reads both.
    if (weight(all, 'small')) assert.doesNotMatch(stderr, /Inlined/);
    else assert.match(stderr, warning);
  }
});

test('MiniDebugInfo names what a stripped binary does not export', recordable, () => {
  const cwd = buildSplit('-rdynamic');
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd });
  sh('objcopy --only-keep-debug split mini; objcopy -S -K large -K medium -K run mini; xz mini');
  sh('objcopy --strip-all --add-section .gnu_debugdata=mini.xz split');
  assertCallers(record('--', path.join(cwd, 'split')).all, 'large', /^_start;.*;main;run$/);
});

test("dwz's shared file comes from debuginfod too, and is missed aloud", recordable, async (t) => {
  const cwd = buildSplit();
  fs.copyFileSync(path.join(buildSplit('-O1'), 'split'), path.join(cwd, 'other'));
  execFileSync('dwz', ['-m', 'shared.debug', '-M', '/nowhere/shared.debug', 'split', 'other'], { cwd });
  const stripped = separateDebugFile(cwd);
  for (const names of [['split.debug', 'shared.debug'], ['split.debug']]) {
    const { env } = await serveDebugFiles(
      t,
      names.map((name) => path.join(cwd, name)),
    );
    const file = path.join(scratch(), 'profile.json');
    const child = start(t, commandLine(['record', '-o', file, '--debuginfod', '--', stripped], anyEngine), {
      env,
    });
    assert.equal(await child.ended, 0, child.err);
    const all = stacks(file);
    assertCallers(all, names.length > 1 ? 'small' : 'large', /;main;run$/);
    assert.equal(weight(all, '[inlined]'), 0);
    assert.equal(
      /shared\.debug, build id \w+, which was not found/.test(child.err),
      names.length === 1,
      child.err,
    );
  }
});

const ownMounts = ['unshare', '--user', '--map-root-user', '--mount'];
const canMount = spawnSync(ownMounts[0], [...ownMounts.slice(1), 'true'], unprivileged).status === 0;
test(
  "dwz's shared file is found inside a container",
  { skip: recordable.skip || (!canMount && 'no user namespaces') },
  () => {
    const [cwd, outside, inside] = [buildSplit(), scratch(), scratch()];
    fs.copyFileSync(path.join(buildSplit('-O1'), 'split'), path.join(cwd, 'other'));
    execFileSync('dwz', ['-m', `${outside}/shared.debug`, '-M', `${inside}/shared.debug`, 'split', 'other'], {
      cwd,
    });
    const script = `mount --bind ${outside} ${inside}; exec ${cwd}/split 1000`;
    assertCallers(record('--', ...ownMounts, 'sh', '-ec', script).all, 'small', /;main;run$/);
  },
);

test('debuginfod is asked only on request', recordable, async (t) => {
  const folder = buildSplit('-Wl,--build-id=0x0123456789abcdef');
  const stripped = separateDebugFile(folder);
  const { asked, env } = await serveDebugFiles(t, [path.join(folder, 'split.debug')]);
  for (const flags of [[], ['--debuginfod']]) {
    const file = path.join(scratch(), 'profile.json');
    const child = start(t, commandLine(['record', '-o', file, ...flags, '--', stripped], anyEngine), { env });
    assert.equal(await child.ended, 0, child.err);
    assert.equal(asked.length > 0, flags.length > 0);
    assert.equal(weight(stacks(file), 'small') > 0, flags.length > 0);
  }
});

test('the file holds the source and assembly of hot functions', recordable, () => {
  const folder = buildSplit();
  const { file } = record('--', path.join(folder, 'split'));
  const source = path.join(folder, 'split.c');
  const lines = fs.readFileSync(source, 'utf8').split('\n');
  const excerpt = rows(file, 'sources').filter((row) => row.file === source);
  for (const row of excerpt) assert.equal(row.text ?? '', lines[row.line - 1]);
  const hottest = excerpt.find((row) => row.text.includes('The hottest line'));

  const functions = rows(file, 'functions');
  const within = (name) => (row) => functions[row.function - 1].name === name;
  const instructions = rows(file, 'instructions');
  const sampled = new Set(
    rows(file, 'frames')
      .filter(within('large'))
      .map((frame) => frame.address),
  );
  assert.ok(instructions.some((row) => sampled.has(row.address) && row.line === hottest.line));
  assert.ok(instructions.filter(within('run')).some((row) => /^call 0x\w+ <large>$/.test(row.text)));
  assert.ok(instructions.filter(within('run')).some((row) => row.text.endsWith('<printf@plt>')));
  assert.deepEqual(otherWarnings(header(file)), []);

  const bare = record('--no-source', '--', path.join(folder, 'split'), '30').file;
  assert.deepEqual([...rows(bare, 'sources'), ...rows(bare, 'instructions')], []);
});

test('source that is newer than the binary, or is no small text file, gets a warning', recordable, () => {
  const folder = buildSplit();
  const source = path.join(folder, 'split.c');
  const cases = [
    [() => fs.utimesSync(source, 0, Date.now() / 1000 + 60), /split\.c is newer than split/, true],
    [() => fs.truncateSync(source, 1 << 20), /split\.c cannot be read as text/, false],
    [() => fs.truncateSync(source, 1 << 30), /split\.c is not a regular file of at most 16/, false],
    [() => fs.rmSync(source) ?? execFileSync('mkfifo', [source]), /split\.c is not a regular file/, false],
  ];
  for (const [change, warning, shown] of cases) {
    change();
    const { file, stderr } = record('--', path.join(folder, 'split'), '30');
    assert.match(stderr, warning);
    assert.equal(
      rows(file, 'sources').some((row) => row.file === source),
      shown,
    );
  }
});
