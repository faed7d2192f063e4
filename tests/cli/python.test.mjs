// Python's own frames, on Debian's interpreter. tests/all/ has the other versions.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, report, scratchFile } from '../support/fireside.mjs';
import { known, pythonSamples, testKnownAnswers, traceable } from '../support/python.mjs';
import { assertNear, header, needs, recordOk, share, stacks, weight } from '../support/recording.mjs';
import { rows } from '../support/stacks.mjs';

const PYTHON = '/usr/bin/python3';
const bothEngines = needs('perf engine', 'ptrace engine');

testKnownAnswers("Debian's Python", PYTHON);

test("the interpreter's frames are kept, and folded away unless they are asked for", traceable, () => {
  const { file, stderr } = recordOk(['--', ...known(PYTHON, 'layers', 0.15)]);
  assert.equal(stderr.match(/stops the thread/g).length, 1);
  assert.equal(weight(stacks(file), '_PyEval_EvalFrameDefault'), 0);
  const text = stacks(file).map(({ frames }) => frames.join(';'));
  assert.ok(
    text.some((stack) =>
      /;<module>;layers;repeat;.*;Größe\.__init__;[^;]*sorted[^;]*;([^;]*sort[^;]*;)?Größe\.weigh;burn$/.test(
        stack,
      ),
    ),
    text.join('\n'),
  );
  const [top] = report(file).functions;
  assert.equal(top.name, 'burn');
  const said = Number(stderr.match(/heaviest.*\n +([\d.]+)% +burn\n/)?.[1]);
  assertNear(said, (100 * top.self) / report(file).total, 0.051, "the summary's share is the report's");

  const copy = path.join(path.dirname(file), 'copy.json');
  ok(['convert', file, '-o', copy]);
  for (const profile of [file, copy]) {
    const whole = stacks(profile, '--show-interpreter');
    assert.equal(weight(whole), weight(stacks(file)));
    assert.ok(weight(whole, '_PyEval_EvalFrameDefault') >= weight(whole, 'layers'));
  }
  assert.ok(report(file, '--focus', '_PyEval_EvalFrameDefault').total > 0);
});

test('Python is recognised behind a #! line and behind env', traceable, () => {
  const program = scratchFile('tool', '#!/usr/bin/python3\ndef work(): sum(range(3000000))\nwork()\n');
  fs.chmodSync(program, 0o755);
  for (const command of [[program], ['env', 'A=1', 'timeout', '60', PYTHON, program]]) {
    assert.ok(weight(pythonSamples(recordOk(['--', ...command]).file), 'work') > 0, command.join(' '));
  }
});

test('--native-only and --engine perf give only native frames, and stop no thread', bothEngines, () => {
  for (const flags of [['--native-only'], ['--engine', 'perf']]) {
    const { file, stderr } = recordOk([...flags, '--', ...known(PYTHON, 'switching', 0.1)]);
    assert.equal(header(file).engine, 'perf');
    assert.doesNotMatch(stderr, /Python/);
    assert.ok(rows(file, 'functions').every(({ flags: bits = 0 }) => bits < 16));
    assert.ok(share(stacks(file), '_PyEval_EvalFrameDefault') > 0.5);
  }
});

test('a Python that some other program starts gets a hint, which works', bothEngines, () => {
  const command = ['--', 'sh', '-c', '"$@"; true', 'sh', ...known(PYTHON, 'switching', 0.1)];
  assert.match(recordOk(command).stderr, /Python ran.*--engine ptrace/);
  assert.ok(weight(pythonSamples(recordOk(['--engine', 'ptrace', ...command]).file), 'burn') > 0);
});

test('a version that is not known gets native frames and a message', traceable, () => {
  const bytes = fs.readFileSync(PYTHON);
  const version = Number(
    recordOk(['--native-only', '--', PYTHON, '-c', 'import sys; print(sys.hexversion)']).stdout,
  );
  const word = Buffer.alloc(8);
  word.writeUInt32LE(version);
  bytes[bytes.indexOf(word) + 2] = 42; // The minor version, in Py_Version.
  const future = scratchFile('python3', bytes);
  fs.chmodSync(future, 0o755);
  const { file, stderr } = recordOk(['--', 'env', 'PYTHONHOME=/usr', ...known(future, 'switching', 0.1)]);
  assert.match(stderr, /Only native frames .* it is Python 3\.42/);
  assert.equal(weight(stacks(file), 'burn'), 0);
  assert.ok(share(stacks(file), '_PyEval_EvalFrameDefault') > 0.5);
});
