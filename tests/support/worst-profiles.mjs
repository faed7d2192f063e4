// The profiles that cost a server most for their size. Each is seeded, and returned as text.

/** A .cpuprofile of functions that call each other at random, with a sample at every depth. */
export function deepRecursion(depth, names = ['expression', 'term', 'call']) {
  let seed = 1;
  const pick = () => names[(seed = (seed * 48271) % 2147483647) % names.length];
  const nodes = Array.from({ length: depth }, (_, row) => ({
    id: row + 1,
    children: row + 1 < depth ? [row + 2] : [],
    callFrame: { functionName: row ? pick() : '(root)', url: 'a.js', lineNumber: 0, columnNumber: 0 },
  }));
  const samples = nodes.slice(1).map(({ id }) => id);
  const timeDeltas = samples.map(() => 1000);
  return JSON.stringify({ nodes, startTime: 0, endTime: depth * 1000, samples, timeDeltas });
}

/** Folded stacks in which every line ends in a function of its own. */
export const manyFunctions = (count, tag = 'f') =>
  Array.from({ length: count }, (_, n) => `main;stage_${n % 1000};${tag}_${n} ${1 + (n % 7)}\n`).join('');

/** `perf script` text with ten samples from each thread. */
export function manyThreads(count) {
  const sample = (n) => {
    const thread = n % count;
    const frames = [`task_${n % 997}`, `queue_${thread % 31}`, 'start_thread'];
    const lines = frames.map(
      (name, depth) => `\t${(0x1000 * (depth + 1)).toString(16)} ${name} (/bin/app)\n`,
    );
    const time = (1 + n / 10_000).toFixed(6);
    return `pool-${thread} 1/${thread + 1} ${time}: 1000000 cpu-clock:\n${lines.join('')}\n`;
  };
  return Array.from({ length: count * 10 }, (_, n) => sample(n)).join('');
}
