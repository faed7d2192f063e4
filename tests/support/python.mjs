// The known answers that every version of Python must give.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { corpus, scratch } from './fireside.mjs';
import {
  assertNear,
  commandLine,
  needs,
  recordOk,
  runnable,
  share,
  start,
  startReady,
  weight,
} from './recording.mjs';
import { rows, script } from './stacks.mjs';

const PYTHON_FLAG = 16;
export const traceable = needs('ptrace engine');
export const known = (python, kind, seconds) => [python, script('known.py'), kind, `${seconds}`];

/**
 * Each sample of a file as { frames, python, line, weight }: all its functions and its Python ones,
 * outermost first, and the line of the innermost. Classes are left out, as before 3.11 they are unknown.
 */
export function pythonSamples(file) {
  const [functions, frames, tree] = ['functions', 'frames', 'stacks'].map((table) => rows(file, table));
  const stackOf = [{ frames: [], python: [] }];
  for (const { parent = 0, frame } of tree) {
    const { function: row, line } = frames[frame - 1];
    const { name, flags } = functions[row - 1];
    const above = stackOf[parent];
    const own = flags & PYTHON_FLAG ? name.split('.').at(-1) : undefined;
    stackOf.push({
      frames: [...above.frames, own ?? name],
      python: own ? [...above.python, own] : above.python,
      line: own ? line : above.line,
    });
  }
  return rows(file, 'samples').map(({ stack = 0 }) => ({ ...stackOf[stack], weight: 1 }));
}

/** Asserts that every sample under `name` has one of the legal stacks, or the start of one. */
export function assertOnly(samples, name, legal, atLeast = 50) {
  const under = samples.filter(({ python }) => python.includes(name) && !python.includes('exec_module'));
  assert.ok(under.length >= atLeast, `only ${under.length} samples are under ${name}`);
  for (const { python, frames } of under) {
    const text = `${python.join(';')};`;
    assert.ok(
      legal.some((stack) => `${stack};`.startsWith(text)),
      `impossible: ${text}`,
    );
    assert.notEqual(frames[0], '[cut]', text);
  }
}

const MAX_RUNS = 30;
const lacks = (samples, count, names) =>
  names.some((name) => samples.filter(({ python }) => python.includes(name)).length < count);
/** How many times longer a run is than the first. */
const stretch = (run) => Math.min(2 ** run, 16);

/** A busy machine gives few samples, so this records again, for longer, until each name has `count`. */
export function gather(recordOnce, count, ...names) {
  let samples = [];
  for (let run = 0; run < MAX_RUNS && lacks(samples, count, names); run++)
    samples = samples.concat(recordOnce(stretch(run), run));
  return samples;
}

/** Asserts that the frames hold something that matches each pattern, in order. */
function assertInOrder(frames, patterns) {
  let at = -1;
  for (const pattern of patterns) {
    at = frames.findIndex((name, index) => index > at && pattern.test(name));
    assert.ok(at >= 0, `${pattern} is out of place in ${frames.join(';')}`);
  }
}

