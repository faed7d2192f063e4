// Buttons, chips and whole-panel states, in the shapes that base.css styles.
import { h } from './dom.js';
import { icon } from './icons.js';

/** @import { Child } from './dom.js' */
/** @import { IconName } from './icons.js' */
/** @typedef {(event: MouseEvent & { currentTarget: HTMLElement }) => unknown} ClickHandler */

/**
 * @param {Child} label @param {ClickHandler} onclick
 * @param {{ icon?: IconName, kind?: string, title?: string }} [options] `kind` is extra classes
 */
export function button(label, onclick, { icon: name, kind = '', title } = {}) {
  return h('button', { type: 'button', class: `button ${kind}`, title, onclick }, name && icon(name), label);
}

/** @param {IconName} name @param {string} label @param {ClickHandler} onclick */
export function iconButton(name, label, onclick, kind = '') {
  const element = button(null, onclick, { icon: name, kind: `quiet square ${kind}`, title: label });
  element.setAttribute('aria-label', label);
  return element;
}

/**
 * A few choices side by side. `show` marks the present one.
 * @template {string} Value
 * @param {string} label @param {[Value, string][]} choices @param {(value: Value) => void} choose
 */
export function segmented(label, choices, choose) {
  const buttons = choices.map(([value, text]) =>
    h('button', { type: 'button', onclick: () => choose(value) }, text),
  );
  return {
    element: h('div', { class: 'segmented', role: 'group', 'aria-label': label }, buttons),
    /** @param {string} value */
    show(value) {
      buttons.forEach((each, index) => each.setAttribute('aria-pressed', `${choices[index][0] === value}`));
    },
  };
}

/** @param {Child} content @param {string} label says what it is, in full @param {() => void} remove */
export function removableChip(content, label, remove) {
  const cross = h('button', { type: 'button', 'aria-label': `Remove ${label}`, onclick: remove });
  cross.append(icon('close'));
  return h('span', { class: 'chip accent', title: label }, content, cross);
}

/** @param {IconName} name @param {string} title @param {Child} advice @param {Child} [action] */
export function emptyState(name, title, advice, action) {
  return h('div', 'state', icon(name), h('h2', null, title), h('p', null, advice), action);
}

/** @param {string} title @param {Child} advice @param {Child} [action] */
export function errorState(title, advice, action) {
  const element = emptyState('warning', title, advice, action);
  element.classList.add('error');
  element.setAttribute('role', 'alert');
  return element;
}

export function loadingState(text = 'Loading…') {
  return h('div', { class: 'state loading', role: 'status' }, h('div', 'spinner'), h('p', null, text));
}

/**
 * A button of the top bar, whose label gives way on a narrow screen.
 * @param {import('./icons.js').IconName} name @param {string} label @param {() => unknown} run
 */
export const barButton = (name, label, run) =>
  button(h('span', 'roomy', label), run, { icon: name, kind: 'quiet', title: label });
