// Python's own frames, on conda-forge's interpreters.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root, scratch } from '../support/fireside.mjs';
import { gather, known, pythonSamples, testKnownAnswers, traceable } from '../support/python.mjs';
import { recordOk, share, stacks, weight } from '../support/recording.mjs';

const conda = (name, program) => path.join(root, 'build/conda', name, 'bin', program);
const python = (version) => conda(`python-${version}`, 'python3');
const asOwner = { uid: undefined, gid: undefined };

for (const version of ['3.9', '3.10', '3.11', '3.12', '3.13', '3.14'])
  testKnownAnswers(version, python(version), asOwner);

test('a stripped 3.9, whose evaluator has no name for its cold part, gives the same order', traceable, () => {
  const stripped = path.join(path.dirname(python('3.9')), 'python3-stripped');
  execFileSync('strip', [fs.realpathSync(python('3.9')), '-o', stripped]);
  const once = (times) =>
    pythonSamples(recordOk(['--', ...known(stripped, 'layers', 0.3 * times)], asOwner).file);
  const under = gather(once, 20, 'weigh').filter(({ frames }) => frames.includes('weigh'));
  assert.ok(under.length >= 20);
  for (const { frames } of under)
    assert.match(frames.join(';'), /;<lambda>;.*;sqlite3_step;.*;<lambda>;.*;__init__;.*;weigh\b/);
});

test('builds that cannot be read get native frames and a message', traceable, () => {
  for (const [version, message] of [
    ['3.8', /it is Python 3\.8 or older/],
    ['free-threaded', /it is a free-threaded build/],
  ]) {
    const { file, stderr } = recordOk(['--', ...known(python(version), 'switching', 0.1)], asOwner);
    assert.match(stderr, message);
    assert.equal(weight(stacks(file), 'burn'), 0);
    assert.ok(share(stacks(file), '_PyEval_EvalFrameDefault') > 0.5);
  }
});

for (const [version, setting] of [
  ['3.12', 'PYTHONPERFSUPPORT=1'],
  ['3.13', 'PYTHON_JIT=1'],
  ['3.14', 'PYTHON_JIT=1'],
]) {
  for (const flags of [[], ['--native-only']]) {
    test(`${version} with ${setting} ${flags} has whole stacks`, traceable, (t) => {
      const { file } = recordOk(
        [...flags, '--', 'env', setting, ...known(python(version), 'switching', 2)],
        asOwner,
      );
      const { pid } = JSON.parse(fs.readFileSync(file, 'utf8')).chunks.find(
        (chunk) => chunk.processes,
      ).processes;
      t.after(() => fs.rmSync(`/tmp/perf-${pid[0]}.map`, { force: true }));
      const all = stacks(file, '--show-interpreter');
      assert.ok(share(all, (frames) => frames.some((name) => /^(py::|\[jit\])/.test(name))) > 0.3);
      assert.ok(share(all, '[cut]') < 0.02);
    });
  }
}

test("the hottest line of the standard library's difflib is the one that py-spy finds", traceable, () => {
  const job =
    'import difflib, argparse, typing; ' +
    'a, b = (open(m.__file__).read()[:30000] for m in (argparse, typing)); ' +
    '[difflib.SequenceMatcher(None, a, b).ratio() for _ in range(4)]';
  const command = ['/usr/bin/python3', '-c', job];
  const hottest = (leaves) => {
    const sums = new Map();
    for (const [leaf, count] of leaves) sums.set(leaf, (sums.get(leaf) ?? 0) + count);
    return [...sums].sort((a, b) => b[1] - a[1])[0][0];
  };
  const theirs = path.join(scratch(), 'py-spy.txt');
  execFileSync(
    'sh',
    [
      '-c',
      '"$@" || true',
      'sh',
      conda('py-spy', 'py-spy'),
      'record',
      '-f',
      'raw',
      '-r',
      '500',
      '-o',
      theirs,
      '--',
      ...command,
    ],
    { stdio: 'ignore' },
  );
  const spied = [...fs.readFileSync(theirs, 'utf8').matchAll(/(\w+) \([^();]*:(\d+)\) (\d+)$/gm)];
  const samples = pythonSamples(recordOk(['--', ...command]).file);
  assert.equal(
    hottest(samples.map(({ python: names, line }) => [`${names.at(-1)}:${line}`, 1])),
    hottest(spied.map(([, name, line, count]) => [`${name}:${line}`, Number(count)])),
  );
});
