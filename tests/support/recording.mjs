// Records as a user would: without privileges, and on either engine.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, environment, ok, root, scratch } from './fireside.mjs';

const NOBODY = 65534;
/** Options for spawn that give up root. */
export const unprivileged = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

const copies = new Map();

/** A copy of a program that any user may run, wherever the checkout is. */
export function runnable(program, name = path.basename(program)) {
  const key = `${program} ${name}`;
  if (!copies.has(key)) {
    const copy = path.join(scratch(), name);
    fs.copyFileSync(program, copy);
    fs.chmodSync(copy, 0o755);
    copies.set(key, copy);
  }
  return copies.get(key);
}

/** The program built as build/workloads/NAME, optionally under another name. */
export const workload = (name, as) => runnable(path.join(root, 'build/workloads', name), as);

/** `fireside ARGS`, run by the command `under`, and with a seccomp filter if a `deny…` option is set. */
export function commandLine(args, { denyPerf, denyBoth, denySession, under = [], program = binary } = {}) {
  const denied = (denyBoth && 'both') || (denyPerf && 'perf') || (denySession && 'session');
  const filter = denied ? [workload('deny'), denied] : [];
  return [...under, ...filter, runnable(program), ...args];
}

/** Runs `fireside ARGS` unprivileged. Other options are spawnSync's. */
export function runAsUser(args, options = {}) {
  const [program, ...rest] = commandLine(args, options);
  const defaults = { encoding: 'utf8', timeout: 240_000, env: environment, cwd: scratch(), ...unprivileged };
  const result = spawnSync(program, rest, { ...defaults, ...options });
  if (result.error) throw result.error;
  return result;
}

/** Runs `fireside record -o FILE ARGS`. Returns { file, status, stdout, stderr }. */
export function record(args, options = {}) {
  const file = path.join(scratch(), 'profile.json');
  return { file, ...runAsUser(['record', '-o', file, ...args], options) };
}

/** The same, for a recording that must succeed. */
export function recordOk(args, options) {
  const result = record(args, options);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

const PROBES = { 'perf engine': 'perf', 'ptrace engine': 'ptrace', 'scheduling group': 'group' };

/** Asks the kernel, and not `fireside doctor`: a broken engine must fail its tests, not skip them. */
function machineHas(ability) {
  const { status, stderr } = spawnSync(workload('probe'), [PROBES[ability]], unprivileged);
  assert.ok(status === 0 || status === 1, `the probe for ${ability} failed: ${stderr}`);
  return status === 0;
}

/** Options for `test()` that skip it, visibly, unless this machine has all of these. */
export function needs(...abilities) {
  const missing = abilities.find((ability) => !machineHas(ability));
  return { skip: missing ? `this machine lacks: ${missing}` : false };
}

/** The same, unless this command, such as `unshare -Ur`, can run another. */
export function canRun(under = [], user = unprivileged) {
  const [program, ...args] = [...under, 'true'];
  const { status } = spawnSync(program, args, user);
  return { skip: status !== 0 && `this machine refuses: ${under.join(' ')}` };
}

/** Each is the options for both `record` and `test()`, which would take a visible `name` as its own. */
export const engines = ['perf', 'ptrace'].map((name) =>
  Object.defineProperty({ denyPerf: name === 'ptrace', ...needs(`${name} engine`) }, 'name', { value: name }),
);

/** Waits until `condition()` holds. */
export async function until(what, condition) {
  for (const deadline = Date.now() + 60_000; !condition(); await sleep(10)) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`);
  }
}

/**
 * Starts a command unprivileged, and kills it when the test `t` ends. The child's `out` and `err`
 * are its output so far, and `ended` promises its exit status, or else its signal.
 */
export function start(t, [program, ...args], options = {}) {
  const child = spawn(program, args, { env: environment, cwd: scratch(), ...unprivileged, ...options });
  child.out = child.err = '';
  child.stdout.on('data', (text) => (child.out += text));
  child.stderr.on('data', (text) => (child.err += text));
  child.ended = once(child, 'close').then(([status, signal]) => status ?? signal);
  t.after(() => child.kill('SIGKILL'));
  return child;
}

/** The same, for a workload that prints "ready". */
export async function startReady(t, command, options) {
  const child = start(t, command, options);
  await until('the workload', () => child.out.includes('ready'));
  return child;
}

/** A profile's stacks as [{ frames, weight }], root first. The flags are those of `convert`. */
export function stacks(file, ...flags) {
  const lines = ok(['convert', file, '--to', 'folded', ...flags])
    .split('\n')
    .filter(Boolean);
  return lines.map((line) => {
    const space = line.lastIndexOf(' ');
    return { frames: line.slice(0, space).split(';'), weight: Number(line.slice(space + 1)) };
  });
}

/** The weight of the stacks whose frames satisfy the predicate, or hold the frame of that name. */
export function weight(all, wanted = () => true) {
  const matches = typeof wanted === 'string' ? (frames) => frames.includes(wanted) : wanted;
  return all.reduce((sum, stack) => sum + (matches(stack.frames) ? stack.weight : 0), 0);
}

/** The same, as a fraction of the whole. */
export const share = (all, wanted) => weight(all, wanted) / weight(all);

/** All but the lone [kernel] and [unsampled]. */
export const userStacks = (all) =>
  all.filter(({ frames }) => !['[kernel]', '[unsampled]'].includes(frames[0]));

export const readProfile = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

/** The header of a whole file, with every chunk's changes applied. */
export function header(file) {
  const profile = readProfile(file);
  return Object.assign(profile.header, ...profile.chunks.map((chunk) => chunk.header));
}

/** Start-up and reading the clock can put 5% of a short run in the kernel. These are its other warnings. */
export const otherWarnings = ({ warnings = [] }) =>
  warnings.filter((warning) => !/^\d+% of the time is \[(kernel|unsampled)\]/.test(warning));

export function assertNear(actual, expected, tolerance, what) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${what}: ${actual} is not ${expected} ± ${tolerance}`);
}
