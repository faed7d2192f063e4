// The shares of a profile that the page says are missing something.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { madeProfile } from '../support/made-profile.mjs';
import { serverFor } from '../support/server.mjs';

const [UNKNOWN, PYTHON, INTERPRETER] = [2, 16, 32];

test('the share with no name leaves out the interpreter, which the graph folds away', async (t) => {
  const work = { name: 'work', file: 'job.py', flags: PYTHON };
  const samples = [
    [{ name: 'python3+0x10', module: '/bin/python3', flags: UNKNOWN | INTERPRETER }, 60],
    [{ name: 'libz.so+0x20', module: '/lib/libz.so', flags: UNKNOWN }, 15],
    [{ name: 'memcpy', module: '/lib/libc.so' }, 25],
  ].map(([leaf, weight]) => ({ stack: [work, leaf], weights: [weight] }));
  const server = await serverFor(t);
  const id = await server.upload(fs.readFileSync(madeProfile({ samples })));
  const { gaps } = await server.json(`ui/p/${id}/meta`);
  assert.deepEqual([gaps.unnamed, gaps.unnamedModule], [0.15, '/lib/libz.so']);
});
