// Where much of a profile says less than it might: what is missing, and the command that cures it.
import { metricNamed } from './answers.js';
import { baseName, formatPercent } from './format.js';

/** @import { Meta } from './answers.js' */
/** @typedef {{ share: number, text: string, command: string }} Advice */

const MUCH = 0.15;

/** Whether `fireside record` made it, so that its flags apply. @param {Meta} meta */
export const isOwnRecording = ({ header }) => Boolean(header.engine);

/** The largest gap first. @param {Meta} meta @returns {Advice[]} */
export function adviceFor(meta) {
  const { unnamed = 0, unnamedModule = '', unsampled = 0, kernel = 0 } = meta.gaps ?? {};
  const cut = Math.min(1, (meta.header.cut_samples ?? 0) / (metricNamed(meta, '')?.samples || Infinity));
  const where = unnamedModule ? `, most of all in ${baseName(unnamedModule)}` : '';
  const isOwn = isOwnRecording(meta);
  const recordAgain = 'fireside record -- COMMAND';
  const symbolize = meta.header.range
    ? 'fireside push --symbols DEBUG-FILE'
    : 'fireside symbolize FILE --symbols DEBUG-FILE';
  const higherRate = Math.min(10_000, Math.max(4000, 4 * (meta.header.rate_hz ?? 0)));
  /** @type {[number, string, string][]} */
  const gaps = [
    isOwn
      ? [
          unnamed,
          `has no function name${where}. Build with -g, or fetch the names:`,
          'fireside symbolize FILE --debuginfod',
        ]
      : meta.unnamed?.some((line) => line.includes('(build id '))
        ? [unnamed, `has no function name${where}. Name it from its debug files:`, symbolize]
        : [unnamed, `has no function name${where}. Record it where its debug files are:`, recordAgain],
    isOwn && meta.header.engine !== 'ptrace'
      ? [cut, 'has a stack that was cut short. If the stacks are deep:', 'fireside record --engine ptrace']
      : [cut, 'has a stack that was cut short. Build the code that it stops in with:', '-funwind-tables'],
    [
      unsampled,
      'ran between samples, as short-lived threads and processes do. Sample more often:',
      `fireside ${meta.header.range ? 'watch' : 'record'} --rate ${higherRate}`,
    ],
    [
      kernel,
      'is in the kernel, whose functions were not recorded. To see which system calls it is:',
      'fireside record --syscalls',
    ],
  ];
  return gaps
    .filter(([share]) => share >= MUCH)
    .map(([share, text, command]) => ({ share, text: `${formatPercent(share)} ${text}`, command }))
    .sort((a, b) => b.share - a.share);
}
