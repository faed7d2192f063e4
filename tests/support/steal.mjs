// On a virtual machine perf's clock runs on while the host has taken the CPU, but the kernel leaves that
// time out of a thread's own. So samples may exceed the CPU time by as much as was stolen meanwhile.
import fs from 'node:fs';

const MS_PER_TICK = 10;
const stolenMs = () => MS_PER_TICK * Number(fs.readFileSync('/proc/stat', 'utf8').split(/\s+/)[8]);

/** Call it before recording. What it returns takes from an excess what has been stolen since, and no more. */
export function stealMeter() {
  const before = stolenMs();
  return (sampledMs, cpuMs) => sampledMs - Math.min(Math.max(sampledMs - cpuMs, 0), stolenMs() - before);
}
