// The page of one stored profile.
import { serverSource } from '../model/data-source.js';
import { requestJson } from '../model/request.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { uploadDrops } from '../ui/upload.js';
import { activityStrip } from '../views/activity.js';
import { showDetails } from '../views/details.js';
import { openExportMenu } from '../views/export-menu.js';
import { colourLegend } from '../views/figures.js';
import { prefetchGraph } from '../views/flame.js';
import { caveatBadges, headline } from '../views/header.js';
import { inspectorPanel } from '../views/inspector.js';
import { shareButton } from '../views/share.js';
import { startShell } from '../views/shell.js';
import { openComparePicker } from './compare.js';
import { notesPanel } from './notes.js';
import { PROFILE_VIEWS } from './views.js';

/** @import { App, Part } from '../views/app.js' */

const id = location.pathname.split('/').filter(Boolean).at(-1) ?? '';
const profile = { id, name: '', labels: {} };
const title = h('h1', 'title ellipsis');
const noteCount = h('span', 'count');

/** @returns {import('../views/export-menu.js').ExportOptions} */
const exports = () => ({
  url: `ui/p/${id}/export`,
  name: profile.name,
  formats: [
    ['Call graph for Graphviz', 'dot', 'dot'],
    ['Folded stacks', 'folded', 'folded'],
    ['pprof', 'pprof', 'pb.gz'],
    ['speedscope', 'speedscope', 'speedscope.json'],
  ],
  more: [
    null,
    { label: 'The original file', icon: 'download', href: `api/profiles/${id}/raw`, download: profile.name },
  ],
});

/** @param {App} app */
function header(app) {
  const details = () => showDetails(app.meta, profile.labels);
  /** @param {'note' | 'compare' | 'download'} name @param {string} label @param {() => unknown} run */
  const action = (name, label, run) =>
    button(h('span', 'roomy', label), run, { icon: name, kind: 'quiet', title: label });
  const notes = action('note', 'Notes', () => app.set({ panel: app.state.panel === 'notes' ? '' : 'notes' }));
  const compare = action('compare', 'Compare', () => openComparePicker(compare, profile));
  const save = action('download', 'Export', () => openExportMenu(app, save, exports()));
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

/** The inspector, or the notes. @param {App} app @returns {Part} */
function side(app) {
  const inspector = inspectorPanel(app);
  const close = iconButton('close', 'Close the notes', () => app.set({ panel: '' }), 'small');
  const beside = h('div', 'side-notes', h('header', null, h('h2', null, 'Notes'), close));
  /** @type {Part | undefined} */
  let notes;
  function loadNotes() {
    if (notes) return notes;
    notes = notesPanel(app, id);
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

startShell({
  source: serverSource(`ui/p/${id}`),
  views: PROFILE_VIEWS,
  prefetch: prefetchGraph,
  header,
  above: activityStrip,
  side,
  legend: colourLegend,
});

uploadDrops();
requestJson(`api/profiles/${id}`).then(
  (stored) => fill(title, (title.title = Object.assign(profile, stored).name)),
  () => fill(title, 'Profile'),
);
