// The notes on a profile, as a panel for its page. Each may be pinned to a function or to a view.
import { formatAge } from '../model/format.js';
import { messageOf, requestJson, serverFacts } from '../model/request.js';
import { button, iconButton, segmented } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { toast } from '../ui/popup.js';
import { loadDraft, rememberedAuthor, saveDraft } from './note-drafts.js';

/** @import { App } from '../views/app.js' */
/** @import { Draft } from './note-drafts.js' */
/**
 * @typedef {object} Note
 * @property {number} id
 * @property {string} created
 * @property {string} text
 * @property {string} author
 * @property {string} function a function's reference, or ""
 * @property {string} view a link from its "?" on, or ""
 */

/**
 * A form around a text area, which Ctrl+Enter submits. It cannot be changed or sent again meanwhile.
 * @param {string} text @param {() => Promise<unknown>} submit
 */
function noteForm(text, submit) {
  const area = h('textarea', { class: 'input', rows: 3, required: true, 'aria-label': 'Note' });
  const form = h('form', 'note-form', area);
  area.value = text;
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (area.readOnly) return;
    area.readOnly = true;
    await submit().finally(() => (area.readOnly = false));
  });
  area.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return { form, area };
}

/**
 * A draft stays with the function that it was begun on, whatever is clicked while it is written.
 * @param {App} app @param {Draft} draft @param {() => void} save
 * @param {(note: Partial<Note>) => Promise<boolean>} add
 */
function composer(app, draft, save, add, whole = 'Profile') {
  const author = h('input', {
    class: 'input',
    placeholder: 'Your name',
    'aria-label': 'Your name',
    maxlength: 25,
  });
  const subject = h('div', 'note-subject');
  const chosenPin = () => (draft.pin === 'function' && !draft.function ? 'view' : draft.pin);
  const currentView = () => location.search || '?';
  const { form, area } = noteForm(draft.text, async () => {
    rememberedAuthor(author.value);
    update();
    const added = await add({
      text: area.value,
      author: author.value.trim(),
      function: chosenPin() === 'function' ? draft.function : '',
      view: { function: draft.view, view: currentView() }[chosenPin()] ?? '',
    });
    if (added) draft.key = area.value = '';
    edited();
  });
  /** @type {[string, string][]} */
  const choices = [
    ['function', 'Function'],
    ['view', 'View'],
    ['profile', whole],
  ];
  const chooser = segmented('Pin the note to', choices, (choice) => {
    draft.pin = choice;
    edited();
  });
  const moveHere = () => {
    draft.function = app.state.fn;
    edited();
    area.focus();
  };
  const update = () => {
    const { fn } = app.state;
    const before = draft.view;
    if (!draft.text || !draft.function) draft.function = fn;
    if (draft.function === fn) draft.view = currentView();
    if (draft.text && draft.view !== before) save();
    chooser.show(chosenPin());
    chooser.element.firstElementChild?.toggleAttribute('hidden', !draft.function);
    const about =
      { function: draft.function, view: 'this view' }[chosenPin()] ?? `this ${whole.toLowerCase()}`;
    area.placeholder = `A note on ${about}`;
    subject.hidden = !draft.text || chosenPin() !== 'function';
    const move =
      fn && fn !== draft.function && button('Move to the selection', moveHere, { kind: 'small quiet' });
    fill(subject, icon('pin'), h('span', 'ellipsis mono', draft.function), move);
  };
  const edited = () => {
    draft.text = area.value;
    update();
    save();
  };
  area.addEventListener('input', edited);
  author.value = rememberedAuthor();
  form.append(
    subject,
    h('div', 'note-pins', h('span', 'muted', 'Pin to'), chooser.element),
    h('footer', null, author, h('button', 'button primary', 'Add note')),
  );
  update();
  /** @param {string} text */
  const append = (text) => {
    area.value = [area.value, text].filter(Boolean).join('\n\n');
    edited();
  };
  /** The server signs with the name that its proxy gives, whatever is typed. @param {string} user */
  const signAs = (user) => author.replaceWith(h('span', { class: 'muted ellipsis', title: user }, user));
  return { element: form, update, append, signAs };
}

/** A note on a diff is kept with one of its runs, and its view starts with the diff's tag. */
const DIFF_TAG = /^\?diff=(\w+)(?:&|$)/;

