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

/** Writes a folder of folded runs for each side. `effect(name)` multiplies a function's new cost. */
export function simulate(seed, { runs = 5, effect = () => 1, folder = scratch(), ...options } = {}) {
  const random = seeded(seed);
  const expected = [...expectedSamples(options)];
  const nextRun = noiseMaker(random, options, expected.length);
  return ['base', 'new'].map((side) => {
    const directory = path.join(folder, side);
    fs.mkdirSync(directory, { recursive: true });
    for (let run = 0; run < runs; run++) {
      const slowdowns = nextRun();
      const lines = expected.map(([name, mean], rank) => {
        const count = poisson(random, mean * slowdowns[rank] * (side === 'new' ? effect(name) : 1));
        return count ? `main;part${rank % 7};${name} ${count}\n` : '';
      });
      fs.writeFileSync(path.join(directory, `${run}.folded`), lines.join(''));
    }
    return directory;
  });
}

/** The parsed output of `fireside diff --format json`. */
export const diff = (...args) => JSON.parse(ok(['diff', ...args, '--format', 'json']));

/** The names of the functions that a diff calls slower or faster. */
export const flagged = ({ functions }) =>
  functions.filter(({ verdict }) => verdict !== 'noise').map(({ name }) => name);

export const raisesAlarm = (result) => result.verdict !== 'noise' || flagged(result).length > 0;

/** The diffs of `count` simulations, seeded from `firstSeed` on. */
export function trials(count, firstSeed, options) {
  const folder = scratch();
  return Array.from({ length: count }, (_, trial) =>
    diff(...simulate(firstSeed + trial, { ...options, folder })),
  );
}
