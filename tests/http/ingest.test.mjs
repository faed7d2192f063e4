// Windows as Pyroscope's clients and `watch` send them, and what the API then says of them.
import assert from 'node:assert/strict';
import test, { after } from 'node:test';
import zlib from 'node:zlib';
import { ok, scratchFile } from '../support/fireside.mjs';
import { assertRefused, startServer } from '../support/server.mjs';
import { ingest, merged, now, pprof, pushRequest, send } from '../support/windows.mjs';

const server = await startServer(['--max-window', '1M'], { token: 'correct-horse-battery-staple' });
after(() => server.stop());
const START = now() - 300;
const BUSY = pprof(
  [
    ['main;parse', [3, 3e7]],
    ['main;emit', [4, 4e7], { route: '/a b=c' }],
  ],
  { start: START },
);
const BUSY_SUMS = { 'main;parse': 3, 'main;emit': 4 };
const serviceNamed = async (name) => (await server.json(`api/services?service=${name}`)).services[0];

const push = (...request) => pushRequest(server, ...request);

test('/ingest takes pprof with times in any unit, and counts a repeat once', async () => {
  for (const scale of [1, 1e3, 1e6, 1e9])
    await send(server, 'plain{host=a, region = eu}', START, BUSY, {
      from: START * scale,
      until: (START + 10) * scale,
    });
  await send(server, 'plain{region=eu,host=a}', START, zlib.gunzipSync(BUSY), { format: 'pprof' });
  assert.deepEqual(await merged(server, { service: 'plain', from: START, until: START + 1 }), BUSY_SUMS);
  assert.deepEqual(await merged(server, { service: 'plain', from: START + 1, until: START + 10 }), {});
  assert.deepEqual(await merged(server, { service: 'plain', metric: 'cpu', labels: ['route=/a b=c'] }), {
    'main;emit': 4e7,
  });
  assert.deepEqual(await serviceNamed('plain'), {
    name: 'plain',
    from: START,
    until: START + 10,
    default_metric: 'cpu',
    metrics: [
      { name: 'cpu', unit: 'nanoseconds', gauge: false },
      { name: 'samples', unit: 'samples', gauge: false },
    ],
    labels: { host: ['a'], region: ['eu'], route: ['/a b=c'] },
  });
});

test('/ingest takes the form that Go sends, with its names for metrics', async () => {
  const form = new FormData();
  const contention = pprof([['main;lock', [2, 500]]], { types: ['contentions/count', 'delay/nanoseconds'] });
  const config = {
    contentions: { 'display-name': 'mutex_count' },
    delay: { 'display-name': 'mutex_duration' },
  };
  form.set('profile', new Blob([contention]), 'profile.pprof');
  form.set('sample_type_config', new Blob([JSON.stringify(config)]), 'sample_type_config.json');
  await send(server, 'go{}', START, form);
  assert.deepEqual(await merged(server, { service: 'go', metric: 'mutex_duration' }), { 'main;lock': 500 });
});

test('/ingest takes folded stacks, whose name says what they weigh', async () => {
  await send(server, 'script.cpu{host=a}', START, 'main;parse 3\nmain;emit 4\n', { format: 'folded' });
  await send(server, 'script.alloc_space', START, 'main;parse 4096\n');
  await send(server, 'script.cpu{host=a}', START + 10, '', { format: 'folded' });
  assert.deepEqual(await merged(server, { service: 'script' }), BUSY_SUMS);
  assert.deepEqual(await merged(server, { service: 'script', metric: 'alloc_space' }), {
    'main;parse': 4096,
  });
});

test('Push takes protobuf, gzip and JSON, and keeps the good windows of a request', async () => {
  const labels = (host) => ({ __name__: 'process_cpu', service_name: 'pushed', host });
  const replies = [
    await push([[labels('a'), BUSY]]),
    await push(
      [
        [labels('b'), BUSY],
        [labels('a'), BUSY],
      ],
      { pack: zlib.gzipSync },
    ),
    await push([[labels('c'), BUSY]], { json: true }),
  ];
  const said = await Promise.all(
    replies.map(async (reply) => [reply.status, reply.headers.get('Content-Type'), await reply.text()]),
  );
  assert.deepEqual(said, [
    [200, 'application/proto', ''],
    [200, 'application/proto', ''],
    [200, 'application/json', '{}\n'],
  ]);
  const mixed = await push([
    [labels('x'), BUSY.subarray(0, 40)],
    [labels('d'), BUSY],
  ]);
  await assertRefused(mixed, 422, /1 of 2 windows were refused.*cut short/);
  await assertRefused(await push([[{ host: 'a' }, BUSY]]), 400, /needs a name/);
  assert.deepEqual(await merged(server, { service: 'pushed', from: START, until: START + 1 }), {
    'main;parse': 12,
    'main;emit': 16,
  });
  assert.deepEqual((await serviceNamed('pushed')).labels.host, ['a', 'b', 'c', 'd']);
});

