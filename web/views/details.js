// The details dialog: everything in a profile's header.
import { formatAmount, formatBytes, formatCount, formatDuration, plural } from '../model/format.js';
import { threadCount } from '../model/threads.js';
import { h } from '../ui/dom.js';
import { openDialog } from '../ui/popup.js';
import { caveatsOf } from './header.js';
import { notice } from './notices.js';

/** @import { Meta } from '../model/answers.js' */
/** @import { Child } from '../ui/dom.js' */

/** @param {unknown} value */
const asText = (value) => (typeof value === 'object' ? JSON.stringify(value) : String(value));

/** @param {unknown} start */
const asDate = (start) =>
  Number.isNaN(Date.parse(`${start}`)) ? `${start}` : new Date(`${start}`).toLocaleString();
const asDuration = (/** @type {unknown} */ value) => formatDuration(Number(value));
const asCount = (/** @type {unknown} */ value) => formatCount(Number(value));

/** @type {Record<string, [label: string, format?: (value: unknown) => string]>} */
const HEADER_FIELDS = {
  title: ['Title'],
  cwd: ['Folder'],
  commit: ['Commit'],
  commit_time: ['Committed', (seconds) => new Date(1000 * Number(seconds)).toLocaleString()],
  start: ['Started', asDate],
  duration_ns: ['Duration', asDuration],
  elapsed_ns: ['Elapsed time', asDuration],
  cpu_ns: ['CPU time', asDuration],
  peak_rss_bytes: ['Peak memory', (bytes) => formatBytes(Number(bytes))],
  merged_runs: ['Runs merged', asCount],
  stopped: ['Ran to its end', (isStopped) => (isStopped ? 'not while it was recorded' : 'yes')],
  exit_status: ['Exit status'],
  signal: ['Signal'],
  host: ['Host'],
  user: ['User'],
  os: ['System'],
  cpu: ['CPU'],
  engine: ['Engine'],
  mode: ['Mode', (mode) => (mode === 'wall' ? 'wall clock' : mode === 'cpu' ? 'CPU time' : asText(mode))],
  heap: ['Heap'],
  rate_hz: ['Rate', (rate) => `${asCount(rate)} Hz`],
  interval_ns: ['Interval', asDuration],
  lost_samples: ['Lost samples', asCount],
  cut_samples: ['Cut stacks', asCount],
  source_format: ['File format'],
  source_omitted: ['Source', (isOmitted) => (isOmitted ? 'left out on request' : 'included')],
};
const SHOWN_APART = ['command', 'labels', 'warnings', 'deadlocks', 'estimated', 'cut_short'];

/** @param {string} title @param {[string, Child][]} rows */
function factList(title, rows) {
  const items = rows.map(([label, value]) => [h('dt', 'muted', label), h('dd', null, value)]);
  return rows.length > 0 && h('section', null, h('h3', 'eyebrow', title), h('dl', 'facts', items));
}

/** @param {Meta} meta @param {Record<string, string>} [labels] those that the server keeps */
export function showDetails(meta, labels) {
  const { command, metrics, threads } = meta;
  /** @type {Record<string, unknown>} */
  const header = meta.header;
  const others = Object.keys(header).filter((name) => !Object.hasOwn(HEADER_FIELDS, name));
  /** @type {[string, Child][]} */
  const run = [...Object.keys(HEADER_FIELDS), ...others]
    .filter((name) => header[name] !== undefined && !SHOWN_APART.includes(name))
    .map((name) => {
      const [label, format = asText] = others.includes(name) ? [name] : HEADER_FIELDS[name];
      return [label, format(header[name])];
    });
  if (command) run.unshift(['Command', h('code', null, command)]);
  if (threads.ref.length) run.push(['Threads', formatCount(threadCount(meta))]);
  if (!meta.hasTimes) run.push(['Times', 'None in this file, so there is no activity strip or timeline.']);
  openDialog(
    'Profile details',
    h(
      'div',
      'details',
      caveatsOf(meta).flatMap(({ sentences }) => sentences.map((sentence) => notice(sentence))),
      factList('Run', run),
      factList(
        'Metrics',
        metrics.map(({ name, total, unit, samples, basis }) => {
          const source =
            basis === 'exact'
              ? ', exact'
              : samples && samples !== total
                ? `, from ${plural(samples, 'sample')}`
                : '';
          return [name, formatAmount(total, unit, name) + source];
        }),
      ),
      factList(
        'Labels',
        Object.entries({ ...meta.header.labels, ...labels }).map(([key, value]) => [key, asText(value)]),
      ),
    ),
    640,
  );
}
