// Stacks are right, or are marked as cut, on both engines.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/fireside.mjs';
import { assertGoroutineIsWhole, assertSystemStackIsUnderItsCaller } from '../support/go.mjs';
import {
  assertNear,
  commandLine,
  needs,
  share,
  stacks,
  start,
  startReady,
  until,
  weight,
} from '../support/recording.mjs';
import {
  anyEngine,
  assertCallers,
  eachEngine,
  program,
  recordable,
  recordStacks,
  rows,
  script,
} from '../support/stacks.mjs';

const fromMain = (...callers) => new RegExp(`^_start;[^[]*;${['main', ...callers].join(';')}$`);

/** A copy that the test's user may replace or delete. */
function disposable(name) {
  const copy = path.join(scratch(), name);
  fs.copyFileSync(program(name), copy);
  return copy;
}

const overwriting = () => [program('frames'), 'overwritten', program('plugin-a.so'), program('plugin-b.so')];

test('a library that is written over too soon gets no wrong names', needs('perf engine'), () => {
  const unseen = 'kill -STOP $PPID; "$@"; kill -CONT $PPID';
  const { all, stderr } = recordStacks(['--rate', '100', '--', 'sh', '-c', unseen, 'sh', ...overwriting()]);
  assert.ok(weight(all, 'worker_b') <= 13, `${weight(all, 'worker_b')} samples of 100 ms`);
  assert.match(stderr, /plugin\.so have no names: .*replaced too soon/);
});

for (const { title, engine, runs } of eachEngine) {
  const frames = (...args) => recordStacks(['--', program('frames'), ...args], engine);
  const stopsThreads = engine.denyPerf;

  test(`${title}: three functions, one inlined, get their true shares`, runs, () => {
    const { all, stdout } = recordStacks(['--', program('split'), '3000'], engine);
    for (const [name, truth] of Object.entries(JSON.parse(stdout))) {
      assertNear(weight(all, name) / weight(all, 'run'), truth, 0.02, name);
      assertCallers(all, name, fromMain('run'));
    }
  });

  test(`${title}: python3's stacks reach _start`, runs, () => {
    const { all } = recordStacks(
      ['--native-only', '--', '/usr/bin/python3', script('mixed.py'), '20'],
      engine,
    );
    assert.ok(share(all, (stack) => stack[0] === '_start') >= 0.995);
    assert.ok(share(all, '_PyEval_EvalFrameDefault') > 0.8);
  });

  test(`${title}: a signal handler sits on what it interrupted`, runs, () => {
    const whole = fromMain('signalled', '.*', '\\[signal\\]', 'handler');
    assertCallers(frames('signal').all, 'leaf', whole);
    assertCallers(frames('altstack').all, 'leaf', stopsThreads ? whole : /^\[cut\];.*\[signal\];handler$/);
  });

  test(`${title}: 1,000 frames deep, no caller is wrong`, runs, () => {
    const { all } = frames('deep');
    const whole = fromMain('(first_descent(;descend){1000}|second_descent(;descend){1001})');
    assertCallers(all, 'leaf', new RegExp(`${whole.source}|^\\[cut\\](;descend)+$`));
    if (stopsThreads) assertCallers(all, 'leaf', whole, 0.98);
  });

  test(`${title}: one frame of 200 KB has no wrong caller`, runs, () => {
    const { all, stderr } = frames('buffer', '200000');
    assertCallers(all, 'leaf', stopsThreads ? fromMain('untouched_buffer') : /^\[cut\];untouched_buffer$/);
    assert.equal(stderr.includes('--engine ptrace'), !stopsThreads);
  });

  test(`${title}: libraries loaded at one address keep their own names`, runs, () => {
    const { all } = frames('plugins', program('plugin-a.so'), program('plugin-b.so'));
    assertCallers(all, 'worker_a', fromMain('plugins', 'plugin_run'));
    assertCallers(all, 'worker_b', fromMain('plugins', 'plugin_run'));
  });

  test(`${title}: a library that is copied over another has its own names`, runs, async (t) => {
    const file = path.join(scratch(), 'profile.json');
    const recorder = start(t, commandLine(['record', '-o', file, '--', ...overwriting()], engine));
    await until('its name', () => fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('worker_a'));
    recorder.stdin.end();
    assert.equal(await recorder.ended, 0);
    assertCallers(stacks(file), 'worker_a', fromMain('overwritten', 'plugin_run'));
    assertCallers(stacks(file), 'worker_b', fromMain('overwritten', 'plugin_run'));
  });

  test(`${title}: a program that is replaced as it runs keeps its symbols`, runs, () => {
    const command = [disposable('frames'), 'replaced', disposable('split')];
    assertCallers(recordStacks(['--', ...command], engine).all, 'leaf', fromMain('replaced'));
  });

  test(`${title}: a library deleted before attaching is read from memory`, runs, async (t) => {
    const child = await startReady(t, [program('frames'), 'upgraded', disposable('plugin-a.so')]);
    const { all } = recordStacks(['--pid', `${child.pid}`, '--duration', '0.3'], engine);
    assertCallers(all, 'plugin_run', fromMain('upgraded'));
  });

  test(`${title}: Go's work on its system stack is under its caller`, runs, () => {
    assertSystemStackIsUnderItsCaller(program('names-go-stripped'), engine);
  });

  test(
    `${title}: Node is named with no flags, as one function for all tiers, and leaves no files`,
    runs,
    () => {
      const cwd = scratch();
      const node = [
        'node',
        '--import',
        'data:text/javascript,console.log(process.pid)',
        script('jit.mjs'),
        '30',
      ];
      const { all, file, stdout } = recordStacks(['--', ...node], { ...engine, cwd });
      const found = rows(file, 'functions').filter(({ name }) => name.includes('fibonacci'));
      assert.deepEqual(
        found.map((row) => [row.name, row.file, row.line]),
        [['fibonacci', script('jit.mjs'), 2]],
      );
      assertCallers(all, 'fibonacci', /;node::Start;.*;rounds$/, 0.95);
      assert.deepEqual(fs.readdirSync(cwd), []);
      assert.ok(!fs.existsSync(`/tmp/perf-${parseInt(stdout, 10)}.map`));
    },
  );

  test(`${title}: JavaScript is named from a perf map and unwound by frame pointer`, runs, (t) => {
    const node = ['node', '--perf-basic-prof', script('jit.mjs'), '40'];
    const { all, stdout } = recordStacks(['--', 'sh', '-c', 'echo $$; exec "$@"', 'sh', ...node], engine);
    t.after(() => fs.rmSync(`/tmp/perf-${parseInt(stdout, 10)}.map`, { force: true }));
    const compiled = all.filter((stack) => /fibonacci/.test(stack.frames.at(-1)));
    assert.ok(weight(compiled) >= 20);
    assert.ok(share(compiled, (stack) => stack[0] !== '[cut]' && stack.includes('node::Start')) > 0.95);
  });
}

