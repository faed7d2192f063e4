// Pushed debug files in a local store, and the limits of the child that reads them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { buildSplit, separateDebugFile } from '../support/debug-files.mjs';
import { recordOk } from '../support/recording.mjs';
import { serverFor } from '../support/server.mjs';
import { anyEngine, recordable } from '../support/stacks.mjs';
import { createLocalStore } from '../support/store-suite.mjs';
import { testSymbols } from '../support/symbols-suite.mjs';

testSymbols(createLocalStore);

test(
  'DWARF that unpacks past the memory limit gives a warning, and the profile opens',
  recordable,
  async (t) => {
    const cwd = buildSplit();
    const { file } = recordOk(['--', separateDebugFile(cwd)], anyEngine);
    const objcopy = (...args) => execFileSync('objcopy', [...args, 'split.debug'], { cwd });
    objcopy('--decompress-debug-sections');
    objcopy('--dump-section', '.debug_str=strings');
    fs.truncateSync(path.join(cwd, 'strings'), 64 << 20);
    objcopy('--update-section', '.debug_str=strings');
    objcopy('--compress-debug-sections');

    const server = await serverFor(t, ['--max-memory', '16M']);
    const id = await server.upload(fs.readFileSync(file));
    const body = fs.readFileSync(path.join(cwd, 'split.debug'));
    assert.ok((await server.fetch('api/symbols', { method: 'POST', body })).ok);
    const { header } = await server.json(`ui/p/${id}/meta`);
    assert.match(header.warnings.join('\n'), /memory/);
  },
);
