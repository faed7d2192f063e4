// Labels as a person edits them: one KEY=VALUE to a line.

/** @typedef {Record<string, string>} Labels */

/** A line break within a label shows as a space. @param {Labels} labels */
export const labelLines = (labels) =>
  Object.entries(labels)
    .map((pair) => pair.join('=').replace(/[\r\n]/g, ' '))
    .join('\n');

/** Throws at a line that is no label, or that gives a key a second value. @param {string} text */
export function parseLabels(text) {
  /** @type {Map<string, string>} */
  const labels = new Map();
  for (const line of text.split('\n').filter((each) => each.trim())) {
    const at = line.indexOf('=');
    const [key, value] = [line.slice(0, Math.max(at, 0)).trim(), line.slice(at + 1).trim()];
    if (!key) throw new Error(`write each label as KEY=VALUE, not “${line.trim()}”`);
    if ((labels.get(key) ?? value) !== value) {
      throw new Error(
        `“${key}” is given as both “${labels.get(key)}” and “${value}”, and a key has one value`,
      );
    }
    labels.set(key, value);
  }
  return Object.fromEntries(labels);
}

/** For each label that differs, its new value or null. @param {Labels} before @param {Labels} after */
export function labelChanges(before, after) {
  const removed = Object.keys(before).filter((key) => !Object.hasOwn(after, key));
  const changed = Object.entries(after).filter(([key, value]) => before[key] !== value);
  return Object.fromEntries([...removed.map((key) => [key, null]), ...changed]);
}
