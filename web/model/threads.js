// A profile's threads, named and grouped by process.
import { rowsOf, valuesAt } from './answers.js';

/** @import { Meta, Thread, ThreadWork, ThreadsAnswer } from './answers.js' */
/**
 * @typedef {{ label: string, detail: string, threads: Thread[], total: number, isProcess: boolean,
 *   isNested: boolean }} Lane a thread, or all the threads of a process
 */

/** @typedef {Thread & ThreadWork} WorkingThread */

/** On the timeline, so many lanes at most start open, and none that did far less than the busiest. */
const MOST_OPEN_AT_FIRST = 6;
const LEAST_OPEN_SHARE = 0.05;

/**
 * The threads with their figures under a query. Those that did the work come first: where threads wait too,
 * all weigh about the same, and only their running time tells them apart.
 * @param {Meta} meta @param {ThreadsAnswer} answer @returns {WorkingThread[]}
 */
export function threadsOf(meta, answer) {
  return rowsOf(meta.threads)
    .map((thread) => ({ ...thread, ...valuesAt(answer.threads, thread.id) }))
    .sort((a, b) => b.running - a.running || b.total - a.total);
}

/** How many of the first threads deserve room on the timeline. @param {WorkingThread[]} threads in order */
export function busyCount(threads) {
  const work = (/** @type {WorkingThread} */ thread) => (threads[0].running ? thread.running : thread.total);
  const busy = threads.filter((thread) => work(thread) >= LEAST_OPEN_SHARE * work(threads[0]));
  return Math.min(busy.length, MOST_OPEN_AT_FIRST);
}

/** A thread that changed its name has a row for each, and counts once. @param {Pick<Meta, 'threads'>} meta */
export const threadCount = ({ threads }) =>
  new Set(rowsOf(threads).map(({ pid, tid, ref }) => (tid ? `${pid} ${tid}` : ref))).size;

/** @param {Thread} thread */
export const threadName = ({ name, process, tid }) => name || process || (tid ? 'Thread' : 'All samples');

/** A lane for each thread, under one for its process where that adds something. @param {Thread[]} threads */
export function lanesOf(threads) {
  /** @type {Map<string, Thread[]>} */
  const processes = new Map();
  for (const thread of threads) {
    const key = `${thread.pid} ${thread.process}`;
    if (!processes.get(key)?.push(thread)) processes.set(key, [thread]);
  }
  return [...processes.values()].flatMap((members) => {
    const isNested = processes.size > 1 && members.length > 1;
    /** @type {Lane[]} */
    const lanes = members.map((thread) => ({
      label: threadName(thread),
      detail: `${thread.tid || ''}`,
      threads: [thread],
      total: thread.total,
      isProcess: false,
      isNested,
    }));
    const { process, pid } = members[0];
    const total = members.reduce((sum, thread) => sum + thread.total, 0);
    const whole = { label: process || 'Process', detail: `${pid || ''}`, threads: members, total };
    return isNested ? [{ ...whole, isProcess: true, isNested: false }, ...lanes] : lanes;
  });
}

/**
 * Adds a lane's threads to those chosen, or removes them if all are.
 * @param {string[]} chosen @param {Lane} lane
 */
export function toggleLane(chosen, lane) {
  const refs = new Set(lane.threads.map(({ ref }) => ref));
  const others = chosen.filter((ref) => !refs.has(ref));
  return chosen.length - others.length === refs.size ? others : [...others, ...refs];
}
