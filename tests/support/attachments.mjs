// Attaches and detaches at random, in every mode, while a program checks all of its system calls.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { environment, scratch } from './fireside.mjs';
import { commandLine, startReady, unprivileged, workload } from './recording.mjs';

const MODES = [
  ['--engine', 'ptrace'],
  ['--engine', 'ptrace', '--rate', '5000'],
  ['--mode', 'wall'],
  ['--syscalls'],
  ['--syscalls', '--mode', 'wall'],
  ['--engine', 'ptrace', '--calls=counted'],
  ['--calls=counted'],
  [],
];

/**
 * Returns what the program saw, and the errors of any recordings that failed. `t` is a test, or
 * anything with its `after`. `signals` is the second argument of every_call.c.
 */
export async function attachAtRandom(t, { count, seed, signals }) {
  const program = await startReady(t, [workload('every_call'), `${seed}`, ...(signals ? [signals] : [])]);
  let state = seed;
  const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
  const refusals = [];
  const cwd = scratch();
  for (let i = 0; i < count; i++) {
    const flags = [...MODES[i % MODES.length], '--no-source', '--duration', `${1 + below(120)}ms`];
    const [command, ...args] = commandLine(['record', '--pid', `${program.pid}`, ...flags]);
    const recorder = spawn(command, args, { env: environment, cwd, ...unprivileged });
    let stderr = '';
    recorder.stderr.on('data', (text) => (stderr += text));
    const [status] = await once(recorder, 'close');
    if (status !== 0) refusals.push(`${flags.join(' ')}: ${stderr}`);
  }
  program.stdin.end();
  const status = await program.ended;
  return { status, refusals, ...(status === 0 ? JSON.parse(program.out.replace('ready', '')) : {}) };
}
