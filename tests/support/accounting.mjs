// Programs whose CPU time is easy to miss, and a recording's total beside the kernel's account.
import fs from 'node:fs';
import path from 'node:path';
import { scratch } from './fireside.mjs';
import { header, recordOk, stacks, weight, workload } from './recording.mjs';

const INTERVAL_MS = 1000 / 997;

/** A folder in which `make -j` compiles small files, of which slow.c takes far the longest. */
export function project() {
  const folder = scratch();
  const names = ['a', 'b', 'slow', 'c'];
  for (const name of names) {
    const body = (i) => `int f${i}(int n) { int s = 0; while (n--) s += s * ${i} ^ n; return s; }\n`;
    const text = Array.from({ length: name === 'slow' ? 150 : 1 }, (_, i) => body(i)).join('');
    fs.writeFileSync(path.join(folder, `${name}.c`), text);
  }
  const rules = `all: ${names.map((name) => `${name}.o`).join(' ')}\n%.o: %.c\n\t/usr/bin/gcc -O2 -c $<\n`;
  fs.writeFileSync(path.join(folder, 'Makefile'), rules);
  return ['env', '-u', 'MAKEFLAGS', 'make', '-s', '-j', '-C', folder];
}

/** `under` is a command that runs the recorder. */
export const hardCases = {
  'threads of 0.4 ms': { command: () => [workload('brief'), 'threads', '400'] },
  'processes of 0.8 ms': { command: () => [workload('brief'), 'processes', '300'] },
  '600 idle threads under 1,024 descriptors': {
    command: () => [workload('brief'), 'pool', '600'],
    under: ['prlimit', '--nofile=1024:1024'],
  },
  'a shell pipeline': { command: () => ['sh', '-c', 'seq 900000 | sort -r | gzip | wc -c'] },
  'make -j': { command: project },
  'a time namespace': {
    command: () => [workload('crowd'), '1', '300'],
    under: ['unshare', '-UrfT', '--monotonic', '-10'],
  },
};

/** Adds `all`, the stacks, and the fractions by which the total and the header differ from getrusage. */
export function recordAccounted({ command, under }, engine, options = {}) {
  const flags = ['--no-source', '--engine', engine.name];
  const result = recordOk([...flags, '--', workload('brief'), 'run', ...command()], { under, ...options });
  const kernelMs = Number(result.stdout.trim().split('\n').at(-1));
  const all = stacks(result.file);
  const error = (weight(all) * INTERVAL_MS) / kernelMs - 1;
  return { ...result, all, error, headerError: header(result.file).cpu_ns / 1e6 / kernelMs - 1 };
}

const stolenMs = () => 10 * fs.readFileSync('/proc/stat', 'utf8').split(/\s+/)[8];

/**
 * perf's clock runs on while a hypervisor has taken the CPU away, and getrusage's does not. So a run
 * is repeated, whatever its result, if the kernel says that happened. The fifth is taken as it is.
 */
export function withNoTimeStolen(run) {
  for (let attempt = 1; ; attempt++) {
    const before = stolenMs();
    const result = run();
    if (stolenMs() === before || attempt === 5) return result;
  }
}