test('what is in use is the mean of its windows, and what was allocated is their sum', async () => {
  const types = ['alloc_space/bytes', 'inuse_space/bytes'];
  for (const [index, bytes] of [100, 200, 600].entries())
    await send(server, 'heap', START + 10 * index, pprof([['main;grow', [bytes, bytes]]], { types }));
  assert.deepEqual(await merged(server, { service: 'heap', metric: 'alloc_space' }), { 'main;grow': 900 });
  assert.deepEqual(await merged(server, { service: 'heap', metric: 'inuse_space' }), { 'main;grow': 300 });
});

test("a gauge's chart has the same means as its ranges, however it is filtered or split", async () => {
  const start = Math.floor(START / 60) * 60;
  for (const [host, counts] of [
    ['a', [2, 4, 6]],
    ['b', [10, 10, 10]],
  ])
    for (const [index, count] of counts.entries()) {
      const samples = [
        ['main;idle', [1]],
        ['main;serve', [count], { route: `/${host}` }],
      ];
      await send(
        server,
        `census{host=${host}}`,
        start + 10 * index,
        pprof(samples, { types: ['goroutine/count'] }),
      );
    }
  const chart = async (query) => {
    const { groups } = await server.json(
      `ui/service/chart?service=census&span=${start}:${start + 60}&steps=1&${query}`,
    );
    return Object.fromEntries(groups.map(({ value, totals }) => [value, totals[0]]));
  };
  assert.deepEqual(await chart(''), { '': 8 });
  assert.deepEqual(await chart('split=host'), { a: 5, b: 11 });
  assert.deepEqual(await chart('split=route'), { '': 1, '/a': 4, '/b': 10 });
  assert.deepEqual(await chart('label=route=/a'), { '': 4 });
  assert.deepEqual(await merged(server, { service: 'census', labels: ['route=/a'] }), { 'main;serve': 4 });
});

