// How often a comparison of a service's ranges is right, when the service drifts and has a daily cycle.
import { sendTrial, SUSPECT } from '../support/drifting-service.mjs';
import { runAsync, startServer } from '../support/server.mjs';
import { HOUR } from '../support/windows.mjs';

export default async function (bench) {
  const trials = bench.quick ? 20 : 100;
  for (const [hours, correlation, isPromised] of [
    [1, 0.8, true],
    [6, 0.95, true],
    [1, 0.95, false],
  ]) {
    const server = await startServer(['--quiet']);
    let [alarms, found] = [0, 0];
    for (let trial = 1; trial <= trials; trial++) {
      const linkTo = await sendTrial(server, `trial-${trial}`, trial, { seconds: hours * HOUR, correlation });
      const changes = async (version) => {
        const { functions } = JSON.parse(
          (await runAsync(['diff', linkTo(version), '--format', 'json'])).stdout,
        );
        return functions.filter(({ verdict }) => verdict !== 'noise');
      };
      alarms += (await changes(2)).length > 0;
      found += (await changes(3)).some(({ name, verdict }) => name === SUSPECT && verdict === 'slower');
    }
    const title = `${hours} h against yesterday, drift correlated at ${correlation}`;
    bench.target(`${title}: false alarms`, (100 * alarms) / trials, {
      unit: '%',
      ...(isPromised && { atMost: 5 }),
    });
    bench.target(`${title}: +30% in a 5% function is found`, (100 * found) / trials, {
      unit: '%',
      ...(isPromised && { atLeast: 90 }),
    });
    await server.stop('SIGKILL');
  }
}
