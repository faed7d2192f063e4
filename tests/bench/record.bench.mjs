// What recording costs: in time beside the bare run and strace, and in bytes beside perf.
import fs from 'node:fs';
import path from 'node:path';
import { root, scratch } from '../support/fireside.mjs';
import {
  commandLine,
  header,
  runnable,
  stacks,
  unprivileged,
  weight,
  workload,
} from '../support/recording.mjs';

const folder = scratch();
export const asUser = { cwd: folder, env: { HOME: folder }, ...unprivileged };
export const recording = (flags, command) =>
  commandLine(['record', '-o', 'profile.json', ...flags, '--', ...command]);
const bytesOf = (name) => fs.statSync(path.join(folder, name)).size;

/** A Python job of JSON, sorting, regular expressions and zlib, sized to last that long here. */
export function pythonJob(bench, seconds) {
  const job = (rounds) => [
    '/usr/bin/python3',
    runnable(path.join(root, 'tests/workloads/stacks/mixed.py')),
    `${rounds}`,
  ];
  const trialRounds = 10;
  return job(Math.ceil((trialRounds * seconds) / bench.measure(job(trialRounds), asUser).cpuSeconds));
}

async function eachMode(bench) {
  const job = pythonJob(bench, bench.quick ? 1 : 3);
  // The machine's speed drifts by more than recording costs, so each run has its own bare run before it.
  const paired = (flags, options) => () => {
    const bare = bench.measure(job, options);
    const run = bench.measure(recording(['--native-only', ...flags], job), options);
    return { ...run, ratio: run.seconds / bare.seconds, bytes: bytesOf('profile.json') };
  };
  const race = async (title, entrants, repeats, goal) => {
    const times = await bench.race(title, entrants, { repeats: bench.quick ? 2 : repeats });
    for (const [name, { ratio }] of Object.entries(times)) {
      bench.target(`${name}, beside the bare run`, ratio, goal);
    }
    return times;
  };

  // One pair's ratio can be off by 10%, so telling 1.05 from 1.10 takes many.
  const byUser = { 'perf engine': paired([], asUser) };
  if (unprivileged.uid) byUser['perf engine, as root'] = paired([], { cwd: scratch() });
  const times = await race('python3, through to a finished file', byUser, 41, { atMost: 1.1 });
  const modes = ['--engine ptrace', '--mode wall', '--event page-faults', '--syscalls'];
  const byMode = Object.fromEntries(modes.map((flags) => [flags, paired(flags.split(' '), asUser)]));
  await race('The same, in other modes', byMode, 7, {});

  const perfFlags = [
    '-N',
    '-e',
    'task-clock:u',
    '-F',
    '997',
    '--user-callchains',
    '--call-graph',
    'dwarf,65528',
  ];
  bench.measure(['perf', 'record', ...perfFlags, '-o', 'perf.data', '--', ...job], asUser);
  bench.note(`${times['perf engine'].bytes} bytes, beside ${bytesOf('perf.data')}`);
  bench.target("the file, smaller than perf's", bytesOf('perf.data') / times['perf engine'].bytes, {
    atLeast: 100,
  });
}

async function systemCalls(bench) {
  const count = bench.quick ? 10_000 : 50_000;
  const command = [workload('counts'), 'syscalls', `${count}`];
  const strace = (flag) => () => bench.measure(['strace', '-f', flag, '-o', '/dev/null', ...command], asUser);
  const entrants = {
    '--syscalls': () => bench.measure(recording(['--syscalls'], command), asUser),
    'strace -f -c': strace('-c'),
    'strace -f -k': strace('-k'),
  };
  const times = await bench.race(`${count.toLocaleString('en-US')} system calls`, entrants, {
    slow: ['strace -f -k'],
  });
  const ours = times['--syscalls'].seconds;
  bench.target('--syscalls, beside strace -f -c', ours / times['strace -f -c'].seconds, { atMost: 1.5 });
  bench.target('--syscalls, beside strace -f -k', ours / times['strace -f -k'].seconds, { atMost: 0.2 });
  bench.target('--syscalls, for each call', (1e6 * ours) / count, { unit: 'µs' });
}

function breakpoints(bench) {
  const count = bench.quick ? 20_000 : 200_000;
  for (const engine of ['perf', 'ptrace']) {
    const command = recording(
      ['--engine', engine, '--calls=counted'],
      [workload('counts'), 'calls', `${count}`],
    );
    const { seconds } = bench.measure(command, asUser);
    bench.target(`--calls=FUNC with ${engine}, for each call`, (1e6 * seconds) / count, { unit: 'µs' });
  }
}

function losses(bench) {
  const sources = scratch();
  for (const part of ['Makefile', '.make', 'include', 'sampler', 'server', 'web']) {
    fs.cpSync(path.join(root, part), path.join(sources, part), { recursive: true });
  }
  const commands = {
    '500 busy threads': [workload('crowd'), '500', '10'],
    'make -j of Fireside': ['env', '-u', 'MAKEFLAGS', 'make', '-C', sources, '-j'],
  };
  for (const [name, command] of Object.entries(commands)) {
    bench.measure(recording(['--no-source'], command), asUser);
    const file = path.join(folder, 'profile.json');
    const lost = header(file).lost_samples;
    bench.target(`${name}: lost`, (100 * lost) / (lost + weight(stacks(file))), { atMost: 1, unit: '%' });
  }
}

export default async function (bench) {
  await eachMode(bench);
  await systemCalls(bench);
  breakpoints(bench);
  losses(bench);
}
