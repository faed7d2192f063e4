// A simulated service whose functions drift, and whose load and mix follow the time of day.
import { DAY, PAST, pprof, pushRequest } from './windows.mjs';
import { seeded } from './fireside.mjs';

const SECONDS = 10;
const SAMPLES = 3500;
const DRIFT = 0.1;
export const SUSPECT = 'function_0';
/** The suspect has 5%, and the others share the rest unevenly. */
const WEIGHTS = Array.from({ length: 40 }, (_, index) => 1 / (index + 1));
const SHARES = [
  0.05,
  ...WEIGHTS.map((weight) => (0.95 * weight) / WEIGHTS.reduce((sum, each) => sum + each)),
];

/**
 * Sends a stretch of the service's life. Each function's cost wanders by 10%, with the given correlation
 * from one window to the next. So as to send less, the windows are added up into thirty.
 */
async function sendStretch(server, labels, { from, seconds, correlation, slowdown = 1, random }) {
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  let drifts = SHARES.map(normal);
  const windows = [];
  for (let start = from; start < from + seconds; start += seconds / 30) {
    const means = SHARES.map(() => 0);
    for (let time = start; time < start + seconds / 30; time += SECONDS) {
      const phase = (2 * Math.PI * time) / DAY;
      drifts = drifts.map((drift) => correlation * drift + Math.sqrt(1 - correlation ** 2) * normal());
      SHARES.forEach((share, index) => {
        const cycle = (1 + 0.5 * Math.sin(phase)) * (1 + 0.2 * Math.sin(phase + index));
        means[index] += SAMPLES * share * cycle * Math.exp(DRIFT * drifts[index]) * (index ? 1 : slowdown);
      });
    }
    const counts = means.map((mean) => Math.max(0, Math.round(mean + Math.sqrt(mean) * normal())));
    const samples = counts.map((count, index) => [`main;function_${index}`, [count, count * 1e7]]);
    windows.push([labels, pprof(samples, { start })]);
  }
  const reply = await pushRequest(server, windows);
  if (!reply.ok) throw new Error(await reply.text());
}

/**
 * Sends yesterday as version 1, and the same hours today twice: unchanged as version 2, and with the suspect
 * 30% slower as version 3. Gives a function from a version to the link that compares it with yesterday.
 */
export async function sendTrial(server, service, seed, stretch) {
  const random = seeded(seed);
  const from = PAST + 600 * Math.floor(random() * 144);
  const send = (version, more) =>
    sendStretch(server, { service_name: service, version }, { ...stretch, random, ...more });
  await send('1', { from });
  await send('2', { from: from + DAY });
  await send('3', { from: from + DAY, slowdown: 1.3 });
  const times = (prefix, start) => `${prefix}from=${start}&${prefix}until=${start + stretch.seconds}`;
  const ranges = `${times('base-', from)}&${times('', from + DAY)}`;
  return (version) => `${server.url}s/${service}/diff?${ranges}&label=version=${version}`;
}
