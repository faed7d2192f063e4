// Links to a service's ranges, where a command takes a file.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import { sendTrial, SUSPECT } from '../support/drifting-service.mjs';
import { runAsync, startServer } from '../support/server.mjs';
import { HOUR, now, pprof, send } from '../support/windows.mjs';

const server = await startServer();
after(() => server.stop());

async function output(...args) {
  const { status, stdout, stderr } = await runAsync(args);
  assert.equal(status, 0, stderr);
  return stdout;
}

test('report and convert read the times and labels of a link', async () => {
  const start = now() - 2000;
  await send(server, 'a/b & c{host=x}', start, 'main;early 2\n');
  await send(server, 'a/b & c{host=x}', start + 1800, 'main;late 3\n');
  await send(server, 'a/b & c{host=y}', start + 1800, 'main;other 5\n');
  const page = `${server.url}s/${encodeURIComponent('a/b & c')}`;
  const clock = (time) => new Date(time * 1000).toISOString().slice(0, 19);
  const cases = [
    [page, 'main;late 3\nmain;other 5\n'],
    [`${page}?last=1h&label=host%3Dx&view=tree`, 'main;early 2\nmain;late 3\n'],
    [`${page}/?from=${start}&until=${start + 1}&shown=1:2#top`, 'main;early 2\n'],
    [`${page}?from=${clock(start + 5.5 * HOUR)}+05:30&until=${clock(start + 1)}Z`, 'main;early 2\n'],
    [`${server.url}api/merge?service=a/b+%26+c&label=host=y&to=svg`, 'main;other 5\n'],
  ];
  for (const [link, expected] of cases)
    assert.equal(await output('convert', link, '--to', 'folded'), expected);
  assert.equal(JSON.parse(await output('report', page, '--format', 'json')).total, 8);
  assert.ok((await output('report', `${page}?from=0`)).includes(clock(start).replace('T', ' ')));
  assert.match((await runAsync(['report', `${page}?t=focus:late`])).stderr, /other filters are not/);
  assert.match((await runAsync(['report', `${page}?last=1h&host=x`])).stderr, /the link's 'host' is ignored/);
  assert.doesNotMatch((await runAsync(['report', `${page}?last=1h&label=host=x`])).stderr, /ignored/);
  const { stderr } = await runAsync(['diff', `${page}/diff?last=1h&base-last=1h&base-host=x`]);
  assert.deepEqual(stderr.match(/'[\w-]+' is ignored/g), ["'base-host' is ignored"]);
  assert.match((await runAsync(['report', `${server.url}s/nobody`])).stderr, /'nobody' has no windows/);
  assert.match((await runAsync(['report', `${page}/diff`])).stderr, /link to a diff/);
});

test('--metric chooses among the windows, and the report says which it read', async () => {
  const start = now() - 100;
  await send(server, 'mixed', start, pprof([['main;work', [1, 1e7]]]));
  for (const [index, bytes] of [100, 300].entries())
    await send(
      server,
      'mixed{host=a}',
      start + 10 * index,
      pprof([['main;hold', [bytes]]], { types: ['inuse_space/bytes'] }),
    );
  const text = await output('report', `${server.url}s/mixed?label=host=a`, '--metric', 'inuse_space');
  assert.match(
    text.replace(/\s+/g, ' '),
    /Total: 200 B.* mean of the windows of mixed, host=a, \d{4}-.* UTC/,
  );
});

test('a spike is compared with the seconds before it, inside one window', async () => {
  const start = now() - 100;
  const samples = Array.from({ length: 1000 }, (_, index) => {
    const name = index >= 600 && index % 2 ? 'spike' : 'calm';
    return `app 7 ${(100 + index / 100).toFixed(6)}: 10000000 cpu-clock:\n\t1000 ${name} (/bin/app)\n\n`;
  });
  await send(server, 'brief', start, samples.join(''));
  const [base, next] = [`${start + 2}:${start + 6}`, `${start + 6}:${start + 10}`];
  const links = [base, next].map(
    (span) => `${server.url}s/brief?from=${span.replace(':', '&until=')}&metric=samples`,
  );
  const { functions } = JSON.parse(await output('diff', ...links, '--format', 'json'));
  const spike = functions.find(({ name }) => name === 'spike');
  assert.deepEqual([spike.base, spike.new, spike.verdict], [0, 50, 'slower']);
  const page = await server.fetch(
    `ui/service-diff/export?service=brief&base-span=${base}&span=${next}&by=second&to=markdown`,
  );
  assert.match(await page.text(), /spike/);
});

test('a verdict begins with a great change of load or length, and minutes are not hours', async () => {
  const start = now() - 1000;
  for (let window = 0; window < 30; window++)
    await send(server, 'rush', start + 10 * window, `main;work ${window < 25 ? 100 : 700}\n`);
  const link = (first, last) => `${server.url}s/rush?from=${start + 10 * first}&until=${start + 10 * last}`;
  const diff = async (...operands) => JSON.parse(await output('diff', ...operands, '--format', 'json'));
  const { summary, note } = await diff(link(20, 25), link(25, 30));
  assert.match(summary, /^The new range cost 7\.0 times as much a second; no change found in the shares/);
  assert.doesNotMatch(note, /different hours/);
  assert.match((await diff(link(15, 20), link(20, 25))).summary, /^No change found[;.]/);
  const unequal = await diff(link(0, 20), link(20, 25), '--scale', 'absolute');
  assert.match(unequal.summary, /^The ranges last 3\.33 min and 50\.0 s, so their amounts are unlike; /);
});

test('diff cuts ranges into periods, scales them, and says when they are short or unlike', async () => {
  const linkTo = await sendTrial(server, 'shop', 1, { seconds: 6 * HOUR, correlation: 0.8 });
  const diff = async (...operands) => JSON.parse(await output('diff', ...operands, '--format', 'json'));
  const changed = ({ functions }) =>
    functions.filter(({ verdict }) => verdict !== 'noise').map(({ name, verdict }) => [name, verdict]);
  assert.deepEqual(changed(await diff(linkTo(2))), []);
  const slower = await diff(linkTo(3));
  assert.deepEqual([slower.scale, changed(slower)], ['share', [[SUSPECT, 'slower']]]);
  assert.doesNotMatch(await output('diff', linkTo(3)), /is short|different hours|differ in length/);

  const version = (number) => `${server.url}s/shop?from=0&label=version=${number}`;
  assert.deepEqual(changed(await diff(version(1), version(3))), [[SUSPECT, 'slower']]);
  const from = Number(new URL(linkTo(2)).searchParams.get('from'));
  const hours = (first, last) =>
    `${server.url}s/shop?from=${from + first * HOUR}&until=${from + last * HOUR}&label=version=2`;
  const unlike = (await output('diff', hours(0, 1), hours(4, 6), '--scale', 'absolute')).replace(/\s+/g, ' ');
  assert.match(unlike, /is short.*different hours of the day.*differ in length/);
  assert.match(
    (await runAsync(['diff', version(1), version(9)])).stderr,
    /no samples to compare in shop, version=9/,
  );
});
