// The GitHub Actions job in docs/comparing.md works as written.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { binary, environment, root, scratch } from '../support/fireside.mjs';
import { serverFor } from '../support/server.mjs';

const [, job] = fs.readFileSync(path.join(root, 'docs/comparing.md'), 'utf8').match(/```yaml\n([^]*?)```/);
const steps = [...job.matchAll(/run: \|\n((?: {10}.*\n)+)/g)].map(([, script]) => script);

/** As a runner runs a step. */
async function shell(script, cwd, env) {
  const child = spawn('bash', ['-e', '-c', script], { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
  const [errors, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  return { status, errors };
}

test('the job fails a slower pull request, with a summary, a link and a page', async (t) => {
  const server = await serverFor(t, [], { token: 'a-token-for-the-job' });
  const folder = scratch();
  const at = (name) => path.join(folder, name);
  const env = {
    ...environment,
    MAKEFLAGS: '',
    RUNNER_TEMP: scratch(),
    GITHUB_BASE_REF: 'main',
    GITHUB_PATH: at('path'),
    GITHUB_STEP_SUMMARY: at('summary.md'),
    FIRESIDE_REPOSITORY: `file://${at('tool')}`,
    FIRESIDE_SERVER: server.url,
    FIRESIDE_TOKEN: 'a-token-for-the-job',
    DETECT: '900%', // So that a busy machine needs no more runs.
  };
  // Building Fireside again would take minutes, so its repository here only links the build under test.
  const setUp = `
    save() { git add . && git -c user.name=test -c user.email=test@localhost commit -qm "$1"; }
    bench() { printf '#!/bin/sh\\nsleep %s\\n' $1 >bench.sh; }
    git init -q tool && cd tool
    printf 'all:\\n\\tmkdir build && ln -s ${binary} build/\\ndeps:\\n' >Makefile
    save tool && git init -q -b main ../origin && cd ../origin
    printf 'bench:\\n\\tinstall bench.sh $@\\n' >Makefile && bench 0.01 && save base
    git clone -q . ../work && cd ../work && bench 0.4 && save slower`;
  assert.deepEqual(await shell(setUp, folder, env), { status: 0, errors: '' });

  const results = [];
  for (const script of steps) {
    results.push(await shell(script, at('work'), env));
    env.PATH = `${fs.readFileSync(env.GITHUB_PATH, 'utf8').trim()}:${environment.PATH}`;
  }
  assert.deepEqual(
    results.map(({ status }) => status),
    [0, 0, 1, 0],
    JSON.stringify(results),
  );
  const summary = fs.readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8');
  assert.match(summary, /^\*\*Elapsed time is [\d.]+ times as long[^]*- elapsed time grew/);
  const [, link] = summary.match(/\]\((http\S+)\)/);
  const answer = await (await fetch(`${link.replace('/diff/', '/ui/diff/').split('?')[0]}/summary`)).json();
  assert.match(answer.sentence, /^Elapsed time is/);
  assert.ok(fs.existsSync(at('work/diff.html')));
});
