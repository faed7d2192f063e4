// A profile that was recorded without names gets them later.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  buildIdOf,
  buildSplit,
  framesByAddress,
  separateDebugFile,
  serveDebugFiles,
} from '../support/debug-files.mjs';
import { ok, run, scratch, scratchFile } from '../support/fireside.mjs';
import { header, recordOk, share, stacks, weight } from '../support/recording.mjs';
import { runAsync } from '../support/server.mjs';
import { anyEngine, assertCallers, program, recordable, rows } from '../support/stacks.mjs';

const tool = (name, ...args) => execFileSync(name, args, { encoding: 'utf8' });
const folded = (file) => ok(['convert', file, '--to', 'folded']);
const hex = (number) => number.toString(16);

/** A stripped program, its debug file, a copy from before it was stripped, and its functions. */
function build(...flags) {
  const folder = buildSplit(...flags);
  const whole = path.join(scratch(), 'split');
  fs.copyFileSync(path.join(folder, 'split'), whole);
  const symbols = [...tool('nm', '-S', whole).matchAll(/^(\w+) (\w+) [tT] (\w+)/gm)];
  const functions = Object.fromEntries(
    symbols.map(([, start, size, name]) => [name, { start: parseInt(start, 16), size: parseInt(size, 16) }]),
  );
  return {
    folder,
    whole,
    functions,
    id: buildIdOf(whole),
    stripped: separateDebugFile(folder),
    debug: path.join(folder, 'split.debug'),
  };
}

function recordStripped(...flags) {
  const built = build(...flags);
  const result = recordOk(['--', built.stripped], anyEngine);
  fs.rmSync(built.stripped); // As if it had run on another machine.
  return { ...built, ...result };
}

for (const flags of [[], ['-no-pie', '-flto']]) {
  test(`named later, a recording has what it would have had ${flags.join(' ')}`, recordable, () => {
    const { file, debug, whole, id, stderr, folder } = recordStripped(...flags);
    const cure = `find its debug file and run: fireside symbolize ${file} --symbols`;
    assert.ok(stderr.includes(`split (build id ${id}) has no names; ${cure}`));
    const [original, samples] = [fs.readFileSync(file), weight(stacks(file))];
    assert.match(run(['symbolize', file, '--symbols', debug]).stderr, /named split; wrote .*\.old/);
    assert.deepEqual(fs.readFileSync(`${file}.old`), original);
    assert.deepEqual(header(file).command, header(`${file}.old`).command);
    assert.equal(weight(stacks(file)), samples);
    assertCallers(stacks(file), 'small', /^_start;.*;main;run$/);

    const direct = recordOk(['--', whole], anyEngine).file;
    const [later, wanted] = [framesByAddress(file), framesByAddress(direct)];
    const common = [...later.keys()].filter((address) => wanted.has(address));
    assert.ok(common.length >= 6);
    for (const address of common) assert.deepEqual(later.get(address), wanted.get(address));

    const assembly = (profile) => {
      const functions = rows(profile, 'functions');
      return rows(profile, 'instructions')
        .filter((row) => ['run', 'large'].includes(functions[row.function - 1].name))
        .map(({ address, text, line }) => `${address} ${text} ${line}`)
        .sort();
    };
    assert.ok(assembly(file).some((row) => row.includes('<large>')));
    assert.deepEqual(assembly(file), assembly(direct));
    assert.ok(
      rows(file, 'sources').some(
        (row) => row.file === `${folder}/split.c` && row.text?.includes('The hottest line'),
      ),
    );

    const named = fs.readFileSync(file);
    assert.match(run(['symbolize', file, '--symbols', debug]).stderr, /found nothing to add/);
    assert.deepEqual([fs.readFileSync(file), fs.readFileSync(`${file}.old`)], [named, original]);
  });
}

test(
  'a file of another build is never used, and the message gives the id that is wanted',
  recordable,
  async (t) => {
    const { file, id, folder, debug } = recordStripped();
    const other = build('-O1');
    const before = fs.readFileSync(file);
    const cases = [
      [other.debug, new RegExp(`its build id is ${other.id}; split wants ${id}`)],
      [other.folder, new RegExp(`split wants ${id}`)],
      [path.join(folder, 'split.c'), /split\.c: it is neither an ELF file nor a Breakpad/],
      [scratchFile('cut.debug', fs.readFileSync(debug).subarray(0, 3000)), /cut\.debug: it is cut short/],
      [path.join(buildSplit('-Wl,--build-id=none'), 'split'), /it has no build id/],
      [path.join(folder, 'absent'), /cannot open .*absent/],
    ];
    for (const [symbols, message] of cases) {
      const { status, stderr } = run(['symbolize', file, '--symbols', symbols]);
      assert.equal(status, 2);
      assert.match(stderr, message);
      assert.deepEqual([fs.readFileSync(file), fs.existsSync(`${file}.old`)], [before, false]);
    }

    const out = path.join(scratch(), 'named.json.gz');
    ok(['symbolize', file, '--symbols', other.folder, '--symbols', folder, '-o', out]);
    assertCallers(stacks(out), 'small', /;main;run$/);

    const { asked, env } = await serveDebugFiles(t, [debug]);
    assert.equal((await runAsync(['symbolize', file, '-o', out], env)).status, 2);
    assert.deepEqual(asked, []);
    assert.equal((await runAsync(['symbolize', file, '--debuginfod'], env)).status, 0);
    assertCallers(stacks(file), 'small', /;main;run$/);
  },
);

