// The README's first command on each release of Debian, with the default flags.
import test from 'node:test';
import { firstRun, needsRoot } from '../support/fresh-root.mjs';

for (const [suite, ...settings] of [['bullseye'], ['bookworm'], ['trixie'], ['trixie', 'CC=clang']]) {
  test(['make run', ...settings, 'in a fresh', suite].join(' '), needsRoot, (t) =>
    firstRun(t, suite, settings),
  );
}
