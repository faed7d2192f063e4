// Builds a program with known stacks, and takes its debug information apart in the usual ways.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { environment, root, scratch } from './fireside.mjs';
import { rows } from './stacks.mjs';

/** Builds split.c beside a copy of its source. Returns the folder. */
export function buildSplit(...flags) {
  const cwd = scratch();
  const workloads = path.join(root, 'tests/workloads/stacks');
  fs.copyFileSync(path.join(workloads, 'split.c'), path.join(cwd, 'split.c'));
  execFileSync('gcc', ['-O2', '-g', `-I${workloads}`, ...flags, 'split.c', '-o', 'split'], { cwd });
  return cwd;
}

/** Moves the program's debug information to split.debug. */
export function separateDebugFile(cwd, ...flags) {
  const objcopy = (...args) => execFileSync('objcopy', args, { cwd });
  objcopy('--only-keep-debug', '--compress-debug-sections', 'split', 'split.debug');
  objcopy('--strip-all', ...flags, 'split');
  return path.join(cwd, 'split');
}

export const buildIdOf = (file) =>
  execFileSync('readelf', ['-n', file], { encoding: 'utf8', stdio: 'pipe' }).match(/Build ID: (\w+)/)[1];

/** For each address in the program: the functions there, outermost first, with their files and lines. */
export function framesByAddress(file) {
  const [modules, functions] = [rows(file, 'modules'), rows(file, 'functions')];
  const found = new Map();
  for (const frame of rows(file, 'frames')) {
    const { name, module, file: home, line, flags } = functions[frame.function - 1];
    if (!modules[module - 1]?.path.endsWith('/split')) continue;
    const place = `${frame.file}:${frame.line} +${frame.offset} ${frame.inlined ?? 0}`;
    const text = `${name} ${home}:${line} ${flags ?? 0} at ${place}`;
    found.set(frame.address, [...(found.get(frame.address) ?? []), text]);
  }
  return found;
}

/** Serves the files by build id on the loopback address. Returns the requests and an environment. */
export async function serveDebugFiles(t, files) {
  const routes = new Map(files.map((file) => [`/buildid/${buildIdOf(file)}/debuginfo`, file]));
  const asked = [];
  const server = http.createServer((request, response) => {
    asked.push(request.url);
    const file = routes.get(request.url);
    response.writeHead(file ? 200 : 404).end(file ? fs.readFileSync(file) : '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const env = {
    ...environment,
    DEBUGINFOD_URLS: `http://127.0.0.1:${server.address().port}`,
    DEBUGINFOD_CACHE_PATH: path.join(scratch(), 'cache'),
    no_proxy: '127.0.0.1',
  };
  return { asked, env };
}
