// Trends: which runs make a series, their order, and the commits that get a mark.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import test from 'node:test';
import { fixture, scratch } from '../support/fireside.mjs';
import { changesIn, trendRates } from '../support/histories.mjs';
import { runAsync, serverFor } from '../support/server.mjs';
import { runMaker } from '../support/simulation.mjs';

const seriesOf = async (server, query) => (await server.json(`api/trend?${query}`)).series;
const pointsOf = ({ points }) => points.map(({ commit, value }) => `${commit}=${value}`).join(' ');
const commitsOf = ({ points }) => points.map(({ commit }) => commit).join(' ');

/** A recording whose one function, `work`, has that many samples. */
function recording(samples, header = {}, metric = 'samples') {
  const chunk = {
    metrics: [{ name: metric, unit: 'samples', basis: 'counted' }],
    strings: ['work'],
    functions: { name: [1] },
    frames: { function: [1] },
    stacks: { parent: [0], frame: [1] },
    samples: { stack: [1], weights: [[samples]] },
  };
  const start = `{"format":"fireside","version":1,"header":${JSON.stringify(header)}`;
  return `${start},"chunks":[\n${JSON.stringify(chunk)}\n]}`;
}

test('a step of 30% in a 5% function is found in 90%, and at most 5% of flat histories are marked', () => {
  const { found, marked } = trendRates(40, 7000, { drift: 0.08 });
  assert.ok(found >= 0.9 && marked <= 0.05, `${found} found, ${marked} marked`);
});

test('each kind of step is marked where it is, with the functions that made it', () => {
  const from = (at, factors) => (commit, name) => (commit >= at && factors[name]) || 1;
  const renamed = (commit, name) => +(name !== (commit < 10 ? 'f3' : 'f4')) * (name === 'f4' ? 5 / 4 : 1);
  const cases = [
    [from(12, { f0: 3 }), ['12:slower:f0']],
    [from(7, { f1: 0.3, f2: 0.3 }), ['7:faster:f1,f2']],
    [(commit) => (commit >= 9 ? 1.3 : 1), ['9:slower:']],
    [(commit, name) => (name === 'f2' && commit >= 6 && commit < 8 ? 2 : 1), ['6:slower:f2', '8:faster:f2']],
    [from(19, { f2: 2 }), ['19:slower:f2']],
    [(commit, name) => +(name !== 'f3' || commit >= 5), ['5:slower:f3']],
    [renamed, []],
  ];
  const found = changesIn(
    cases.map(([effect], seed) => ({ seed, effect })),
    { commits: 20 },
  );
  assert.deepEqual(
    found,
    cases.map(([, changes]) => changes),
  );
});

test('a change names its commit and function, and the runs that show it', async (t) => {
  const server = await serverFor(t);
  const makeRun = runMaker(1);
  const ids = [];
  for (let run = 0; run < 16; run++) {
    const labels = { commit: `c${run >> 1}` };
    ids.push(
      await server.upload(
        makeRun((name) => (run >= 10 && name === 'f2' ? 2 : 1)),
        { name: 'ci', labels },
      ),
    );
  }
  const [{ points, changes }] = await seriesOf(server, 'name=ci&function=f2');
  assert.deepEqual(points[5].ids, ids.slice(10, 12));
  assert.ok(points[5].self > 1.5 * points[4].self);
  assert.deepEqual(
    changes.map(({ commit, verdict, functions, base_ids, new_ids }) => [
      commit,
      verdict,
      functions,
      base_ids,
      new_ids,
    ]),
    [['c5', 'slower', ['f2'], [8, 9, 6, 7, 4, 5].map((run) => ids[run]), ids.slice(10)]],
  );
});

