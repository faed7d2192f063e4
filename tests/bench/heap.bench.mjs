// What --heap costs beside the bare run and heaptrack, and whether the two count alike.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { report, root, scratch } from '../support/fireside.mjs';
import { commandLine, runnable, unprivileged, workload } from '../support/recording.mjs';

const folder = scratch();
const options = {
  cwd: folder,
  env: { HOME: folder, PYTHONMALLOC: 'malloc', PYTHONHASHSEED: '0' },
  ...unprivileged,
};
const output = (...argv) => execFileSync(argv[0], argv.slice(1), { encoding: 'utf8', maxBuffer: 1 << 30 });
const recording = (flag, command) => commandLine(['record', flag, '-o', 'heap.json', '--', ...command]);
const heaptrack = (command) => ['heaptrack', '-o', 'heaptrack', ...command];

function compilerJob(isQuick) {
  const source = path.join(folder, 'job.cc');
  const uses = 'int count(std::string s) { return std::regex_match(s, std::regex("a+b")); }';
  fs.writeFileSync(source, `#include <regex>\n${isQuick ? '' : uses}\n`);
  output('g++', '-E', source, '-o', `${source}.ii`);
  const compiler = output('g++', '-print-prog-name=cc1plus').trim();
  return [compiler, '-fpreprocessed', '-quiet', '-O1', `${source}.ii`, '-o', 'job.s'];
}

/** heaptrack's summary has three digits of the peak, and its massif output has them all. */
function heaptrackFigures() {
  const file = fs.readdirSync(folder).find((name) => name.startsWith('heaptrack.'));
  const massif = path.join(folder, 'massif');
  const quiet = ['-p', '0', '-a', '0', '-T', '0', '--massif-detailed-freq', '0'];
  const text = output('heaptrack_print', ...quiet, '-M', massif, path.join(folder, file));
  const levels = [...fs.readFileSync(massif, 'utf8').matchAll(/^mem_heap_B=(\d+)/gm)];
  return {
    'alloc-count': Number(text.match(/^calls to allocation functions: (\d+)/m)[1]),
    'peak-bytes': Math.max(...levels.map(([, bytes]) => Number(bytes))),
  };
}

function agreement(bench, name) {
  for (const [metric, theirs] of Object.entries(heaptrackFigures())) {
    const ours = report(path.join(folder, 'heap.json'), '--metric', metric).total;
    bench.target(
      `${name}: ${metric} ${ours}, beside heaptrack's ${theirs}`,
      100 * Math.abs(ours / theirs - 1),
      {
        atMost: metric === 'alloc-count' ? 0.1 : 2,
        unit: '%',
      },
    );
  }
}

export default async function (bench) {
  const scale = bench.quick ? 0.1 : 1;
  const python = ['/usr/bin/python3', runnable(path.join(root, 'tests/workloads/heap/records.py'))];
  const jobs = [
    ['Python', [...python, `${Math.round(30 * scale)}`], 1.5, true],
    ['cc1plus', compilerJob(bench.quick), 1.25, true],
    ['a malloc loop', [workload('allocations'), 'loop', `${5e7 * scale}`], 2.5, false],
  ];
  for (const [name, job, atMost, isReal] of jobs) {
    // The machine's speed drifts, so each run has its own bare run before it.
    const paired = (command) => () => {
      const bare = bench.measure(job, options);
      const run = bench.measure(command, options);
      return { ...run, ratio: run.seconds / bare.seconds };
    };
    const exact = isReal && { '--heap=exact': paired(recording('--heap=exact', job)) };
    const sampled = commandLine(['record', '--heap', '-o', 'sampled.json', '--', ...job]);
    const entrants = { '--heap': paired(sampled), ...exact };
    const times = await bench.race(`${name}, through to a finished file`, entrants, {
      slow: ['--heap=exact'],
    });
    try {
      times.heaptrack = paired(heaptrack(job))();
    } catch (error) {
      bench.note(`heaptrack failed, so there is nothing to set beside this: ${error.message}`);
    }
    for (const [entrant, { ratio }] of Object.entries(times))
      bench.target(`${name}, ${entrant}, beside the bare run`, ratio, entrant === '--heap' ? { atMost } : {});
    if (isReal && times.heaptrack) agreement(bench, name);
  }

  const peakOf = (rounds) =>
    bench.measure(recording('--heap=exact', [workload('allocations'), 'loop', `${rounds * scale}`]), options)
      .peakBytes;
  bench.target("the recorder's memory, in a run ten times as long", peakOf(2e7) / peakOf(2e6), {
    atMost: 1.1,
  });
}
