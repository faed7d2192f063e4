// A recorder that cannot keep up: samples are taken or counted as lost, and none is invented.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch } from '../support/fireside.mjs';
import {
  commandLine,
  engines,
  header,
  needs,
  readProfile,
  recordOk,
  runAsUser,
  stacks,
  start,
  until,
  weight,
  workload,
} from '../support/recording.mjs';

const [perf] = engines;
const THREADS = 500;
const crowd = () => [workload('crowd'), `${THREADS}`, '4'];

/** Checks that the profile's total is the CPU time, and that what was lost is under [unsampled]. */
function account(file, cpuMs) {
  const all = stacks(file);
  const [unsampled, lost] = [weight(all, '[unsampled]'), header(file).lost_samples];
  const taken = weight(all) - unsampled;
  const sums = `${taken} taken, ${unsampled} unsampled and ${lost} lost in ${cpuMs} ms`;
  assert.ok(Math.abs(taken + unsampled - cpuMs) <= 0.03 * cpuMs && lost <= unsampled + 0.03 * cpuMs, sums);
  return { taken, lost };
}

function recordCrowd(engine, options) {
  const { file, stdout } = recordOk(['--engine', engine.name, ...crowd()], options);
  return account(file, Number(stdout));
}

for (const engine of engines) {
  test(`${engine.name}: 500 busy threads are all accounted for`, engine, () => {
    recordCrowd(engine);
  });

  test(`${engine.name}: and so they are when the recorder is only one thread among them`, engine, () => {
    recordCrowd(engine, { denySession: true });
  });
}

test('in its own scheduling group it loses under 1%', needs('perf engine', 'scheduling group'), () => {
  // A starved recorder loses about half in every run. A machine that stalls spoils only one.
  const shares = [];
  while (shares.length < 3 && !(shares.at(-1) < 0.01)) {
    const { taken, lost } = recordCrowd(perf);
    shares.push(lost / taken);
  }
  assert.ok(shares.at(-1) < 0.01, `lost ${shares.join(', ')}`);
});

test('without one, doctor says so, and gives the cure', () => {
  assert.match(runAsUser(['doctor'], { denySession: true }).stdout, /^scheduling group +no .*nice -n 19/m);
});

for (const [when, script] of [
  ['until just before the end', 'kill -STOP $PPID; "$@"; kill -CONT $PPID; sleep 0.1'],
  ['until after the end', 'kill -STOP $PPID; exec "$@"'],
]) {
  test(`a recorder that is stopped ${when} reports its loss, and not as [kernel]`, perf, async (t) => {
    const file = path.join(scratch(), 'profile.json');
    const command = ['sh', '-c', `echo $$ $PPID; ${script}`, 'sh', ...crowd()];
    const recorder = start(t, commandLine(['record', '-o', file, ...command]));
    await until('the crowd', () => /\n\d+\n/.test(recorder.out));
    const [target, session, cpuMs] = recorder.out.split(/\s/).map(Number);
    if (script.includes('exec')) {
      await until('its exit', () => /\) Z /.test(fs.readFileSync(`/proc/${target}/stat`, 'utf8')));
      await sleep(1000); // Time that belongs to no thread.
      process.kill(session, 'SIGCONT');
    }
    assert.equal(await recorder.ended, 0, recorder.err);
    const { taken, lost } = account(file, cpuMs);
    assert.ok(lost > taken, `${taken} taken and ${lost} lost`);
    assert.match(recorder.err, /fell behind and lost samples/);
    const sampleNs = readProfile(file).chunks.flatMap((chunk) => chunk.samples?.weights[0] ?? []);
    const largestMs = sampleNs.reduce((a, b) => Math.max(a, b)) / 1e6;
    assert.ok(largestMs < lost / 4, `${largestMs} ms of the ${lost} lost lie at one moment`);
  });
}
