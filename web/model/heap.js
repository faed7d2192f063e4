// The heap's metrics, and the scales of the strip that shows memory over time.

/** @import { Memory, Meta } from './answers.js' */

/** Under a range, it is what was allocated in the range and is still live at its end. */
export const LIVE_METRIC = 'leak-bytes';
export const PEAK_METRIC = 'peak-bytes';
/** @type {Record<string, string>} */
const MEANINGS = {
  'alloc-bytes': 'bytes allocated',
  'alloc-count': 'calls that allocated',
  [PEAK_METRIC]: 'live at the peak',
  [LIVE_METRIC]: 'live at the end',
};
/** Where resident memory is more than this many times the heap, one scale would flatten the heap. */
const MOST_ON_ONE_SCALE = 4;

/** What a heap metric counts; "" for any other. @param {string} metric */
export const heapMeaning = (metric) => (Object.hasOwn(MEANINGS, metric) ? MEANINGS[metric] : '');

/** Whether the view is of a heap that was recorded over time. @param {Meta} meta @param {string} metric */
export const showsHeap = (meta, metric) =>
  Boolean(meta.header.heap && heapMeaning(metric || meta.defaultMetric));

/** The bytes at the top of the strip, for each of its curves. @param {Memory} memory */
export function memoryScales({ peak, resident }) {
  const most = Math.max(...resident);
  const both = Math.max(peak, most, 1);
  const isShared = most <= MOST_ON_ONE_SCALE * peak;
  // On scales of their own, the heap still stays below what it is part of.
  return { heap: isShared ? both : Math.max(peak, 1) * 1.4, resident: both, most, isShared };
}
