// The notes on a profile, as a panel for its page. Each may be pinned to a function or to a view.
import { formatAge } from '../model/format.js';
import { messageOf, requestJson, serverFacts } from '../model/request.js';
import { button, iconButton, segmented } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { toast } from '../ui/popup.js';

/** @import { App } from '../views/app.js' */
/**
 * @typedef {object} Note
 * @property {number} id
 * @property {string} created
 * @property {string} text
 * @property {string} author
 * @property {string} function a function's reference, or ""
 * @property {string} view a link from its "?" on, or ""
 */

const AUTHOR_KEY = 'fireside.author';

/** A browser may forbid storage, and then the name is typed each time. @param {string} [name] */
function rememberedAuthor(name) {
  try {
    if (name !== undefined) localStorage.setItem(AUTHOR_KEY, name);
    return localStorage.getItem(AUTHOR_KEY) ?? '';
  } catch {
    return '';
  }
}

/** A form around a text area, which Ctrl+Enter submits. @param {string} text @param {() => unknown} submit */
function noteForm(text, submit) {
  const area = h('textarea', { class: 'input', rows: 3, required: true, 'aria-label': 'Note' }, text);
  const form = h('form', 'note-form', area);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    submit();
  });
  area.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return { form, area };
}

/** @param {App} app @param {(note: Partial<Note>) => Promise<boolean>} add */
function composer(app, add) {
  let pin = 'function';
  const author = h('input', {
    class: 'input',
    placeholder: 'Your name',
    'aria-label': 'Your name',
    maxlength: 25,
  });
  const submit = h('button', 'button primary', 'Add note');
  const pins = h('div', 'note-pins');
  const chosenPin = () => (pin === 'function' && !app.state.fn ? 'view' : pin);
  const { form, area } = noteForm('', async () => {
    rememberedAuthor(author.value);
    submit.disabled = true;
    const added = await add({
      text: area.value,
      author: author.value.trim(),
      function: chosenPin() === 'function' ? app.state.fn : '',
      view: chosenPin() === 'profile' ? '' : location.search || '?',
    });
    submit.disabled = false;
    if (added) area.value = '';
  });
  /** @type {[string, string][]} */
  const choices = [
    ['function', 'Function'],
    ['view', 'View'],
    ['profile', 'Profile'],
  ];
  const chooser = segmented('Pin the note to', choices, (choice) => {
    pin = choice;
    update();
  });
  const update = () => {
    chooser.show(chosenPin());
    chooser.element.firstElementChild?.toggleAttribute('hidden', !app.state.fn);
    const about = { function: app.state.fn, view: 'this view' }[chosenPin()] ?? 'this profile';
    area.placeholder = `A note on ${about}`;
  };
  author.value = rememberedAuthor();
  fill(pins, h('span', 'muted', 'Pin to'), chooser.element);
  form.append(pins, h('footer', null, author, submit));
  update();
  return { element: form, update };
}

/** @param {App} app @param {Note} note */
function pinOf(app, note) {
  if (!note.view && !note.function) return null;
  const onclick = () => {
    const search = new URLSearchParams(note.view || location.search);
    search.set('panel', 'notes');
    if (note.function && search.get('fn') !== note.function) {
      search.set('fn', note.function);
      search.delete('sel');
    }
    app.go(`?${search}`);
  };
  return h(
    'button',
    { type: 'button', class: 'chip accent', title: 'Show what this note is about', onclick },
    icon(note.function ? 'pin' : 'link'),
    h('span', note.function ? 'ellipsis mono' : 'ellipsis', note.function || 'Open this view'),
  );
}

class NotesPanel {
  /** @type {Note[]} */
  #notes = [];
  #canWrite = false;
  #list = h('ol', 'note-list');
  #problem = h('p', { class: 'note-problem', role: 'alert' });
  #writing = h('div');
  element = h('div', 'notes', this.#list, this.#problem, this.#writing);

  /** @param {App} app @param {string} id */
  constructor(app, id) {
    this.app = app;
    this.url = `api/profiles/${id}/notes`;
    this.composer = composer(app, (json) => this.#change('POST', '', json));
    this.#start();
  }

  async #start() {
    const server = await serverFacts().catch(() => null);
    this.#canWrite = server?.signedIn ?? true;
    const signIn = h('a', { href: 'sign-in' }, 'Sign in');
    signIn.addEventListener('click', () => (signIn.search = `next=${encodeURIComponent(location.href)}`));
    fill(
      this.#writing,
      this.#canWrite ? this.composer.element : h('p', 'muted', signIn, ' to write a note.'),
    );
    await this.#change('GET', '');
  }

  /** Makes a request, then shows the notes as they stand. @param {string} method @param {string} path */
  async #change(method, path, /** @type {unknown} */ json = undefined) {
    try {
      if (method !== 'GET') await requestJson(this.url + path, { method, json });
      /** @type {{ notes: Note[] }} */
      const { notes } = await requestJson(this.url);
      this.#notes = notes;
    } catch (error) {
      this.#problem.textContent = messageOf(error);
      return false;
    }
    this.#problem.textContent = '';
    this.#show();
    this.element.dispatchEvent(new CustomEvent('notes-count', { detail: this.#notes.length }));
    return true;
  }

  /** @param {Note} note */
  async #delete(note) {
    const again = { text: note.text, author: note.author, function: note.function, view: note.view };
    if (await this.#change('DELETE', `/${note.id}`)) {
      toast('Note deleted', { label: 'Undo', run: () => this.#change('POST', '', again) });
    }
  }

  /** @param {Note} note @param {HTMLElement} text */
  #edit(note, text) {
    const { form, area } = noteForm(note.text, () =>
      this.#change('PATCH', `/${note.id}`, { text: area.value }),
    );
    const cancel = button('Cancel', () => form.replaceWith(text), { kind: 'small' });
    form.append(h('footer', null, cancel, h('button', 'button small primary', 'Save')));
    text.replaceWith(form);
    area.focus();
  }

  /** @param {Note} note */
  #item(note) {
    const text = h('p', 'note-text', note.text);
    const created = new Date(note.created);
    const time = { class: 'muted', datetime: note.created, title: created.toLocaleString() };
    const header = h(
      'header',
      null,
      note.author && h('strong', 'ellipsis', note.author),
      h('time', time, formatAge(created.getTime())),
      h('span', 'spacer'),
      this.#canWrite && iconButton('edit', 'Edit this note', () => this.#edit(note, text), 'small'),
      this.#canWrite && iconButton('trash', 'Delete this note', () => this.#delete(note), 'small'),
    );
    return h('li', 'note', header, text, pinOf(this.app, note));
  }

  #show() {
    const empty = h('li', 'muted', 'No notes yet. Whoever opens this link will see them.');
    fill(this.#list, this.#notes.length ? this.#notes.map((note) => this.#item(note)) : empty);
    this.update();
  }

  update() {
    this.composer.update();
    this.#notes.forEach((note, index) => {
      const isSelected = note.function !== '' && note.function === this.app.state.fn;
      this.#list.children[index].classList.toggle('selected', isSelected);
    });
  }
}

/** Its element fires `notes-count` whenever the notes are known. @param {App} app @param {string} id */
export const notesPanel = (app, id) => new NotesPanel(app, id);
