// Both ways of installing give an ordinary user the main job, with the checkout gone.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import test from 'node:test';
import { environment, root, scratch } from '../support/fireside.mjs';

const nobody = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};
const env = { ...environment, MAKEFLAGS: '', MAKELEVEL: '0', PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const sh = (script, options) =>
  execFileSync('sh', ['-ec', script], { encoding: 'utf8', env, stdio: 'pipe', ...options });

/** Installs the committed tree both ways, from a clone that it then removes. */
function install() {
  const cwd = scratch();
  sh(
    `git -c safe.directory='*' clone -q 'file://${root}' clone
     make -C clone CFLAGS=-O0 install PREFIX=/opt/fireside DESTDIR="$PWD/staged"
     make -C clone CFLAGS=-O0 deb
     mv clone/build/fireside_*.deb fireside.deb
     git -C clone rev-parse --short=12 HEAD >commit
     rm -rf clone
     mkdir -p system/var/lib/dpkg
     dpkg --root=system --log=dpkg.log --force-not-root --force-depends -i fireside.deb`,
    { cwd },
  );
  return cwd;
}

async function doTheMainJob(prefix) {
  const cwd = scratch();
  fs.copyFileSync(path.join(root, 'build/demo/logjob'), path.join(cwd, 'logjob'));
  const own = { PATH: `${prefix}/bin:/usr/bin:/bin`, HOME: cwd };
  const options = { cwd, env: own, ...nobody };
  sh('for run in before after; do fireside record -o $run.json -- ./logjob $run; done', options);
  const { functions } = JSON.parse(sh('fireside diff before.json after.json --format json', options));
  assert.equal(functions.find(({ name }) => name === 'crc_bits').verdict, 'faster');

  const flags = ['--no-browser', '--listen', '127.0.0.1:0'];
  const server = spawn(`${prefix}/bin/fireside`, ['open', 'after.json', ...flags], options);
  try {
    const [url] = await once(readline.createInterface(server.stdout), 'line');
    const script = (await (await fetch(url)).text()).match(/src="(assets\/[^"]+)"/)[1];
    assert.equal((await fetch(new URL(`/${script}`, url))).status, 200);
    const graph = await (await fetch(`${url.replace('/p/', '/ui/p/')}/graph`)).json();
    assert.ok(graph.subjects.name.includes('find_route'));
  } finally {
    server.kill();
    await once(server, 'close');
  }
}

const skip = fs.existsSync(path.join(root, '.git')) ? false : 'not a git checkout';

test('installing', { skip }, async (t) => {
  const cwd = install();
  const has = (file) => assert.ok(fs.existsSync(path.join(cwd, file)), file);

  await t.test('make install honours PREFIX and DESTDIR', async () => {
    const shared = [
      'man/man1/fireside.1',
      'bash-completion/completions/fireside',
      'zsh/site-functions/_fireside',
    ];
    for (const file of ['include/fireside.h', ...shared.map((name) => `share/${name}`)]) {
      has(`staged/opt/fireside/${file}`);
    }
    const commit = fs.readFileSync(path.join(cwd, 'commit'), 'utf8').trim();
    assert.ok(sh('staged/opt/fireside/bin/fireside --version', { cwd }).includes(`commit ${commit})`));
    await doTheMainJob(path.join(cwd, 'staged/opt/fireside'));
  });

  await t.test('the package names its libraries, and leaves its unit disabled', async () => {
    const depends = sh('dpkg-deb --field fireside.deb Depends', { cwd });
    for (const name of ['libmicrohttpd12', 'libjansson4', 'libunwind8', 'libdw1', 'libsqlite3-0']) {
      assert.ok(depends.includes(name), name);
    }
    has('system/lib/systemd/system/fireside.service');
    has('system/lib/systemd/system/fireside-watch@.service');
    assert.ok(!fs.existsSync(path.join(cwd, 'system/etc')));
    assert.equal(sh('dpkg-deb --ctrl-tarfile fireside.deb | tar t', { cwd }), './\n./control\n');
    await doTheMainJob(path.join(cwd, 'system/usr'));
  });
});