/** @param {App} app @param {Note} note @param {string} diff */
function pinOf(app, note, diff) {
  if (!diff && DIFF_TAG.test(note.view)) return h('span', 'chip', icon('compare'), 'Written on a diff');
  if (!note.function && (!note.view || note.view === `?diff=${diff}`)) return null;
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
  /** @type {Map<number, HTMLElement>} The edits that are open, which outlast changes to the list. */
  #editors = new Map();
  #list = h('ol', 'note-list');
  #problem = h('p', { class: 'note-problem', role: 'alert' });
  #writing = h('div');
  element = h('div', 'notes', this.#list, this.#problem, this.#writing);

  /** @param {App} app @param {string} id @param {string} diff */
  constructor(app, id, diff) {
    this.app = app;
    this.diff = diff;
    this.url = `api/profiles/${id}/notes`;
    this.trashUrl = `ui/trash/${id}/notes`;
    this.draft = loadDraft(id + diff);
    this.save = () => saveDraft(id + diff, this.draft);
    /** @param {Partial<Note>} note */
    const add = (note) =>
      this.#add(diff ? { ...note, view: `?diff=${diff}${note.view?.replace('?', '&')}` } : note);
    this.composer = composer(app, this.draft, this.save, add, diff ? 'Diff' : 'Profile');
    this.#start();
  }

  async #start() {
    const server = await serverFacts().catch(() => null);
    this.#canWrite = server?.signedIn ?? true;
    if (server?.user) this.composer.signAs(server.user);
    const signIn = h('a', { href: 'sign-in' }, 'Sign in');
    signIn.addEventListener('click', () => (signIn.search = `next=${encodeURIComponent(location.href)}`));
    fill(
      this.#writing,
      this.#canWrite ? this.composer.element : h('p', 'muted', signIn, ' to write a note.'),
    );
    await this.#change(async () => {});
  }

  /** Does some work, then shows the notes as they stand. Says whether the work was done. */
  async #change(/** @type {() => Promise<unknown>} */ work) {
    let isDone = false;
    try {
      await work();
      isDone = true;
      /** @type {{ notes: Note[] }} */
      const { notes } = await requestJson(this.url);
      this.#notes = notes.filter(({ view }) => !this.diff || view.match(DIFF_TAG)?.[1] === this.diff);
    } catch (error) {
      this.#problem.textContent = messageOf(error);
      return isDone;
    }
    this.#problem.textContent = '';
    this.#rescueEdits();
    this.#show();
    this.element.dispatchEvent(new CustomEvent('notes-count', { detail: this.#notes.length }));
    return true;
  }

  /** @param {Partial<Note>} json */
  #add(json) {
    const isRetry = this.draft.key !== '';
    this.draft.key ||= crypto.getRandomValues(new Uint32Array(4)).join('-');
    this.save();
    return this.#change(async () => {
      const headers = { 'Idempotency-Key': this.draft.key };
      /** @type {Note} */
      const { id } = await requestJson(this.url, { method: 'POST', json, headers });
      // The first try may have arrived after all, and the text may have changed since.
      if (isRetry) await requestJson(`${this.url}/${id}`, { method: 'PATCH', json: { text: json.text } });
    });
  }

  /** @param {Note} note */
  async #delete({ id }) {
    /** @param {string} method */
    const trash = (method) => this.#change(() => requestJson(`${this.trashUrl}/${id}`, { method }));
    const undo = async () => {
      if (!(await trash('DELETE')))
        toast('The note could not be restored', { label: 'Try again', run: undo });
    };
    if (await trash('PUT')) toast('Note deleted', { label: 'Undo', run: undo });
  }

  /** @param {number} id */
  #closeEditor(id) {
    this.#editors.delete(id);
    delete this.draft.edits[id];
    this.save();
  }

  /** What was being written into a note that has since been deleted becomes a new draft. */
  #rescueEdits() {
    for (const [id, text] of Object.entries(this.draft.edits)) {
      if (this.#notes.some((note) => note.id === Number(id))) continue;
      this.composer.append(text);
      this.#closeEditor(Number(id));
    }
  }

  /** @param {Note} note */
  #openEditor({ id, text }) {
    const { form, area } = noteForm(this.draft.edits[id] ?? text, () =>
      this.#change(async () => {
        await requestJson(`${this.url}/${id}`, { method: 'PATCH', json: { text: area.value } });
        this.#closeEditor(id);
      }),
    );
    area.addEventListener('input', () => {
      this.draft.edits[id] = area.value;
      this.save();
    });
    const cancel = () => {
      this.#closeEditor(id);
      this.#show();
    };
    const footer = [button('Cancel', cancel, { kind: 'small' }), h('button', 'button small primary', 'Save')];
    form.append(h('footer', null, footer));
    this.#editors.set(id, form);
    return area;
  }

  /** @param {Note} note */
  #edit(note) {
    const area = this.#openEditor(note);
    this.#show();
    area.focus();
  }

  /** @param {Note} note */
  #item(note) {
    if (this.#canWrite && note.id in this.draft.edits && !this.#editors.has(note.id)) this.#openEditor(note);
    const text = this.#editors.get(note.id) ?? h('p', 'note-text', note.text);
    const created = new Date(note.created);
    const time = { class: 'muted', datetime: note.created, title: created.toLocaleString() };
    const header = h(
      'header',
      null,
      note.author && h('strong', 'ellipsis', note.author),
      h('time', time, formatAge(created.getTime())),
      h('span', 'spacer'),
      this.#canWrite && iconButton('edit', 'Edit this note', () => this.#edit(note), 'small'),
      this.#canWrite && iconButton('trash', 'Delete this note', () => this.#delete(note), 'small'),
    );
    return h('li', 'note', header, text, pinOf(this.app, note, this.diff));
  }

  #show() {
    const empty = h('li', 'muted', 'No notes yet. Whoever opens this link will see them.');
    const focused = document.activeElement;
    fill(this.#list, this.#notes.length ? this.#notes.map((note) => this.#item(note)) : empty);
    if (focused instanceof HTMLElement && this.#list.contains(focused)) focused.focus();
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

/**
 * Its element fires `notes-count` whenever the notes are known. With a `diff` tag, it has only that diff's.
 * @param {App} app @param {string} id
 */
export const notesPanel = (app, id, diff = '') => new NotesPanel(app, id, diff);
