// Numbers as people read them: with a unit, and with no more digits than sampling supports. The terminal
// words them alike, and tests/fixtures/rules.json holds the two to each other.

/** @type {Record<string, [number, string][]>} Each unit's steps, largest first. */
const UNIT_STEPS = {
  nanoseconds: [
    [3600e9, 'h'],
    [60e9, 'min'],
    [1e9, 's'],
    [1e6, 'ms'],
    [1e3, 'µs'],
    [1, 'ns'],
  ],
  bytes: [
    [2 ** 40, 'TiB'],
    [2 ** 30, 'GiB'],
    [2 ** 20, 'MiB'],
    [2 ** 10, 'KiB'],
    [1, 'B'],
  ],
};
/** @type {[number, string][]} */
const COUNT_STEPS = [
  [1e15, 'P'],
  [1e12, 'T'],
  [1e9, 'G'],
  [1e6, 'M'],
];

/** 12361 is "12,361". @param {number} value */
export function formatCount(value) {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** "1 sample", "2,851 samples". @param {number} count @param {string} one */
export const plural = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

/** Rounds to significant digits, but never rounds away whole units. @param {number} value */
export function formatSignificant(value, digits = 3) {
  if (value === 0) return '0';
  const rounded = Math.abs(Number(value.toPrecision(digits)));
  const decimals = Math.max(0, digits - 1 - Math.floor(Math.log10(rounded)));
  return decimals ? value.toFixed(Math.min(decimals, 20)) : formatCount(value);
}

/** @param {number} value @param {[number, string][]} steps @param {number} digits */
function formatInSteps(value, steps, digits) {
  // Minutes and hours are used only from two of them up: 90 s reads better than 1.50 min.
  const fits = (/** @type {[number, string]} */ [size, name]) =>
    Math.abs(value) >= size * (name === 'min' || name === 'h' ? 2 : 0.9995);
  const [size, name] = steps.find(fits) ?? steps[steps.length - 1];
  const scaled = value / size;
  const isWhole = size === 1 && Number.isInteger(scaled);
  return `${isWhole ? formatCount(scaled) : formatSignificant(scaled, digits)} ${name}`;
}

/**
 * A weight for a table cell, where the heading names what is counted: "2.86 s", "1.50 MiB", "2,851".
 * @param {number} value @param {string} unit
 * @param {number | null} [samples] those behind it; a handful supports fewer digits
 */
export function formatValue(value, unit, samples) {
  if (value === 0) return unit === 'nanoseconds' ? '0 s' : unit === 'bytes' ? '0 B' : '0';
  const digits = samples && samples < 10 ? 1 : samples && samples < 100 ? 2 : 3;
  if (Object.hasOwn(UNIT_STEPS, unit)) {
    return formatInSteps(value, UNIT_STEPS[unit], unit === 'nanoseconds' ? Math.max(digits, 2) : 3);
  }
  if (Math.abs(value) >= 1e7) return formatInSteps(value, COUNT_STEPS, 3);
  return Number.isInteger(value) ? formatCount(value) : formatSignificant(value);
}

/** The word after a bare count; "" for time and size. @param {string} unit @param {string} [metric] */
export function unitWord(unit, metric = '') {
  if (Object.hasOwn(UNIT_STEPS, unit)) return '';
  return ['', 'count', 'events'].includes(unit) ? metric || unit : unit;
}

/**
 * A weight that stands alone: "2.86 s", "2,851 samples".
 * @param {number} value @param {string} unit @param {string} [metric] @param {number | null} [samples]
 */
export function formatAmount(value, unit, metric, samples) {
  const word = unitWord(unit, metric);
  // Only a table's cell is too narrow for all the digits of a large count.
  const isCount = !Object.hasOwn(UNIT_STEPS, unit) && Math.abs(value) >= 1e7;
  const text = isCount ? formatCount(value) : formatValue(value, unit, samples);
  return word ? `${text} ${value === 1 && word === 'samples' ? 'sample' : word}` : text;
}

/** @param {number} nanoseconds */
export const formatDuration = (nanoseconds) => formatValue(nanoseconds, 'nanoseconds');

/** @param {number} bytes */
export const formatBytes = (bytes) => formatValue(bytes, 'bytes');

/** 0.231 is "23.1%". Only nothing is "0%", and only everything "100%". @param {number} share */
export function formatPercent(share) {
  if (!share || !Number.isFinite(share)) return '0%';
  if (Math.abs(share - 1) < 1e-12) return '100%';
  if (share > 0 && share < 0.0005) return '<0.1%';
  return share < 1 && share >= 0.9995 ? '>99.9%' : `${(share * 100).toFixed(1)}%`;
}

/**
 * The 95% margin of a share of `samples`, in percentage points: "± 0.7". "" if there is none to give.
 * @param {number} share @param {number | null} samples
 */
export function formatMargin(share, samples) {
  if (!samples || !(share > 0 && share < 1)) return '';
  return formatPoints(196 * Math.sqrt((share * (1 - share)) / samples));
}

/** A margin in percentage points. @param {number} points */
export function formatPoints(points) {
  return points < 0.05 ? '' : `± ${points.toFixed(points < 10 ? 1 : 0)}`;
}

/** A moment on a time axis, with just the digits that tell it from one `step` away; both in nanoseconds.
 * @param {number} time @param {number} step */
export function formatMoment(time, step) {
  if (time === 0) return '0';
  const [size, name] = UNIT_STEPS.nanoseconds.slice(2).find(([each]) => time >= each) ?? [1, 'ns'];
  const decimals = Math.max(0, Math.ceil(-Math.log10(Math.max(step, 1) / size) - 1e-9));
  return `${(time / size).toFixed(decimals)} ${name}`;
}

/** "5 minutes ago". @param {number} then @param {number} [now] both in milliseconds */
export function formatAge(then, now = Date.now()) {
  /** @type {[number, string][]} */
  const spans = [
    [525_600, 'year'],
    [43_200, 'month'],
    [1440, 'day'],
    [60, 'hour'],
    [1, 'minute'],
  ];
  const minutes = (now - then) / 60_000;
  const span = spans.find(([size]) => minutes >= size);
  return span ? `${plural(Math.floor(minutes / span[0]), span[1])} ago` : 'just now';
}

/** The last part of a path. @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf('/') + 1) || path;
