// A path names a box by the keys of the boxes below the root, joined by ".", with KEY*N for N in a row.

/** The deepest stack that a profile may hold. */
const LONGEST_PATH = 100_000;

/** @param {string[]} keys */
export function pathFromKeys(keys) {
  const steps = [];
  for (let first = 0, end = 0; first < keys.length; first = end) {
    while (keys[end] === keys[first]) end++;
    steps.push(end - first > 1 ? `${keys[first]}*${end - first}` : keys[first]);
  }
  return steps.join('.');
}

/** @param {string} path */
export function keysOfPath(path) {
  /** @type {string[]} */
  const keys = [];
  for (const step of path ? path.split('.') : []) {
    const [key, times] = step.split('*');
    for (let left = Number(times) || 1; left > 0 && keys.length <= LONGEST_PATH; left--) keys.push(key);
  }
  return keys;
}