test("Node's functions keep their names when their lines move", async () => {
  const window = (line) => {
    const files = {
      [`./shop.js:pay:${line}`]: '/srv/shop.js',
      './tax.js:pay:3': '/srv/tax.js',
      './tax.js:(anonymous:L#5:C#6):5': '/srv/tax.js',
      'node:internal/timers:run:504': 'node:internal/timers',
      ':(idle):0': '',
      'other.js:kept:7': '/srv/tax.js',
    };
    return pprof(
      Object.keys(files).map((name) => [name, [1, 1e7]]),
      { files },
    );
  };
  const functions = (line) =>
    JSON.parse(ok(['report', scratchFile('node.pb.gz', window(line)), '--format', 'json'])).functions;
  const names = functions(10).map(({ name }) => name.replace(/ \[.*/, ''));
  assert.deepEqual(names.sort(), ['(anonymous:L#5:C#6)', '(idle)', 'other.js:kept:7', 'pay', 'pay', 'run']);
  const sides = [10, 11].map((line) => scratchFile('node.pb.gz', window(line)));
  const compared = JSON.parse(ok(['diff', ...sides, '--format', 'json'])).functions;
  assert.deepEqual(
    compared.map(({ change }) => change),
    Array(6).fill(0),
  );
});

test('samples that have times are cut by them when asked, and do not overlap within a second', async () => {
  const sample = (seconds, name) =>
    `app 7 ${seconds.toFixed(6)}: 10000000 cpu-clock:\n\t1000 ${name} (/bin/app)\n\n`;
  await send(
    server,
    'timed',
    START,
    [
      [100, 'calm'],
      [104.2, 'spike'],
      [104.7, 'other'],
    ]
      .map((each) => sample(...each))
      .join(''),
  );
  const range = { service: 'timed', metric: 'samples', from: START + 4, until: START + 5 };
  assert.deepEqual(await merged(server, range), {});
  assert.deepEqual(await merged(server, { ...range, by: 'second' }), { spike: 1, other: 1 });
  const file = scratchFile('timed.json', await (await server.fetch('api/merge?service=timed')).text());
  assert.equal(ok(['convert', file, '--range', '4:4.005', '--to', 'folded']), 'spike 1\n');
});

test('a bad window is refused with its cause, and leaves nothing', async () => {
  await send(server, 'picky', START, BUSY);
  const manyLabels = Array.from({ length: 65 }, (_, index) => `k${index}=v`).join();
  const cases = [
    ['picky', now() + 3600, BUSY, {}, 400, /future/],
    ['picky', 5, BUSY, {}, 400, /before the year 2000/],
    ['picky', START, BUSY, { from: 'noon' }, 400, /from must be a Unix time/],
    ['picky', START, BUSY, { until: START - 1 }, 400, /until is before from/],
    ['picky{host}', START, BUSY, {}, 400, /no '='/],
    ['picky{host=a', START, BUSY, {}, 400, /SERVICE\{KEY=VALUE/],
    [`picky{${manyLabels}}`, START, BUSY, {}, 400, /65 labels.*at most 64/],
    ['{host=a}', START, BUSY, {}, 400, /needs a name/],
    ['picky', START, BUSY.subarray(0, 60), {}, 422, /cut short/],
    ['picky', START, 'hello', { format: 'pprof' }, 422, /pprof|protobuf/],
    [
      'picky',
      START,
      'main;a 1\nmain;b 2\nmain;c x\nmain;d 1\n',
      { format: 'folded' },
      422,
      /line 3|could not be read/,
    ],
    ['picky', START, BUSY, { format: 'jfr' }, 422, /'jfr' is not read/],
    [
      'picky',
      START,
      pprof([['main', [1]]], { types: ['cpu/bytes'] }),
      {},
      400,
      /'cpu' is a sum of nanoseconds/,
    ],
    ['picky', START, Buffer.alloc(2 << 20), {}, 413, /--max-window/],
    ['picky', START, zlib.gzipSync('main 1\n'.repeat(1e6)), {}, 413, /decompressed.*--max-window/],
  ];
  for (const [name, start, body, more, status, reason] of cases)
    await assertRefused(await ingest(server, name, start, body, more), status, reason);
  assert.deepEqual(await merged(server, { service: 'picky', from: 0, until: now() + 7200 }), BUSY_SUMS);
});

test('a question about windows is refused with its cause', async () => {
  await send(server, 'asked', START, BUSY);
  const cases = [
    ['', 400, /name a service/],
    ['service=nobody', 404, /'nobody' has no windows/],
    ['service=asked&metric=heat', 400, /no metric 'heat'; it has cpu, samples/],
    [`service=asked&from=${START * 1000}`, 400, /Unix seconds/],
    ['service=asked&from=2026-03-02T14:05', 400, /with its zone/],
    ['service=asked&from=2026-02-30T14:05Z', 400, /with its zone/],
    ['service=asked&from=9&until=8', 400, /ends before it begins/],
    ['service=asked&label=host', 400, /KEY=VALUE/],
    ['service=asked&to=png', 400, /not a format/],
  ];
  for (const [query, status, reason] of cases)
    await assertRefused(await server.fetch(`api/merge?${query}`), status, reason);
});

test('a range comes in every format, and a snapshot holds only that range', async () => {
  await send(server, 'frozen{host=a}', START, BUSY);
  await send(server, 'frozen{host=secret-host}', START, pprof([['main;secret_function', [1, 1e7]]]));
  const range = `service=frozen&label=host=a&from=${START}&until=${START + 10}`;
  for (const to of ['json', 'pprof', 'speedscope', 'callgrind', 'svg', 'html', 'dot']) {
    const reply = await server.fetch(`api/merge?${range}&to=${to}`);
    const file = scratchFile(`merged.${to}`, Buffer.from(await reply.arrayBuffer()));
    assert.equal(reply.status, 200, to);
    if (!/svg|html|dot/.test(to)) assert.match(ok(['report', file]), /57\.1%.*emit/, to);
  }
  const entry = await server.json(`api/snapshots?${range}`, 'POST');
  await send(server, 'frozen{host=a}', START + 1, BUSY);
  assert.deepEqual([entry.total, entry.pinned], [7e7, true]);
  assert.match(entry.name, /^frozen, host=a, \d{4}-/);
  const stranger = (path) => fetch(server.url + path);
  assert.doesNotMatch(await (await stranger(`api/profiles/${entry.id}/raw`)).text(), /secret/);
  assert.equal((await (await stranger(`ui/p/${entry.id}/graph`)).json()).total, 7e7);
  assert.equal((await stranger(`api/merge?${range}`)).status, 401);
});
