// How often a diff is wrong, in simulation and live, and how long a large one takes to open.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { launchBrowser } from '../support/browser.mjs';
import { ok, root, run, scratch, seeded } from '../support/fireside.mjs';
import {
  FIVE_PERCENT,
  expectedSamples,
  flagged,
  raisesAlarm,
  trials as runTrials,
} from '../support/simulation.mjs';
import { openColdFiles } from './viewer.bench.mjs';

const percentOf = (results, holds) => (100 * results.filter(holds).length) / results.length;

function simulated(bench) {
  const trials = (count, seed, options) => runTrials(count, seed, { ...options, measures: true });
  const count = bench.quick ? 20 : 200;
  const truth = 0.3 * 1e6 * expectedSamples().get(FIVE_PERCENT); // A sample is 1e6 ns.
  const effect = (name) => (name === FIVE_PERCENT ? 1.3 : 1);
  bench.note(`${count} trials each: runs, drift, false alarms, +30% found, its interval covers the truth`);
  for (const runs of [1, 3, 5, 10]) {
    for (const drift of [0.03, 0.08]) {
      const seed = 1e6 * runs + 1e5 * drift;
      const alarms = percentOf(trials(count, seed, { runs, drift }), raisesAlarm);
      const targets = trials(count, seed + count, { runs, drift, effect }).map(({ functions }) =>
        functions.find(({ name }) => name === FIVE_PERCENT),
      );
      const found = percentOf(targets, ({ verdict }) => verdict === 'slower');
      const covered = percentOf(targets, ({ low, high }) => low <= truth && truth <= high);
      bench.note(`  ${runs}\t${100 * drift}%\t${alarms}%\t${found}%\t${covered}%`);
      if (runs !== 5) continue;
      bench.target(`false alarms at ${100 * drift}% drift`, alarms, { atMost: 5, unit: '%' });
      bench.target(`+30% found at ${100 * drift}% drift`, found, { atLeast: 95, unit: '%' });
    }
  }
  const report = (title, options, holds) =>
    bench.target(title, percentOf(trials(count / 2, 1, options), holds), { unit: '%' });
  for (const drift of [0.03, 0.08]) {
    const triples = (name) => (name === 'f0' ? 3 : 1);
    const at = `at ${100 * drift}% drift`;
    report(
      `a tripled function is flagged alone ${at}`,
      { drift, effect: triples },
      (each) => `${flagged(each)}` === 'f0',
    );
    report(
      `+30% in all is a slower run ${at}`,
      { drift, effect: () => 1.3 },
      ({ verdict }) => verdict === 'slower',
    );
  }
  for (const runs of [1, 5]) {
    const alarms = percentOf(trials(5 * count, 1, { runs, drift: 0.08, erratic: true }), raisesAlarm);
    const goal = runs === 5 ? { atMost: 5, unit: '%' } : { unit: '%' };
    bench.target(`false alarms under erratic noise, ${runs} a side`, alarms, goal);
  }
}

const compare = (runs, base, next) =>
  JSON.parse(
    ok(['compare', '--runs', `${runs}`, '--no-source', '--format', 'json', '-o', scratch(), base, next]),
  );

/** Two files of words. The second has the first, and 5% more like it. */
function wordFiles(lines) {
  const random = seeded(1);
  const word = () => Math.floor(random() ** 3 * 1e6).toString(36);
  const text = Array.from({ length: 1.05 * lines }, () => `${word()} ${word()} ${word()}\n`);
  return [lines, text.length].map((count) => {
    const file = path.join(scratch(), 'words');
    fs.writeFileSync(file, text.slice(0, count).join(''));
    return file;
  });
}

