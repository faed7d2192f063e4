// The README's first command works as written, and the docs' links lead somewhere.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { environment, root } from '../support/fireside.mjs';
import { commandsOf, linksServedBy, OWN_PORT, PAGES, textOf } from '../support/manual.mjs';

test('make run serves the demo as a graph and as a diff', { timeout: 240_000 }, async () => {
  assert.deepEqual(commandsOf('README.md').slice(0, 2), ['make run', 'make test']);
  const env = { ...environment, MAKEFLAGS: '', OPEN_FLAGS: OWN_PORT };
  await linksServedBy('make run', ['p', 'diff'], { cwd: root, env });
});

test("the README's table names every page", () => {
  const unlisted = PAGES.slice(1).filter((page) => !textOf('README.md').includes(`](${page}) |`));
  assert.deepEqual(unlisted, []);
});

test('every link in the docs leads to a file, and to a heading in it', () => {
  const anchors = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'),
    );
  for (const page of PAGES) {
    const file = path.join(root, page);
    const prose = textOf(page).replace(/```.*?```|`[^`]*`/gs, 'code');
    for (const [link, target, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const linked = target ? path.resolve(path.dirname(file), target) : file;
      assert.ok(fs.existsSync(linked), `${page}: ${link}`);
      if (anchor) assert.ok(anchors(fs.readFileSync(linked, 'utf8')).includes(anchor), `${page}: ${link}`);
    }
  }
});
