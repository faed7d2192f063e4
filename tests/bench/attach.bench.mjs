// Whether attaching changes what a program sees, and whether a recording's total is the kernel's.
import { hardCases, recordAccounted } from '../support/accounting.mjs';
import { attachAtRandom } from '../support/attachments.mjs';
import { canRun, engines, unprivileged } from '../support/recording.mjs';

async function attachments(bench, count, signals) {
  const cleanUps = [];
  try {
    const seen = await attachAtRandom({ after: (step) => cleanUps.push(step) }, { count, seed: 1, signals });
    if (seen.status !== 0 || seen.refusals.length) throw new Error(JSON.stringify(seen));
    const title = `${count} attachments${signals ? `, with ignored signals to its ${signals}` : ''}`;
    bench.note(`${title}: ${seen.calls} checks; ${seen.late} of ${seen.waits} time-outs were 25 ms late`);
    for (const fault of seen.faults) bench.note(fault);
    bench.target(`${title}: differences from the bare run`, seen.faults.length, { atMost: 0, unit: 'calls' });
  } finally {
    for (const step of cleanUps) step();
  }
}

function totals(bench) {
  const users = { 'as a user': unprivileged, ...(unprivileged.uid && { 'as root': { uid: 0, gid: 0 } }) };
  for (const [who, user] of Object.entries(users)) {
    for (const engine of engines.filter(({ skip }) => !skip)) {
      for (const [name, hardCase] of Object.entries(hardCases)) {
        if (canRun(hardCase.under, user).skip) continue;
        const error = 100 * Math.abs(recordAccounted(hardCase, engine, user).error);
        bench.target(`${name}, ${engine.name} ${who}: from getrusage`, error, { atMost: 3, unit: '%' });
      }
    }
  }
}

export default async function (bench) {
  totals(bench);
  await attachments(bench, bench.quick ? 100 : 1000);
  for (const signals of ['threads', 'process']) await attachments(bench, bench.quick ? 20 : 200, signals);
}
