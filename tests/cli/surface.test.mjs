// A program written against a release keeps working.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { fixture } from '../support/fireside.mjs';
import { surface } from '../support/surface.mjs';

test('every released command, flag, route and JSON field is still there', async () => {
  const today = new Set(await surface());
  const releases = fs.readdirSync(fixture('surface')).filter((name) => name.endsWith('.txt'));
  assert.ok(releases.length);
  for (const release of releases) {
    const released = fs.readFileSync(fixture(`surface/${release}`), 'utf8').trimEnd().split('\n');
    assert.deepEqual({ [release]: released.filter((fact) => !today.has(fact)) }, { [release]: [] });
  }
});
