// The notes in a page's side panel, and the button that shows them.
import { barButton, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { notesPanel } from './notes.js';

/** @import { App, Part } from '../views/app.js' */

const noteCount = h('span', 'count');

/** @param {App} app */
export function notesButton(app) {
  const isOpen = () => app.state.panel === 'notes';
  const element = barButton('note', 'Notes', () => app.set({ panel: isOpen() ? '' : 'notes' }));
  element.append(noteCount);
  app.on('change', () => element.setAttribute('aria-pressed', `${isOpen()}`));
  return element;
}

/**
 * The inspector, or the notes. The last two arguments are those of `notesPanel`.
 * @param {App} app @param {Part} inspector @param {string} id @returns {Part}
 */
export function withNotes(app, inspector, id, diff = '') {
  const close = iconButton('close', 'Close the notes', () => app.set({ panel: '' }), 'small');
  const beside = h('div', 'side-notes', h('header', null, h('h2', null, 'Notes'), close));
  /** @type {Part | undefined} */
  let notes;
  function loadNotes() {
    if (notes) return notes;
    notes = notesPanel(app, id, diff);
    notes.element.addEventListener('notes-count', (event) =>
      fill(noteCount, /** @type {CustomEvent<number>} */ (event).detail || ''),
    );
    beside.append(h('div', null, notes.element));
    notes.update();
    return notes;
  }
  // Their count shows in the top bar, but the first picture does not wait for it.
  app.on('answer', () => setTimeout(loadNotes));
  return {
    element: h('div', 'side-body', inspector.element, beside),
    update() {
      beside.hidden = app.state.panel !== 'notes';
      inspector.element.hidden = !beside.hidden;
      (beside.hidden ? inspector : loadNotes()).update();
    },
  };
}
