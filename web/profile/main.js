// The page of one stored profile.
import { serverSource } from '../model/data-source.js';
import { requestJson } from '../model/request.js';
import { barButton, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { uploadDrops } from '../ui/upload.js';
import { activityStrip } from '../views/activity.js';
import { showDetails } from '../views/details.js';
import { openExportMenu } from '../views/export-menu.js';
import { colourLegend } from '../views/figures.js';
import { prefetchGraph } from '../views/flame.js';
import { caveatBadges, headline } from '../views/header.js';
import { inspectorPanel } from '../views/inspector.js';
import { hasProcesses, processesView } from '../views/processes.js';
import { shareButton } from '../views/share.js';
import { startShell } from '../views/shell.js';
import { openComparePicker } from './compare.js';
import { lockChips } from './locks.js';
import { notesButton, withNotes } from './notes-side.js';
import { PROFILE_FORMATS, PROFILE_VIEWS } from './views.js';

/** @import { App } from '../views/app.js' */

const id = location.pathname.split('/').filter(Boolean).at(-1) ?? '';
const profile = { id, name: '', labels: {} };
const title = h('h1', 'title ellipsis');

/** @returns {import('../views/export-menu.js').ExportOptions} */
const exports = () => ({
  url: `ui/p/${id}/export`,
  name: profile.name,
  formats: PROFILE_FORMATS,
  more: [
    null,
    { label: 'The original file', icon: 'download', href: `api/profiles/${id}/raw`, download: profile.name },
  ],
});

/** @param {App} app */
function header(app) {
  const details = () => showDetails(app.meta, profile.labels);
  const compare = barButton('compare', 'Compare', () => openComparePicker(compare, profile));
  const save = barButton('download', 'Export', () => openExportMenu(app, save, exports()));
  return [
    title,
    headline(app.meta),
    iconButton('info', 'Profile details', details, 'small'),
    lockChips(app),
    caveatBadges(app.meta, details),
    h('span', 'spacer'),
    notesButton(app),
    compare,
    save,
    shareButton(),
  ];
}

startShell({
  source: serverSource(`ui/p/${id}`),
  views: [
    ...PROFILE_VIEWS,
    {
      name: 'processes',
      label: 'Processes',
      icon: 'threads',
      create: processesView,
      isOffered: hasProcesses,
    },
  ],
  prefetch: prefetchGraph,
  header,
  above: activityStrip,
  side: (app) => withNotes(app, inspectorPanel(app), id),
  legend: colourLegend,
});

uploadDrops();
requestJson(`api/profiles/${id}`).then(
  (stored) => fill(title, (title.title = Object.assign(profile, stored).name)),
  () => fill(title, 'Profile'),
);
