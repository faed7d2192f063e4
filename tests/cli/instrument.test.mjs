// Exact call counts, and the regions of fireside.h.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { report, root, scratch } from '../support/fireside.mjs';
import { needs, record, recordOk, share, stacks, weight } from '../support/recording.mjs';
import {
  anyEngine, assertCallers, eachEngine, program, recordable, recordStacks, rows,
} from '../support/stacks.mjs';


/** Calls by "caller>callee". */
function edges(file) {
  const functions = [{ name: '' }, ...rows(file, 'functions')];
  const calls = {};
  for (const edge of rows(file, 'edges')) {
    const key = `${functions[edge.caller ?? 0].name}>${functions[edge.callee].name}`;
    calls[key] = (calls[key] ?? 0) + edge.calls;
  }
  return calls;
}

const count = (build, mode, options = anyEngine) =>
  record(['--calls', '--', program(`counted-${build}`), mode, '1234'], options).file;

for (const { title, engine, runs } of eachEngine) {
  test(`${title}: 1,234 calls are counted though the program is killed`, runs, () => {
    const file = count('gcc', 'killed', engine);
    assert.equal(report(file).functions.find(({ name }) => name === 'target').calls, 1234);
    assert.equal(edges(file)['repeat>target'], 1234);
  });

  test(`${title}: --only-regions keeps the marked code, and regions become spans`, runs, () => {
    const env = { LD_LIBRARY_PATH: path.dirname(program('libregions.so')) };
    const { file, stderr } = recordOk(['--only-regions', '--', program('regions')], { ...engine, env });
    assert.ok(share(stacks(file), (frames) => frames.includes('marked') || frames[0] === '[kernel]') >= 0.98);
    assert.doesNotMatch(stderr, /Unbalanced/);
    const spans = rows(file, 'spans');
    const named = (wanted) => spans.filter(({ name }) => name === wanted);
    const names = ['first thread', 'second thread', 'child', 'inner'];
    assert.deepEqual(names.map((name) => named(name).length), [3, 3, 3, 9]);
    assert.equal(new Set(spans.map((span) => span.thread)).size, 3);
    assert.ok(named('inner').every((span) => span.duration >= 19e6));
  });
}

for (const build of ['gcc', 'clang']) {
  test(`${build}: callers stay right through longjmp, exceptions and fork`, recordable, () => {
    const escaping = edges(count(build, 'escape'));
    assert.deepEqual(
      ['escapes>target', 'escapes>leave', 'leave>leave', 'leave>target'].map((key) => escaping[key]),
      [2468, 2468, 4936, undefined],
    );
    assert.equal(edges(count(build, 'fork'))['repeat>target'], 3 * 1234);
  });
}

test("threaded counts agree with callgrind's, and include inlined calls", recordable, () => {
  const ours = edges(count('gcc', 'threads'));
  assert.equal(ours['worker>inlined'], 80);
  assert.equal(ours['inlined>target'], 80);

  const output = path.join(scratch(), 'callgrind.out');
  const flags = ['-q', '--tool=callgrind', '--compress-strings=no', `--callgrind-out-file=${output}`];
  const env = { PATH: process.env.PATH };
  execFileSync('valgrind', [...flags, program('counted-plain'), 'threads', '1234'], { env });
  const text = fs.readFileSync(output, 'utf8');
  for (const name of ['target', 'repeat', 'worker']) {
    const theirs = [...text.matchAll(new RegExp(`^cfn=${name}\\(.*\\ncalls=(\\d+)`, 'gm'))];
    const mine = Object.entries(ours).filter(([key]) => key.endsWith(`>${name}`));
    const total = (pairs) => pairs.reduce((sum, [, calls]) => sum + Number(calls), 0);
    assert.ok(total(mine) > 0);
    assert.equal(total(mine), total(theirs), name);
  }
});

test("the hooks' own cost is shown apart", recordable, () => {
  const { all } = recordStacks(['--calls', '--', program('counted-gcc'), 'plain', '20000000'], anyEngine);
  assertCallers(all, '[call counting]', /^_start;.*;main(;repeat(;target)?)?$/);
  assert.equal(weight(all, (frames) => frames.some((frame) => frame.includes('__cyg'))), 0);
});

test('a program that was not built for --calls is told the flag', recordable, () => {
  const { stderr } = record(['--calls', '--', program('counted-plain'), 'plain', '1'], anyEngine);
  assert.match(stderr, /-finstrument-functions/);
});

test('--calls=FUNC finds C++ names, and explains those it cannot count', needs('perf engine'), () => {
  const attempt = (name) => record([`--calls=${name}`, '--', program('counted-plain'), 'plain', '12']);
  assert.equal(edges(attempt('target').file)['repeat>target'], 12);
  assert.match(attempt('inlined').stderr, /'inlined' was inlined everywhere/);
  assert.match(attempt('tagret').stderr, /no function 'tagret'.*did you mean 'target'/);
});

test('unbalanced regions give warnings', recordable, () => {
  const env = { LD_LIBRARY_PATH: path.dirname(program('libregions.so')) };
  const { file, stderr } = recordOk(['--', program('regions'), 'badly'], { ...anyEngine, env });
  assert.match(stderr, /no fireside_region_end\(\) \("forgotten"/);
  assert.match(stderr, /ignored 1 time/);
  assert.deepEqual(rows(file, 'spans').map((span) => span.name), ['(unnamed)', 'forgotten']);
});

test('fireside.h compiles strictly, and does nothing without a recorder', () => {
  const cwd = scratch();
  const calls = 'errno = 7; fireside_region_begin("a"); fireside_region_end(); return errno != 7;';
  fs.writeFileSync(path.join(cwd, 'main.c'), `#include <fireside.h>\nint main(void) { ${calls} }\n`);
  fs.writeFileSync(path.join(cwd, 'unused.c'), '#include <fireside.h>\n');
  const strict = ['-pedantic', '-Wall', '-Wextra', '-Wconversion', '-Werror', `-I${root}/include`];
  const builds = [['gcc', '-std=c99'], ['clang', '-std=c11', '-static'], ['g++', '-std=c++11', '-O2']];
  for (const [compiler, ...flags] of builds) {
    execFileSync(compiler, [...strict, ...flags, 'main.c', 'unused.c', '-o', 'main'], { cwd });
    for (const stale of ['/no/such/file', 'main.c']) {
      execFileSync('./main', { cwd, env: { FIRESIDE_REGIONS_V1: stale } });
    }
  }
});
