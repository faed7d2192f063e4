// The public API, the pages' heads and the assets.
import assert from 'node:assert/strict';
import test from 'node:test';
import zlib from 'node:zlib';
import { filesBelow, foldedStacks, sendRaw, serverFor } from '../support/server.mjs';

const SMALL = 'main;parse 3\nmain;emit 4\n';
const UNKNOWN = '0'.repeat(32);
const post = (server, body, query = '') => server.fetch(`api/profiles${query}`, { method: 'POST', body });

test('an upload comes back byte for byte, and a retry keeps its id', async (t) => {
  const server = await serverFor(t);
  const bytes = zlib.gzipSync(SMALL);
  const first = await post(server, bytes, '?name=a+b%2Fc&label=x=1=2&label=branch%3Dmain');
  const entry = await first.json();
  assert.equal(first.status, 201);
  assert.match(entry.id, /^[0-9a-f]{32}$/);
  assert.equal(entry.url, `${server.url}p/${entry.id}`);
  assert.deepEqual([entry.name, entry.labels, entry.total], ['a b/c', { branch: 'main', x: '1=2' }, 7]);

  const again = await post(server, bytes, '?label=branch=main&label=x=1=2&name=a%20b/c');
  assert.deepEqual([again.status, (await again.json()).id], [200, entry.id]);
  const raw = await server.fetch(`api/profiles/${entry.id}/raw`);
  assert.match(raw.headers.get('content-disposition'), /^attachment; filename="a b_c.profile"/);
  assert.deepEqual(Buffer.from(await raw.arrayBuffer()), bytes);
});

test('entries share their bytes, which go with the last of them', async (t) => {
  const server = await serverFor(t);
  const ids = [await server.upload(SMALL, { name: 'one' }), await server.upload(SMALL, { name: 'two' })];
  const stored = () => filesBelow(server.dir).filter((file) => /^(blobs|cache)\//.test(file)).length;
  assert.equal(stored(), 2);
  await server.json(`ui/p/${ids[0]}/graph`);
  await server.json(`api/profiles/${ids[0]}`, 'DELETE');
  for (const path of ['p/ID', 'api/profiles/ID', 'api/profiles/ID/raw', 'ui/p/ID/graph']) {
    assert.equal((await server.fetch(path.replace('ID', ids[0]))).status, 404, path);
  }
  assert.equal((await server.json(`ui/p/${ids[1]}/graph`)).total, 7);
  await server.json(`api/profiles/${ids[1]}`, 'DELETE');
  assert.equal(stored(), 0);
});

test('bad requests get their status and a reason, and leave nothing behind', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(SMALL);
  const form = new FormData();
  form.set('file', new Blob([SMALL]));
  const cases = [
    ['POST', 'api/profiles', '', 422, /empty/],
    ['POST', 'api/profiles', 'dear reader', 422, /not a profile/],
    ['POST', 'api/profiles', '{"format":"fireside","version":99,"chunks":[]}', 422, /version 99/],
    ['POST', 'api/profiles', form, 422, /not a form/],
    ['POST', 'api/profiles?label=plain', SMALL, 400, /KEY=VALUE/],
    ['POST', 'api/profiles?from=../x', SMALL, 400, /format/],
    ['POST', 'api/profiles?from=nonesuch', SMALL, 400, /nonesuch/],
    ['POST', 'api/profiles?name=a%00b', SMALL, 400, /NUL/],
    ['POST', `api/profiles?name=${'n'.repeat(501)}`, SMALL, 400, /500 bytes/],
    ['GET', 'api/profiles?limit=-1', undefined, 400, /limit/],
    ['GET', 'api/profiles?sort=colour', undefined, 400, /sort takes/],
    ['PUT', 'api/profiles', SMALL, 405, /POST, GET/],
    ['PATCH', `api/profiles/${id}`, '{"name":', 400, /not JSON/],
    ['PATCH', `api/profiles/${id}`, '{"nmae":"x"}', 400, /did you mean 'name'/],
    ['PATCH', `api/profiles/${id}`, '{"labels":{"a":1}}', 400, /string/],
    ['PATCH', `api/profiles/${id}`, ' '.repeat(1 << 20), 413, /256 KiB/],
    ['POST', `api/profiles/${id}/notes`, '{"text":" "}', 400, /needs text/],
    ['POST', `api/profiles/${id}/notes`, '{"text":"x","view":"https://elsewhere"}', 400, /view/],
    ['DELETE', `api/profiles/${UNKNOWN}`, undefined, 404, /no profile/],
    ['GET', `ui/diff/${id}/${id},${UNKNOWN}/meta`, undefined, 404, /no profile/],
    ['GET', `ui/p/${id}/graph?metric=nonesuch`, undefined, 400, /nonesuch/],
    ['GET', 'assets/..%2F..%2Fserver%2Fmain.c', undefined, 404, /asset/],
  ];
  for (const [method, path, body, status, reason] of cases) {
    const reply = await server.fetch(path, { method, body });
    assert.equal(reply.status, status, `${method} ${path}`);
    assert.match((await reply.json()).error, reason);
  }
  assert.equal((await server.json('api/profiles')).total, 1);
  assert.equal(filesBelow(`${server.dir}/blobs`).length, 1);
  assert.deepEqual(filesBelow(`${server.dir}/drafts`), []);
});