/** `user` is spawn's options, for an interpreter that an unprivileged user may be unable to reach. */
export function testKnownAnswers(title, python, user = {}) {
  const record = (kind, seconds, ...flags) =>
    recordOk([...flags, '--', ...known(python, kind, seconds)], user);
  const samplesOf = (...args) => pythonSamples(record(...args).file);
  const sides = (root) => ['left', 'right'].map((side) => `${root};${side};${side}_inner;burn`);

  test(`${title}: a stack that changes every few microseconds is never mixed`, traceable, () => {
    let file;
    const once = (times) => pythonSamples((file = record('switching', 0.4 * times, '--rate', '4000').file));
    const samples = gather(once, 400, '<lambda>');
    assertOnly(samples, 'switching', sides('<module>;switching;repeat;<lambda>'), 200);
    assertNear(weight(samples, 'left') / weight(samples, '<lambda>'), 0.5, 0.12, 'left');

    const lines = fs.readFileSync(script('known.py'), 'utf8').split('\n');
    const hottest = lines.findIndex((line) => line.includes('The hottest line')) + 1;
    const burning = samples.filter(({ python: names }) => names.at(-1) === 'burn');
    assert.ok(burning.every(({ line }) => line >= hottest - 3 && line <= hottest + 1));
    assert.ok(burning.filter(({ line }) => line === hottest).length > burning.length / 2);
    assert.equal(
      rows(file, 'sources').find((row) => row.file === script('known.py') && row.line === hottest).text,
      lines[hottest - 1],
    );
  });

  test(`${title}: Python and the C between its frames keep their order`, traceable, () => {
    const samples = gather((times) => samplesOf('layers', 0.25 * times), 30, 'numbers', 'weigh');
    const root = '<module>;layers;repeat;<lambda>;<lambda>;__init__';
    assertOnly(samples, 'repeat', [`${root};numbers;burn`, `${root};weigh;burn`]);
    for (const name of ['numbers', 'weigh']) {
      // The call that only makes the generator comes before sorted, and never reaches burn.
      const under = samples.filter(({ python: names }) => names.includes(name) && names.includes('burn'));
      assert.ok(under.length >= 20, name);
      const order = [
        /^repeat$/,
        /^<lambda>$/,
        /^sqlite3_step$/,
        /^<lambda>$/,
        /^__init__$/,
        /sorted/,
        new RegExp(`^${name}$`),
      ];
      for (const { frames } of under) assertInOrder(frames, order);
    }
  });

  test(`${title}: a function at a reused address has its own name`, traceable, () => {
    const runners = [0, 1, 2, 3, 4].map((n) => `run_${n}`);
    const samples = gather((times) => samplesOf('reuse', 0.25 * times), 5, ...runners);
    for (const n of [0, 1, 2, 3, 4])
      assertOnly(samples, `run_${n}`, [`<module>;reuse;repeat;once;run_${n};new_${n}`], 5);
  });

  test(`${title}: asyncio's tasks get their shares`, traceable, () => {
    const samples = gather((times) => samplesOf('tasks', 2 * times), 1600, 'burn').filter(
      ({ python: names }) => names.includes('burn'),
    );
    for (const { python: names } of samples) assert.match(names.join(';'), /;_run;(heavy|light);step;burn$/);
    assertNear(share(samples, 'heavy'), 0.75, 0.1, 'heavy');
  });

  test(`${title}: threads, forks and subprocesses have their own frames, asleep too`, traceable, () => {
    const once = (times) => samplesOf('family', 0.15 * times, '--mode', 'wall');
    const samples = gather(once, 30, 'in_thread', 'in_fork', 'switching');
    const thread = '_bootstrap;_bootstrap_inner;run';
    assertOnly(samples, 'in_thread', [`${thread};in_thread;repeat;left;left_inner;burn`], 20);
    assertOnly(samples, 'in_fork', ['<module>;family;in_fork;repeat;right;right_inner;burn'], 20);
    assertOnly(samples, 'switching', sides('<module>;switching;repeat;<lambda>'), 20);
    assert.ok(samples.some(({ python: names }) => names.join(';') === `${thread};asleep;wait;wait`));
  });

  test(`${title}: attaching finds a busy thread and one that is asleep`, traceable, async (t) => {
    const target = await startReady(t, known(python, 'serving', 120), user);
    let samples = [];
    for (let run = 0; run < MAX_RUNS && lacks(samples, 10, ['repeat']); run++) {
      const file = path.join(scratch(), 'attached.json');
      const flags = ['--pid', `${target.pid}`, '--duration', `${0.3 * stretch(run)}`, '--mode', 'wall'];
      const recorder = start(t, commandLine(['record', '-o', file, ...flags]), user);
      if ((await recorder.ended) !== 0 && /ptrace_scope/.test(recorder.err))
        return t.skip('Yama forbids attaching');
      samples = samples.concat(pythonSamples(file));
    }
    assertOnly(samples, 'repeat', ['<module>;serving;repeat;left;left_inner;burn'], 10);
    assert.ok(weight(samples, 'asleep') > 0);
  });

  test(`${title}: 1,500 frames deep, every frame is there`, traceable, () => {
    const samples = gather((times) => samplesOf('deep', 0.05 * times, '--rate', '300'), 1, 'repeat');
    const under = samples.filter(({ python: names }) => names.includes('repeat'));
    assert.ok(under.length > 0);
    for (const { python: names } of under)
      assert.equal(names.filter((name) => name === 'descend').length, 1500);
  });

  const programs = path.join(corpus, '../workloads');
  const withPrograms = {
    skip: traceable.skip || (!fs.existsSync(programs) && 'no workloads beside the corpus'),
  };
  test(`${title}: the outside programs have no impossible stack in 10,000 samples`, withPrograms, () => {
    const run = (name, ...args) =>
      pythonSamples(
        recordOk(['--rate', '8000', '--', python, runnable(path.join(programs, name)), ...args], user).file,
      );
    const checks = [
      () => {
        // The phases differ from run to run, so that none keeps step with the scheduler.
        const once = (times, turn) => run('ab.py', `${170 + 61 * turn}`, `${0.6 * times}`);
        const samples = gather(once, 2000, 'main');
        assertOnly(samples, 'main', ['<module>;main;a;a1;a2', '<module>;main;b;b1;b2']);
        assertNear(weight(samples, 'a') / weight(samples, 'main'), 0.5, 0.12, 'a');
        return weight(samples, 'main');
      },
      () => {
        const calls = [0, 1, 2, 3, 4, 5, 6].map((k) => [`call_${k}`, `made_${k}`]);
        const samples = gather((times) => run('churn.py', `${0.5 * times}`), 3, ...calls.flat());
        for (const names of calls)
          for (const name of names) assertOnly(samples, name, [`<module>;${names.join(';')}`], 3);
        return calls.reduce((sum, [name]) => sum + weight(samples, name), 0);
      },
      () => {
        const samples = gather((times) => run('sandwich.py', `${0.5 * times}`), 50, 'main');
        assertOnly(samples, 'main', ['<module>;main;outer;key;gen;udf;spin']);
        const order = [/^outer$/, /sorted/, /^key$/, /sum/, /^gen$/, /^sqlite3_step$/, /^udf$/, /^spin$/];
        for (const { frames } of samples) if (frames.includes('spin')) assertInOrder(frames, order);
        return weight(samples, 'main');
      },
      () => {
        const samples = gather((times) => run('tasks.py', `${0.5 * times}`), 500, 'burn').filter(
          ({ python: names }) => names.includes('burn'),
        );
        for (const { python: names } of samples)
          assert.match(names.join(';'), /;_run;task_(.);step_\1;burn$/);
        assertNear(share(samples, 'task_a'), 0.75, 0.1, 'task_a');
        return samples.length;
      },
    ];
    // This one does a fixed amount of work however busy the machine is, so it makes up the count.
    const missing = 10_000 - checks.reduce((sum, check) => sum + check(), 0);
    const wanted = Math.max(missing, 500);
    const samples = gather((times) => run('deep.py', `${200 * times}`), wanted, 'job');
    const jobs = samples.filter(({ python: names }) => names.includes('job'));
    const root = ['<module>', ...Array(30).fill('descend'), 'job'];
    assert.ok(jobs.length >= wanted);
    for (const { python: names } of jobs) assert.deepEqual(names.slice(0, root.length), root);
  });
}
