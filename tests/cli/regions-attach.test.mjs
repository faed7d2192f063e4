// The regions of a program that was running already, and of one built with an earlier fireside.h.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { scratch } from '../support/fireside.mjs';
import {
  canRun,
  commandLine,
  recordOk,
  share,
  stacks,
  start,
  startReady,
  until,
  userStacks,
} from '../support/recording.mjs';
import { anyEngine, eachEngine, program, recordable, rows } from '../support/stacks.mjs';

const env = { LD_LIBRARY_PATH: path.dirname(program('libregions.so')) };
const serve = (t, build, under = []) => startReady(t, [...under, program(build), 'forever'], { env });

/** Records until both threads have had time for whole regions, however busy the machine is. */
async function attach(t, pid, flags, engine) {
  const file = path.join(scratch(), 'profile.json');
  const recorder = start(t, commandLine(['record', '-o', file, '--pid', `${pid}`, ...flags], engine));
  await until('a region', () => fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('"inner"'));
  const cpuMs = (tid) => parseInt(fs.readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8')) / 1e6;
  const goals = fs.readdirSync(`/proc/${pid}/task`).map((tid) => [tid, cpuMs(tid) + 150]);
  await until('more of them', () => goals.every(([tid, goal]) => cpuMs(tid) > goal));
  recorder.kill('SIGINT');
  assert.equal(await recorder.ended, 0, recorder.err);
  return { file, stderr: recorder.err, spans: rows(file, 'spans') };
}

function assertRegions({ spans, stderr }) {
  assert.doesNotMatch(stderr, /Unbalanced|too fast/);
  for (const outer of ['first thread', 'second thread']) {
    // Each is ended by the library, through a ring of its own; the recording may cut the last short.
    const whole = spans.filter(({ name }) => name === outer).slice(0, -1);
    assert.ok(whole.length > 0, `no region "${outer}"`);
    for (const { thread, start, duration } of whole) {
      const inside = spans.filter(
        (s) => s.thread === thread && s.start > start && s.start < start + duration,
      );
      assert.deepEqual(
        inside.map(({ name }) => name),
        ['inner'],
      );
      assert.ok(duration >= 39e6 && inside[0].duration >= 19e6);
    }
  }
}

test(
  'attaching records regions, on each engine in turn, and --only-regions keeps them',
  recordable,
  async (t) => {
    const { pid } = await serve(t, 'regions');
    for (const { engine } of eachEngine.filter(({ runs }) => !runs.skip)) {
      const result = await attach(t, pid, ['--only-regions'], engine);
      assertRegions(result);
      assert.ok(share(userStacks(stacks(result.file)), 'marked') >= 0.95);
    }
  },
);

for (const build of ['regions-lean', 'regions-lld']) {
  test(`${build}: stripping and link-time optimisation leave them there`, recordable, async (t) => {
    assertRegions(await attach(t, (await serve(t, build)).pid, [], anyEngine));
  });
}

const container = ['unshare', '-UrpfT', '--kill-child', '--monotonic', '1000'];
const inContainer = { skip: recordable.skip || canRun(container).skip };
test('a program with its own pids and clock has them on the right threads', inContainer, async (t) => {
  const outer = await serve(t, 'regions', container);
  const pid = Number(fs.readFileSync(`/proc/${outer.pid}/task/${outer.pid}/children`, 'utf8'));
  const result = await attach(t, pid, [], anyEngine);
  assertRegions(result);
  assert.ok(share(userStacks(stacks(result.file, '--region', 'inner')), 'marked') >= 0.95);
});

test(
  'a program built with version 1 of the header has its regions, beside a newer library',
  recordable,
  () => {
    const { file, stderr } = recordOk(['--', program('regions-v1')], { ...anyEngine, env });
    assert.doesNotMatch(stderr, /Unbalanced/);
    assert.equal(rows(file, 'spans').length, 18);
  },
);
