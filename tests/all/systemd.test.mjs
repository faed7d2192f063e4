// The two units that are shipped, under a real systemd and with their sandboxes, set up as the docs say.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import { binary, scratchFile } from '../support/fireside.mjs';
import { runInGuest } from '../support/guest.mjs';
import { stacks, weight } from '../support/recording.mjs';

// A sandbox cannot be made on the kernel's first root, so this moves to another. systemd then runs the
// guest's usual /init as a service, less the mounts that it has made itself.
const BOOT = `#!/bin/busybox sh
cd /; busybox mkdir /new; busybox mount -t tmpfs -o mode=755 root /new
for name in *; do [ $name = new ] || busybox cp -a $name /new/; done
cd /new; busybox mkdir -p etc/systemd/system dev proc sys run tmp var/tmp var/lib
busybox cp -n guest/lib/* usr/lib/x86_64-linux-gnu/; busybox cp guest/fireside usr/bin/
busybox cp guest/*.service etc/systemd/system/
busybox sed -i '/^mount /d' init
exec busybox switch_root /new /lib/systemd/systemd --unit=steps.service --show-status=false
`;
const STEPS_UNIT = '[Service]\nExecStart=/init\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n';
const SHOP_UNIT = '[Service]\nExecStart=/guest/crowd 1 3600000\nUser=user\nNice=19\n';

const ask = (route) =>
  `wget -q -O - --header 'Authorization: Bearer secret' 'http://127.0.0.1:3473/${route}'`;
const orLog = (script) => ({ root: `(set -e; ${script}) || { journalctl -n 60 >&2; exit 1; }` });
const patiently = (script) => `n=0; until ${script}; do [ $((n += 1)) -lt 300 ]; sleep 1; done`;
const MERGE = ask('api/merge?service=shop&to=folded');

const steps = {
  serve: orLog(`mkdir -p /etc/fireside /etc/default; echo secret >/etc/fireside/token
    systemctl start fireside; ${patiently(ask('api/profiles'))}`),
  watch: orLog(`cp /etc/fireside/token /etc/fireside/watch-token
    printf 'FIRESIDE_SERVER=http://127.0.0.1:3473\\nFIRESIDE_WATCH_FLAGS=--window 2\\n' >/etc/default/fireside-watch
    systemctl start shop fireside-watch@shop; ${patiently(`${MERGE} | grep -q stay_busy`)}
    systemctl stop fireside-watch@shop shop`),
  restart: orLog(
    `systemctl restart fireside; ${patiently(`${MERGE} >shop.folded`)}; systemctl stop fireside`,
  ),
  results: { root: 'systemctl show -P Result fireside fireside-watch@shop' },
};

const skip = os.arch() !== 'x64' && 'the guest runs programs that are built here, for x86-64';

test('a service is watched into a server that keeps it across a restart', { skip }, () => {
  const libraries = execFileSync('ldd', [binary], { encoding: 'utf8' }).match(/(?<==> )\S+/g);
  const boot = scratchFile('boot', BOOT);
  fs.chmodSync(boot, 0o755);
  const files = {
    boot,
    fireside: binary,
    crowd: 'build/workloads/crowd',
    'steps.service': scratchFile('unit', STEPS_UNIT),
    'shop.service': scratchFile('unit', SHOP_UNIT),
    'fireside.service': 'server/fireside.service',
    'fireside-watch@.service': 'server/fireside-watch@.service',
    ...Object.fromEntries(libraries.map((file) => [`lib/${path.basename(file)}`, fs.realpathSync(file)])),
  };
  const append = 'rdinit=/guest/boot systemd.firstboot=off';
  const machine = { architecture: 'amd64', kernel: 'linux-6.12', append };
  const guest = runInGuest({ ...machine, roots: ['systemd'], files, steps });
  for (const name of Object.keys(steps)) assert.equal(guest.step(name).status, 0, guest.step(name).stderr);
  assert.deepEqual(guest.step('results').stdout.match(/\S+/g), ['success', 'success']);
  assert.ok(weight(stacks(guest.file('shop.folded')), 'stay_busy') > 0);
});
