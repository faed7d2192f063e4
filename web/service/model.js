// What a service's link chooses, and its times in words. Times are Unix seconds, shown in the local zone.
import { queryString } from '../model/request.js';

/** @import { Interval } from '../model/state.js' */
/** @typedef {{ name: string, unit: string, gauge: boolean }} Metric */
/**
 * One of the answer of `api/services`.
 * @typedef {object} Service
 * @property {string} name
 * @property {number} from
 * @property {number} until
 * @property {Metric[]} metrics
 * @property {string} default_metric
 * @property {Record<string, string[]>} labels
 */
/** @typedef {import('../model/state.js').State & typeof SERVICE_FIELDS} ServiceState */

export const [MINUTE, HOUR, DAY, WEEK] = [60, 3600, 86_400, 604_800];

/** What the page adds to the address. Without `from` and `until` it follows the newest windows. */
export const SERVICE_FIELDS = {
  last: '15m',
  from: '',
  until: '',
  shown: '', // the chart's FROM:UNTIL, around the range
  label: /** @type {string[]} */ ([]),
  split: '',
};

/** @type {[spelling: string, words: string][]} */
export const RECENT = [
  ['5m', '5 minutes'],
  ['15m', '15 minutes'],
  ['1h', 'hour'],
  ['6h', '6 hours'],
  ['24h', '24 hours'],
  ['7d', '7 days'],
  ['30d', '30 days'],
];

/** @param {string} text such as "15m" */
function secondsOf(text) {
  const [, count, unit] = /^([1-9]\d{0,4})([smhd])$/.exec(text) ?? ['', '15', 'm'];
  return Number(count) * ({ m: MINUTE, h: HOUR, d: DAY }[unit] ?? 1);
}

/** A link's time, which is Unix seconds or ISO 8601 with its zone; or NaN. @param {string} text */
export function timeOf(text) {
  if (/^\d{1,10}$/.test(text)) return Number(text);
  const [, clock, zone] = /^(\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?)(Z|[-+ ]\d\d:?\d\d)$/.exec(text) ?? [];
  return clock ? Date.parse(clock + zone.replace(' ', '+')) / 1000 : NaN;
}

/** @param {string} from @param {string} until @returns {Interval | null} */
function intervalOf(from, until) {
  const [start, end] = [timeOf(from), timeOf(until)];
  return start < end ? { start, end } : null;
}

/** The interval, so many times as long about its middle. @param {Interval} times @param {number} factor */
export function widened({ start, end }, factor) {
  const more = Math.ceil(((end - start) * (factor - 1)) / 2);
  return { start: Math.max(0, start - more), end: end + more };
}

/**
 * The range that the viewer shows, and the time around it that the chart does.
 * @param {typeof SERVICE_FIELDS} state @param {Service} service
 */
export function timesOf({ last, from, until, shown }, service) {
  const range = (from || until) && intervalOf(from || `${service.from}`, until || `${service.until}`);
  if (!range) {
    // A service that is younger than that has the whole chart to itself.
    const length = Math.min(secondsOf(last), Math.max(service.until - service.from, MINUTE));
    const recent = { start: service.until - length, end: service.until };
    return { range: recent, extent: recent, isLive: true };
  }
  const [first = '', second = ''] = shown.split(':');
  return { range, extent: intervalOf(first, second) ?? widened(range, 1.5), isLive: false };
}

/** @param {Interval} times */
export const spanOf = ({ start, end }) => `${start}:${end}`;

/** The state that shows a range. @param {Interval} range @param {Interval} [extent] */
export const pinned = (range, extent) => ({
  from: `${range.start}`,
  until: `${range.end}`,
  shown: extent ? spanOf(extent) : '',
  range: '',
  window: '',
});

/** @param {string} last */
export const following = (last) => ({ last, from: '', until: '', shown: '', range: '', window: '' });

/** @param {{ metric: string }} state @param {Service} service */
export function metricOf({ metric }, { metrics, default_metric: usual }) {
  return (
    metrics.find(({ name }) => name === metric) ?? metrics.find(({ name }) => name === usual) ?? metrics[0]
  );
}

/** The path of a service's page, below the site. @param {string} name */
export const servicePath = (name) => `s/${encodeURIComponent(name)}`;

/** @typedef {{ times: Interval, labels: string[] }} Side */

/** @param {Service} service @param {Metric} metric @param {Side} base @param {Side} next */
export function comparisonLink(service, metric, base, next) {
  const query = {
    'base-from': base.times.start,
    'base-until': base.times.end,
    'base-label': base.labels,
    from: next.times.start,
    until: next.times.end,
    label: next.labels,
    metric: metric.name,
    scale: metric.gauge && 'absolute',
  };
  return `${servicePath(service.name)}/diff${queryString(query)}`;
}

/** The same times of day, so many days earlier, across a change of the clocks too. @param {Interval} times */
export function daysBefore({ start, end }, /** @type {number} */ days) {
  const date = new Date(start * 1000);
  const earlier = date.setDate(date.getDate() - days) / 1000;
  return { start: earlier, end: earlier + end - start };
}

/** @param {number} time @param {Intl.DateTimeFormatOptions} options */
const worded = (time, options) => new Date(time * 1000).toLocaleString('en-GB', options);
/** @param {number} time */
const dayOf = (time) => worded(time, { day: 'numeric', month: 'short' });
/** @param {number} time @param {boolean} hasSeconds */
const clockOf = (time, hasSeconds) => worded(time, { timeStyle: hasSeconds ? 'medium' : 'short' });

/** "2 Mar, 14:05:20 – 14:05:30". @param {Interval} times */
export function formatRange({ start, end }) {
  const hasSeconds = end - start < HOUR && Boolean(start % MINUTE || end % MINUTE);
  const isOneDay = dayOf(start) === dayOf(end) && end - start <= DAY;
  const ending = `${isOneDay ? '' : `${dayOf(end)}, `}${clockOf(end, hasSeconds)}`;
  return `${dayOf(start)}, ${clockOf(start, hasSeconds)} – ${ending}`;
}

/** "CET", or "GMT+9". @param {number} time */
export const zoneOf = (time) => worded(time, { timeZoneName: 'short' }).split(' ').at(-1) ?? '';

/** The seconds by which local time is ahead of UTC. @param {number} time */
const zoneOffset = (time) => -new Date(time * 1000).getTimezoneOffset() * MINUTE;

/** As a datetime-local field takes it. @param {number} time */
export const fieldValueOf = (time) => new Date((time + zoneOffset(time)) * 1000).toISOString().slice(0, 19);

const TICK_STEPS = [1, 2, 5, 10, 15, 30]
  .flatMap((count) => [count, count * MINUTE])
  .concat(
    [1, 2, 3, 6, 12].map((hours) => hours * HOUR),
    [1, 2, 7, 28, 91].map((days) => days * DAY),
  )
  .sort((a, b) => a - b);

/** Round local times, with their labels. @param {Interval} times @param {number} most */
export function ticksOf({ start, end }, most) {
  const least = (end - start) / most;
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const ticks = [];
  for (let local = Math.ceil((start + zoneOffset(start)) / step) * step; ; local += step) {
    const time = local - zoneOffset(local - zoneOffset(start));
    if (time >= end) return ticks;
    ticks.push({ time, label: local % DAY ? clockOf(time, step < MINUTE) : dayOf(time) });
  }
}
