// Things that float over the page: panels, menus, dialogs, the tooltip and toasts.
import { button, iconButton } from './controls.js';
import { fill, h } from './dom.js';
import { icon } from './icons.js';

/** @import { Child } from './dom.js' */
/** @typedef {HTMLElement | { x: number, y: number }} Anchor a button to hang under, or a point */
/**
 * A string is a heading, and null a dividing line.
 * @typedef {object} MenuAction
 * @property {string} label
 * @property {() => unknown} [run]
 * @property {string} [href] instead of `run`
 * @property {string} [download] the name to save `href` under
 * @property {import('./icons.js').IconName} [icon]
 * @property {string} [key]
 * @property {string} [detail]
 * @property {boolean} [checked]
 * @typedef {MenuAction | string | null} MenuItem
 */

const WINDOW_MARGIN = 8;

/** @type {{ anchor: Anchor, close: () => void } | null} */
let openedPopup = null;

/** Says whether one was open. */
export function closePopup() {
  const wasOpen = openedPopup !== null;
  openedPopup?.close();
  return wasOpen;
}

/** @param {number} start @param {number} size @param {number} room */
const keepInside = (start, size, room) =>
  Math.round(Math.max(WINDOW_MARGIN, Math.min(start, room - size - WINDOW_MARGIN)));

/** @param {HTMLElement} element @param {Anchor} anchor */
function placePopup(element, anchor) {
  const { offsetWidth: width, offsetHeight: height } = element;
  const under = anchor instanceof HTMLElement ? anchor.getBoundingClientRect() : null;
  const point = under
    ? { x: under.left > innerWidth / 2 ? under.right - width : under.left, y: under.bottom + 6 }
    : /** @type {{ x: number, y: number }} */ (anchor);
  element.style.left = `${keepInside(point.x, width, innerWidth)}px`;
  element.style.top = `${keepInside(point.y, height, innerHeight)}px`;
}

/**
 * Shows `element` until Escape, or a click or focus elsewhere. A second click on its button closes it.
 * @param {Anchor} anchor @param {HTMLElement} element
 */
function showPopup(anchor, element) {
  const wasOpen = openedPopup?.anchor === anchor;
  closePopup();
  if (wasOpen) return;
  const opener = anchor instanceof HTMLElement ? anchor : null;
  const focused = document.activeElement;
  const listeners = new AbortController();
  const resizes = new ResizeObserver(() => placePopup(element, anchor));
  const close = () => {
    openedPopup = null;
    listeners.abort();
    resizes.disconnect();
    opener?.setAttribute('aria-expanded', 'false');
    if (element.contains(document.activeElement) && focused instanceof HTMLElement) focused.focus();
    element.remove();
  };
  /** @param {Event} event */
  const closeIfOutside = ({ target }) => {
    if (target instanceof Node && !element.contains(target) && !opener?.contains(target)) close();
  };
  hideTooltip();
  openedPopup = { anchor, close };
  opener?.setAttribute('aria-expanded', 'true');
  (opener?.closest('dialog') ?? document.body).append(element);
  placePopup(element, anchor);
  resizes.observe(element);
  /** @type {HTMLElement} */ (element.querySelector('[autofocus]') ?? element).focus();
  const options = { signal: listeners.signal, capture: true };
  addEventListener('pointerdown', closeIfOutside, options);
  addEventListener('focusin', closeIfOutside, options);
  addEventListener('resize', close, options);
  element.addEventListener('keydown', (event) => {
    event.stopPropagation();
    if (event.key !== 'Escape') return;
    event.preventDefault();
    close();
  });
}

/** @param {Anchor} anchor @param {string} label @param {Child} content */
export function openPopup(anchor, label, content) {
  showPopup(anchor, h('div', { class: 'popup', role: 'dialog', 'aria-label': label, tabindex: -1 }, content));
}

/** @param {MenuItem} item */
function menuRow(item) {
  if (item === null) return h('hr');
  if (typeof item === 'string') return h('div', { class: 'menu-title ellipsis', role: 'presentation' }, item);
  const { label, run, href, download, key, detail, checked } = item;
  const mark = checked ? 'check' : item.icon;
  const onclick = () => {
    closePopup();
    run?.();
  };
  const role = checked === undefined ? 'menuitem' : 'menuitemcheckbox';
  return h(
    href ? 'a' : 'button',
    { class: 'menu-item', role, 'aria-checked': checked, 'data-key': key, href, download, onclick },
    mark ? icon(mark) : h('span', 'icon'),
    h('span', 'ellipsis', label),
    detail && h('span', 'muted number', detail),
    key && h('kbd', { 'aria-hidden': true }, key),
  );
}

/** @param {Anchor} anchor @param {string} label @param {MenuItem[]} items */
export function openMenu(anchor, label, items) {
  const rows = items.map(menuRow);
  const choices = rows.filter((row) => row.matches('.menu-item'));
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const at = choices.findIndex((choice) => choice === document.activeElement);
    const next = { ArrowDown: at + 1, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return choices.find((choice) => choice.dataset.key === event.key)?.click();
    event.preventDefault();
    choices.at(next % choices.length)?.focus();
  };
  const attributes = { class: 'popup menu', role: 'menu', 'aria-label': label, tabindex: -1, onkeydown };
  showPopup(anchor, h('div', attributes, rows));
}

/** A modal dialog, removed once it closes. @param {string} title @param {Child} content */
export function openDialog(title, content, width = 560) {
  closePopup();
  hideTooltip();
  /** @type {HTMLDialogElement} */
  const dialog = h(
    'dialog',
    { class: 'dialog', 'aria-label': title, style: { '--dialog-width': `${width}px` } },
    h(
      'header',
      null,
      h('h2', null, title),
      iconButton('close', 'Close', () => dialog.close()),
    ),
    h('div', { class: 'dialog-body', tabindex: 0 }, content),
  );
  dialog.addEventListener('close', () => dialog.remove());
  dialog.addEventListener('keydown', (event) => event.stopPropagation());
  dialog.addEventListener('pointerdown', ({ target }) => target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement} */ (dialog.querySelector('[autofocus]') ?? dialog.lastChild).focus();
  return dialog;
}

/** @type {HTMLElement | null} */
let tooltipElement = null;

/**
 * Shows `content` beside a point, inside the window.
 * @param {number} x @param {number} y @param {Child} content
 */
export function showTooltip(x, y, content) {
  if (openedPopup) return;
  tooltipElement ??= document.body.appendChild(h('div', { class: 'tooltip', role: 'tooltip' }));
  if (tooltipElement.firstChild !== content) fill(tooltipElement, content);
  tooltipElement.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltipElement;
  const left = keepInside(x + 12, width, innerWidth);
  const top = keepInside(y + height + 28 > innerHeight ? y - height - 24 : y + 18, height, innerHeight);
  tooltipElement.style.transform = `translate(${left}px, ${top}px)`;
}

export function hideTooltip() {
  if (tooltipElement) tooltipElement.hidden = true;
}

/** A passing message. @param {string} text @param {{ label: string, run: () => unknown }} [action] */
export function toast(text, action) {
  document.querySelector('.toast')?.remove();
  const element = h('div', { class: 'toast', role: 'status' }, text);
  if (action) {
    const run = () => {
      element.remove();
      action.run();
    };
    element.append(button(action.label, run, { kind: 'small' }));
  }
  document.body.append(element);
  setTimeout(() => element.remove(), action ? 10_000 : 3000);
}