test('each benchmark and metric is a series, and a commit’s runs are one point', async (t) => {
  const server = await serverFor(t);
  for (const [name, commit, samples, command, metric] of [
    ['parse', 'a', 10, ['parse', '/tmp/1']],
    ['parse', 'a', 20, ['parse', '/tmp/2']],
    ['parse', 'b', 30, ['parse', '/tmp/3']],
    ['bench', 'a', 100, ['a/bench', 'sort']],
    ['bench', 'a', 500, ['a/bench', 'hash']],
    ['bench', 'b', 101, ['b/bench', 'sort']],
    ['bench', 'b', 501, ['b/bench', 'hash']],
    ['parse', 'c', 7, ['parse'], 'faults'],
  ]) {
    await server.upload(recording(samples, { command, commit }, metric), { name, labels: { ci: 'yes' } });
  }
  assert.deepEqual(
    (await seriesOf(server, 'label=ci=yes')).map((each) => [
      each.name,
      each.arguments,
      each.metric,
      pointsOf(each),
    ]),
    [
      ['bench', 'hash', 'samples', 'a=500 b=501'],
      ['bench', 'sort', 'samples', 'a=100 b=101'],
      ['parse', undefined, 'faults', 'c=7'],
      ['parse', undefined, 'samples', 'a=15 b=30'],
    ],
  );
});

test('points follow the commits, whenever they were measured', async (t) => {
  const server = await serverFor(t);
  await server.upload(recording(1, { commit: 'new', commit_time: 3000 }), { name: 'timed' });
  await server.upload(recording(2, { commit: 'old', commit_time: 1000 }), { name: 'timed' });
  await server.upload('main 3\n', { name: 'timed', labels: { commit: 'middle', commit_time: '2000' } });
  for (const commit of ['100000010', '99', '100000002']) {
    await server.upload('main 3\n', { name: 'numbered', labels: { commit } });
  }
  for (const commit of ['z', 'y', 'z']) {
    await server.upload(`main 3\n`, { name: 'untimed', labels: { commit, commit_time: 'noon' } });
  }
  const { series, warnings } = await server.json('api/trend');
  assert.deepEqual(
    series.map((each) => `${each.order}: ${commitsOf(each)}`),
    ['build_number: 99 100000002 100000010', 'commit_time: old middle new', 'first_measured: z y'],
  );
  assert.match(warnings[0], /commit_time label of untimed is 'noon', not Unix seconds/);
});

test('cut, lossy and failed runs are marked and left out', async (t) => {
  const server = await serverFor(t);
  const cut = `${recording(900).slice(0, -2)},{"samples":{"stack":[1`;
  const runs = [5000, 5001, cut, recording(800, { lost_samples: 4200 }), recording(700, { signal: 9 }), 5002];
  for (const [commit, run] of runs.entries()) {
    await server.upload(typeof run === 'number' ? recording(run) : run, { name: 'ci', labels: { commit } });
  }
  const [series] = await seriesOf(server, 'name=ci');
  assert.equal(pointsOf(series), '0=5000 1=5001 2=null 3=null 4=null 5=5002');
  assert.deepEqual(series.changes, []);
  const reasons = series.points.flatMap((point) => point.left_out?.map(({ reason }) => reason) ?? []);
  assert.match(reasons.join('|'), /cut short\|.*lost\|.*killed/);
});

test('a trend opens no profile, and summarises those of the first release once', async (t) => {
  const dir = scratch();
  execFileSync('tar', ['-xzf', fixture('store-version-1.tar.gz'), '-C', dir]);
  const first = await serverFor(t, [], { dir });
  await first.upload('main;parse 9\n', { name: 'nightly' });
  const before = await seriesOf(first, 'name=nightly&function=parse');
  assert.deepEqual(
    before[0].points.map(({ value }) => value),
    [7, 9],
  );
  await first.stop();
  for (const folder of fs.readdirSync(dir).filter((name) => /^(blobs|index)/.test(name))) {
    fs.rmSync(`${dir}/${folder}`, { recursive: true });
  }
  assert.deepEqual(await seriesOf(await serverFor(t, [], { dir }), 'name=nightly&function=parse'), before);
});

test('push gives the runs of a folder one name', async (t) => {
  const server = await serverFor(t);
  const folder = `${scratch()}/parse-bench`;
  fs.mkdirSync(folder);
  for (const run of [1, 2, 3]) fs.writeFileSync(`${folder}/${run}.folded`, `main ${run}\n`);
  await runAsync(['push', `${folder}/`, '--server', server.url, '--label', 'commit=a']);
  assert.equal(pointsOf((await seriesOf(server, 'name=parse-bench'))[0]), 'a=2');
});
