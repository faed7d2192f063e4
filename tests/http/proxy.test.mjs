// The server as teams deploy it: with TLS of its own, and under a path behind nginx.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import test from 'node:test';
import { graphDrawn, launchBrowser, withPage } from '../support/browser.mjs';
import { root, scratch, scratchFile } from '../support/fireside.mjs';
import { eventually, foldedStacks, listenFor, runAsync, serverFor } from '../support/server.mjs';

const TOKEN = 'correct-horse-battery-staple';

test('TLS serves, and push checks the certificate', async (t) => {
  const [certificate, key] = ['certificate', 'key'].map((name) => `${scratch()}/${name}`);
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test';
  const files = ['-addext', 'subjectAltName=IP:127.0.0.1', '-out', certificate, '-keyout', key];
  execFileSync('openssl', [...request.split(' '), ...files], { stdio: 'ignore' });
  const server = await serverFor(t, ['--tls-cert', certificate, '--tls-key', key, '--max-upload', '1M']);
  const push = (lines, ...flags) =>
    runAsync(['push', scratchFile('a.folded', foldedStacks(lines)), '--server', server.url, ...flags]);
  assert.match((await push(3)).stderr, /certificate.*--cacert/);
  assert.match((await push(3, '--cacert', certificate)).stdout, /^https:\/\/127\.0\.0\.1:\d+\/p\/\w+\n$/);
  assert.match((await push(50_000, '--cacert', certificate)).stderr, /--max-upload/);
});

/** Runs nginx with the deployment guide's own `location`, on a Unix socket since it cannot take port 0. */
async function startNginx(t, socket, upstream) {
  const folder = scratch();
  const guide = fs.readFileSync(`${root}/docs/deployment.md`, 'utf8');
  const location = guide
    .match(/location \/fireside\/ \{[^}]*\}/)[0]
    .replace('http://127.0.0.1:3473', upstream);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${folder};`,
  );
  fs.writeFileSync(
    `${folder}/nginx.conf`,
    `daemon off; master_process off; pid ${folder}/pid; events {}
     http { access_log off; ${temporary.join(' ')} server { listen unix:${socket}; ${location} } }`,
  );
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn('nginx', ['-e', 'stderr', '-c', `${folder}/nginx.conf`], { env, stdio: 'inherit' });
  t.after(() => nginx.kill('SIGKILL'));
  await eventually(() => fs.existsSync(socket));
}

test('--base-url works under a path behind nginx, whether or not nginx strips it', async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  for (const stripping of ['', '/']) {
    const socket = `${scratch()}/socket`;
    const relay = net.createServer((client) => {
      const inner = net.connect(socket);
      client
        .on('error', () => {})
        .pipe(inner.on('error', () => {}))
        .pipe(client);
    });
    const base = `${await listenFor(t, relay)}/fireside`;
    const server = await serverFor(t, ['--base-url', `${base}/`, '--private'], { token: TOKEN });
    await startNginx(t, socket, server.url.slice(0, -1) + stripping);

    // More than nginx takes by default.
    const file = scratchFile('behind.folded', foldedStacks(40_000));
    const { stdout, stderr } = await runAsync(['push', file], {
      FIRESIDE_SERVER: base,
      FIRESIDE_TOKEN: TOKEN,
    });
    assert.ok(stdout.startsWith(`${base}/p/`), stderr);
    await withPage(browser, stdout.trim(), async (page) => {
      const strays = [];
      page.on('request', (request) => request.url().startsWith(`${base}/`) || strays.push(request.url()));
      await page.getByLabel('Token').fill(TOKEN);
      await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
      await graphDrawn(page);
      await page.getByRole('link', { name: 'Fireside' }).click();
      await page.getByRole('link', { name: 'behind.folded' }).waitFor();
      assert.deepEqual(strays, []);
    });
  }
});
