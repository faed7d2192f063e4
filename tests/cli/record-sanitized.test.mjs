// Whole recordings by the builds that check memory, undefined behaviour and data races.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { environment, root, scratch } from '../support/fireside.mjs';
import {
  commandLine,
  engines,
  needs,
  stacks,
  startReady,
  unprivileged,
  weight,
  workload,
} from '../support/recording.mjs';

const [perf, ptrace] = engines;
const both = needs('perf engine', 'ptrace engine');
const counts = (...args) => [workload('counts'), ...args];
const attached = async (t) => ['--duration', '1', '--pid', (await startReady(t, [workload('service')])).pid];

/** The name, what it needs, the arguments of `record`, a function that must appear, and its metric. */
const recordings = [
  ['perf', perf, () => [workload('five_parts'), '40'], 'in_execed_child'],
  ['ptrace', ptrace, () => ['--engine', 'ptrace', workload('five_parts'), '40'], 'in_execed_child'],
  ['wall mode', ptrace, () => ['--mode', 'wall', workload('waits'), '30', '4', '4'], 'wait_for_events'],
  [
    'both engines with system calls',
    both,
    () => ['--engine', 'perf', '--syscalls', ...counts('syscalls', '50')],
    'ask_for_parent',
    'syscalls',
  ],
  ['breakpoints', both, () => ['--calls=counted', ...counts('calls', '60', '2')], 'counted', 'calls'],
  ['events', perf, () => ['-e', 'page-faults', ...counts('pages', '500')], 'touch_pages', 'page-faults'],
  ['all calls', perf, () => ['--calls', workload('stacks/counted-gcc'), 'plain', '3000000'], 'main'],
  ['locks', ptrace, () => ['--locks', workload('locks'), '2'], 'long_holder', 'lock-held'],
  ['regions', perf, () => [workload('stacks/regions')], 'main'],
  ['attaching', ptrace, async (t) => ['--mode', 'wall', ...(await attached(t))], 'main'],
];

for (const sanitizer of ['asan', 'tsan']) {
  for (const [name, options, argumentsFor, wanted, metric = 'samples'] of recordings) {
    test(`${sanitizer}: recording with ${name} draws no report`, { skip: options.skip }, async (t) => {
      // The recording runs in a child, whose status and stderr do not reach us for certain.
      const [logs, file] = [scratch(), path.join(scratch(), 'profile.json')];
      const log = `log_path=${logs}/report`;
      const env = { ...environment, ASAN_OPTIONS: log, UBSAN_OPTIONS: log, TSAN_OPTIONS: log };
      env.LD_LIBRARY_PATH = path.dirname(workload('stacks/libregions.so'));
      const program = path.join(root, 'build', sanitizer, 'fireside');
      const command = commandLine(['record', '-o', file, ...(await argumentsFor(t))], { program });
      // ThreadSanitizer needs a fixed address layout.
      const { status, stderr } = spawnSync('setarch', ['-R', ...command], {
        encoding: 'utf8',
        timeout: 240_000,
        cwd: scratch(),
        env,
        ...unprivileged,
      });
      const reports = fs.readdirSync(logs).map((report) => fs.readFileSync(path.join(logs, report), 'utf8'));
      assert.deepEqual(reports, []);
      assert.doesNotMatch(stderr, /Sanitizer|runtime error/);
      assert.equal(status, 0, stderr);
      assert.ok(weight(stacks(file, '--metric', metric), wanted) > 0, `${wanted} is missing`);
    });
  }
}
