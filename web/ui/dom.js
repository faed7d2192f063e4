// Builds elements. Strings only ever become text nodes, so a profile's text is never read as markup.

/** @typedef {Node | string | number | null | undefined | false | Children} Child */
/** @typedef {Child[]} Children */
/**
 * Attributes by name. `onclick` and the like add listeners, and `style` takes an object of CSS properties.
 * Null, undefined and false leave an attribute out, but `aria-*` spells its booleans.
 * @typedef {Record<string, unknown>} Attributes
 */

/** @param {Element & ElementCSSInlineStyle} element @param {Attributes} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    const isAria = name.startsWith('aria-');
    if (value === null || value === undefined || (value === false && !isAria)) {
      element.removeAttribute(name);
    } else if (typeof value === 'function') {
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    } else if (name === 'style') {
      for (const [property, text] of Object.entries(value)) element.style.setProperty(property, text);
    } else {
      element.setAttribute(name, value === true && !isAria ? '' : String(value));
    }
  }
}

/** @param {Child} child @returns {(Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === null || child === undefined || child === false || child === '') return [];
  return [typeof child === 'number' ? String(child) : child];
}

/** Replaces what an element holds. @param {Element} element @param {Children} children */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string | null} [attributes] a string is the class
 * @param {Children} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  setAttributes(element, typeof attributes === 'string' ? { class: attributes } : (attributes ?? {}));
  fill(element, children);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Children} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  setAttributes(element, attributes);
  fill(element, children);
  return element;
}

/** Whether a key press belongs to a text field. @param {KeyboardEvent} event */
export function isTyping({ target }) {
  return target instanceof Element && target.matches('textarea, select, input:not([type=checkbox])');
}

/** Offers a file to save. @param {string} name @param {Blob} blob */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Says whether it worked. @param {string} text */
export async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A team's server on plain HTTP has no clipboard interface.
    const focused = document.activeElement;
    const field = h('textarea', 'visually-hidden', text);
    (focused?.closest('dialog, .popup') ?? document.body).append(field);
    field.select();
    const copied = document.execCommand('copy');
    if (focused instanceof HTMLElement) focused.focus();
    field.remove();
    return copied;
  }
}
