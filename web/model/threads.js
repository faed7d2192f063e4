// A profile's threads, named and grouped by process.
import { rowsOf } from './answers.js';

/** @import { Meta, Thread } from './answers.js' */
/**
 * @typedef {{ label: string, detail: string, threads: Thread[], total: number, isProcess: boolean,
 *   isNested: boolean }} Lane a thread, or all the threads of a process
 */

const MANY_THREADS = 12;

/** @param {Meta} meta */
export const threadsOf = (meta) => rowsOf(meta.threads);

/** @param {Thread} thread */
export const threadName = ({ name, process, tid }) => name || process || (tid ? 'Thread' : 'All samples');

/** A lane for each thread, under one for its process where that adds something. @param {Thread[]} threads */
export function lanesOf(threads) {
  /** @type {Map<string, Thread[]>} */
  const processes = new Map();
  // A few threads read best in the order they started; among many, the busy ones must be easy to find.
  const ordered = threads.length > MANY_THREADS ? threads.toSorted((a, b) => b.total - a.total) : threads;
  for (const thread of ordered) {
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
