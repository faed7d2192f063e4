// The oldest kernel that is supported and a recent one, with their real refusals. Each cure is taken
// from the message that gave it, and run. Emulation distorts time, so nothing here judges a share.
import assert from 'node:assert/strict';
import os from 'node:os';
import { describe, before, test } from 'node:test';
import { report } from '../support/fireside.mjs';
import { runInGuest } from '../support/guest.mjs';
import { header, stacks, weight } from '../support/recording.mjs';

const WORKLOADS = ['counts', 'crowd', 'waits', 'locks', 'allocations', 'five_parts', 'deny'];
const files = {
  fireside: 'build/fireside-portable',
  ...Object.fromEntries(WORKLOADS.map((name) => [name, `build/workloads/${name}`])),
};

const WORK = '-- crowd 1 300';
const record = (name, flags) => ({ [name]: `fireside record -o ${name}.json ${flags}` });
const set = (setting) => ({ root: `sysctl -w kernel.${setting}` });
const cureOf = (name) => ({ root: `cure=$(grep -o 'sysctl kernel[a-z_.]*=[0-9]' ${name}.stderr) && $cure` });
/** Attaches to a program that has started, and is no descendant of the recorder. */
const attach = (name, flags) => ({
  [name]: `crowd 1 600000 & until [ $(ls /proc/$!/task | wc -l) = 2 ]; do sleep 1; done
    fireside record -o ${name}.json --pid $! --duration 2 ${flags}; status=$?; kill $!; exit $status`,
});
/** Runs the step, then the cure that it printed, then the step again as NAME-cured. */
const cured = (name, step, flags) => ({
  ...step(name, flags),
  [`${name}-cure`]: cureOf(name),
  ...step(`${name}-cured`, flags),
});
const paranoid = (level) => ({
  [`set-paranoid-${level}`]: set(`perf_event_paranoid=${level}`),
  ...record(`fallback-${level}`, WORK),
  ...cured(`paranoid-${level}`, record, `--engine perf ${WORK}`),
});
const calls = (engine) =>
  record(`calls-${engine}`, `--engine ${engine} --calls=counted -- sh -c 'counts calls 321 2; true'`);

const steps = {
  machine: 'uname -r; cd /sys/devices/system/cpu; cat possible online',
  ...paranoid(3),
  ...paranoid(4),
  'little-memory': `ulimit -l 64; fireside record -o little-memory.json ${WORK}`,
  ...calls('perf'),
  ...calls('ptrace'),
  ...record('parts', '-- five_parts 200'),
  ...record('wall', '--mode wall -- waits 3 100 20'),
  ...record('syscalls', '--syscalls -- counts syscalls 77'),
  ...record('locks', '--locks -- locks 2'),
  ...record('heap', '--heap -- allocations sites'),
  seccomp: `deny perf /guest/fireside record -o seccomp.json ${WORK}`,

  'start-foreign': { root: 'crowd 1 600000 & echo $! >foreign.pid' },
  ...record('foreign', '--pid $(cat foreign.pid) --duration 2'),
  'foreign-cured': {
    root: `fireside record -o foreign-cured.json --pid $(cat foreign.pid) --duration 2 &&
      kill $(cat foreign.pid)`,
  },

  'set-yama-1': set('yama.ptrace_scope=1'),
  ...record('yama-1-launched', `--mode wall ${WORK}`),
  ...attach('yama-1-perf', ''),
  ...cured('yama-1', attach, '--mode wall'),
  'set-yama-2': set('yama.ptrace_scope=2'),
  ...cured('yama-2', record, `--mode wall ${WORK}`),

  'set-paranoid-2': set('perf_event_paranoid=2'),
  'kernel-doctor': 'fireside doctor | grep "^kernel stacks" >&2',
  'kernel-cure': cureOf('kernel-doctor'),
  ...record('kernel', '-- counts kernel 300'),

  // Nothing but a restart lowers this.
  'set-yama-3': set('yama.ptrace_scope=3'),
  ...record('yama-3-perf', WORK),
  ...record('yama-3', `--mode wall ${WORK}`),
  'deny-both': set('perf_event_paranoid=3'),
  doctor: 'fireside doctor',
  ...cured('neither', record, WORK),
};

const skip = os.arch() !== 'x64' && 'the guests run programs that are built here, for x86-64';