test('the list is searched, filtered, sorted and paged', async (t) => {
  const server = await serverFor(t);
  await server.upload(SMALL, { name: 'beta 100%', labels: { branch: 'main', os: 'linux' } });
  await server.upload(foldedStacks(9), { name: 'Gamma', labels: { branch: 'fix' } });
  const alpha = await server.upload(SMALL, { name: 'alpha' });
  const names = async (query) =>
    (await server.json(`api/profiles?${query}`)).profiles.map(({ name }) => name);
  const cases = {
    '': ['alpha', 'Gamma', 'beta 100%'],
    'sort=name': ['alpha', 'beta 100%', 'Gamma'],
    'sort=size&limit=1': ['Gamma'],
    'order=asc&offset=1&limit=1': ['Gamma'],
    'label=branch': ['Gamma', 'beta 100%'],
    'label=branch=main&label=os=linux': ['beta 100%'],
    'label=branch=main&label=os=bsd': [],
    'q=GAM+branch=fi': ['Gamma'],
    'q=%25': ['beta 100%'],
    "q='+OR+1=1": [],
    'name=gamma': [],
  };
  for (const [query, expected] of Object.entries(cases))
    assert.deepEqual(await names(query), expected, query);

  await server.json(`api/profiles/${alpha}`, 'PATCH', { name: 'zeta', labels: { branch: 'fix' } });
  assert.deepEqual(await names('label=branch=fix'), ['zeta', 'Gamma']);
  await server.json(`ui/trash/${alpha}`, 'PUT');
  assert.deepEqual(await names('label=branch=fix'), ['Gamma']);
  assert.equal((await server.fetch(`ui/p/${alpha}/meta`)).status, 404);
  await server.json(`ui/trash/${alpha}`, 'DELETE');
  assert.deepEqual((await server.json('ui/library?q=zeta')).labels, [
    { key: 'branch', value: 'fix', count: 1 },
  ]);
});

test('notes belong to one profile', async (t) => {
  const server = await serverFor(t);
  const [id, other] = [await server.upload(SMALL), await server.upload(SMALL, { name: 'other' })];
  const notes = `api/profiles/${id}/notes`;
  const note = await server.json(notes, 'POST', { text: 'slow', function: 'parse', view: '?invert=1' });
  const astray = await server.fetch(`api/profiles/${other}/notes/${note.id}`, { method: 'DELETE' });
  assert.equal(astray.status, 404);
  await server.json(`${notes}/${note.id}`, 'PATCH', { text: 'slower' });
  assert.deepEqual((await server.json(notes)).notes, [{ ...note, text: 'slower' }]);
  await server.json(`${notes}/${note.id}`, 'DELETE');
  assert.equal((await server.json(`api/profiles/${id}`)).notes, 0);
});

test('a name stays text in the page, in headers and in the log', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload('main;<i>"hot" 3\n', { name: '"><script>é</script>\r\nX-Added: 1' });
  const page = await server.fetch(`p/${id}`);
  const html = await page.text();
  assert.match(html, /<meta property="og:title" content="&quot;&gt;&lt;script&gt;é/);
  assert.match(html, /og:description" content="3 samples · most in &lt;i&gt;&quot;hot&quot; \(100%\)"/);
  assert.match(page.headers.get('content-security-policy'), /^default-src 'none'; script-src 'self';/);
  for (const path of [`api/profiles/${id}/raw`, `ui/p/${id}/export?to=svg`]) {
    const { headers, status } = await server.fetch(path);
    assert.equal(status, 200);
    assert.match(headers.get('content-disposition'), /^attachment; filename="[^"]*"; filename\*=\S+$/);
    assert.deepEqual([headers.get('x-added'), headers.get('x-content-type-options')], [null, 'nosniff']);
  }
  await sendRaw(server.url, 'GET /\x1b[2J', 'Host: localhost');
  await server.stop();
  assert.ok(server.log().includes(`GET /p/${id.slice(0, 6)}... 200`));
  assert.ok(!server.log().includes(id) && !server.log().includes('\x1b'));
});

test('assets and answers are compressed, and the same either way', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(foldedStacks(500));
  for (const path of ['assets/profile/main.css', `ui/p/${id}/graph`, `ui/p/${id}/graph`]) {
    const packed = await server.fetch(path);
    const plain = await server.fetch(path, { headers: { 'Accept-Encoding': 'identity' } });
    assert.deepEqual(
      [packed, plain].map(({ headers }) => headers.get('content-encoding')),
      ['gzip', null],
    );
    assert.equal(await packed.text(), await plain.text());
  }
  const etag = (await server.fetch('assets/profile/main.js', { method: 'HEAD' })).headers.get('etag');
  const again = await server.fetch('assets/profile/main.js', { headers: { 'If-None-Match': etag } });
  assert.equal(again.status, 304);
});

test('a page needs one script and one style sheet, which import nothing more', async (t) => {
  const server = await serverFor(t);
  const id = await server.upload(foldedStacks(5));
  for (const page of ['', 'sign-in', `p/${id}`, `diff/${id}/${id}`]) {
    const paths = (await (await server.fetch(page)).text()).match(/assets\/\S+\.(js|css)/g);
    assert.equal(paths.length, 2, page);
    for (const path of paths) {
      const reply = await server.fetch(path);
      assert.equal(reply.status, 200, path);
      assert.doesNotMatch(await reply.text(), /^@?import |await import\(/m, path);
    }
  }
});
