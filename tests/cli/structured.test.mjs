// Our own format against its schema and jq, and fresh output of the tools that write JSON profiles.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv';
import { fixture, ok, report, root, scratch, scratchFile } from '../support/fireside.mjs';

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
const schema = readJson(path.join(root, 'docs/profile.schema.json'));
const frozen = fixture('fireside/version-1.json');

/** The published schema allows later additions; what we write must all be described in it. */
function closed(node) {
  if (typeof node !== 'object' || Array.isArray(node)) return node;
  const copy = Object.fromEntries(Object.entries(node).map(([key, value]) => [key, closed(value)]));
  const isClosed = node.properties && node !== schema.definitions.header;
  return isClosed ? { ...copy, additionalProperties: false } : copy;
}
const validate = new Ajv().compile(closed(schema));

function assertValid(document, name) {
  assert.ok(validate(document), `${name}: ${JSON.stringify(validate.errors)}`);
}

test('every fixture, converted to JSON, fits the schema', () => {
  assertValid(readJson(frozen), frozen);
  // perf-records holds bare records for the unit tests, which are no profiles.
  for (const format of fs.readdirSync(fixture('.')).filter((name) => name !== 'perf-records')) {
    const folder = fixture(format);
    const names = fs.statSync(folder).isDirectory() ? fs.readdirSync(folder) : [];
    const isProfile = (name) =>
      !name.endsWith('.expected') && names.includes(`${path.parse(name).name}.expected`);
    for (const name of names.filter(isProfile)) {
      assertValid(JSON.parse(ok(['convert', path.join(folder, name), '--to', 'json'])), name);
    }
  }
});

test('a recording fits the schema', () => {
  const file = path.join(scratch(), 'recording.json');
  ok(['record', '-o', file, '--', 'sh', '-c', 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done']);
  assertValid(readJson(file), 'recording');
});

test('the schema refuses a negative weight and an address that is a number', () => {
  const edits = [(chunk) => (chunk.samples.weights[0][0] = -1), (chunk) => (chunk.frames.address[0] = 16)];
  for (const edit of edits) {
    const document = readJson(frozen);
    edit(document.chunks[0]);
    assert.equal(validate(document), false);
  }
});

test('a profile that jq sorted and indented reads the same', () => {
  const sorted = scratchFile('sorted', execFileSync('jq', ['--sort-keys', '.', frozen]));
  assert.deepEqual(report(sorted).functions, report(frozen).functions);
});

test('fresh output of node --cpu-prof gives each function its samples', () => {
  const folder = scratch();
  const script = 'function spin() { let x = 0; for (let i = 0; i < 3e7; i++) x += i % 7; return x; } spin();';
  fs.writeFileSync(path.join(folder, 'spin.cjs'), script);
  execFileSync(process.execPath, ['--cpu-prof', '--cpu-prof-name=out', 'spin.cjs'], { cwd: folder });
  const { nodes, samples } = readJson(path.join(folder, 'out'));
  const spinNodes = nodes.filter((node) => node.callFrame.functionName === 'spin');
  const spinning = samples.filter((id) => spinNodes.some((node) => node.id === id));
  const { total, functions } = report(path.join(folder, 'out'));
  assert.equal(total, samples.length);
  assert.equal(functions.find(({ name }) => name === 'spin').self, spinning.length);
});

test('fresh output of clang -ftime-trace gives each phase its time and calls', () => {
  const folder = scratch();
  fs.writeFileSync(path.join(folder, 'two.c'), 'int one(void) { return 1; }\nint two(void) { return 2; }\n');
  execFileSync('clang', ['-c', '-ftime-trace', '-ftime-trace-granularity=0', 'two.c'], { cwd: folder });
  const trace = path.join(folder, 'two.json');
  const named = (name) => readJson(trace).traceEvents.filter((event) => event.name === name);
  const row = (name) => report(trace).functions.find((found) => found.name === name);
  assert.equal(row('Total ExecuteCompiler').total, named('Total ExecuteCompiler')[0].dur * 1000);
  assert.equal(row('CodeGen Function').calls, named('CodeGen Function').length);
});
