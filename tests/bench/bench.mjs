// Runs tests/bench/*.bench.mjs, each of which exports `default async function (bench)`, and prints
// every figure beside its target. A missed target is reported and is no failure; a broken run is.
//
//   make bench                       all of them
//   make bench ONLY='viewer import'  some
//   make bench QUICK=1               a tenth of the samples, and fewer repeats
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { binary, environment, root, scratch } from '../support/fireside.mjs';

const here = path.join(root, 'tests/bench');
const inputs = process.env.BENCH_INPUTS ?? path.join(root, 'build/bench');
const quick = Boolean(process.env.QUICK);
const verdicts = [];

function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const figure = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 });

/** "1.23 (1.2-1.31)": the median, then the least and the greatest. */
function spread(values) {
  const range = values.length > 1 ? ` (${figure(Math.min(...values))}-${figure(Math.max(...values))})` : '';
  return figure(median(values)) + range;
}

/**
 * Runs a command to its end, which must be a success. Options: `stdout` (a file; else discarded),
 * `cwd`, `env` (added), `uid` and `gid`. Returns { seconds, cpuSeconds, peakBytes, stderr }.
 */
function measure(argv, { stdout = os.devNull, env = {}, ...options } = {}) {
  const usage = path.join(scratch(), 'usage');
  const out = fs.openSync(stdout, 'w');
  const start = performance.now();
  const result = spawnSync('/usr/bin/time', ['-o', usage, '-f', '%U %S %M', ...argv], {
    stdio: ['ignore', out, 'pipe'],
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    env: { ...environment, DEBUGINFOD_URLS: '', ...env },
    ...options,
  });
  const seconds = (performance.now() - start) / 1000;
  fs.closeSync(out);
  if (result.status !== 0) throw new Error(`${argv.join(' ')}: ${result.error ?? result.stderr}`);
  const [user, system, kib] = fs.readFileSync(usage, 'utf8').split(' ').map(Number);
  return { seconds, cpuSeconds: user + system, peakBytes: kib * 1024, stderr: result.stderr };
}

const runEntrant = (entrant) => (Array.isArray(entrant) ? measure(entrant) : entrant());

/**
 * Runs the entrants in turn, `repeats` times, and prints medians with their spread. An entrant is a
 * command, or a function that returns { seconds } and any other numbers. `slow` names those that run
 * only once. Returns the medians, by entrant.
 */
async function race(title, entrants, { repeats = quick ? 2 : 5, slow = [] } = {}) {
  const results = Object.fromEntries(Object.keys(entrants).map((name) => [name, []]));
  for (let round = 0; round < repeats; round++) {
    for (const [name, entrant] of Object.entries(entrants)) {
      if (round && slow.includes(name)) continue;
      results[name].push(await runEntrant(entrant));
    }
  }
  return summarise(title, results);
}

function summarise(title, results) {
  console.log(`  ${title}`);
  const medians = {};
  for (const [name, runs] of Object.entries(results)) {
    const column = (key) => runs.map((run) => run[key]);
    const keys = Object.keys(runs[0]).filter((key) => typeof runs[0][key] === 'number');
    medians[name] = Object.fromEntries(keys.map((key) => [key, median(column(key))]));
    const mebibytes = keys.includes('peakBytes') && column('peakBytes').map((bytes) => bytes / 2 ** 20);
    const memory = mebibytes ? `${spread(mebibytes)} MiB` : '';
    console.log(`    ${name.padEnd(34)} ${`${spread(column('seconds'))} s`.padEnd(28)} ${memory}`);
  }
  return medians;
}

/** The 95% interval of the median, whatever the distribution. Fewer than 6 values give their range. */
function medianInterval(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const count = sorted.length;
  let outside = 0;
  for (let chance = count / 2 ** count, tail = 1 / 2 ** count + chance; tail <= 0.025; tail += chance) {
    outside++;
    chance *= (count - outside) / (outside + 1);
  }
  return [sorted[outside], sorted[count - 1 - outside]];
}

