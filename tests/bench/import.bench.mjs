// Reading profiles, beside the tools that people use now, and beside itself at a tenth of the size.
import fs from 'node:fs';
import path from 'node:path';
import { scratch } from '../support/fireside.mjs';
import { synthesise, synthesisedFormats } from './synthesise.mjs';

const flamegraph = ['perl', '/usr/share/perl5/Devel/NYTProf/flamegraph.pl'];
const exported = ['json', 'pprof', 'speedscope', 'callgrind', 'sample'];

export function inputOf(bench, format, samples) {
  const name = `${samples}.${format}`;
  if (synthesisedFormats.includes(format)) {
    return bench.cached(name, (file) => synthesise(format, samples, file));
  }
  if (!exported.includes(format)) return bench.big(samples, format);
  // From perf script, so that there is a row for each sample where the format has one.
  const from = bench.big(samples, 'perf-script');
  const convert = [bench.binary, 'convert', from, '--to', format];
  return bench.cached(name, (file) => bench.measure([...convert, '-o', file]));
}

export const read = (bench, file) => [bench.binary, 'report', file, '--top', '10'];

async function toSvg(bench, samples, atLeast) {
  const file = bench.big(samples);
  const fireside = [bench.binary, 'convert', file, '--to', 'svg'];
  const entrants = { fireside, 'flamegraph.pl': [...flamegraph, file] };
  const title = `folded to SVG, ${samples.toLocaleString('en-US')} samples`;
  const medians = await bench.race(title, entrants, { slow: ['flamegraph.pl'] });
  const [ours, theirs] = Object.values(medians);
  bench.target(`${title}, faster than flamegraph.pl`, theirs.seconds / ours.seconds, { atLeast });
  return theirs.peakBytes / ours.peakBytes;
}

async function besidePprof(bench) {
  const file = inputOf(bench, 'pprof', bench.samples);
  const env = { GOCACHE: scratch(), PPROF_TMPDIR: scratch() };
  const go = () => bench.measure(['go', 'tool', 'pprof', '-symbolize=none', '-top', file], { env });
  const medians = await bench.race('report on pprof', { fireside: read(bench, file), go }, { repeats: 3 });
  bench.target('report, faster than go tool pprof -top', medians.go.seconds / medians.fireside.seconds, {
    atLeast: 5,
  });
}

async function perfBesideFolded(bench) {
  const files = { folded: bench.big(bench.samples), perf: bench.big(bench.samples, 'perf-script') };
  const entrants = { folded: read(bench, files.folded), perf: read(bench, files.perf) };
  const medians = await bench.race('perf script beside folded', entrants, { repeats: 3 });
  const rate = (format) => fs.statSync(files[format]).size / medians[format].seconds;
  const share = rate('perf') / rate('folded');
  bench.target("perf script's bytes per second, of folded's", share, { atLeast: 0.5 });
}

async function besideNode(bench) {
  const file = bench.big(bench.samples, 'cpuprofile');
  const script = path.join(scratch(), 'parse.cjs');
  fs.writeFileSync(script, "JSON.parse(require('fs').readFileSync(process.argv[2], 'latin1'));");
  const entrants = { fireside: read(bench, file), node: ['node', '--max-old-space-size=8192', script, file] };
  const { fireside, node } = await bench.race('.cpuprofile', entrants, { repeats: 3 });
  bench.target('.cpuprofile, faster than JSON.parse', node.seconds / fireside.seconds, { atLeast: 1 });
  const lessMemory = node.peakBytes / fireside.peakBytes;
  bench.target('.cpuprofile, less memory than JSON.parse', lessMemory, { atLeast: 3 });
}

async function scaling(bench, format) {
  const sizes = [bench.samples / 10, bench.samples];
  const entrants = Object.fromEntries(
    sizes.map((samples) => [`${samples} samples`, read(bench, inputOf(bench, format, samples))]),
  );
  const [small, large] = Object.values(await bench.race(`scaling of ${format}`, entrants, { repeats: 3 }));
  const title = `${format} at 10 times the samples`;
  bench.target(`${title}, time`, large.seconds / small.seconds, { atMost: 12 });
  bench.target(`${title}, memory`, large.peakBytes / small.peakBytes, { atMost: 10 });
}

export default async function (bench) {
  const lessMemory = await toSvg(bench, bench.samples, bench.quick ? 20 : 30);
  bench.target('folded to SVG, less memory than flamegraph.pl', lessMemory, { atLeast: 5 });
  if (!bench.quick) await toSvg(bench, bench.samples / 10, 20);
  await besidePprof(bench);
  await perfBesideFolded(bench);
  await besideNode(bench);
  for (const format of ['folded', 'perf-script', 'cpuprofile', ...exported, ...synthesisedFormats]) {
    await scaling(bench, format);
  }
}
