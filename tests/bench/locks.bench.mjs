// What --locks costs beside wall mode, on threads that fight over one mutex.
import { scratch } from '../support/fireside.mjs';
import { commandLine, unprivileged, workload } from '../support/recording.mjs';

export default async function (bench) {
  const asUser = { cwd: scratch(), ...unprivileged };
  const job = [workload('contended'), '8', bench.quick ? '200' : '1000'];
  const record = (...flags) => bench.measure(commandLine(['record', ...flags, '--', ...job]), asUser);
  // The machine's speed drifts by more than the difference, so the runs are paired.
  const paired = () => {
    const wall = record('--mode', 'wall');
    const locks = record('--locks');
    return { ...locks, ratio: locks.seconds / wall.seconds };
  };
  const times = await bench.race(
    '8 threads on one mutex',
    { '--locks': paired },
    { repeats: bench.quick ? 2 : 11 },
  );
  bench.target('--locks, beside --mode wall', times['--locks'].ratio, { atMost: 1.05 });
}