test('calls that were counted in stripped code get their names too', recordable, () => {
  const stripped = path.join(scratch(), 'counted');
  tool('strip', program('counted-gcc'), '-o', stripped);
  const counts = (file) => {
    const functions = rows(file, 'functions');
    return rows(file, 'tallies').map((row) => `${functions[row.function - 1].name} ${row.calls}`);
  };
  const { file } = recordOk(['--calls', '--', stripped, 'plain', '1234'], anyEngine);
  assert.ok(counts(file).some((row) => row.startsWith('counted+0x')));
  ok(['symbolize', file, '--symbols', program('counted-gcc')]);
  assert.ok(counts(file).includes('main 1'));
  assert.deepEqual(
    counts(file).filter((row) => row.startsWith('counted+0x')),
    [],
  );
});

test(
  "Debian's package is named where it would help",
  { skip: recordable.skip || !fs.existsSync('/var/lib/dpkg/info') },
  () => {
    const { stderr } = recordOk(['--', '/usr/bin/xz', '-9', '-c', '/usr/bin/bash'], {
      ...anyEngine,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    assert.match(
      stderr,
      /liblzma\.so[.\d]+ \(build id \w+\) has no names; install liblzma5-dbgsym .* run: fireside symbolize /,
    );
    assert.doesNotMatch(recordOk(['--', program('split')], anyEngine).stderr, /has no names/);
  },
);

/** Breakpad's id of an ELF file: 16 bytes as a GUID, and an age. */
const breakpadId = (id) =>
  `${id.padEnd(32, '0').replace(/(..)(..)(..)(..)(..)(..)(..)(..)(.{16}).*/, '$4$3$2$1$6$5$8$7$9')}0`.toUpperCase();

for (const [flags, base] of [
  [[], 0],
  [['-no-pie'], 0x400000],
]) {
  test(`a Breakpad file names a recording ${flags}`, recordable, () => {
    const { file, id, functions } = recordStripped(...flags);
    const records = Object.entries(functions).map(
      ([name, { start, size }]) =>
        `FUNC ${hex(start - base)} ${hex(size)} 0 ${name}\n${hex(start - base)} ${hex(size)} 7 0\n`,
    );
    ok([
      'symbolize',
      file,
      '--symbols',
      scratchFile(
        'split.sym',
        `MODULE Linux x86_64 ${breakpadId(id)} split\nFILE 0 split.c\n${records.join('')}`,
      ),
    ]);
    assertCallers(stacks(file), 'large', /^_start;.*;main;run$/);
    assert.ok(share(stacks(file), 'large') > 0.35);
  });
}

test("a Breakpad file names a Mac's sample, with inlined calls and lines", () => {
  const sample = scratchFile(
    'sample.txt',
    `Analysis of sampling Editor (pid 7) every 1 millisecond
Process:         Editor [7]

Call graph:
    10 Thread_1
    + 10 start  (in dyld) + 462  [0x111e8b51e]
    +   10 ???  (in Editor)  load address 0x100000000 + 0x1040  [0x100001040]
    +     7 ???  (in Editor)  load address 0x100000000 + 0x1050  [0x100001050]
    +     3 ???  (in Editor)  load address 0x100000000 + 0x2008  [0x100002008]

Total number in stack (recursive counted multiple, when >=5):

Binary Images:
       0x100000000 -        0x100003fff +Editor (0) <00112233-4455-6677-8899-AABBCCDDEEFF> /bin/Editor
`,
  );
  const symbols = (id) =>
    [
      'MODULE mac arm64 ' + id + ' Editor',
      'FILE 0 /src/main.cc',
      'FILE 1 /src/a b.h',
      'INLINE_ORIGIN 0 clamp(int)',
      'FUNC 1000 40 0 main',
      '1000 40 12 0', // Its last instruction is the call.
      'FUNC m 1040 30 0 Buffer::insert(char const*) const',
      'INLINE 0 31 0 0 1044 4 1050 8',
      '1040 10 30 0',
      '1050 8 5 1',
      'PUBLIC 2000 0 _ZN6Buffer4saveEv',
      'STACK CFI INIT 1000 40 .cfa: sp 0 +',
      '',
    ].join('\r\n');
  const out = path.join(scratch(), 'named.json');
  ok([
    'symbolize',
    sample,
    '-o',
    out,
    '--symbols',
    scratchFile('Editor.sym', `\uFEFF${symbols('00112233445566778899AABBCCDDEEFF0')}`),
  ]);
  assert.equal(folded(out), 'start;main;Buffer::insert;clamp 7\nstart;main;Buffer::save 3\n');
  assert.deepEqual(
    rows(out, 'frames')
      .filter(({ line }) => line)
      .map(({ file, line }) => `${file}:${line}`),
    ['/src/main.cc:12', '/src/main.cc:31', '/src/a b.h:5'],
  );
  assert.equal(rows(out, 'functions').find(({ name }) => name === 'Buffer::insert').flags ?? 0, 0);

  const refusal = (text) =>
    run(['symbolize', sample, '-o', out, '--symbols', scratchFile('Editor.sym', text)]).stderr;
  assert.match(
    refusal(symbols('99112233445566778899AABBCCDDEEFF0')),
    /Editor wants 00112233445566778899aabbccddeeff/,
  );
  assert.match(
    refusal(symbols('00112233445566778899AABBCCDDEEFF0').replace('FUNC 1000', 'FUNC zz')),
    /line 5 is not a Breakpad record/,
  );
});

function varint(value) {
  const bytes = [];
  for (let rest = BigInt(value); !bytes.length || rest; rest >>= 7n)
    bytes.push(Number(rest & 127n) | (rest > 127n ? 128 : 0));
  return Buffer.from(bytes);
}
const field = ([number, value]) =>
  typeof value === 'number'
    ? Buffer.concat([varint(number << 3), varint(value)])
    : Buffer.concat([varint((number << 3) | 2), varint(Buffer.from(value).length), Buffer.from(value)]);
const message = (...fields) => Buffer.concat(fields.map(field));

for (const flags of [[], ['-no-pie'], ['-fuse-ld=lld']]) {
  test(`pprof's file offsets and samply's relative addresses are named ${flags}`, () => {
    const { whole, stripped, debug, id, functions } = build(...flags);
    fs.rmSync(stripped);
    const segments = [...tool('readelf', '-lW', whole).matchAll(/LOAD +(\w+) (\w+) .* (R E|R {2}|RW )/g)];
    const [, offset, address] = segments.find((segment) => segment[3] === 'R E').map(Number);
    const stack = [functions.medium.start, functions.main.start + functions.main.size - 1];

    const loadedAt = 0x7f00_0000_0000;
    const pprof = message(
      [1, message([1, 1], [2, 2])],
      [2, message([1, 1], [1, 2], [2, 5])],
      [3, message([1, 1], [2, loadedAt], [3, loadedAt + 0x10000], [4, offset], [5, 3], [6, 4])],
      ...stack.map((each, i) => [4, message([1, i + 1], [2, 1], [3, loadedAt + each - address])]),
      ...['', 'samples', 'count', '/srv/split', id].map((text) => [6, text]),
    );
    const relative = stack.map((each) => each - Number(segments[0][2]));
    const thread = {
      name: 'split',
      pid: '1',
      tid: '1',
      stringArray: [...relative.map((each) => `0x${hex(each)}`), 'split'],
      samples: { length: 1, stack: [1], time: [0], weight: [5], weightType: 'samples' },
      stackTable: { length: 2, prefix: [null, 0], frame: [1, 0] },
      frameTable: { length: 2, address: relative, func: [0, 1] },
      funcTable: { length: 2, name: [0, 1], resource: [0, 0] },
      resourceTable: { length: 1, lib: [0], name: [2] },
    };
    const libs = [{ name: 'split', path: '/srv/split', breakpadId: breakpadId(id) }];
    const samply = JSON.stringify({
      meta: { preprocessedProfileVersion: 46, interval: 1, version: 24 },
      libs,
      threads: [thread],
    });

    for (const input of [scratchFile('cpu.pb', pprof), scratchFile('samply.json', samply)]) {
      for (const symbols of [debug, whole]) {
        const out = path.join(scratch(), 'named.json');
        ok(['symbolize', input, '--symbols', symbols, '-o', out]);
        assert.match(folded(out), /^main;(\w+;)?medium(;\w+)? 5\n$/);
      }
    }
  });
}

test('an original that was kept earlier is not written over', recordable, () => {
  const { file, debug } = recordStripped();
  const original = fs.readFileSync(file);
  fs.writeFileSync(`${file}.old`, 'an earlier one');
  assert.match(run(['symbolize', file, '--symbols', debug]).stderr, /kept the original as \S+\.2\.old/);
  assert.equal(fs.readFileSync(`${file}.old`, 'utf8'), 'an earlier one');
  assert.deepEqual(fs.readFileSync(`${file}.2.old`), original);
});

test('the message finds an original that was kept behind a link', recordable, () => {
  const { file, debug } = recordStripped();
  const original = fs.readFileSync(file);
  const link = path.join(scratch(), 'link.json');
  fs.symlinkSync(file, link);
  const { stderr } = run(['symbolize', link, '--symbols', debug]);
  const [, kept] = stderr.match(/kept the original as (\S+)/);
  assert.deepEqual(fs.readFileSync(kept), original);
});
