// Simulated histories of commits with a known answer, for the tests and the benchmark of trends.
import { execFileSync } from 'node:child_process';
import { root, seeded } from './fireside.mjs';
import { FIVE_PERCENT, runMaker } from './simulation.mjs';

/**
 * The changes found in each history, as "COMMIT:VERDICT:FUNCTION,...", with commits counted from 0.
 * A history is { seed, effect(commit, name) }.
 */
export function changesIn(histories, { commits = 50, runs = 2, ...noise } = {}) {
  const input = histories.map(({ seed, effect = () => 1 }) => {
    const makeRun = runMaker(seed, noise);
    const commitOf = (run) => Math.floor(run / runs);
    const text = (_, run) => `@c${commitOf(run)}\n${makeRun((name) => effect(commitOf(run), name))}`;
    return `${Array.from({ length: commits * runs }, text).join('')}@\n`;
  });
  const output = execFileSync(`${root}/build/bench/trend_histories`, {
    input: input.join(''),
    encoding: 'utf8',
  });
  return output.split('\n', histories.length).map((line) => line.split(' ').slice(1));
}

/**
 * Of `count` histories with +30% in a 5% function from a random commit on, the share whose only mark is
 * that commit and function; and of as many flat ones, the share with any mark.
 */
export function trendRates(count, firstSeed, options = {}) {
  const random = seeded(firstSeed);
  const planted = Array.from({ length: count }, (_, index) => {
    const at = 1 + Math.floor(random() * ((options.commits ?? 50) - 1));
    const effect = (commit, name) => (commit >= at && name === FIVE_PERCENT ? 1.3 : 1);
    return { seed: firstSeed + index, at, effect };
  });
  const flat = planted.map(({ seed }) => ({ seed: seed + count }));
  const isRight = (changes, index) => `${changes}` === `${planted[index].at}:slower:${FIVE_PERCENT}`;
  return {
    found: changesIn(planted, options).filter(isRight).length / count,
    marked: changesIn(flat, options).filter((changes) => changes.length).length / count,
  };
}
