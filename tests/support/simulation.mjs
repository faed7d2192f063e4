// Simulated runs with a known answer, for the tests and the benchmark of `fireside diff`.
import fs from 'node:fs';
import path from 'node:path';
import { ok, scratch, seeded } from './fireside.mjs';

/** In the standard program this function has about 5% of the time, and `f0` the most. */
export const FIVE_PERCENT = 'f2';

const normal = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

function poisson(random, mean) {
  if (mean > 100) return Math.max(0, Math.round(mean + Math.sqrt(mean) * normal(random)));
  let count = 0;
  for (let product = random(); product > Math.exp(-mean); product *= random()) count++;
  return count;
}

/** The expected samples of each function in a run, with Zipf weights. */
export function expectedSamples({ functions = 300, samples = 5000 } = {}) {
  const weights = Array.from({ length: functions }, (_, rank) => 1 / (rank + 1));
  const sum = weights.reduce((a, b) => a + b);
  return new Map(weights.map((weight, rank) => [`f${rank}`, (samples * weight) / sum]));
}

/**
 * Gives each function's slowdown in a run. `erratic` noise is as on a busy machine: functions differ in
 * jitter, jitter has outliers, and slow spells hit a quarter of the functions together.
 */
function noiseMaker(random, { drift = 0.03, jitter = 0.03, erratic = false }, count) {
  const jitters = Array.from(
    { length: count },
    () => jitter * (erratic ? Math.exp(0.8 * normal(random)) : 1),
  );
  const isOutlier = () => erratic && random() < 0.05;
  return () => {
    const pace = drift * normal(random);
    const spells = [0, 1, 2, 3].map(() => (isOutlier() ? 0.4 : 0));
    return jitters.map((own, rank) =>
      Math.exp(pace + spells[rank % 4] + own * normal(random) * (isOutlier() ? 3 : 1)),
    );
  };
}

/** Gives a function that makes the next run as folded text. Its `effect(name)` multiplies a cost. */
export function runMaker(seed, options = {}) {
  const random = seeded(seed);
  const expected = [...expectedSamples(options)];
  const nextRun = noiseMaker(random, options, expected.length);
  return (effect = () => 1) => {
    const slowdowns = nextRun();
    const counts = expected.map(([name, n], rank) => poisson(random, n * slowdowns[rank] * effect(name)));
    return counts.map((count, rank) => (count ? `main;${expected[rank][0]} ${count}\n` : '')).join('');
  };
}

/**
 * A recording in our own format, at 1 ms a sample. `stacks` maps "main;f" to its samples. A frame may be
 * "name@file", and a stack that ends in "~" waits. `regions` lists [name, start, duration] in ms.
 */
export function recordingText(stacks, header = {}, regions = []) {
  const numbered = (map, key) => map.get(key) ?? map.set(key, map.size + 1).size;
  const [strings, functions, paths] = [new Map(), new Map(), new Map()];
  const text = (value) => (value ? numbered(strings, value) : 0);
  const rows = Object.entries(stacks).filter(([, count]) => count > 0);
  const ends = rows.map(([stack]) =>
    stack
      .replace(/~$/, '')
      .split(';')
      .reduce((parent, frame) => numbered(paths, `${parent} ${numbered(functions, frame)}`), 0),
  );
  const part = (map, separator, index) => [...map.keys()].map((key) => key.split(separator)[index]);
  const chunk = {
    metrics: [
      { name: 'time', unit: 'nanoseconds', basis: 'scaled', counts: 1, default: true },
      { name: 'samples', unit: 'samples', basis: 'counted' },
    ],
    strings: [],
    functions: { name: part(functions, '@', 0).map(text), file: part(functions, '@', 1).map(text) },
    frames: { function: [...functions.values()] },
    stacks: { parent: part(paths, ' ', 0).map(Number), frame: part(paths, ' ', 1).map(Number) },
    samples: {
      stack: ends,
      time: ends.map(() => 0),
      waiting: rows.map(([stack]) => Number(stack.endsWith('~'))),
      weights: [1e6, 1].map((each) => rows.map(([, count]) => each * count)),
    },
    spans: {
      name: regions.map(([name]) => text(name)),
      start: regions.map(([, start]) => Math.round(1e6 * start)),
      duration: regions.map(([, , duration]) => Math.round(1e6 * duration)),
    },
  };
  chunk.strings = [...strings.keys()];
  const whole = { engine: 'perf', mode: 'cpu', ...header };
  return JSON.stringify({ format: 'fireside', version: 1, header: whole, chunks: [chunk] });
}

/** Writes a folder for each side, of `runs` files whose text is `textOf(isNew, run)`. */
export function writeSides(runs, textOf, folder = scratch()) {
  return ['base', 'new'].map((side) => {
    const directory = path.join(folder, side);
    fs.mkdirSync(directory, { recursive: true });
    for (let run = 0; run < runs; run++)
      fs.writeFileSync(path.join(directory, `run-${run}`), textOf(side === 'new', run));
    return directory;
  });
}

/**
 * Writes a folder of runs for each side. `effect(name)` multiplies a function's new cost. They are folded
 * stacks, or with `measures` recordings that have all the measures. With `slowDrift` the machine's speed
 * wanders by that much from round to round, and with `paired` the runs say which round they are of.
 */
export function simulate(seed, { runs = 5, effect = () => 1, folder, ...options } = {}) {
  const { measures = false, paired = false, slowDrift = 0, erratic = false } = options;
  const [random, other] = [seeded(seed), seeded(seed + 0.5e9)];
  const expected = [...expectedSamples(options)];
  const nextRun = noiseMaker(random, options, expected.length);
  const wobble = (size) => Math.exp(size * normal(other) * (erratic && other() < 0.05 ? 5 : 1));
  const speeds = Array.from({ length: runs }, () => Math.exp(slowDrift * normal(other)));
  const textOf = (isNew, run) => {
    const slowdowns = nextRun();
    let total = 0;
    const stacks = expected.map(([name, samples], rank) => {
      const mean = samples * speeds[run] * slowdowns[rank] * (isNew ? effect(name) : 1);
      total += 1e6 * mean;
      return [`main;part${rank % 7};${name}`, poisson(random, mean)];
    });
    if (!measures) return stacks.map(([stack, count]) => (count ? `${stack} ${count}\n` : '')).join('');
    const header = {
      cpu_ns: Math.round(total),
      elapsed_ns: Math.round(total * (1 + 0.1 * wobble(0.3))),
      peak_rss_bytes: Math.round(2e8 * wobble(0.05)),
      labels: paired ? { round: `${run}` } : {},
    };
    return recordingText(Object.fromEntries(stacks), header, [['work', 0, (total / 2e6) * wobble(0.03)]]);
  };
  return writeSides(runs, textOf, folder);
}

/** The parsed output of `fireside diff --format json`. */
export const diff = (...args) => JSON.parse(ok(['diff', ...args, '--format', 'json']));

/** The names of the functions that a diff calls slower or faster. */
export const flagged = ({ functions }) =>
  functions.filter(({ verdict }) => verdict !== 'noise').map(({ name }) => name);

export const raisesAlarm = (result) =>
  [result, ...result.measures, ...result.functions].some(({ verdict }) => verdict !== 'noise');

/** The diffs of `count` simulations, seeded from `firstSeed` on. */
export function trials(count, firstSeed, options) {
  const folder = scratch();
  return Array.from({ length: count }, (_, trial) =>
    diff(...simulate(firstSeed + trial, { ...options, folder })),
  );
}
