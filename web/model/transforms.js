// The transforms that reshape stacks: their names, keys and spelling in a link (KIND:TARGET).
import { baseName } from './format.js';
import { WITHOUT_PATHS, selectionOf } from './state.js';

/** @import { Subject } from './answers.js' */
/** @import { State } from './state.js' */

/** Those that act on one function, or on its library. `chip` names one that has been applied. */
export const TRANSFORMS = /** @type {const} */ ([
  { kind: 'focus', key: 'f', icon: 'focus', label: 'Focus on this function', chip: 'Focus' },
  { kind: 'merge', key: 'm', icon: 'merge', label: 'Merge into its callers', chip: 'Merge' },
  { kind: 'drop', key: 'd', icon: 'drop', label: 'Drop its samples', chip: 'Drop' },
  { kind: 'collapse', key: 'c', icon: 'collapse', label: 'Collapse what it calls', chip: 'Collapse' },
  { kind: 'collapse-library', key: 'C', icon: 'library', label: 'Collapse its library', chip: 'Collapse' },
  { kind: 'fold-recursion', key: 'r', icon: 'recursion', label: 'Fold its recursion', chip: 'Fold' },
]);

/** Those that act on the whole profile. */
export const SWITCHES = [
  { kind: 'only-my-code', label: 'Only my code' },
  { kind: 'hide-inlined', label: 'Hide inlined frames' },
  { kind: 'hide-idle', label: 'Hide idle stacks' },
  { kind: 'fold-recursion', label: 'Fold all recursion' },
  { kind: 'show-interpreter', label: "Show Python's interpreter" },
];

const FILE_CHIPS = new Map([
  ['hide-file', 'Hide files'],
  ['only-file', 'Only files'],
]);

/** @param {string} spelling @returns {{ verb: string, target: string }} */
export function describeTransform(spelling) {
  const [kind, ...rest] = spelling.split(':');
  const target = rest.join(':');
  if (!target) return { verb: SWITCHES.find((each) => each.kind === kind)?.label ?? kind, target };
  const verb = FILE_CHIPS.get(kind) ?? TRANSFORMS.find((each) => each.kind === kind)?.chip ?? kind;
  return { verb, target: kind === 'collapse-library' ? baseName(target) : target };
}

/**
 * The change of state that applies a transform; null if it needs a library and the subject has none.
 * @param {State} state @param {string} kind @param {Subject} subject @returns {Partial<State> | null}
 */
export function applyTransform(state, kind, subject) {
  const target = kind === 'collapse-library' ? subject.module : subject.ref;
  if (!target) return null;
  const spelling = `${kind}:${target}`;
  const survives = !['merge', 'drop', 'collapse-library'].includes(kind);
  return {
    ...WITHOUT_PATHS,
    ...selectionOf(survives ? subject.ref : ''),
    t: state.t.at(-1) === spelling ? state.t : [...state.t, spelling],
  };
}
