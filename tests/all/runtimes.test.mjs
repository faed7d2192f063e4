// The newest Go, from conda-forge, and Debian's Java.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root, scratch } from '../support/fireside.mjs';
import { assertGoroutineIsWhole, assertSystemStackIsUnderItsCaller } from '../support/go.mjs';
import { share, startReady, unprivileged, weight } from '../support/recording.mjs';
import { anyEngine, eachEngine, recordable, recordStacks } from '../support/stacks.mjs';

const source = (name) => path.join(root, 'tests/workloads/stacks', name);

for (const mode of ['exe', 'pie']) {
  test(`Go 1.26 with cgo, stripped, as ${mode}: whole stacks and the right names`, recordable, () => {
    const cwd = scratch();
    fs.copyFileSync(source('names.go'), path.join(cwd, 'names.go'));
    fs.writeFileSync(
      path.join(cwd, 'c.go'),
      'package main\n\n// int one(void) { return 1; }\nimport "C"\n\nvar one = C.one()\n',
    );
    const env = { ...process.env, CC: 'gcc', CGO_ENABLED: '1', GOCACHE: path.join(root, 'build/go-cache') };
    const flags = [`-buildmode=${mode}`, '-ldflags=-s -w', '-o', 'names', 'names.go', 'c.go'];
    execFileSync(path.join(root, 'build/conda/go/bin/go'), ['build', ...flags], { cwd, env });
    for (const { engine } of eachEngine.filter(({ runs }) => !runs.skip)) {
      assertGoroutineIsWhole(path.join(cwd, 'names'), engine);
      assertSystemStackIsUnderItsCaller(path.join(cwd, 'names'), engine);
    }
  });
}

test('Java with frame pointers has whole stacks, and the hint leads to names', recordable, async (t) => {
  const classes = scratch();
  execFileSync('javac', ['-d', classes, source('Busy.java')]);
  const java = (rounds) => ['java', '-XX:+PreserveFramePointer', '-cp', classes, 'Busy', `${rounds}`];
  const { all, stderr } = recordStacks(['--', ...java(300)], anyEngine);
  assert.ok(share(all, '[jit]') > 0.5);
  assert.ok(share(all, '[cut]') < 0.02);
  assert.match(stderr, /jcmd PID Compiler\.perfmap/);

  const { pid } = await startReady(t, java(100_000));
  t.after(() => fs.rmSync(`/tmp/perf-${pid}.map`, { force: true }));
  execFileSync('jcmd', [`${pid}`, 'Compiler.perfmap'], unprivileged);
  const named = recordStacks(['--pid', `${pid}`, '--duration', '2'], anyEngine).all;
  const inMethod = named.filter(({ frames }) => frames.some((name) => name.includes('Busy.fibonacci')));
  assert.ok(weight(inMethod) > 0.8 * weight(named));
  assert.ok(share(inMethod, 'JavaMain') > 0.98);
});
