// The page of one stored profile. What the first picture needs is imported here, and preloaded by
// index.html; everything else is fetched once that is drawn.
import { id, source } from './early.js';
import { requestJson } from './model/request.js';
import { button, errorState, iconButton } from './ui/controls.js';
import { fill, h } from './ui/dom.js';
import { toast } from './ui/popup.js';
import { activityStrip } from './views/activity.js';
import { colourLegend } from './views/figures.js';
import { flameView } from './views/flame.js';
import { caveatBadges, headline } from './views/header.js';
import { inspectorPanel } from './views/inspector.js';
import { shareButton } from './views/share.js';
import { startShell } from './views/shell.js';

/** @import { App, Part } from './views/app.js' */

const profile = { id, name: '', labels: {} };
const title = h('h1', 'title ellipsis');
const noteCount = h('span', 'count');

const LATER = {
  actions: () => import('./views/actions.js'),
  details: () => import('./views/details.js'),
  functions: () => import('./views/functions.js'),
  source: () => import('./views/source.js'),
  timeline: () => import('./views/timeline.js'),
  tree: () => import('./views/tree.js'),
};

/** @template Module @param {() => Promise<Module>} load @param {(module: Module) => void} use */
const withModule = (load, use) =>
  load().then(use, () => toast('The server is not answering. Reload the page.'));

/** @param {App} app */
function header(app) {
  const details = () => withModule(LATER.details, ({ showDetails }) => showDetails(app.meta, profile.labels));
  /** @param {'note' | 'compare' | 'download'} name @param {string} label @param {() => unknown} run */
  const action = (name, label, run) =>
    button(h('span', 'roomy', label), run, { icon: name, kind: 'quiet', title: label });
  const notes = action('note', 'Notes', () => app.set({ panel: app.state.panel === 'notes' ? '' : 'notes' }));
  const compare = action('compare', 'Compare', () =>
    withModule(LATER.actions, ({ openComparePicker }) => openComparePicker(compare, profile)),
  );
  const save = action('download', 'Export', () =>
    withModule(LATER.actions, ({ openExportMenu }) => openExportMenu(app, save, profile)),
  );
  notes.append(noteCount);
  app.on('change', () => notes.setAttribute('aria-pressed', `${app.state.panel === 'notes'}`));
  return [
    title,
    headline(app.meta),
    iconButton('info', 'Profile details', details, 'small'),
    caveatBadges(app.meta, details),
    h('span', 'spacer'),
    notes,
    compare,
    save,
    shareButton(),
  ];
}

/** Runs once the first view has been painted. @param {App} app @param {() => void} run */
function afterFirstAnswer(app, run) {
  let isDone = false;
  app.on('answer', () => {
    if (!isDone) setTimeout(run);
    isDone = true;
  });
}

/** The inspector, or the notes. @param {App} app @returns {Part} */
function side(app) {
  const inspector = inspectorPanel(app);
  const close = iconButton('close', 'Close the notes', () => app.set({ panel: '' }), 'small');
  const body = h('div');
  const notesPanel = h('div', 'side-notes', h('header', null, h('h2', null, 'Notes'), close), body);
  /** @type {Promise<Part | void> | undefined} */
  let notes;
  const loadNotes = () =>
    (notes ??= import('./library/notes.js').then(
      (module) => {
        const part = module.notesPanel(app, id);
        part.element.addEventListener('notes-count', (/** @type {any} */ { detail }) =>
          fill(noteCount, detail || ''),
        );
        fill(body, part.element);
        part.update();
        return part;
      },
      () => fill(body, errorState('The notes did not load', 'Reload the page once the server is back.')),
    ));
  afterFirstAnswer(app, loadNotes);
  return {
    element: h('div', 'side-body', inspector.element, notesPanel),
    update() {
      notesPanel.hidden = app.state.panel !== 'notes';
      inspector.element.hidden = !notesPanel.hidden;
      if (notesPanel.hidden) inspector.update();
      else loadNotes().then((part) => part?.update());
    },
  };
}

requestJson(`api/profiles/${id}`).then(
  (stored) => fill(title, (title.title = Object.assign(profile, stored).name)),
  () => fill(title, 'Profile'),
);

const app = await startShell({
  source,
  views: [
    { name: 'flame', label: 'Flame', icon: 'flame', create: flameView },
    {
      name: 'timeline',
      label: 'Timeline',
      icon: 'timeline',
      create: async (app) => (await LATER.timeline()).timelineView(app),
      whyNot: ({ meta }) =>
        meta.hasTimes ? '' : 'No timeline: this file does not say when samples were taken',
    },
    { name: 'tree', label: 'Tree', icon: 'tree', create: async (app) => (await LATER.tree()).treeView(app) },
    {
      name: 'functions',
      label: 'Functions',
      icon: 'table',
      create: async (app) => (await LATER.functions()).functionsView(app),
    },
    {
      name: 'source',
      label: 'Source',
      icon: 'source',
      create: async (app) => (await LATER.source()).sourceView(app),
    },
  ],

  header,
  above: activityStrip,
  side,
  legend: colourLegend,
});

// With the rest fetched while the user looks, tabs open at once and outlive the server.
if (app)
  afterFirstAnswer(app, () =>
    setTimeout(() => Promise.allSettled(Object.values(LATER).map((load) => load())), 1000),
  );
