// How soon the page draws a large profile's call graph, beside its flame graph and beside pprof.
import fs from 'node:fs';
import { launchBrowser } from '../support/browser.mjs';
import { scratch } from '../support/fireside.mjs';
import { startServer } from '../support/server.mjs';
import { openLink } from './viewer.bench.mjs';

export default async function (bench) {
  const convert = [bench.binary, 'convert', bench.big(bench.samples), '--to', 'pprof'];
  const file = bench.cached(`${bench.samples}-stacks.pprof`, (part) =>
    bench.measure([...convert, '-o', part]),
  );
  const env = { GOCACHE: scratch(), PPROF_TMPDIR: scratch() };
  const browser = await launchBrowser();
  let server = await startServer();
  try {
    const [id, tiny] = [await server.upload(fs.readFileSync(file)), await server.upload('main;parse 3\n')];
    await openLink(browser, `${server.url}p/${tiny}`); // The browser's own first page is slow.
    // After a restart, the server cannot answer from what it remembers.
    const view = (query) => async () => {
      await server.stop();
      server = await startServer([], { dir: server.dir });
      return openLink(browser, `${server.url}p/${id}${query}`);
    };
    const entrants = {
      'call graph': view('?view=calls'),
      'flame graph': view(''),
      'go tool pprof -svg': () =>
        bench.measure(['go', 'tool', 'pprof', '-symbolize=none', '-svg', file], { env }),
    };
    const title = `Until drawn, ${bench.samples.toLocaleString('en-US')} samples`;
    const medians = await bench.race(title, entrants, { repeats: 3, slow: ['go tool pprof -svg'] });
    const [calls, flame, pprof] = Object.values(medians).map(({ seconds }) => seconds);
    bench.target('call graph, against the flame graph', calls / flame, { atMost: 2 });
    bench.target('call graph, sooner than go tool pprof -svg', pprof / calls, { atLeast: 20 });
  } finally {
    await Promise.all([browser.close(), server.stop()]);
  }
}
