// Each page's `sh` blocks run in order, in a folder that holds the programs and files that they name.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test, { after } from 'node:test';
import { binary, environment, ok, root, scratch } from '../support/fireside.mjs';
import { commandsOf, linksServedBy, OWN_PORT, PAGES, textOf } from '../support/manual.mjs';
import { startServer } from '../support/server.mjs';
import { now, send } from '../support/windows.mjs';

/** What cannot run here, and why. Any other command must. */
const LEFT_OUT = [
  [/^make /, 'readme.test.mjs runs it, or it is running now'],
  [/^sudo (install|systemctl) |\| sudo tee /, 'it changes this machine'],
  [/^sample /, 'it is for macOS'],
  [/^(java|jcmd) |--pid \$!/, 'tests/all/runtimes.test.mjs records a JVM in this way'],
  [/^createdb |FIRESIDE_(DATABASE|BUCKET)|AWS_/, 'tests/all/shared-store.test.mjs has PostgreSQL and S3'],
  [/^docker /, 'portable.test.mjs records in an empty root'],
];

const APP = `#include <stdlib.h>
#include <string.h>
#include <unistd.h>
__attribute__((noipa)) void parse_line(void) {
    void *volatile block = malloc(100);
    free(block);
    for (volatile int i = 0; i < 100000; i++) {}
}
int main(int count, char **words) {
    while (strstr(words[0], "server"))
        parse_line(), usleep(1000);
    for (int line = 0; line < 50; line++)
        parse_line();
}
`;
const PROGRAMS = ['app', 'app-new', 'old', 'new', 'bench', 'main/bench', 'branch/bench', 'A', 'B', 'server'];
const TOKEN = 'the-token-of-the-manual';
const SERVICE = `server-${process.pid}-x`;

function makeFolder() {
  const folder = scratch();
  const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);
  const shell = (script) => execFileSync('sh', ['-ec', script], { cwd: folder, stdio: 'pipe' });
  write('app.c', APP);
  write('app.py', 'sum(range(500000))\n');
  write('app.js', 'for (let i = 0; i < 1e6; i++);\n');
  write('out.folded', 'main;work 3\n');
  write('token', TOKEN);
  shell(`gcc -O2 -g -Wl,--build-id app.c -o built; mkdir main branch
    for name in ${PROGRAMS.join(' ')} ${SERVICE}; do cp built $name; done
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \\
      -keyout key.pem -out fullchain.pem
    git init -q; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m first`);
  ok(['record', '--runs', '2', '-o', 'recorded', '--', './app'], { cwd: folder });
  shell(`for name in fireside.json before.json after.json; do cp recorded/run-001.json $name; done
    mkdir sides; cp -r recorded sides/base; cp -r recorded sides/new; cp out.folded sample.output`);
  return folder;
}

const prepared = makeFolder();
const server = await startServer([], { token: TOKEN });
const service = spawn(path.join(prepared, SERVICE));
after(() => service.kill() && server.stop());
const id = await server.upload(fs.readFileSync(path.join(prepared, 'fireside.json')));
for (const [index, version] of ['1.4', '1.5'].entries())
  for (let window = 0; window < 5; window++)
    await send(
      server,
      `shop{region=eu,version=${version}}`,
      now() - 200 + 100 * index + 10 * window,
      'a 9\n',
    );

/** The examples' hosts, processes and folders become this test's own, and their waits short. */
function localised(command) {
  const text = command
    .replace(/https:\/\/(fireside\.example\.com|example\.com\/fireside)/g, server.url.slice(0, -1))
    .replace(/--base-url \S+/, '--base-url https://localhost/fireside')
    .replace(/ --listen \S+/, '')
    .replace('FIRESIDE_TOKEN=...', `FIRESIDE_TOKEN=${TOKEN}`)
    .replace('/p/ID', `/p/${id}`)
    .replace(/\b(4242|PID)\b/, service.pid)
    .replace(/\b(my-server|redis-server|nginx)\b/, SERVICE)
    .replace(/(?<= )(runs\/)?(base|new)\/?(?= |$)/g, 'sides/$2')
    .replace(/^sudo /, '')
    .replace('/var/lib/fireside', server.dir)
    .replace(/\/(srv|mnt\/backups)\//, './')
    .replace(/ --duration \d+/, '')
    .replace(/^fireside (record|watch) (?=.*server|.*--pid)/, '$&--duration 0.3 ')
    .replace(/^fireside sample \S+/, '$& 1')
    .replace(/--detect \S+/, '$& --runs 2 --max-time 2');
  assert.doesNotMatch(text, /example\.com|--all\b|--cgroup/, 'it would reach beyond this test');
  return text;
}

async function runCommand(command, options) {
  const line = localised(command);
  const [, variables] = line.match(/^export (.*)/) ?? [];
  if (variables) {
    for (const [, name, value] of variables.matchAll(/(\w+)=('[^']*'|\S+)/g))
      options.env[name] = value.replaceAll("'", '');
  } else if (/^fireside (open|serve) |--open\b/.test(line)) {
    const served = line.replace(/^fireside \w+/, `$& ${OWN_PORT}`).replace(/(?<=serve) --no-browser/, '');
    const alone = { ...options, env: { ...options.env, FIRESIDE_TOKEN: '' } };
    await linksServedBy(served, line.startsWith('fireside serve') ? [] : ['(?:p|diff)'], alone);
  } else {
    const withFailures = line.replace(/^curl /, 'curl --fail ');
    return execFileSync('bash', ['-ec', withFailures], { ...options, stdio: 'pipe', timeout: 200_000 });
  }
}

const runnableIn = (page) =>
  commandsOf(page).filter((command) => !LEFT_OUT.some(([pattern]) => pattern.test(command)));

for (const page of PAGES.filter((each) => runnableIn(each).length)) {
  test(`the commands of ${page} run`, async () => {
    const cwd = scratch();
    fs.cpSync(prepared, cwd, { recursive: true });
    const env = {
      ...environment,
      PATH: `${path.dirname(binary)}:${cwd}:${process.env.PATH}`,
      HOME: cwd,
      XDG_DATA_HOME: scratch(),
      GOCACHE: path.join(root, 'build/go-cache'),
      FIRESIDE_SERVER: server.url,
      FIRESIDE_TOKEN: TOKEN,
    };
    let printed;
    for (const command of runnableIn(page)) printed = await runCommand(command, { cwd, env });
    if (page !== 'README.md') return;
    assert.match(fs.readFileSync(path.join(cwd, 'app.html'), 'utf8'), /^<!doctype html>/i);
    assert.equal((await fetch(String(printed).trim())).status, 200);
  });
}

test('no command is shown in a block that is not run', () => {
  for (const page of PAGES)
    for (const [, language, text] of textOf(page).matchAll(/^```(\w*)\n(.*?)^```/gms))
      if (!language) assert.doesNotMatch(text, /^(fireside|curl|make|jq) /m, page);
});
