// Runs the real binary, for the CLI, HTTP and browser tests.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
export const binary = process.env.FIRESIDE_BINARY ?? path.join(root, 'build/fireside');
export const fixture = (name) => path.join(root, 'tests/fixtures', name);

// Real files from other projects are kept outside the repository.
export const corpus = process.env.FIRESIDE_CORPUS ?? path.join(root, '../shared/corpus');
/** Options for `test()` that skip it, visibly, when the corpus is absent. */
export const needsCorpus = { skip: fs.existsSync(corpus) ? false : 'no corpus; set FIRESIDE_CORPUS' };

const scratchRoot = fs.mkdtempSync(path.join(os.tmpdir(), 'fireside-test-'));
fs.chmodSync(scratchRoot, 0o755);
process.on('exit', () => fs.rmSync(scratchRoot, { recursive: true, force: true }));

/** A new folder that any user may write to, removed when the tests end. */
export function scratch() {
  const folder = fs.mkdtempSync(path.join(scratchRoot, 'd'));
  fs.chmodSync(folder, 0o777);
  return folder;
}

/** Writes a file in a new scratch folder and returns its path. */
export function scratchFile(name, contents) {
  const file = path.join(scratch(), name);
  fs.writeFileSync(file, contents);
  return file;
}

/** An environment with a store of its own, and none of the user's Fireside settings. */
export const environment = {
  ...Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith('FIRESIDE_'))),
  XDG_DATA_HOME: scratch(),
};

/** Runs `fireside ARGS`; the options are spawnSync's. Returns { status, stdout, stderr }. */
export function run(args, options = {}) {
  const defaults = { encoding: 'utf8', maxBuffer: 1 << 30, timeout: 240_000, env: environment };
  const result = spawnSync(binary, args, { ...defaults, ...options });
  if (result.error && result.error.code !== 'EPIPE') throw result.error;
  return result;
}

/** Runs a command that must succeed, and returns its standard output. */
export function ok(args, options) {
  const { status, stdout, stderr } = run(args, options);
  assert.equal(status, 0, `fireside ${args.join(' ')}: ${stderr}`);
  return stdout;
}

/** The parsed output of `fireside report --format json`. */
export const report = (file, ...flags) => JSON.parse(ok(['report', file, '--format', 'json', ...flags]));

/** A seeded generator of numbers in [0, 1). */
export function seeded(seed) {
  let state = BigInt(seed);
  return () => {
    state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n);
    let mixed = BigInt.asUintN(64, (state ^ (state >> 32n)) * 0xd6e8feb86659fd93n);
    mixed = BigInt.asUintN(64, (mixed ^ (mixed >> 32n)) * 0xd6e8feb86659fd93n);
    return Number(mixed >> 11n) / 2 ** 53;
  };
}
