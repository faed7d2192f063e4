// Boots a Linux guest under QEMU, with no disk and no network, runs commands in it, and brings back
// what they printed and wrote. The roots and kernels are those of tests/guests/rules.mk.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { root, scratch } from './fireside.mjs';

const MACHINES = {
  // With -icount, time in the guest is a count of its instructions, so the host's load changes nothing.
  arm64: {
    qemu: 'qemu-system-aarch64',
    options: '-M virt -cpu max,pauth-impdef=on,sve256=on -smp 1 -icount shift=2,sleep=off -seed 1',
    console: 'ttyAMA0',
  },
  // With a thread for each CPU, QEMU can run code that the kernel has patched since, and crash it.
  amd64: {
    qemu: 'qemu-system-x86_64',
    options: '-accel tcg,thread=single -cpu max -smp 2',
    console: 'ttyS0',
  },
};

const INIT = `#!/bin/busybox sh
/bin/busybox mkdir -p /proc /sys /dev /etc /tmp /out /busybox
/bin/busybox --install -s /busybox
export PATH=/guest:/usr/bin:/busybox HOME=/tmp
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
mkdir /dev/shm; chmod 755 /; chmod 1777 /tmp /out /dev/shm
printf 'root:x:0:0::/tmp:/busybox/sh\\nuser:x:1000:1000::/tmp:/busybox/sh\\n' >/etc/passwd
printf 'root:x:0:\\nuser:x:1000:\\n' >/etc/group
ip link set lo up
cd /out
while read -r name user; do
  echo "step $name"
  su -p -s /busybox/sh "$user" -c "PATH=$PATH; . /steps/$name" </dev/null >"$name.stdout" 2>"$name.stderr"
  echo $? >"$name.status"
done </steps/.order
dmesg -n 1
echo BEGIN-RESULTS; tar -c . | gzip -1 | base64; echo END-RESULTS
reboot -f
`;

// What only a compiler or a reader needs.
const LEFT_OUT = "'(' -path ./usr/include -o -path ./usr/share -o -name '*.a' -o -name gconv ')' -prune";

function appendArchive(folder, file) {
  const script = `find . ${LEFT_OUT} -o -print0 | cpio -0 -o -H newc -R 0:0 --quiet >>"$0"`;
  const { status, stderr } = spawnSync('sh', ['-c', script, file], { cwd: folder, encoding: 'utf8' });
  assert.equal(status, 0, `cannot archive ${folder}: ${stderr}`);
}

const rootFolder = (name) => path.join(root, 'build/roots', name);

function makeInitramfs(roots, files, steps) {
  const own = scratch();
  for (const folder of ['guest', 'steps']) fs.mkdirSync(path.join(own, folder));
  fs.writeFileSync(path.join(own, 'init'), INIT, { mode: 0o755 });
  for (const [name, source] of Object.entries(files)) {
    fs.cpSync(path.resolve(root, source), path.join(own, 'guest', name), { recursive: true });
  }
  let order = '';
  for (const [name, step] of Object.entries(steps)) {
    assert.match(name, /^\w[\w.-]*$/);
    fs.writeFileSync(path.join(own, 'steps', name), `${step.root ?? step}\n`);
    order += `${name} ${step.root ? 'root' : 'user'}\n`;
  }
  fs.writeFileSync(path.join(own, 'steps/.order'), order);
  const file = path.join(scratch(), 'initramfs.cpio');
  for (const folder of [...roots.map(rootFolder), own]) appendArchive(folder, file);
  return file;
}

/**
 * Runs the steps in order, each a shell script in the folder /out: a string as an unprivileged user,
 * or { root: string }. `roots` are laid over one another, and one must hold busybox-static. `files`
 * maps names in /guest, which is on the PATH, to files here. `options` are more of QEMU's, and win.
 * Returns { step(name): { status, stdout, stderr }, file(name): the path of a file left in /out }.
 */
export function runInGuest({ architecture, kernel, roots, files = {}, steps, options = [], append = '' }) {
  const machine = MACHINES[architecture];
  const { stdout, stderr, error } = spawnSync(
    machine.qemu,
    [
      ...`${machine.options} -m 1536 -nodefaults -nic none -display none -serial stdio -no-reboot`.split(' '),
      ...['-kernel', path.join(rootFolder(kernel), 'vmlinuz'), '-initrd', makeInitramfs(roots, files, steps)],
      ...['-append', `console=${machine.console} quiet panic=-1 no_timer_check ${append}`, ...options],
    ],
    { encoding: 'latin1', maxBuffer: 1 << 28, timeout: 20 * 60_000, stdio: ['ignore', 'pipe', 'pipe'] },
  );
  const [, packed] = stdout?.match(/BEGIN-RESULTS([^]*)END-RESULTS/) ?? [];
  assert.ok(packed, `the guest did not finish: ${error ?? stderr}\n${stdout?.slice(-4000)}`);

  const results = scratch();
  const unpacked = spawnSync('tar', ['-xz', '-C', results], { input: Buffer.from(packed, 'base64') });
  assert.equal(unpacked.status, 0, `the guest's results are damaged: ${unpacked.stderr}`);
  const file = (name) => path.join(results, name);
  const text = (name) => fs.readFileSync(file(name), 'utf8');
  const step = (name) => ({
    status: Number(text(`${name}.status`)),
    stdout: text(`${name}.stdout`),
    stderr: text(`${name}.stderr`),
  });
  return { step, file };
}
