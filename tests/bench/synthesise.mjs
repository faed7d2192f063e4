// Large seeded inputs in the formats that neither make-big-profile nor an exporter writes. A "sample"
// is one record of the format: a stack, a node of its tree, an event or a row.
import fs from 'node:fs';
import { seeded } from '../support/fireside.mjs';

const FUNCTIONS = 20000;
const MAX_DEPTH = 24;
const name = (id) => `app_${id.toString(36)}_step`;

/** Nodes of a random tree in preorder, as { index, depth, id, size, up }, where size counts the subtree. */
function tree(count) {
  const random = seeded(1);
  const nodes = [];
  const open = [];
  for (let i = 0; i < count; i++) {
    while (open.length >= MAX_DEPTH || (open.length > 1 && random() < 0.45)) open.pop();
    for (const ancestor of open) ancestor.size++;
    const id = Math.floor(random() ** 2 * FUNCTIONS);
    const node = { index: i, depth: open.length, id, size: 1, up: open.at(-1) };
    nodes.push(node);
    open.push(node);
  }
  return nodes;
}

function leafFirst(node, line) {
  let text = '';
  for (; node; node = node.up) text += line(node.id);
  return text;
}

const writers = {
  *spindump(nodes) {
    yield 'Date/Time:        2024-01-01 00:00:00.000 +0000\nReport Version:   29\n\n';
    yield `Command:          app\nDuration:         10.00s\n`;
    yield `Steps:            ${nodes.length} (10ms sampling interval)\n\n`;
    yield `Process:          app [1]\n\n`;
    yield `  Thread 0x1    ${nodes.length} samples (1-${nodes.length})    priority 31\n`;
    for (const { depth, id, size } of nodes) {
      yield `${' '.repeat(2 + 2 * depth)}${size}  ${name(id)} + 12 (app + ${id}) [0x${id.toString(16)}]\n`;
    }
  },
  *instruments(nodes) {
    yield 'Weight\tSelf Weight\t\tSymbol Name\n';
    for (const { depth, id, size } of nodes) {
      yield `${size}.00 ms   0.0%\t1.00 ms\t \t${' '.repeat(depth)}${name(id)}\n`;
    }
  },
  *dtrace(nodes) {
    for (const node of nodes) yield `\n${leafFirst(node, (id) => `    app\`${name(id)}+0x1f\n`)}      1\n`;
  },
  *bpftrace(nodes) {
    for (const node of nodes) yield `@[\n${leafFirst(node, (id) => `    ${name(id)}+31\n`)}]: 1\n`;
  },
  *gprof(nodes) {
    yield 'Flat profile:\n\nEach sample counts as 0.01 seconds.\n';
    yield '  %   cumulative   self              self     total\n';
    yield ' time   seconds   seconds    calls  ms/call  ms/call  name\n';
    for (const { index } of nodes) {
      yield `  0.00 ${((index + 1) / 100).toFixed(2)}  0.01        1    10.00    10.00  ${name(index)}\n`;
    }
  },
  *'trace-event'(nodes) {
    for (const { index, id, size } of nodes) {
      yield index ? ',' : '[';
      yield `{"ph":"X","pid":1,"tid":1,"name":"${name(id)}","ts":${index},"dur":${size}}\n`;
    }
    yield ']';
  },
  *firefox(nodes) {
    const ids = Array.from({ length: FUNCTIONS }, (_, id) => id);
    const rows = nodes.map(({ index }) => index);
    const thread = {
      name: 'app',
      stringArray: ids.map(name),
      funcTable: { name: ids, length: FUNCTIONS },
      frameTable: { func: ids, length: FUNCTIONS },
      stackTable: {
        frame: nodes.map(({ id }) => id),
        prefix: nodes.map(({ up }) => up?.index ?? null),
        length: nodes.length,
      },
      samples: { stack: rows, time: rows, length: nodes.length },
    };
    const meta = { interval: 1, version: 24, preprocessedProfileVersion: 49 };
    yield JSON.stringify({ meta, libs: [], threads: [thread] });
  },
};

export const synthesisedFormats = Object.keys(writers);

export function synthesise(format, count, file) {
  const out = fs.openSync(file, 'w');
  let pending = '';
  for (const text of writers[format](tree(count))) {
    pending += text;
    if (pending.length < 1 << 20) continue;
    fs.writeSync(out, pending);
    pending = '';
  }
  fs.writeSync(out, pending);
  fs.closeSync(out);
}
