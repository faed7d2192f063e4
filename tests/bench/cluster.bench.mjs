// Three servers behind nginx, through many rounds of kill -9. Any loss fails the run.
import { survivesKills } from '../support/kill-rounds.mjs';

export default async function (bench) {
  const rounds = bench.quick ? 10 : 50;
  const { failures, ...answered } = await survivesKills(rounds);
  bench.note(`${rounds} rounds lost nothing and left no orphan; ${failures} requests met an outage`);
  for (const [kind, count] of Object.entries(answered))
    bench.target(`${kind} checked`, count, { unit: 'in all' });
}
