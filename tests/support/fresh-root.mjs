// Follows the README in a new Debian that has only apt and make, from this machine's own mirror.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { graphDrawn, launchBrowser } from './browser.mjs';
import { root, scratch } from './fireside.mjs';

export const needsRoot = { skip: process.getuid() !== 0 && 'a fresh root needs root', timeout: 30 * 60_000 };

const ENTER = path.join(root, '.make/in-fresh-root');

/** Starts `make run`, and gives its two links once it serves them. */
function serve(t, place, settings) {
  const command = ['make', 'run', 'OPEN_FLAGS=--no-browser --listen 127.0.0.1:0', ...settings];
  const child = spawn(ENTER, [...place, ...command]);
  const closed = once(child, 'close');
  t.after(() => child.kill('SIGKILL') && closed);
  let text = '';
  return new Promise((resolve, reject) => {
    const read = (more) => {
      text += more;
      const links = ['p', 'diff'].map((page) => text.match(new RegExp(`(http://\\S+/${page}/\\S+)\\s`))?.[1]);
      if (links.every(Boolean)) resolve(links);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    closed.then(() => reject(new Error(`make run ended: ${text.slice(-6000)}`)));
  });
}

/** `settings` are make's. The page is opened too, since each release has its own esbuild. */
export async function firstRun(t, suite, settings) {
  const place = [suite, path.join(scratch(), suite)];
  const links = await serve(t, place, settings);
  const graph = await (await fetch(`${links[0].replace('/p/', '/ui/p/')}/graph`)).json();
  assert.ok(graph.subjects.name.includes('find_route'), 'the demo has its names');

  const browser = await launchBrowser();
  t.after(() => browser.close());
  for (const link of links) {
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    await page.goto(link);
    await graphDrawn(page);
    assert.deepEqual(errors, []);
  }

  const run = (script) =>
    execFileSync(ENTER, [...place, 'sh', '-ec', script], { encoding: 'utf8', stdio: 'pipe' });
  const report = run(`make -s portable ${settings.join(' ')} >&2; cd build/demo
    ../fireside-portable record --heap -o heap.json -- ./logjob after >&2
    ../fireside-portable report heap.json --metric alloc-bytes`);
  assert.match(report, /main/);
}
