// A recording of a build, with known costs for each process.
import { scratchFile } from './fireside.mjs';

const OPTIONS = '-quiet -I include -imultiarch x86_64-linux-gnu -D_GNU_SOURCE -D NDEBUG';

/** make (10) forks 11, which becomes gcc and starts cc1 (12). Later make starts another cc1 with that pid. */
export function buildProfile({ isCyclic = false } = {}) {
  const commands = [
    'make -j2',
    'gcc -c src/slow.c',
    ...['slow', 'quick'].map((name) => `/usr/lib/cc1 ${OPTIONS} src/${name}.c`),
  ];
  const ms = (values) => values.map((value) => value * 1e6);
  const chunk = {
    metrics: [{ name: 'work', unit: 'samples', basis: 'counted' }],
    strings: ['make', 'gcc', 'cc1', 'main', ...commands],
    functions: { name: [4] },
    frames: { function: [1] },
    stacks: { parent: [0], frame: [1] },
    processes: { name: [1, 1, 2, 3], pid: [10, 11, 11, 12] },
    threads: { name: [1, 1, 2, 3], tid: [10, 11, 11, 12], process: [1, 2, 3, 4] },
    samples: {
      stack: [1, 1, 1, 1, 1],
      thread: [1, 2, 3, 4, 4],
      time: ms([1, 11, 21, 40, 170]),
      weights: [[1, 2, 3, 70, 20]],
    },
    lifetimes: {
      process: [2, 4, 3, 4, 1],
      parent: [1, 3, 1, 1, isCyclic ? 4 : 0],
      command: [5, 7, 6, 8, 5],
      start: ms([10, 30, 20, 160, 0]),
      end: ms([20, 100, 110, 190, 200]),
    },
  };
  return scratchFile(
    'build.json',
    JSON.stringify({ format: 'fireside', version: 1, header: {}, chunks: [chunk] }),
  );
}