/**
 * Runs two entrants as `count` pairs, after one that is not counted, and each goes first in turn.
 * `targets` has a target for each number to compare, such as { seconds: { atMost: 2 } }. Reports the
 * median of the pairs' ratios with its interval, and returns the first entrant's medians.
 */
async function pairs(title, entrants, count, targets) {
  const runs = [[], []];
  for (let round = 0; round <= (quick ? 2 : count); round++) {
    for (const side of round % 2 ? [0, 1] : [1, 0]) {
      const result = await runEntrant(Object.values(entrants)[side]);
      if (round) runs[side].push(result);
    }
  }
  const [names, nouns] = [Object.keys(entrants), { cpuSeconds: ', CPU time', peakBytes: ', memory' }];
  const medians = summarise(title, Object.fromEntries(names.map((name, side) => [name, runs[side]])));
  for (const [key, goal] of Object.entries(targets)) {
    const ratios = runs[0].map((run, round) => run[key] / runs[1][round][key]);
    const interval = medianInterval(ratios);
    target(`${title}${nouns[key] ?? ''}, beside ${names[1]}`, median(ratios), { ...goal, interval });
  }
  return medians[names[0]];
}

/** Reports a figure. Options: a target, as `atLeast` or `atMost`, and its `unit` and `interval`. */
function target(title, value, { atLeast, atMost, unit = 'times', interval } = {}) {
  const bound = atLeast ?? atMost;
  const holds = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  const side = atLeast === undefined ? 'most' : 'least';
  const goal = bound === undefined ? '' : ` (target: at ${side} ${bound})`;
  const isUnsettled = interval?.[0] < bound && bound < interval?.[1];
  const range = interval ? ` [${interval.map(figure).join('-')}${isUnsettled ? ', unsettled' : ''}]` : '';
  const line = `${bound === undefined ? '' : holds ? 'ok' : 'MISSED'}`.padEnd(7) +
    `${title}: ${figure(value)} ${unit}${range}${goal}`;
  verdicts.push(line);
  console.log(`  ${line}`);
}

/** The path of a generated input, made on first use by `make(path)`. */
function cached(name, make) {
  const file = path.join(inputs, name);
  if (!fs.existsSync(file)) {
    fs.mkdirSync(inputs, { recursive: true });
    make(`${file}.part`);
    fs.renameSync(`${file}.part`, file);
  }
  return file;
}

/** A large seeded profile, as folded, perf-script, cpuprofile or fireside. */
function big(samples, format = 'folded', seed = 1) {
  const size = samples % 1e6 ? `${samples / 1e3}k` : `${samples / 1e6}m`;
  const flags = ['--samples', `${samples}`, '--seed', `${seed}`, '--format', format];
  return cached(`${size}${seed === 1 ? '' : `-seed${seed}`}.${format}`, (stdout) =>
    measure(['python3', path.join(here, 'make-big-profile'), ...flags], { stdout }),
  );
}

const bench = {
  binary, quick, measure, race, pairs, target, cached, big, median, spread,
  /** How many samples "large" is: a million, or a tenth of that with QUICK. */
  samples: quick ? 1e5 : 1e6,
  note: (text) => console.log(`  ${text}`),
};

const available = fs.readdirSync(here).flatMap((file) => file.match(/^(.*)\.bench\.mjs$/)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : available;
console.log(`${os.cpus().length} x ${os.cpus()[0].model}, Linux ${os.release()}`);
console.log('Figures are medians, with (least-greatest) or [their 95% interval].');
for (const name of chosen) {
  console.log(`\n${name}`);
  try {
    if (!available.includes(name)) throw new Error(`no such benchmark; there are ${available.join(', ')}`);
    await (await import(path.join(here, `${name}.bench.mjs`))).default(bench);
  } catch (error) {
    console.error(error);
    verdicts.push(`FAILED ${name}: ${error.message.split('\n')[0]}`);
    process.exitCode = 1;
  }
}
console.log(`\nSummary\n${verdicts.map((line) => `  ${line}`).join('\n')}`);
