// A small profile with everything that the page can show, and costs that are easy to add up.

const MILLISECOND = 1_000_000;

export const HOSTILE = '<img src=x onerror=alert(1)>"&</script>';

/** Stretches of 1 ms samples: thread, stack (`name:line`, with `!` for inlined), count, and state. */
const STRETCHES = [
  [1, '_start __libc_start_main main:3 parse:11', 100],
  [1, '_start __libc_start_main main:3 parse:12 next_token!:21', 300],
  [1, '_start __libc_start_main main:4 sort:31 sort:31 qsort', 200],
  [1, '_start __libc_start_main main:5 read', 100, 'waiting'],
  [2, 'worker checksum', 250],
  [2, 'worker hostile', 50],
];
const IN_LIBC = ['__libc_start_main', 'qsort', 'read'];
const SOURCE = [
  [10, 'void parse(char *text) {'],
  [11, `    skip_blanks(text); // ${HOSTILE}`],
  [12, '    while (next_token(text));'],
  [13, '}'],
  [21, '    return *text++;'],
];
const addressOf = (line) => `0x${(0x1000 + 4 * line).toString(16)}`;

/** Gives each distinct row a number from 1, and collects the rows as columns. */
function table() {
  const [numbers, columns] = [new Map(), {}];
  const add = (row) => {
    const key = JSON.stringify(row);
    if (!numbers.has(key)) for (const name in row) (columns[name] ??= []).push(row[name]);
    return numbers.get(key) ?? numbers.set(key, numbers.size + 1).size;
  };
  return { add, columns };
}

const columnsOf = (rows) =>
  Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));

/** In Fireside's own format. */
export function richProfile(header = {}) {
  const [strings, functions, frames, stacks] = [table(), table(), table(), table()];
  const text = (value) => strings.add({ value });
  const file = text('/src/app.c');
  const functionNamed = (name) => {
    const place = IN_LIBC.includes(name) ? { module: 2, file: 0 } : { module: 1, file };
    return functions.add({ name: text(name === 'hostile' ? HOSTILE : name), ...place });
  };
  const frameOf = (spelling) => {
    const [, name, inlined, line = 0] = spelling.match(/^(\w+)(!?)(?::(\d+))?$/);
    const place = { address: addressOf(line === '12' ? 21 : line), file: line && file, line: Number(line) };
    return frames.add({ function: functionNamed(name), ...place, inlined: inlined.length });
  };
  const clocks = { 1: 0, 2: 0 };
  const samples = STRETCHES.flatMap(([thread, path, count, state]) => {
    const stack = path.split(' ').reduce((parent, frame) => stacks.add({ parent, frame: frameOf(frame) }), 0);
    const waiting = state ? 1 : 0;
    return Array.from({ length: count }, () => ({
      stack,
      thread,
      time: MILLISECOND * clocks[thread]++,
      waiting,
    }));
  });
  const each = (weigh) => samples.map(weigh);
  const weights = [
    each(() => MILLISECOND),
    each(() => 1),
    each(({ thread }) => (thread === 2 ? 7 : 0)),
    each(() => 2000),
    each(({ thread }) => 1000 * (thread + 2)),
  ];
  const span = (name, start, duration, kind, error) => ({
    name: text(name),
    thread: 1,
    start: start * MILLISECOND,
    duration: duration * MILLISECOND,
    kind,
    error: error ? text(error) : 0,
  });
  const instruction = (line, code) => ({
    function: functionNamed('parse'),
    address: addressOf(line),
    text: text(code),
    file,
    line,
  });
  const tables = {
    modules: { path: [text('/bin/app'), text('/lib/libc.so.6')] },
    functions: functions.columns,
    frames: frames.columns,
    stacks: stacks.columns,
    processes: { name: [text('app')], pid: [100] },
    threads: { name: [text('app'), text(HOSTILE)], tid: [100, 101], process: [1, 1] },
    samples: { ...columnsOf(samples), weights },
    tallies: { function: [functionNamed('parse')], calls: [1234] },
    spans: columnsOf([span('loading', 0, 400, 0), span('read', 600, 100, 1, 'EAGAIN')]),
    sources: columnsOf(SOURCE.map(([line, code]) => ({ file, line, text: text(code) }))),
    instructions: columnsOf([instruction(11, 'cmp al, 0x20'), instruction(21, 'inc rdi')]),
  };
  const metrics = [
    { name: 'time', unit: 'nanoseconds', basis: 'scaled', counts: 1, default: true },
    { name: 'samples', unit: 'samples', basis: 'counted' },
    ...['page-faults', 'cycles', 'instructions'].map((name) => ({ name, unit: 'count', basis: 'scaled' })),
  ];
  return JSON.stringify({
    format: 'fireside',
    version: 1,
    header: { command: ['./app', HOSTILE], rate_hz: 1000, mode: 'wall', ...header },
    chunks: [{ metrics, strings: strings.columns.value, ...tables }],
  });
}
