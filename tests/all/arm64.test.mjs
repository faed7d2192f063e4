// Records on aarch64, in QEMU guests and without privileges, and reads the files here. Each case gives
// a script for the guest and a check of what it left. A guest boots once, for all of its cases.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, report, root } from '../support/fireside.mjs';
import { runInGuest } from '../support/guest.mjs';
import { assertNear, header, share, stacks, userStacks, weight } from '../support/recording.mjs';
import { assertCallers, rows } from '../support/stacks.mjs';

const CYCLES_PER_INSTRUCTION = 4; // As the guest's -icount sets it.

/** A case that runs `fireside record ARGS`. Its check gets { file, stdout, stderr, all }. */
const recording = (title, args, check, before = '') => ({ title, args, check, before });
const shown = (all) => all.map((stack) => `${stack.frames.join(';')} ${stack.weight}`).join('\n');
const isWhole = ({ frames }) => frames[0] !== '[cut]';

function assertWhole(t, all, roots = ['_start', '_dl_start_user']) {
  const cut = all.filter((stack) => !isWhole(stack));
  t.diagnostic(`${weight(all) - weight(cut)} of ${weight(all)} stacks are whole`);
  assert.ok(weight(all) >= 250, `only ${weight(all)} samples`);
  assert.ok(weight(cut) <= 0.01 * weight(all), shown(cut));
  // The stripped loader and Python have no name for theirs.
  const isRoot = (name) => roots.includes(name) || /^\[?(ld-linux|python3)/.test(name);
  assert.equal(shown(all.filter((stack) => isWhole(stack) && !isRoot(stack.frames[0]))), '');
}

const LIBRARY = Symbol('any function of a library');

/** `callees` says what each of a program's functions calls. No stack may hold any other call of theirs. */
function assertNoneWrong(all, callees) {
  const isOwn = (name) => Object.hasOwn(callees, name);
  const isWrong = ({ frames }) =>
    frames.some((name, at) => {
      const next = frames[at + 1];
      const caller = frames.slice(0, at).findLast(isOwn);
      if (!isOwn(name)) return false;
      if (caller ? !callees[caller].includes(name) : name !== 'main' && frames[0] !== '[cut]') return true;
      return next !== undefined && !isOwn(next) && !callees[name].includes(LIBRARY);
    });
  assert.equal(shown(all.filter(isWrong)), '');
}

const GRAPH = {
  main: ['turn', LIBRARY],
  turn: ['moving_frame', 'through_libc', 'through_vdso'],
  moving_frame: ['large_frame'],
  large_frame: ['small_frame'],
  small_frame: ['frameless', 'leaf_with_locals'],
  through_libc: ['compare', LIBRARY],
  through_vdso: [LIBRARY],
  frameless: [],
  leaf_with_locals: [],
  compare: [],
};

const graph = (name) =>
  recording(`${name}: every frame is found`, `--rate 2000 ${name} 200`, (t, { all }) => {
    assertWhole(t, all);
    assertNoneWrong(all, GRAPH);
    for (const leaf of ['frameless', 'leaf_with_locals', 'compare']) assert.ok(weight(all, leaf), leaf);
    assert.ok(weight(all, (frames) => frames.some((frame) => frame.endsWith('@plt'))) || /static/.test(name));
    assert.ok(weight(all, (frames) => /^__kernel_clock_gettime|vdso/.test(frames.at(-1))));
  });

const containers = (name) =>
  recording(`${name}: C++ is whole`, `--rate 400 --no-source ${name} 800`, (t, { all }) => {
    assertWhole(t, all);
    assertNoneWrong(all, { main: ['dispatch', LIBRARY], dispatch: ['Count::run'], 'Count::run': [LIBRARY] });
    assert.ok(share(all, 'Count::run') > 0.8, shown(all));
  });

// An emulated tracer cannot keep this rate, and gets the CPU when the program reads its CPU time.
const starved = recording(
  'a share is right, or is said to be wrong',
  '--rate 2000 --no-source containers-protected 200 1',
  (t, { stderr, all }) => {
    if (share(all, 'clock_gettime') > 0.15) assert.match(stderr, /had to wait for a CPU/);
  },
);

const vectors = recording("frames that hold SVE's vectors are whole", 'vectors 400', (t, { all }) => {
  assertWhole(t, all);
  assertNoneWrong(all, {
    main: ['turn', LIBRARY],
    turn: ['keeps_vector'],
    keeps_vector: ['takes_vector', 'scalar', 'leaf_with_vector'],
    takes_vector: ['inner_scalar'],
    scalar: [],
    inner_scalar: [],
    leaf_with_vector: [],
  });
  for (const leaf of ['scalar', 'inner_scalar', 'leaf_with_vector']) assert.ok(weight(all, leaf), leaf);
});

const PYTHON = '--no-source python3 -S /guest/known.py switching 0.3';
const python = [
  recording("Python's native stacks are whole", `--native-only ${PYTHON}`, (t, { all }) => {
    assertWhole(t, all);
    assertCallers(all.filter(isWhole), '_PyEval_EvalFrameDefault', /^_start;.*;Py_BytesMain;/);
  }),
];

const pythonFrames = recording("Python's own frames are read", PYTHON, (t, { all }) => {
  assertWhole(t, all, ['_start', '_dl_start_user', '<module>']);
  const own = (frames) => frames.filter((name) => /^(left|right|burn)/.test(name)).join(';');
  const paths = new Set(all.map(({ frames }) => own(frames)).filter((names) => names.endsWith('burn')));
  assert.deepEqual([...paths].sort(), ['left;left_inner;burn', 'right;right_inner;burn']);
});

const signalFrame = recording('a signal handler is under what it broke into', 'frames signal', (t, { all }) =>
  assertCallers(all, 'leaf', /^_start;.*;main;signalled;.*;\[signal\];handler$/),
);

const breakpoints = recording('--calls=FUNC is exact', '--calls=counted counts calls 50 2', (t, { file }) => {
  const calls = stacks(file, '--metric', 'calls');
  assert.deepEqual([weight(calls), weight(calls, 'rare_caller'), weight(calls, '[cut]')], [100, 10, 0]);
});

const ON_EACH_ENGINE = [
  recording(
    'a known split is within 3 points, with its assembly',
    'split 400',
    (t, { file, stdout, all }) => {
      for (const [name, truth] of Object.entries(JSON.parse(stdout))) {
        t.diagnostic(`${name}: ${share(all, name).toFixed(3)} for ${truth}`);
        assertNear(share(all, name), truth, 0.03, name);
      }
      const assembly = ok(['report', file, '--view', 'lines', '--function', 'large']);
      assert.match(assembly, /\d%.* add x\d+, x\d+, x\d+, lsl #1$/m);
      assert.match(assembly, /bl #0x\w+ <clock_gettime@plt>/);
    },
  ),
  graph('graph'),
  graph('graph-protected'),
  containers('containers'),
  containers('containers-protected'),
  ...python,
  signalFrame,
  breakpoints,
  recording('a goroutine is whole', '--no-source names-go 10', (t, { all }) =>
    assertCallers(all, 'main.(*grid).fill', /^runtime\.goexit;(main\.main\.\w+;)?main\.worker$/),
  ),
];

const heap = Object.entries({
  family: { family: 2_306_000 },
  forks: { before_fork: 200_000, in_child: 60_000 },
  'threads 20': { at_thread_end: 1000 },
  stacks: { on_coroutine: 11_000, interrupted: 1300 },
}).map(([mode, sites]) =>
  recording(`--heap is exact: ${mode}`, `--heap=exact --no-source allocations ${mode}`, (t, { file }) => {
    const bytes = stacks(file, '--metric', 'alloc-bytes');
    for (const [name, truth] of Object.entries(sites)) assert.equal(weight(bytes, name), truth, name);
    assert.equal(shown(bytes.filter((stack) => !isWhole(stack))), '');
  }),
);

const harmless = (flags, mode = '') =>
  recording(
    `${flags} changes no system call ${mode}`,
    `--no-source ${flags} sh -c 'sleep 1 | every_call 3 ${mode}'`,
    (t, { stdout }) => {
      const { calls, faults } = JSON.parse(stdout.replace('ready', ''));
      assert.deepEqual(faults, []);
      assert.ok(calls > 100, `${calls} calls`);
    },
  );

// What a kernel shows of a stopped thread's call differs by version, so every guest runs these.
const UNDISTURBED = [
  recording(
    'attaching and detaching change no system call',
    '--no-source --duration 0.1 --pid $!; exec 3>&-; wait $!',
    (t, { stdout }) => assert.deepEqual(JSON.parse(stdout.replace('ready', '')).faults, []),
    `set -e; mkfifo /tmp/input; every_call 5 threads </tmp/input & exec 3>/tmp/input; sleep 0.2
    for flags in --syscalls --mode=wall --locks; do
      fireside record --no-source --engine ptrace -o /tmp/$flags.json $flags --duration 0.1 --pid $!
    done;`,
  ),
  harmless('--mode wall'),
  harmless('--mode wall', 'threads'),
  harmless('--mode cpu', 'threads'),
  harmless('--syscalls', 'threads'),
];

// Each of these counts instructions.
const MANY_EVENTS = Array.from({ length: 10 }, (_, zeros) => `r${'0'.repeat(zeros)}8`);

const ON_PERF = [
  ...['graph-static', 'graph-no-tables', 'graph-clang'].map(graph),
  recording('a coroutine begins its stack', 'frames coroutine', (t, { all }) =>
    assertCallers(all, 'leaf', /^[^;[]+;coroutine$/),
  ),
  recording('counters are within 1%', '--event instructions,cycles known-loop 600', (t, { file }) => {
    for (const [metric, truth] of [
      ['instructions', 6e8],
      ['cycles', 6e8 * CYCLES_PER_INSTRUCTION],
    ]) {
      const found = weight(stacks(file, '--metric', metric), 'counted_loop');
      t.diagnostic(`${metric}: ${found} for ${truth}`);
      assertNear(found / truth, 1, 0.01, metric);
    }
  }),
  recording(
    'more events than counters are scaled to within 2%',
    `--event ${MANY_EVENTS.map((name) => `${name}/period=1000003/`)} known-loop 1000`,
    (t, { file, stderr }) => {
      assert.match(stderr, /multiplexed/);
      const found = MANY_EVENTS.map((name) => weight(stacks(file, '--metric', name), 'counted_loop') / 1e9);
      t.diagnostic(found.map((ratio) => ratio.toFixed(4)).join(' '));
      found.forEach((ratio, at) => assertNear(ratio, 1, 0.02, MANY_EVENTS[at]));
    },
  ),
  recording('--calls counts instrumented code', '--calls counted threads 1234', (t, { file }) =>
    assert.equal(report(file).functions.find(({ name }) => name === 'inlined').calls, 80),
  ),
  recording('regions become spans', '--only-regions regions', (t, { file, all }) => {
    assert.ok(share(all, 'marked') >= 0.98, shown(all));
    assert.equal(rows(file, 'spans').filter(({ name }) => name === 'inner').length, 9);
  }),
  recording(
    'regions are found in a running program',
    '--only-regions --duration 0.3 --pid $!; status=$?; kill $!; exit $status',
    (t, { file }) => assert.ok(rows(file, 'spans').length > 0),
    'regions forever >/dev/null & sleep 0.2;',
  ),
  ...heap,
];

const ON_PTRACE = [
  pythonFrames,
  recording('a handler on its own stack is whole', 'frames altstack', (t, { all }) =>
    assertCallers(all, 'leaf', /^_start;.*;main;signalled;.*;\[signal\];handler$/),
  ),
  recording('wall mode finds the callers of a wait', '--mode wall waits 5 60 20', (t, { stdout, all }) => {
    assertWhole(t, all);
    const { interruptions, earlyReturns } = JSON.parse(stdout);
    assert.deepEqual([interruptions, earlyReturns], [0, 0]);
    assertNear(weight(all, 'wait_for_events'), 300, 30, 'milliseconds of waiting');
  }),
  recording('--syscalls counts and names', '--syscalls counts syscalls 200', (t, { file }) => {
    const calls = stacks(file, '--metric', 'syscalls');
    assert.deepEqual([weight(calls, 'getppid'), weight(calls, 'chdir')], [211, 5]);
    assert.equal(shown(calls.filter((stack) => !isWhole(stack))), '');
  }),
  recording('--locks finds the holder', '--locks locks 3', (t, { file }) => {
    const { locks } = report(file, '--view', 'locks');
    assert.match(locks.find(({ name }) => name === 'queue').holders[0].stack, /main;long_holder/);
  }),
  ...['block', 'ignore'].map((handling) =>
    recording(`a program may ${handling} SIGTRAP`, `--calls=counted traps ${handling}`, (t, { file }) =>
      assert.equal(report(file, '--metric', 'calls').total, 3),
    ),
  ),
  ...UNDISTURBED,
];

// This kernel's chain of frame pointers stops where it would lead to a lower address. So perf may
// lose the goroutine, but only at the switch of stacks.
const isCutAtSwitch = ({ frames }) => /^\[cut\];runtime\.(systemstack|nanotime1)\b/.test(frames.join(';'));
const goSystemStack = recording(
  "Go's work on its system stack is never under the wrong caller, and is whole with ptrace",
  "--no-source sh -c 'timeout 0.7 names-go-newest collect; true'",
  (t, { file, all }) => {
    const mayBeCut = header(file).engine === 'perf';
    const whole = /runtime\.goexit;([^;]*gowrap\d;)?runtime\.gcBgMarkWorker/.source;
    const worker = new RegExp(`^(${whole}${mayBeCut ? '|\\[cut\\]' : ''});runtime\\.systemstack$`);
    assertCallers(all, 'runtime.gcBgMarkWorker.func2', worker, 0.99);
    assertCallers(all, 'main.grow', /^runtime\.goexit;runtime\.main;main\.main;main\.collect$/);
    t.diagnostic(`${weight(all, '[cut]')} of ${weight(all)} stacks are cut`);
    const cut = all.filter((stack) => !isWhole(stack) && !(mayBeCut && isCutAtSwitch(stack)));
    assert.ok(weight(cut) < 0.05 * weight(all), shown(cut));
  },
);

const portable = {
  ...recording(
    'the portable recorder works alone in an empty root',
    '/graph-static 300',
    (t, { all }) => {
      assertWhole(t, all);
      assertCallers(all, 'small_frame', /^_start;.*;main;turn;moving_frame;large_frame$/);
    },
    `cd $(mktemp -d); cp /guest/portable /guest/graph-static .
    fireside() { chroot . /portable "$@" && cp *.json /out; };`,
  ),
  isRoot: true,
};

const on = (engine, cases) => cases.map((each) => ({ ...each, engine }));
const onBoth = (cases) => [...on('perf', cases), ...on('ptrace', cases)];

const GUESTS = {
  'Debian 12, 4 KiB pages': {
    kernel: 'linux-6.1-arm64',
    roots: ['bookworm-arm64'],
    cases: [...onBoth([...ON_EACH_ENGINE, portable]), ...on('perf', ON_PERF), ...on('ptrace', ON_PTRACE)],
  },
  'Debian 13, with branch protection throughout, 16 KiB pages': {
    kernel: 'linux-6.12-arm64-16k',
    roots: ['bookworm-arm64', 'trixie-arm64'],
    cases: [
      ...onBoth([
        graph('graph-protected'),
        containers('containers-protected'),
        ...python,
        signalFrame,
        goSystemStack,
        vectors,
      ]),
      ...on('perf', [...heap, breakpoints]),
      ...on('ptrace', [pythonFrames, breakpoints, starved, ...UNDISTURBED]),
    ],
  },
};

const programs = path.join(root, 'build/arm64/programs');
const files = {
  fireside: 'build/arm64/build/fireside',
  portable: 'build/arm64/build/fireside-portable',
  'known.py': 'tests/workloads/stacks/known.py',
  ...Object.fromEntries(fs.readdirSync(programs).map((name) => [name, path.join(programs, name)])),
};

for (const [name, { kernel, roots, cases }] of Object.entries(GUESTS)) {
  test(name, async (guestTest) => {
    const steps = { permit: { root: 'sysctl kernel.perf_event_paranoid=2 kernel.yama.ptrace_scope=0' } };
    cases.forEach(({ engine, args, before, isRoot }, at) => {
      const script = `${before} fireside record --engine ${engine} -o ${at}.json ${args}`;
      steps[`case-${at}`] = isRoot ? { root: script } : script;
    });
    const guest = runInGuest({ architecture: 'arm64', kernel, roots, files, steps });
    for (const [at, { engine, title, check }] of cases.entries()) {
      await guestTest.test(`${engine}: ${title}`, (t) => {
        const { status, stdout, stderr } = guest.step(`case-${at}`);
        const file = guest.file(`${at}.json`);
        assert.equal(status, 0, stderr);
        assert.equal(header(file).engine, engine);
        const all = userStacks(stacks(file, '--metric', 'samples'));
        check(t, { file, stdout, stderr, all });
      });
    }
  });
}