for (const version of ['5.10', '6.12']) {
  describe(`Linux ${version}`, { skip }, () => {
    let guest;
    before(() => {
      const machine = {
        architecture: 'amd64',
        kernel: `linux-${version}`,
        options: ['-smp', '64'],
        append: 'maxcpus=2', // Linux 6.12 ignores the empty sockets of an emulated machine.
      };
      guest = runInGuest({ ...machine, roots: ['amd64'], files, steps });
    });

    /** The file of a step that must have recorded, on this engine. */
    function recorded(name, engine) {
      assert.equal(guest.step(name).status, 0, `${name}: ${guest.step(name).stderr}`);
      assert.equal(header(guest.file(`${name}.json`)).engine, engine, name);
      return guest.file(`${name}.json`);
    }
    const has = (file, name, ...flags) =>
      assert.ok(weight(stacks(file, ...flags), name) > 0, `${file}: ${name}`);
    const worked = (name, engine) => has(recorded(name, engine), 'stay_busy');
    function refused(name, reason) {
      assert.equal(guest.step(name).status, 125, guest.step(name).stderr);
      assert.match(guest.step(name).stderr, reason);
    }

    test('the guest is that kernel, with 2 of 64 CPUs online', () => {
      assert.match(guest.step('machine').stdout, new RegExp(`^${version}\\..*\n0-63\n0-1\n$`));
    });

    for (const level of [3, 4]) {
      test(`perf_event_paranoid=${level} falls back to ptrace, and the cure gives perf`, () => {
        worked(`fallback-${level}`, 'ptrace');
        assert.match(guest.step(`fallback-${level}`).stderr, new RegExp(`perf_event_paranoid=${level}`));
        refused(`paranoid-${level}`, new RegExp(`perf_event_paranoid=${level}`));
        worked(`paranoid-${level}-cured`, 'perf');
      });
    }

    test('offline CPUs take none of a small allowance of locked memory', () =>
      worked('little-memory', 'perf'));
    test('a seccomp filter falls back to ptrace', () => worked('seccomp', 'ptrace'));

    for (const engine of ['perf', 'ptrace']) {
      test(`${engine}: --calls=FUNC is exact, through a shell`, () => {
        assert.equal(report(recorded(`calls-${engine}`, engine), '--metric', 'calls').total, 642);
      });
    }

    test('threads, children, signal handlers and callbacks are all found', () => {
      const file = recorded('parts', 'perf');
      for (const part of ['thread', 'forked_child', 'execed_child', 'signal_handler', 'callback'])
        has(file, `in_${part}`);
    });

    test('wall mode, system calls, locks and the heap are recorded', () => {
      has(recorded('wall', 'ptrace'), 'wait_for_events');
      assert.equal(
        weight(stacks(recorded('syscalls', 'ptrace'), '--metric', 'syscalls'), 'ask_for_parent'),
        77,
      );
      has(recorded('locks', 'ptrace'), 'long_holder', '--metric', 'lock-held');
      has(recorded('heap', 'perf'), 'main', '--metric', 'alloc-bytes');
    });

    test("another user's process is refused, and root records it", () => {
      refused('foreign', /belongs to another user \(root\).*sudo/);
      worked('foreign-cured', 'perf');
    });

    test('Yama 1 denies only attaching with ptrace, and both its cures work', () => {
      worked('yama-1-perf', 'perf');
      refused('yama-1', /ptrace_scope=1.*start the program with/);
      worked('yama-1-launched', 'ptrace');
      worked('yama-1-cured', 'ptrace');
    });

    test('Yama 2 denies ptrace, and the cure works', () => {
      refused('yama-2', /ptrace_scope=2/);
      worked('yama-2-cured', 'ptrace');
    });

    test("doctor's cure for kernel stacks gives them", () => {
      assert.match(guest.step('kernel-doctor').stderr, /kernel stacks +no/);
      has(recorded('kernel', 'perf'), 'do_syscall_64');
    });

    test('Yama 3 leaves perf; with both denied, each reason is given, and the cure works', () => {
      worked('yama-3-perf', 'perf');
      refused('yama-3', /ptrace_scope=3.*restart/);
      assert.notEqual(guest.step('doctor').status, 0);
      assert.match(
        guest.step('doctor').stdout,
        /perf engine +no .*paranoid=3.*\nptrace engine +no .*scope=3/,
      );
      refused('neither', /paranoid=3[^]*ptrace_scope=3/);
      worked('neither-cured', 'perf');
    });
  });
}