const record = (name, ...args) => recordStacks(['--', program(name), ...args], anyEngine).all;

for (const build of ['clang-lld', 'fixed', 'static', 'lto', 'debug-frame']) {
  test(`built as ${build}, stacks are whole and inlined frames are found`, recordable, () => {
    const all = record(`split-${build}`);
    for (const name of ['large', 'medium', 'small']) assertCallers(all, name, fromMain('run'));
  });
}

test('a program with no unwind tables is unwound by reading its code', recordable, () => {
  assertCallers(record('split-no-tables'), 'large', fromMain('run'));
});

test('a realigned frame and a coroutine are whole', recordable, () => {
  assertCallers(record('frames', 'realigned'), 'leaf', fromMain('realigned'));
  assertCallers(record('frames', 'coroutine'), 'leaf', /^(__start_context|libc\.so\.6\+0x\w+);coroutine$/);
});

test('an untouched buffer on the stack cuts only the first samples', needs('perf engine'), () => {
  const { all } = recordStacks(['--', program('frames'), 'mapped-later', '50000']);
  assertCallers(all, 'buffer_mapped_later', /^\[cut\]$/, Number.MIN_VALUE);
  assertCallers(all, 'leaf', fromMain('buffer_mapped_later'));
  assert.ok(share(all, 'leaf') > 0.05, 'the program gave up waiting for its buffer to be mapped');
});

for (const name of ['frames', 'frames-lld']) {
  test(`${name}: PLT stubs and the vdso are named and unwound`, needs('ptrace engine'), () => {
    // Only this engine has a stack for the time in a page fault.
    const { all } = recordStacks(['--engine', 'ptrace', '--', program(name), 'stubs']);
    const inLoop = all.filter((stack) => stack.frames.includes('through_stubs'));
    assertCallers(all, 'strlen@plt', fromMain('through_stubs'));
    assert.ok(weight(inLoop, (stack) => stack.some((frame) => frame.includes('vdso'))) > 0);
    assert.ok(share(all, '[cut]') < 0.01);
  });
}

test('generated code that keeps no frame pointer is cut, not guessed', recordable, () => {
  assertCallers(record('frames', 'generated'), '[jit]', /^\[cut\]$/);
});

test('Rust is whole, demangled and inlined', recordable, () => {
  const all = record('names-rust', '50');
  const mix = all.flatMap((stack) => stack.frames).find((frame) => frame.endsWith('shapes::mix'));
  assertCallers(all, mix, /^_start;.*;names::main;<?names::shapes::Grid>?::fill$/);
});

for (const name of ['names-go', 'names-go-stripped']) {
  test(`${name}: a goroutine's stack is whole`, recordable, () => {
    assertGoroutineIsWhole(program(name), anyEngine);
  });
}
