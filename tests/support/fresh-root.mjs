// Follows the README in a new Debian that has only apt and make, from this machine's own mirror.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { openBrowser } from './browser.mjs';
import { root, scratch } from './fireside.mjs';

export const needsRoot = { skip: process.getuid() !== 0 && 'a fresh root needs root', timeout: 30 * 60_000 };

const SOURCES = ['Makefile', '.make', 'include', 'sampler', 'server', 'web', 'tests/demo'];
const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', HOME: '/root' };
const output = (program, args) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 26 });

function makeRoot(suite) {
  const folder = path.join(scratch(), suite);
  const targets = ['indextargets', '--format', '$(REPO_URI)', 'Origin: Debian', 'Label: Debian'];
  const [mirror] = output('apt-get', targets).split('\n');
  const flags = ['--variant=apt', '--include=make', '--dpkgopt=force-unsafe-io'];
  output('unshare', ['--mount', 'mmdebstrap', ...flags, suite, folder, `deb ${mirror} ${suite} main`]);
  fs.copyFileSync('/etc/hosts', path.join(folder, 'etc/hosts'));
  return folder;
}

/** Arguments for unshare that run a command in the root's /src, and end all of it with unshare. */
const inside = (folder, ...command) => [
  ...['--pid', '--fork', '--kill-child', '--mount-proc', `--root=${folder}`, '--wd=/src'],
  ...command,
];

/** Starts `make run`, and gives its two links once it serves them. */
function serve(t, folder, settings) {
  const command = ['make', 'run', 'OPEN_FLAGS=--no-browser --listen 127.0.0.1:0', ...settings];
  const child = spawn('unshare', inside(folder, ...command), { env });
  const closed = once(child, 'close');
  t.after(() => child.kill('SIGKILL'));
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
export async function firstRun(t, suite, settings, folder = makeRoot(suite)) {
  for (const name of SOURCES) {
    fs.cpSync(path.join(root, name), path.join(folder, 'src', name), {
      recursive: true,
      preserveTimestamps: true,
    });
  }
  const links = await serve(t, folder, settings);
  const graph = await (await fetch(`${links[0].replace('/p/', '/ui/p/')}/graph`)).json();
  assert.ok(graph.subjects.name.includes('find_route'), 'the demo has its names');

  const browser = await openBrowser();
  t.after(() => browser.close());
  for (const link of links) {
    const page = await browser.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    await page.goto(link);
    await page.getByText('find_route').first().waitFor({ state: 'attached', timeout: 120_000 });
    assert.deepEqual(errors, []);
  }

  const run = (script) =>
    execFileSync('unshare', inside(folder, 'sh', '-ec', script), { env, encoding: 'utf8', stdio: 'pipe' });
  const report = run(`make -s portable ${settings.join(' ')} >&2; cd build/demo
    ../fireside-portable record --heap -o heap.json -- ./logjob after >&2
    ../fireside-portable report heap.json --metric alloc-bytes`);
  assert.match(report, /main/);
}