function gates(bench) {
  const [words] = wordFiles(100_000);
  const script =
    'import json; [sorted(json.loads(json.dumps(list(map(str, range(2000)))))) for _ in range(250)]';
  const commands = [
    `gzip -c ${words}`,
    `sort ${words}`,
    `zstd -12 -c ${words}`,
    `/usr/bin/python3 -c '${script}'`,
  ];
  const count = bench.quick ? 4 : 40;
  const gate = (_, trial) => {
    const command = commands[trial % commands.length];
    return run([
      'compare',
      '--runs',
      '5',
      '--no-source',
      '--fail-above',
      '1%',
      '-o',
      scratch(),
      command,
      command,
    ]);
  };
  const results = Array.from({ length: count }, gate);
  const failures = results.filter(({ status }) => status !== 0);
  for (const { stderr } of failures) bench.note(stderr);
  bench.target(`failures in ${count} gates of a program against itself`, failures.length, {
    atMost: 3,
    unit: '',
  });
}

/** How many runs of each command hyperfine's spread asks for, to find the same change as surely. */
function hyperfineRuns(commands, runs) {
  const file = path.join(scratch(), 'times.json');
  const flags = ['-N', '--style', 'none', '--warmup', '1', '--runs', `${runs}`, '--export-json', file];
  execFileSync('hyperfine', [...flags, ...commands], { stdio: 'ignore' });
  const { results } = JSON.parse(fs.readFileSync(file, 'utf8'));
  const variance = results.reduce((sum, { mean, stddev }) => sum + (stddev / mean) ** 2, 0);
  const [alarm, power] = [2.652, 1.282]; // Normal deviates: 0.8% on both sides, and 90%.
  return Math.ceil(variance * ((alarm + power) / Math.log(1.03)) ** 2 + alarm ** 2 / 4);
}

function detection(bench) {
  const commands = wordFiles(60_000).map((file) => `gzip -c ${file}`);
  const tries = Array.from({ length: bench.quick ? 1 : 10 }, () => {
    const flags = [
      '--detect',
      '3%',
      '--max-time',
      '60',
      '--fail-above',
      '1%',
      '--no-source',
      '--format',
      'json',
    ];
    const { status, stdout } = run(['compare', ...flags, '-o', scratch(), ...commands]);
    const { runs, summary, note } = JSON.parse(stdout);
    const peer = hyperfineRuns(commands, 30);
    bench.note(`${summary} ${note} By hyperfine's spread: ${peer} runs.`);
    return { isFound: status === 1, runs: runs[0], peer };
  });
  const found = tries.filter(({ isFound }) => isFound).length;
  bench.target(`5% more for gzip found, of ${tries.length} tries`, found, {
    atLeast: 0.9 * tries.length,
    unit: '',
  });
  for (const [key, title] of [
    ['runs', 'runs a side'],
    ['peer', 'runs that hyperfine would need'],
  ])
    bench.target(`median ${title}`, bench.median(tries.map((each) => each[key])), { unit: '' });
}

function live(bench) {
  const stages = `${path.join(root, 'build/stages')} 8000000`;
  const result = compare(12, stages, `${stages} 7`);
  bench.note(result.summary);
  bench.target('only the heavier of twenty stages is named', Number(`${flagged(result)}` === 'stage_7'), {
    atLeast: 1,
    unit: '(1 is yes)',
  });
}

async function opening(bench) {
  const files = [1, 2].map((seed) => bench.big(bench.samples, 'folded', seed));
  const browser = await launchBrowser();
  const entrants = {
    one: () => openColdFiles(browser, files[0]),
    two: () => openColdFiles(browser, ...files),
  };
  const { one, two } = await bench
    .race('fireside open, until drawn', entrants, { repeats: 3 })
    .finally(() => browser.close());
  bench.target('a diff of two large profiles against opening one', two.seconds / one.seconds, { atMost: 3 });
}

/** DIFF_PARTS='live opening' runs only those. */
export default async function (bench) {
  for (const part of [simulated, gates, detection, live, opening]) {
    if (process.env.DIFF_PARTS?.includes(part.name) ?? true) await part(bench);
  }
}
