// Writes small profiles in our own format, for tests that need more than folded stacks can say.
import { scratchFile } from './fireside.mjs';

/** Names that each output must keep as text. */
export const hostileNames = [
  '<script>window.hacked=1</script>',
  'a & "b" \'c\' ]]> <!--',
  'one;two',
  '=SUM(A1)',
  '\x1b[31mred\x07',
  'line\nbreak',
  '(7) 漢字 `x` | y',
];

/** A table that gives equal rows one number, counting from 1. */
function interned() {
  const numbers = new Map();
  const rows = [];
  const add = (row) => {
    const key = JSON.stringify(row);
    if (!numbers.has(key)) numbers.set(key, rows.push(row));
    return numbers.get(key);
  };
  return { rows, add };
}

function columns(rows) {
  const table = {};
  for (const key of Object.keys(rows[0] ?? {})) table[key] = rows.map((row) => row[key]);
  table.weights &&= rows[0].weights.map((_, metric) => rows.map((row) => row.weights[metric]));
  return rows.length ? table : undefined;
}

/**
 * Returns the file's path. A frame is a name or { name, module, file, line, address, offset, inlined }.
 * A sample is { stack, weights, thread, time, waiting }, its stack root first. An edge's ends are frames.
 */
export function madeProfile(given) {
  const { header = {}, metrics = [{ name: 'samples', unit: 'samples', basis: 'counted' }] } = given;
  const [strings, modules, functions, frames, stacks, threads] = Array.from({ length: 6 }, interned);
  const text = (value) => (value ? strings.add(value) : 0);
  const hex = (address = 0) => `0x${address.toString(16)}`;
  const spelled = (frame) => (typeof frame === 'string' ? { name: frame } : frame);
  const functionOf = (frame) => {
    const { name, module, file, flags = 0 } = spelled(frame);
    const moduleRow = module ? modules.add({ path: text(module) }) : 0;
    return functions.add({ name: text(name), module: moduleRow, file: text(file), flags });
  };
  const frameOf = (frame) => {
    const { file, line = 0, address, offset = 0, inlined } = spelled(frame);
    const place = { address: hex(address), offset, file: text(file), line, inlined: inlined ? 1 : 0 };
    return frames.add({ function: functionOf(frame), ...place });
  };
  const threadOf = (thread) => (thread ? threads.add({ name: text(thread.name), tid: thread.tid }) : 0);

  const rows = {
    samples: ({ stack, weights, thread, time, waiting }) => ({
      stack: stack.reduce((parent, frame) => stacks.add({ parent, frame: frameOf(frame) }), 0),
      thread: threadOf(thread),
      ...(time === undefined ? {} : { time }),
      waiting: waiting ? 1 : 0,
      weights,
    }),
    edges: ({ caller, callee, calls }) => ({ caller: functionOf(caller), callee: functionOf(callee), calls }),
    tallies: ({ frame, calls }) => ({ function: functionOf(frame), calls }),
    spans: ({ name, thread, start, duration, kind, error }) => ({
      name: text(name),
      thread: threadOf(thread),
      start,
      duration,
      kind,
      error: text(error),
    }),
    sources: ({ file, line, code }) => ({ file: text(file), line, text: text(code) }),
    instructions: ({ frame, address, code, line }) => ({
      function: functionOf(frame),
      address: hex(address),
      text: text(code),
      file: text(frame.file),
      line,
    }),
  };
  const body = Object.entries(rows).map(([name, row]) => [name, columns((given[name] ?? []).map(row))]);
  const shared = Object.entries({ modules, functions, frames, stacks, threads });
  const chunk = {
    metrics,
    strings: strings.rows,
    ...Object.fromEntries([...shared.map(([name, table]) => [name, columns(table.rows)]), ...body]),
  };
  const document = { format: 'fireside', version: 1, header, chunks: [chunk] };
  return scratchFile('made.json', JSON.stringify(document));
}

export const hostileProfile = () =>
  madeProfile({
    header: { command: ['</title><b>', '\x1b]0;x\x07'] },
    samples: hostileNames.map((name, index) => ({
      stack: ['main', { name, module: `/lib/${name}`, file: name, line: 1, address: 16 }],
      thread: { name, tid: index + 1 },
      weights: [index + 1],
    })),
  });

/** A recording of two threads with time, lines, an inlined frame, code, calls and spans. */
export function recordedProfile() {
  const [module, file] = ['/home/alice/job/build/job', '/home/alice/job/job.c'];
  const main = { name: 'main', module, file, line: 20, address: 0x1200, offset: 32 };
  const parse = (line, address) => ({ name: 'parse', module, file, line, address, offset: address - 0x1100 });
  const digit = { name: 'digit', module, file, line: 3, address: 0x1110, inlined: true };
  const read = { name: 'read', module: '/usr/lib/libc.so.6', address: 0x9000, offset: 8 };
  const [first, second] = [
    { name: 'job', tid: 70 },
    { name: 'loader', tid: 71 },
  ];
  const sample = (stack, ticks, ms, thread, waiting) => ({
    stack,
    thread,
    time: ms * 1e6,
    waiting,
    weights: [ticks * 1e6, ticks, ticks * 300, ticks * 100],
  });
  return madeProfile({
    header: {
      command: [module, '--token', 'hunter2'],
      host: 'atlas',
      user: 'alice',
      cwd: '/home/alice/job',
      interval_ns: 1e6,
      mode: 'wall',
      start: '2024-05-06T07:08:09Z',
      secret_field: 'unheard-of',
      warnings: ['/home/alice/job/job.c on atlas is newer than its binary'],
    },
    metrics: [
      { name: 'time', unit: 'nanoseconds', basis: 'scaled', counts: 1, default: true },
      { name: 'samples', unit: 'samples', basis: 'counted' },
      { name: 'instructions', unit: 'count', basis: 'scaled' },
      { name: 'cycles', unit: 'count', basis: 'scaled' },
    ],
    samples: [
      sample([main, parse(11, 0x1104)], 50, 0, first),
      sample([main, parse(12, 0x1110), digit], 20, 50, first),
      sample([main], 5, 70, first),
      sample([{ name: 'load', module, file, line: 30, address: 0x1300 }, read], 25, 0, second, true),
    ],
    edges: [{ caller: main, callee: parse(0, 0), calls: 10 }],
    tallies: [{ frame: parse(0, 0), calls: 10 }],
    spans: [
      { name: 'parsing', thread: first, start: 0, duration: 30e6, kind: 0 },
      { name: 'parsing', thread: first, start: 40e6, duration: 20e6, kind: 0 },
      { name: 'read', thread: second, start: 0, duration: 25e6, kind: 1 },
      { name: 'openat', thread: first, start: 1, duration: 1000, kind: 1, error: 'ENOENT' },
      { name: 'openat', thread: first, start: 2000, duration: 3000, kind: 1 },
    ],
    sources: [
      { file, line: 10, code: 'int parse(char *text) {' },
      { file, line: 11, code: '\twhile (*text) total += secret_formula;' },
      { file, line: 12, code: '\treturn digit(text);' },
    ],
    instructions: [
      { frame: parse(0, 0), address: 0x1100, code: 'push rbp', line: 10 },
      { frame: parse(0, 0), address: 0x1104, code: 'add eax, ecx', line: 11 },
      { frame: parse(0, 0), address: 0x1110, code: 'ret', line: 12 },
    ],
  });
}
