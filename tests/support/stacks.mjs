// What the tests of unwinding, naming and instrumentation share.
import assert from 'node:assert/strict';
import path from 'node:path';
import { root } from './fireside.mjs';
import {
  engines, readProfile, recordOk, runnable, share, stacks, userStacks, weight, workload,
} from './recording.mjs';

/** For each engine, the options for `record` and those for `test()`. */
export const eachEngine = engines.map(({ denyPerf, skip }) => ({
  title: denyPerf ? 'ptrace' : 'perf',
  engine: { denyPerf },
  runs: { skip },
}));
/** The same two, for what does not depend on the engine. */
export const { engine: anyEngine, runs: recordable } =
  eachEngine.find(({ runs }) => !runs.skip) ?? eachEngine[0];

export const program = (name) => workload(`stacks/${name}`);
export const script = (name) => runnable(path.join(root, 'tests/workloads/stacks', name));

/** Records, and adds `all`: the stacks that were sampled in user mode. */
export function recordStacks(args, options) {
  const result = recordOk(args, options);
  return { ...result, all: userStacks(stacks(result.file)) };
}

/** Asserts that `leaf` was sampled, and that its stacks, joined by semicolons, match the pattern. */
export function assertCallers(all, leaf, pattern, atLeast = 1) {
  const under = all.filter(({ frames }) => frames.includes(leaf));
  const shown = (list) => list.map(({ frames }) => frames.join(';').slice(0, 600)).join('\n');
  assert.ok(weight(under) >= 5, `${leaf} is missing from:\n${shown(all)}`);
  const matches = (frames) => pattern.test(frames.slice(0, frames.indexOf(leaf)).join(';'));
  assert.ok(share(under, matches) >= atLeast, `not ${pattern}:\n${shown(under)}`);
}

const NAMES = ['name', 'path', 'file', 'text'];

/** The rows of one of a profile's tables, with names as strings. Row 0, where it means none, is left out. */
export function rows(file, table) {
  const { chunks } = readProfile(file);
  const strings = ['', ...chunks.flatMap((chunk) => chunk.strings ?? [])];
  const cell = (key, value) => [key, NAMES.includes(key) ? strings[value] : value];
  return chunks.flatMap(({ [table]: columns = { none: [] } }) =>
    Object.values(columns)[0].map((_, row) =>
      Object.fromEntries(Object.entries(columns).map(([key, values]) => cell(key, values[row]))),
    ),
  );
}
