// The README and the pages of docs/, and how to run a command of theirs that ends up serving.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { root } from './fireside.mjs';

const docs = fs.readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md'));
export const PAGES = ['README.md', ...docs.map((name) => `docs/${name}`)];
export const OWN_PORT = '--no-browser --listen 127.0.0.1:0';

export const textOf = (page) => fs.readFileSync(path.join(root, page), 'utf8');

/** The lines of a page's `sh` blocks, without their comments. */
export const commandsOf = (page) =>
  [...textOf(page).matchAll(/^```sh\n(.*?)\n```/gms)]
    .flatMap((block) => block[1].replace(/\\\n */g, '').split('\n'))
    .map((line) => line.replace(/(^| +)# .*/, ''))
    .filter(Boolean);

/** Runs a line until it prints an address, with a link to each of `pages`, and fetches those links. */
export async function linksServedBy(line, pages, options) {
  const child = spawn('sh', ['-c', `exec ${line} 2>&1`], { ...options, detached: true });
  const closed = once(child, 'close');
  let output = '';
  const links = () => pages.map((page) => output.match(new RegExp(`(http://\\S+/${page}/\\S+)\\s`))?.[1]);
  try {
    await new Promise((resolve, reject) => {
      child.stdout.on('data', (text) => {
        output += text;
        if (pages.length ? links().every(Boolean) : /^https?:/m.test(output)) resolve();
      });
      closed.then(() => reject(new Error(`${line} ended: ${output}`)));
    });
    for (const link of links()) assert.equal((await fetch(link)).status, 200, link);
  } finally {
    if (child.exitCode === null) process.kill(-child.pid, 'SIGTERM');
    await closed;
  }
}
