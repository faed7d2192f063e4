// The top bar of one profile: what it is, what may be wrong with it, and what can be done with it.
import { causeOfCuts } from '../model/advice.js';
import { metricNamed } from '../model/answers.js';
import { baseName, formatCount, formatDuration, formatPercent, plural } from '../model/format.js';
import { h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

/** @import { Meta } from '../model/answers.js' */

const DEADLOCK = 'Deadlock';

/** The few facts that tell one run from another. @param {Meta} meta @param {string} [name] shown beside it */
export function headline(meta, name) {
  const { header, duration } = meta;
  const samples = metricNamed(meta, '')?.samples;
  const rate = header.rate_hz ? ` at ${formatCount(header.rate_hz)} Hz` : '';
  const time = header.duration_ns || (meta.hasTimes && duration);
  const facts = [
    typeof header.commit === 'string' && header.commit.slice(0, 7),
    time && formatDuration(time),
    samples && plural(samples, 'sample') + rate,
    header.range?.gauge && `mean of ${plural(header.range.windows, 'window')}`,
    header.heap && (header.heap === 'exact' ? 'every allocation' : 'heap'),
    header.mode === 'wall' && 'wall clock',
  ];
  return h(
    'span',
    'headline',
    meta.command &&
      meta.command !== name &&
      h('code', { class: 'ellipsis', title: meta.command }, meta.command),
    facts.map((fact) => fact && h('span', 'fact', fact)).filter(Boolean),
  );
}

/** A sentence for each thread of each cycle. The header is a file's own, and may hold anything. */
function deadlockSentences(/** @type {Meta} */ { header }) {
  const list = (/** @type {unknown} */ value) => (Array.isArray(value) ? value.filter(Boolean) : []);
  return list('deadlocks' in header && header.deadlocks)
    .flatMap(({ threads }) => list(threads))
    .map(({ tid, thread, holds, waits_for: wanted, function: name, file, line }) => {
      const place = line ? ` (${baseName(`${file}`)}:${line})` : '';
      return `Deadlock: thread ${tid} (${thread}) holds ${holds} and waits for ${wanted} in ${name}${place}.`;
    });
}

/** What a reader must know before trusting the numbers: a label and a sentence each. @param {Meta} meta */
export function caveatsOf(meta) {
  const { lost_samples: lost = 0, cut_samples: cut = 0, signal, warnings } = meta.header;
  const samples = metricNamed(meta, '')?.samples ?? 0;
  const part = (/** @type {number} */ count, /** @type {number} */ whole) =>
    count <= whole ? formatPercent(count / whole) : formatCount(count);
  /** @type {{ label: string, sentences: string[] }[]} */
  const caveats = [];
  const add = (/** @type {string} */ label, /** @type {string[]} */ ...sentences) =>
    caveats.push({ label, sentences });
  const cycles = deadlockSentences(meta);
  if (cycles.length) add(DEADLOCK, ...cycles);
  if (lost > 0) {
    add(
      `${part(lost, samples && samples + lost)} lost`,
      `${plural(lost, 'sample was', 'samples were')} lost ` +
        'because the recorder could not keep up. A lower --rate loses fewer.',
    );
  }
  if (cut > 0) {
    const mayBeDepth = meta.header.engine === 'perf' && !causeOfCuts(meta);
    const cure = mayBeDepth ? ' If the stacks are very deep, --engine ptrace gets them whole.' : '';
    add(
      `${part(cut, samples)} cut`,
      `${plural(cut, 'sample has', 'samples have')} an incomplete stack, shown under [cut].${cure}`,
    );
  }
  if (meta.estimated) {
    add(
      'Estimated stacks',
      'The file holds a call graph and no stacks. The cost of each function and call is ' +
        'exact, but how it divides over longer paths is an estimate.',
    );
  }
  if (meta.unnamed?.length) add('Names are missing', ...meta.unnamed);
  if (signal) add(`Ended by signal ${signal}`, `The program was ended by signal ${signal}.`);
  const others = (Array.isArray(warnings) ? warnings : [])
    .map(String)
    .filter((text) => !cycles.length || !text.startsWith('deadlock: '));
  if (others.length) add(plural(others.length, 'warning'), ...others);
  return caveats;
}

/** @param {Meta} meta @param {() => void} showDetails */
export function caveatBadges(meta, showDetails) {
  const badges = caveatsOf(meta).map(({ label, sentences }) =>
    h(
      'button',
      {
        class: `chip ${label === DEADLOCK ? 'danger' : 'warning'}`,
        title: sentences.join('\n'),
        onclick: showDetails,
      },
      icon('warning'),
      label,
    ),
  );
  return h('span', 'badges', badges);
}
