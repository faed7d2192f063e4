// Where much of a profile says less than it might: what is missing, and the command that cures it.
import { metricNamed } from './answers.js';
import { baseName, formatPercent } from './format.js';

/** @import { Meta } from './answers.js' */
/** @typedef {{ share: number, text: string, command: string }} Advice */

const MUCH = 0.15;

/** Whether `fireside record` made it, so that its flags apply. @param {Meta} meta */
export const isOwnRecording = ({ header }) => Boolean(header.engine);

/** Why stacks were cut, if the recorder or the reader of perf.data said so. @param {Meta} meta */
export function causeOfCuts({ header: { warnings } }) {
  const cause = /(?:under \[cut\]: |^(?=its copies of the stack ))(.+)/;
  const said = (Array.isArray(warnings) ? warnings : []).map((text) => cause.exec(`${text}`));
  return said.find(Boolean)?.[1];
}

/** What to do about cut stacks, and with which command. @param {Meta} meta @returns {[string, string]} */
function cureForCuts(meta) {
  const cause = causeOfCuts(meta);
  if (cause) return [`: ${cause}.`, ''];
  return isOwnRecording(meta) && meta.header.engine !== 'ptrace'
    ? ['. If the stacks are deep:', 'fireside record --engine ptrace']
    : ['. If the code that it stops in has no unwind tables, build it with:', '-funwind-tables'];
}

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
  const [cure, cureCommand] = cureForCuts(meta);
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
    [cut, `has a stack that was cut short${cure}`, cureCommand],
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
    .map(([share, text, command]) => ({
      share,
      text: `${formatPercent(share)} of the profile ${text}`,
      command,
    }))
    .sort((a, b) => b.share - a.share);
}
