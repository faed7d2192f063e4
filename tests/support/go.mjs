// What every version of Go must give, for a build of workloads/stacks/names.go.
import assert from 'node:assert/strict';
import { share, weight } from './recording.mjs';
import { assertCallers, recordStacks } from './stacks.mjs';

/** Go preempts by a signal, whose handler has a stack of its own; perf's copy is cut there. */
const recordOutsideHandlers = (args, engine) =>
  recordStacks(args, engine).all.filter(({ frames }) => !frames.includes('[signal]'));

export function assertGoroutineIsWhole(program, engine) {
  const all = recordOutsideHandlers(['--', program, '50'], engine);
  assertCallers(all, 'main.(*grid).fill', /^runtime\.goexit;(main\.main\.\w+;)?main\.worker$/);
}

export function assertSystemStackIsUnderItsCaller(program, engine) {
  const all = recordOutsideHandlers(['--', program, 'collect'], engine);
  const worker = /^runtime\.goexit;([^;]*gowrap\d;)?runtime\.gcBgMarkWorker;runtime\.systemstack$/;
  assertCallers(all, 'runtime.gcBgMarkWorker.func2', worker, 0.99);
  assert.ok(weight(all, 'runtime.gcBgMarkWorker.func2') >= 20);
  assert.ok(share(all, '[cut]') < 0.05); // New threads begin in clone, and a run this short has several.
}
