// The README's commands work as written, and the docs' links lead somewhere.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { binary, environment, root, scratch } from '../support/fireside.mjs';
import { startServer } from '../support/server.mjs';

const readme = fs.readFileSync(path.join(root, 'README.md'), 'utf8');
const lines = [...readme.matchAll(/^```sh\n(.*?)\n```/gms)]
  .flatMap((block) => block[1].split('\n'))
  .map((line) => line.replace(/ +# .*/, ''));
const ownPort = '--no-browser --listen 127.0.0.1:0';

/** Runs a line that ends up serving, until each of `pages` has a link, and fetches those links. */
async function serveUntil(line, pages, options) {
  const child = spawn('sh', ['-c', `exec ${line} 2>&1`], { ...options, detached: true });
  const closed = once(child, 'close');
  let output = '';
  const links = () => pages.map((page) => output.match(new RegExp(`(http://\\S+/${page}/\\S+)\\s`))?.[1]);
  try {
    await new Promise((resolve, reject) => {
      child.stdout.on('data', (text) => {
        output += text;
        if (links().every(Boolean)) resolve();
      });
      closed.then(() => reject(new Error(`${line} ended: ${output}`)));
    });
    for (const link of links()) assert.equal((await fetch(link)).status, 200, link);
  } finally {
    if (child.exitCode === null) process.kill(-child.pid, 'SIGTERM');
    await closed;
  }
}

test('make run serves the demo as a graph and as a diff', { timeout: 240_000 }, async () => {
  assert.deepEqual(lines.filter((line) => line.startsWith('make')), ['make run', 'make test']);
  const env = { ...environment, MAKEFLAGS: '', OPEN_FLAGS: ownPort };
  await serveUntil('make run', ['p', 'diff'], { cwd: root, env });
});

test('the fireside commands run in order', { timeout: 240_000 }, async (t) => {
  const server = await startServer();
  t.after(() => server.stop());
  const cwd = scratch();
  const spin = 'i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done';
  for (const name of ['app', 'app-new']) {
    fs.writeFileSync(path.join(cwd, name), `#!/bin/sh\n${spin}\n`, { mode: 0o755 });
  }
  const env = { ...environment, PATH: `${path.dirname(binary)}:${process.env.PATH}`, TEAM: server.url };
  const outputs = {};
  for (const line of lines.filter((each) => !each.startsWith('make'))) {
    const command = line.split(' ')[1];
    if (command === 'open') await serveUntil(`${line} ${ownPort}`, ['p'], { cwd, env });
    else outputs[command] = execFileSync('sh', ['-c', line], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  }
  assert.match(outputs.report, /self %/);
  assert.match(outputs.compare, /change|slower|faster/i);
  assert.match(fs.readFileSync(path.join(cwd, 'app.html'), 'utf8'), /^<!doctype html>/i);
  assert.equal((await fetch(outputs.push.trim())).status, 200);
});

test('every link in the docs leads to a file, and to a heading in it', () => {
  const pages = fs.readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));
  const anchors = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'),
    );
  for (const page of ['README.md', ...pages.map((name) => `docs/${name}`)]) {
    const file = path.join(root, page);
    const prose = fs.readFileSync(file, 'utf8').replace(/```.*?```|`[^`]*`/gs, 'code');
    for (const [link, target, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const linked = target ? path.resolve(path.dirname(file), target) : file;
      assert.ok(fs.existsSync(linked), `${page}: ${link}`);
      if (anchor) assert.ok(anchors(fs.readFileSync(linked, 'utf8')).includes(anchor), `${page}: ${link}`);
    }
  }
});
