// What Python's frames cost beside py-spy's, and how fast symbolize is beside addr2line.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildIdOf } from '../support/debug-files.mjs';
import { root, scratch } from '../support/fireside.mjs';
import { stacks, weight } from '../support/recording.mjs';
import { rows } from '../support/stacks.mjs';

const PYTHON = '/usr/bin/python3';
const source = (name) => path.join(root, 'tests/workloads/stacks', name);
const folder = scratch();
const file = (name) => path.join(folder, name);

function recorders(bench, rate) {
  const spy = path.join(root, 'build/conda/py-spy/bin/py-spy');
  return {
    fireside: {
      command: [bench.binary, 'record', '--rate', `${rate}`, '-o', file('python.json'), '--'],
      samples: () => weight(stacks(file('python.json'))),
    },
    'py-spy --native': {
      // It fails if the program's exit takes it by surprise, after writing all of its samples.
      command: [
        'sh',
        '-c',
        '"$@" || true',
        'sh',
        spy,
        'record',
        '--native',
        '-f',
        'raw',
        '-r',
        `${rate}`,
        '-o',
        file('spy.txt'),
        '--',
      ],
      samples: () => weight(stacks(file('spy.txt'))),
    },
  };
}

/** Runs timed.py, which times itself, so that neither tool's start and finish count. */
function timed(bench, prefix, ...args) {
  bench.measure([...prefix, PYTHON, source('timed.py'), file('times.json'), ...args]);
  return JSON.parse(fs.readFileSync(file('times.json'), 'utf8'));
}

async function slowdown(bench) {
  const rounds = bench.quick ? '150' : '500';
  for (const [rate, atMost] of [
    [997, 1.25],
    [99, 1.04],
  ]) {
    const paired =
      ({ command }) =>
      () => {
        const bare = timed(bench, [], 'work', rounds).seconds;
        const { seconds } = timed(bench, command, 'work', rounds);
        return { seconds, ratio: seconds / bare };
      };
    const entrants = Object.entries(recorders(bench, rate)).map(([name, each]) => [name, paired(each)]);
    const options = { repeats: bench.quick ? 15 : 21, slow: ['py-spy --native'] };
    const times = await bench.race(
      `Python, 30 functions deep, at ${rate} Hz`,
      Object.fromEntries(entrants),
      options,
    );
    bench.target(`Python at ${rate} Hz, beside the bare run`, times.fireside.ratio, { atMost });
    bench.target(`py-spy --native at ${rate} Hz, beside the bare run`, times['py-spy --native'].ratio);
  }
}

/** The program watches the clock. Of N samples, the pauses are the N longest gaps that it sees. */
function pauses(bench) {
  const [ours, theirs] = Object.entries(recorders(bench, 99)).map(([name, { command, samples }]) => {
    const { gaps } = timed(bench, command, 'watch', '2');
    const pause = bench.median(gaps.sort((a, b) => b - a).slice(0, samples())) / 1000;
    bench.target(`${name}: the median pause`, pause, { unit: 'µs' });
    return pause;
  });
  bench.target("the pause for a sample, shorter than py-spy's", theirs / ours, { atLeast: 10 });
}

/** Unpacked and not installed: the archive may have moved on, and other recordings must lack names. */
function pythonWithDebugFile(bench) {
  const name = path.basename(fs.realpathSync(PYTHON));
  const unpacked = bench.cached(`${name}-debug`, (target) => {
    execFileSync('apt-get', ['download', `${name}-minimal`, `${name}-dbg`], { cwd: folder, stdio: 'pipe' });
    for (const each of fs.readdirSync(folder))
      if (each.endsWith('.deb')) execFileSync('dpkg', ['-x', file(each), target]);
  });
  const python = fs.realpathSync(path.join(unpacked, 'usr/bin', name));
  const id = buildIdOf(python);
  const debug = path.join(unpacked, 'usr/lib/debug/.build-id', id.slice(0, 2), `${id.slice(2)}.debug`);
  return { python, debug };
}

async function symbolize(bench) {
  const { python, debug } = pythonWithDebugFile(bench);
  const profile = file('stripped.json');
  const record = [bench.binary, 'record', '--native-only', '-o', profile, '--'];
  bench.measure([...record, python, source('mixed.py'), '60'], { env: { PYTHONHOME: '/usr' } });
  const [modules, functions] = [rows(profile, 'modules'), rows(profile, 'functions')];
  const isPython = (frame) => modules[functions[frame.function - 1].module - 1]?.path === python;
  const addresses = [
    ...new Set(
      rows(profile, 'frames')
        .filter(isPython)
        .map(({ address }) => address),
    ),
  ];
  const times = await bench.race(
    `Naming ${addresses.length} addresses in python3`,
    {
      symbolize: [bench.binary, 'symbolize', profile, '--symbols', debug, '-o', file('named.json')],
      'addr2line -fi': ['addr2line', '-fi', '-e', debug, ...addresses],
    },
    { repeats: 7 },
  );
  bench.target('symbolize, beside addr2line -fi', times.symbolize.seconds / times['addr2line -fi'].seconds, {
    atMost: 1,
  });
}

export default async function (bench) {
  execFileSync('make', ['-C', root, 'build/conda/py-spy/ready'], { stdio: 'pipe' });
  await slowdown(bench);
  pauses(bench);
  await symbolize(bench);
}
