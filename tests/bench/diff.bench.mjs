// How often a diff is wrong, in simulation and live, and how long a large one takes to open.
import path from 'node:path';
import { launchBrowser } from '../support/browser.mjs';
import { ok, root, scratch } from '../support/fireside.mjs';
import { FIVE_PERCENT, expectedSamples, flagged, raisesAlarm, trials } from '../support/simulation.mjs';
import { openColdFiles } from './viewer.bench.mjs';

const percentOf = (results, holds) => (100 * results.filter(holds).length) / results.length;

function simulated(bench) {
  const count = bench.quick ? 20 : 200;
  const truth = 0.3 * expectedSamples().get(FIVE_PERCENT);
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
    report(
      `false alarms under erratic noise, ${runs} a side`,
      { runs, drift: 0.08, erratic: true },
      raisesAlarm,
    );
  }
}

const compare = (runs, base, next) =>
  JSON.parse(
    ok(['compare', '--runs', `${runs}`, '--no-source', '--format', 'json', '-o', scratch(), base, next]),
  );

function live(bench) {
  const script =
    'import json; [sorted(json.loads(json.dumps(list(map(str, range(2000)))))) for _ in range(250)]';
  const command = `/usr/bin/python3 -c '${script}'`;
  const count = bench.quick ? 3 : 20;
  const alarms = Array.from({ length: count }, () => compare(5, command, command)).filter(raisesAlarm);
  for (const { summary } of alarms) bench.note(summary);
  bench.target(`alarms in ${count} comparisons of python3 with itself`, alarms.length, {
    atMost: 2,
    unit: '',
  });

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
  for (const part of [simulated, live, opening]) {
    if (process.env.DIFF_PARTS?.includes(part.name) ?? true) await part(bench);
  }
}
