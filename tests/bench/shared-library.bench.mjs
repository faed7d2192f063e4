// The library and its search with a million entries in PostgreSQL, beside a thousand.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { launchBrowser, waitUntil, withPage } from '../support/browser.mjs';
import { foldedStacks } from '../support/server.mjs';
import { startServices } from '../support/services.mjs';

const FILES = 20;
const commitOf = (number) =>
  createHash('md5')
    .update(`${number >> 2}`)
    .digest('hex')
    .slice(0, 12);

/** Whichever library they are asked of, these match a full page, or the same few entries. */
const QUERIES = {
  'the first page': '',
  'by name': 'sort=name',
  'a common word': 'q=nightly',
  'two words': 'q=nightly+branch-3',
  'a commit': `q=${commitOf(500)}`,
  'a word that is nowhere': 'q=zebra',
  'a label': 'label=branch%3Dbranch-3',
  'a commit’s label': `label=commit%3D${commitOf(500)}`,
};

/** Uploading so many would take hours, so copies of a few uploads are inserted, and indexed afterwards. */
const copies = (count) => `
  SET maintenance_work_mem = '1GB'; SET work_mem = '256MB';
  BEGIN;
  CREATE TEMP TABLE rebuild AS
    SELECT format('DROP INDEX %s', indexrelid::regclass) AS down, pg_get_indexdef(indexrelid) AS up
      FROM pg_index WHERE NOT indisunique
        AND indrelid::regclass::text IN ('profiles', 'labels', 'label_counts')
    UNION ALL SELECT format('ALTER TABLE labels DROP CONSTRAINT %s', conname),
        format('ALTER TABLE labels ADD CONSTRAINT %s %s', conname, pg_get_constraintdef(oid))
      FROM pg_constraint WHERE conrelid = 'labels'::regclass;
  SELECT down FROM rebuild \\gexec
  INSERT INTO profiles (id, digest, format, size, created_ms, name, labels, about, search)
    SELECT md5('id' || n), digest, format, size, created_ms - (${count} - n) * 8640::bigint, job,
        format('{"branch":"%s","commit":"%s"}', branch, commit), about,
        format('%s %s branch=%s commit=%s', job, about, branch, commit)
      FROM generate_series(${FILES + 1}, ${count}) AS n JOIN profiles ON number = 1 + n % ${FILES},
        LATERAL (SELECT (ARRAY['nightly', 'deploy'])[1 + n % 2] || ' job-' || n % 201 AS job,
          'branch-' || n % 7 AS branch, left(md5((n / 4)::text), 12) AS commit) AS made
      ORDER BY n;
  INSERT INTO labels SELECT key, value, number FROM profiles, json_each_text(labels::json);
  INSERT INTO label_counts SELECT key, value, count(*) FROM labels GROUP BY key, value;
  UPDATE counters SET value = ${count} WHERE name = 'profiles';
  SELECT up FROM rebuild \\gexec
  COMMIT;
  VACUUM ANALYZE profiles, contents, labels, label_counts, counters, notes;`;

async function serverOf(store, count) {
  const first = await store.start(['--quiet']);
  for (let file = 0; file < FILES; file++) await first.upload(foldedStacks(60, `run${file}`));
  await first.stop();
  store.sql(copies(count));
  const server = await store.start(['--quiet']);
  assert.equal((await server.json('ui/library')).total, count);
  return server;
}

async function ask(server, query) {
  const start = performance.now();
  const { profiles } = await server.json(`ui/library?${query}`);
  return { seconds: (performance.now() - start) / 1000, rows: profiles.length };
}

async function show(browser, server, query) {
  const shownAt = () => performance.getEntriesByName('library-shown')[0]?.startTime;
  const use = (page) => waitUntil(page, shownAt).then(() => page.evaluate(shownAt));
  return { seconds: (await withPage(browser, `${server.url}?${query}`, use)) / 1000 };
}

export default async function (bench) {
  const services = await startServices(['max_wal_size=8GB']);
  const many = await serverOf(services.createStore(), bench.samples);
  const few = await serverOf(services.createStore(), 1000);
  async function compare(title, measure, repeats) {
    const results = await bench.race(
      title,
      { few: () => measure(few), many: () => measure(many) },
      { repeats },
    );
    assert.equal(results.many.rows, results.few.rows, title);
    const slowdown = results.many.seconds / results.few.seconds;
    bench.target(`${title} with ${bench.samples} entries, against 1000`, slowdown, { atMost: 2 });
  }
  for (const [title, query] of Object.entries(QUERIES))
    await compare(`the answer for ${title}`, (server) => ask(server, query), 41);
  const browser = await launchBrowser();
  await compare('the library page', (server) => show(browser, server, ''), 7);
  await compare('the page of a search', (server) => show(browser, server, QUERIES['a commit']), 7);
  await Promise.all([browser.close(), few.stop(), many.stop()]);
  await services.stop();
}
