// Functions that share a name stay apart, and those that only seem to differ are one.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ok, scratch } from '../support/fireside.mjs';
import { assertNear, recordOk } from '../support/recording.mjs';
import { anyEngine, program, recordable, recordStacks } from '../support/stacks.mjs';

const functionsOf = (file, ...flags) =>
  JSON.parse(ok(['report', file, '--format', 'json', '--top', '1000', ...flags])).functions;
const record = (name) => recordStacks(['--', program(name)], anyEngine).file;

for (const build of ['gcc', 'gcc-no-dwarf', 'clang']) {
  test(`${build}: overloads and lambdas are apart, and a long name is demangled`, recordable, () => {
    const file = record(`namesakes-${build}`);
    const functions = functionsOf(file);
    const only = (pattern) => {
      const found = functions.filter(({ signature }) => pattern.test(signature));
      assert.equal(
        found.length,
        1,
        `${pattern} in ${functions.map(({ signature }) => signature).join('\n')}`,
      );
      return found[0];
    };
    const pairs = [
      [/^parse\(int\)$/, /^parse\(double\)$/],
      [/^scan\(char const\*, unsigned long\)$/, /^scan\(std::pair<int, int> const&\)$/],
      [/^main::(\{lambda(\(\))?#1\}|\$_0)::operator\(\)\(\) const$/, /^main::(\{lambda(\(\))?#2\}|\$_1)::/],
    ].map((patterns) => patterns.map(only));
    for (const [small, large] of pairs) {
      assertNear(small.total / (small.total + large.total), 0.25, 0.08, small.signature);
      assert.notEqual(small.display, large.display);
    }
    assert.deepEqual(
      pairs[0].map(({ name }) => name),
      ['parse', 'parse'],
    );
    assert.equal(pairs[1][1].display, 'scan(pair const&)');
    assert.equal(only(/^evaluate<column_of_a_very_wide_table<0>, .*<109> >\(\)$/).display, 'evaluate<…>');

    const kept = (name) => JSON.parse(ok(['report', file, '--format', 'json', '--focus', name])).total;
    assert.equal(kept('parse(double)'), pairs[0][1].total);
    assert.equal(kept('scan(pair const&)'), pairs[1][1].total);
    assert.equal(kept('parse'), pairs[0][0].total + pairs[0][1].total);
    assert.match(ok(['report', file]), /parse\(double\)$/m);

    const copy = path.join(scratch(), 'copy.json');
    ok(['convert', file, '--hide', 'main', '-o', copy]);
    assert.equal(functionsOf(copy).filter(({ name }) => name === 'parse').length, 2);
  });
}

test("Rust's generic instances are apart, with and without DWARF", recordable, () => {
  const instances = (name) =>
    functionsOf(record(name))
      .filter((row) => /^namesakes::total/.test(row.name))
      .map(({ signature }) => signature.replace('::<', '<'));
  assert.deepEqual(instances('namesakes-rust').sort(), ['namesakes::total<f32>', 'namesakes::total<u8>']);
  assert.equal(new Set(instances('namesakes-rust-no-dwarf')).size, 2);
});

test('mangled names in an import are shown demangled, and keep their name', () => {
  const cases = [
    ['_ZN3geo4Mesh4areaEv', 'geo::Mesh::area()', 'Mesh::area'],
    ['__ZN3geo5scaleEd', 'geo::scale(double)', 'geo::scale'],
    ['_ZN3geo4load17h00112233445566ffE', 'geo::load', 'geo::load'],
    ['_RNvCs99_3geo4save', 'geo::save', 'geo::save'],
    [
      '_$LT$geo..Mesh$u20$as$u20$core..ops..Drop$GT$::drop::h00112233445566ff',
      '<geo::Mesh as core::ops::Drop>::drop',
      'Mesh::drop',
    ],
    ['_Run', '_Run', '_Run'],
  ];
  const file = path.join(scratch(), 'mangled.folded');
  fs.writeFileSync(file, cases.map(([name], i) => `${name} ${10 - i}\n`).join(''));
  assert.deepEqual(
    functionsOf(file).map(({ name, signature, display }) => [name, signature, display]),
    cases,
  );
  assert.match(ok(['report', file]), /geo::Mesh::area\(\)/);
  assert.doesNotMatch(ok(['convert', file, '--to', 'svg']), /_ZN3geo/);

  const [perf, pprof] = ['perf.txt', 'cpu.pb.gz'].map((name) => path.join(scratch(), name));
  fs.writeFileSync(perf, `app 7 1.000000: 1000 cycles:\n\t1130 ${cases[0][0]}+0x10 (/bin/app)\n\n`);
  ok(['convert', file, '--to', 'pprof', '-o', pprof]);
  for (const other of [perf, pprof]) assert.equal(functionsOf(other)[0].display, 'Mesh::area');
});

test("a recording's summary tells two overloads apart", recordable, () => {
  const cwd = scratch();
  const input = `#include <ctime>
    #define BURN for (clock_t end = clock() + n * 1000; clock() < end;) for (int i = 0; i < 200000; i++);
    void parse(int n) { BURN }
    void parse(long n) { BURN }
    int main() { parse(60); parse(60L); }`;
  execFileSync('g++', ['-xc++', '-o', 'overloads', '-'], { cwd, input });
  const { stderr } = recordOk(['--', path.join(cwd, 'overloads')]);
  assert.match(stderr, /% +parse\(int\)\n/);
  assert.match(stderr, /% +parse\(long\)\n/);
});
