// Search and the filters by file, on the server and in an exported page.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { after } from 'node:test';
import { matcherFor } from '../../web/model/search.js';
import { corpus, fixture, needsCorpus, ok, report, run } from '../support/fireside.mjs';
import { madeProfile } from '../support/made-profile.mjs';
import { startServer } from '../support/server.mjs';

const server = await startServer();
after(() => server.stop());
const { functions, searches } = JSON.parse(fs.readFileSync(fixture('search.json'), 'utf8'));

async function foundBy(id, q) {
  const { search, rows, subjects } = await server.json(`ui/p/${id}/functions?${new URLSearchParams({ q })}`);
  return search.error ? 'error' : rows.subject.map((subject) => subjects.name[subject]);
}

test('the server and an exported page find the same functions for what people type', async () => {
  const samples = functions.map((frame, index) => ({ stack: [frame], weights: [100 - index] }));
  const id = await server.upload(fs.readFileSync(madeProfile({ samples })));
  const all = functions.map(({ name, short = name, file = '', module = '' }) => ({
    names: [name, short],
    paths: [file, module],
  }));
  for (const [text, rows] of searches) {
    const expected = rows === 'error' ? rows : rows.map((row) => functions[row].name);
    assert.deepEqual(await foundBy(id, text), expected, `the server, for ${text}`);
    const inPage = () => all.filter(matcherFor(text, all)).map(({ names }) => names[0]);
    if (rows === 'error') assert.throws(inPage, SyntaxError);
    else assert.deepEqual(inPage(), expected, `the page, for ${text}`);
  }
});

const [main, work, sort, copy, start] = [
  { name: 'main', module: '/home/me/job', file: '/home/me/job.cc' },
  { name: 'work', module: '/home/me/libwork.so', file: '/home/me/work.cc' },
  { name: 'std::sort', module: '/home/me/job', file: '/usr/include/c++/12/bits/stl_algo.h' },
  { name: 'memcpy', module: '/usr/lib/libc.so.6' },
  { name: '_dl_start', module: '/usr/lib/ld.so' },
];
const layered = madeProfile({
  samples: [
    { stack: [main, sort, work, copy], weights: [8] },
    { stack: [main, sort, copy], weights: [4] },
    { stack: [start, copy], weights: [1] },
  ],
});

for (const [flags, stacks] of [
  [['--hide-file', 'libc'], '_dl_start 1|main;std::sort 4|main;std::sort;work 8'],
  [['--hide-file', '*.h'], '_dl_start;memcpy 1|main;memcpy 4|main;work;memcpy 8'],
  [['--hide-file', '^/usr/(lib|include)'], '_dl_start 1|main 4|main;work 8'],
  [['--only-file', 'job.cc'], '_dl_start 1|main 12'],
  [['--only-file', 'work.cc', '--only-file', 'stl_'], '_dl_start 1|std::sort 4|std::sort;work 8'],
  [['--only-my-code'], '_dl_start 1|main 4|main;work 8'],
]) {
  test(`${flags.join(' ')} folds frames into their callers, and loses no weight`, () => {
    const folded = ok(['convert', layered, '--to', 'folded', ...flags]);
    assert.equal(folded.trim().split('\n').join('|'), stacks);
  });
}

test("the stub that leads to a library is not one's own code", () => {
  const file = madeProfile({ samples: [{ stack: [main, { ...main, name: 'memcpy@plt' }], weights: [3] }] });
  assert.equal(ok(['convert', file, '--to', 'folded', '--only-my-code']), 'main 3\n');
});

test('a path that matches nothing is an error, and not an empty report', () => {
  for (const flag of ['--hide-file', '--only-file']) {
    const { status, stderr } = run(['report', layered, flag, 'vendor(']);
    assert.notEqual(status, 0);
    assert.match(stderr, /no file or module that matches 'vendor\('/);
  }
});

test("site-packages is found and hidden in py-spy's speedscope file", needsCorpus, async () => {
  const file = `${corpus}/../faults/import/mycode.speedscope.json`;
  const id = await server.upload(fs.readFileSync(file));
  assert.deepEqual(await foundBy(id, 'site-packages'), ['fetch', 'execute']);
  for (const flags of [['--hide-file', 'site-packages'], ['--only-my-code']]) {
    const rows = report(file, ...flags).functions.map(({ name, self }) => `${name} ${self}`);
    assert.deepEqual(rows, ['view 6', 'price 4']);
  }
});
