// Makes each thing that a person does exactly one step of Back, however many changes it causes: a click or
// a double click, a key however long it is held, a drag, a turn of the wheel, or a run of typing.

/** A longer pause ends a turn of the wheel. */
const WHEEL_PAUSE_MS = 400;
/** Deleting after a longer pause starts another text. Sooner, it mends a slip. */
const TYPING_PAUSE_MS = 1000;

/** Whether the present action has yet to change anything, and the same for the one before it. */
let [isUnrecorded, wasUnrecorded] = [true, true];
let lastWheel = -Infinity;
/** @type {{ field: EventTarget | null, time: number } | null} */
let typing = null;

function beginAction() {
  [wasUnrecorded, isUnrecorded, typing] = [isUnrecorded, true, null];
}

/** @param {EventTarget | null} target */
const isTextField = (target) => target instanceof HTMLInputElement && target.selectionStart !== null;

/**
 * @template {keyof WindowEventMap} Type
 * @param {Type} type @param {(event: WindowEventMap[Type]) => unknown} run
 */
const listen = (type, run) => addEventListener(type, run, { capture: true, passive: true });

listen('popstate', beginAction);
listen('pointerdown', beginAction);
listen('mousedown', ({ detail, target }) => {
  const isOnButton = target instanceof Element && target.closest('button, [role=button]');
  if (detail > 1 && !isOnButton) isUnrecorded = wasUnrecorded;
});
// A screen reader clicks with no pointer.
listen('click', ({ detail }) => detail || beginAction());
listen('keydown', ({ repeat, key, target }) => {
  if (!repeat && (!isTextField(target) || key === 'Enter' || key === 'Escape')) beginAction();
});
listen('wheel', ({ timeStamp }) => {
  if (timeStamp - lastWheel > WHEEL_PAUSE_MS) beginAction();
  lastWheel = timeStamp;
});
listen('beforeinput', ({ target, inputType, timeStamp }) => {
  const replacesText = target instanceof HTMLInputElement && target.selectionStart !== target.selectionEnd;
  const startsOver = inputType.startsWith('delete') && timeStamp - (typing?.time ?? 0) > TYPING_PAUSE_MS;
  if (replacesText || startsOver) typing = null;
});
listen('input', ({ target, timeStamp }) => {
  if (typing?.field !== target) beginAction();
  typing = { field: target, time: timeStamp };
});

/**
 * Puts an address in the history, as part of the present action.
 * @param {string | URL} address @param {boolean} [isCorrection] it replaces an address, and is no step
 */
export function recordAddress(address, isCorrection = false) {
  const isStep = isUnrecorded && !isCorrection;
  if (isStep) isUnrecorded = false;
  try {
    history[isStep ? 'pushState' : 'replaceState']({}, '', address);
  } catch {
    // A sandboxed preview of an exported page may not change its address. The view still works.
  }
}
