// Runs the binary on a pseudo-terminal, through util-linux's `script`.
import { execFileSync } from 'node:child_process';
import { binary, environment } from './fireside.mjs';

const quoted = (word) => `'${word.replaceAll('\'', '\'\\\'\'')}'`;

/** What `fireside ARGS` shows on a terminal of that width, with no colour and no messages. */
export function onTerminal(args, columns) {
  const command = `stty cols ${columns}; ${[binary, ...args].map(quoted).join(' ')} 2>/dev/null`;
  const env = { ...environment, NO_COLOR: '1', SHELL: '/bin/sh' };
  const shown = execFileSync('script', ['-qec', command, '/dev/null'], { encoding: 'utf8', env });
  return shown.replaceAll('\r', '');
}
