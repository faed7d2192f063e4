import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, root, run, scratch, scratchFile } from '../support/fireside.mjs';
import { startServing } from '../support/server.mjs';

const stages = path.join(root, 'build/stages');
const runsIn = (folder, side) => fs.readdirSync(path.join(folder, side)).filter((name) => name[0] !== '.');

test('both sides are recorded in turns after a warm-up, kept, and compared', () => {
  const cwd = scratch();
  const command = (mark, steps) => `echo noise; printf ${mark} >>order; exec ${stages} ${steps}`;
  const args = ['--runs', '4', '-o', 'out/runs', '--format', 'json', '--fail-above', '10%'];
  const { status, stdout } = run(['compare', ...args, command('a', 1e4), command('b', 12e6)], { cwd });
  const result = JSON.parse(stdout);
  assert.deepEqual([status, result.runs], [1, [4, 4]]);
  assert.ok(result.functions.some(({ name, verdict }) => name.startsWith('stage_') && verdict === 'slower'));
  assert.match(fs.readFileSync(path.join(cwd, 'order'), 'utf8'), /^ab(abba|baab){2}$/);
  assert.deepEqual(
    JSON.parse(ok(['diff', 'out/runs/base', 'out/runs/new', '--format', 'json'], { cwd })),
    result,
  );
});

test('a plain command runs with no shell, and earlier runs do not mix in', () => {
  const folder = scratch();
  const compare = (runs) =>
    ok(['compare', '--runs', runs, '--warmup', '0', '-o', folder, `${stages} 1`, 'true']);
  compare('2');
  assert.match(compare('1'), /stages 1, 1 run/);
  const { header } = JSON.parse(
    fs.readFileSync(path.join(folder, 'base', runsIn(folder, 'base')[0]), 'utf8'),
  );
  assert.deepEqual(header.command, [stages, '1']);
  fs.writeFileSync(path.join(folder, 'new/notes.txt'), '');
  assert.match(run(['compare', '-o', folder, 'true', 'true']).stderr, /notes.txt is in the way/);
});

test('a run that fails stops the comparison, is named, and leaves the finished runs', () => {
  const cwd = scratch();
  const failsSecondTime = 'test ! -e seen || exit 3; touch seen';
  const { status, stdout, stderr } = run(['compare', '--warmup', '0', '-o', '.', 'true', failsSecondTime], {
    cwd,
  });
  assert.deepEqual([status, stdout], [2, '']);
  assert.match(stderr, /new run 2 of 10, 'test .*': failed with status 3; what finished, [23] runs, is kept/);
  assert.equal(runsIn(cwd, 'new').length, 1);
});

test('mistakes are found before anything runs', () => {
  const cwd = scratch();
  for (const args of [
    ['touch ran'],
    ['touch ran', 'true', '--fail-above', 'x'],
    ['touch ran', 'true', '--runs', '0'],
  ]) {
    assert.equal(run(['compare', ...args], { cwd }).status, 2);
  }
  assert.deepEqual(fs.readdirSync(cwd), []);
});

const compared = (...args) => run(['compare', '--warmup', '0', '-o', scratch(), '--format', 'json', ...args]);

test('a command that only sleeps longer fails, and its runs are paired', () => {
  const { status, stdout } = compared('--runs', '6', '--fail-above', '1%', 'sleep 0.02', 'sleep 0.5');
  const { measures, paired } = JSON.parse(stdout);
  assert.deepEqual(
    [status, paired, measures.map(({ name }) => name), measures[0].verdict],
    [1, true, ['elapsed', 'cpu', 'memory'], 'slower'],
  );
});

test('overloads are separate functions, and so are those of a stripped program', () => {
  const loop = 'for (long i = 0; i < n * 1000000; i++) sink = sink';
  const source = scratchFile(
    'two.cc',
    `extern "C" int atoi(const char *); volatile long sink;
    [[gnu::noipa]] void spin(int n) { ${loop} + i; }
    [[gnu::noipa]] void spin(long n) { ${loop} ^ i; }
    int main(int, char **words) { spin(atoi(words[1])); spin(long(atoi(words[2]))); }`,
  );
  for (const [flag, names] of [
    ['-g', /^spin\((int|long)\)$/],
    ['-s', /^two\+0x\w+$/],
  ]) {
    const program = path.join(scratch(), 'two');
    execFileSync('g++', ['-O2', flag, source, '-o', program]);
    const folder = scratch();
    const commands = [`${program} 200 20`, `${program} 20 200`];
    const { stdout, stderr } = compared('--runs', '1', '-o', folder, ...commands);
    const { functions } = JSON.parse(stdout);
    const moved = functions.filter((each) => names.test(each.display) && each.base && each.new);
    assert.deepEqual(moved.map(({ change }) => Math.sign(change)).sort(), [-1, 1], flag);
    const csv = ok(['diff', `${folder}/base`, `${folder}/new`, '--format', 'csv']);
    assert.doesNotMatch(csv, /,-0,/);
    if (flag === '-g') assert.match(csv, /^spin,.*,spin\(long\)\r?$/m);
    else assert.match(stderr, /run: fireside symbolize EACH-RUN /);
  }
});

test('a warning that every run has is given once', () => {
  const source = scratchFile(
    'worker.c',
    `#include <fireside.h>
    #include <pthread.h>
    #include <time.h>
    void *spin(void *none) {
      while (clock() < CLOCKS_PER_SEC / 20) for (volatile int i = 0; i < 99999; i++);
      return none;
    }
    int main(void) {
      pthread_t worker;
      fireside_region_begin("work");
      pthread_create(&worker, 0, spin, 0);
      pthread_join(worker, 0);
      fireside_region_end();
    }`,
  );
  const program = path.join(scratch(), 'worker');
  execFileSync('gcc', ['-pthread', `-I${root}/include`, source, '-o', program]);
  const { stdout, stderr } = compared('--runs', '2', '--only-regions', program, program);
  assert.equal(stderr.match(/--only-regions left out/g).length, 1, stderr);
  assert.match(JSON.parse(stdout).note, /4 of the runs dropped the work of other threads/);
});

test('--detect says how many runs it took, or that the time was too short', () => {
  const same = ['sleep 0.03', 'sleep 0.03'];
  const enough = JSON.parse(compared('--detect', '900%', '--fail-on', 'elapsed', ...same).stdout);
  assert.match(enough.note, new RegExp(`It took ${enough.runs[0]} runs a side to be able to find .* 900%`));
  const { stdout } = compared('--detect', '0.01%', '--max-time', '0.5', ...same);
  assert.match(JSON.parse(stdout).note, /0\.01% could not be looked for/);
  assert.equal(compared('--detect', '1%', '--min-effect', '2%', 'true', 'true').status, 2);
});

test('--open serves the comparison that was printed', async () => {
  const folder = scratch();
  const flags = ['--runs', '1', '--warmup', '0', '-o', folder, '--cost', 'total', '--format', 'json'];
  const serving = await startServing([
    'compare',
    ...flags,
    '--open',
    '--no-browser',
    '--listen',
    '127.0.0.1:0',
    'true',
    'true',
  ]);
  while (!serving.output().includes('http')) await new Promise((resolve) => setTimeout(resolve, 20));
  const [link] = serving.output().match(/http\S+/);
  assert.match(link, /\/diff\/\w+\/\w+\?cost=total$/);
  assert.equal((await fetch(link)).status, 200);
  await serving.stop();
});
