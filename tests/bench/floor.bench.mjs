// Fireside beside the least that each job could cost, or beside itself on a small input.
import fs from 'node:fs';
import path from 'node:path';
import { launchBrowser, withPage } from '../support/browser.mjs';
import { startServer } from '../support/server.mjs';
import { inputOf, read } from './import.bench.mjs';
import { asUser, pythonJob, recording } from './record.bench.mjs';
import { SCREEN, interactions, openLink, timeRedraw } from './viewer.bench.mjs';

async function reading(bench) {
  for (const [format, count, atMost] of [
    ['folded', 31, 3.5],
    ['perf-script', 9, 5],
  ]) {
    const file = bench.big(bench.samples, format);
    const entrants = { fireside: read(bench, file), 'wc -l': ['wc', '-l', file] };
    await bench.pairs(`report on ${format}`, entrants, count, { seconds: { atMost }, cpuSeconds: {} });
  }
}

async function tree(bench) {
  const file = bench.big(bench.samples);
  const entrants = { tree: [bench.binary, 'report', file, '--view', 'tree'], '--top 10': read(bench, file) };
  const { peakBytes } = await bench.pairs('the whole tree', entrants, 7, { seconds: { atMost: 10 } });
  bench.target('the whole tree, memory', peakBytes / 1e6, { atMost: 250, unit: 'MB' });
}

async function gprof(bench) {
  const [large, small] = [1, 10].map((part) => read(bench, inputOf(bench, 'gprof', bench.samples / part)));
  await bench.pairs('gprof text', { large, 'a tenth of it': small }, 15, { seconds: { atMost: 11 } });
}

/** Folders of real recordings, a quarter of a second of python3 each. */
function runFolders(bench, count) {
  const all = bench.cached(`python-runs-${count}`, (folder) => {
    const job = pythonJob(bench, 0.25);
    for (const side of ['base', 'new']) {
      for (let run = 0; run < count; run++) {
        bench.measure(recording(['--native-only'], job), asUser);
        for (const set of run < count / 10 ? ['many', 'few'] : ['many']) {
          fs.cpSync(path.join(asUser.cwd, 'profile.json'), path.join(folder, set, side, `${run}.json`));
        }
      }
    }
  });
  return ['many', 'few'].map((set) => ['base', 'new'].map((side) => path.join(all, set, side)));
}

async function diff(bench) {
  const count = bench.quick ? 20 : 100;
  const [many, few] = runFolders(bench, count).map((sides) => [bench.binary, 'diff', ...sides]);
  const entrants = { many, [`${count / 10} a side`]: few };
  await bench.pairs(`a diff of ${count} runs a side`, entrants, 6, { peakBytes: { atMost: 2 } });
}

async function page(bench) {
  const samples = 10 * bench.samples;
  const title = `${samples / 1e6}M samples`;
  const files = [samples, 10].map((count) => bench.big(count, 'fireside'));
  const [browser, server] = await Promise.all([launchBrowser(), startServer()]);
  const besideTiny = (name, [large, tiny], count, atMost) =>
    bench.pairs(`${name} ${title}`, { large, 'a tiny profile': tiny }, count, { seconds: { atMost } });
  try {
    const ids = await Promise.all(files.map((file) => server.upload(fs.readFileSync(file))));
    const links = ids.map((id) => `${server.url}p/${id}`);
    const inNewWindows = links.map((link) => () => openLink(browser, link));
    await besideTiny('a stored link to', inNewWindows, 11, 1.5);
    const inOneWindow = async (tab) => {
      const redraw = (url, act) => tab.goto(url).then(() => timeRedraw(tab, act, 100));
      const sides = await Promise.all(ids.map((id) => interactions(server, id, id, redraw)));
      for (const name of Object.keys(sides[0])) {
        await besideTiny(
          `${name} at`,
          sides.map((side) => side[name]),
          11,
          4,
        );
      }
    };
    await withPage(browser, links[1], inOneWindow, { ...SCREEN, atRest: true });
  } finally {
    await Promise.all([browser.close(), server.stop()]);
  }
}

async function record(bench) {
  const job = pythonJob(bench, bench.quick ? 1 : 3);
  const entrants = {
    recorded: () => bench.measure(recording(['--native-only'], job), asUser),
    'the bare run': () => bench.measure(job, asUser),
  };
  await bench.pairs('recording python3', entrants, 17, { seconds: { atMost: 1.06 } });
}

/** FLOOR_PARTS='tree page' runs only those. */
export default async function (bench) {
  for (const part of [reading, tree, gprof, diff, page, record]) {
    if (process.env.FLOOR_PARTS?.includes(part.name) ?? true) await part(bench);
  }
}
