// The page that `fireside convert --to html` writes: the same views, over answers that it carries.
import { embeddedSource } from '../model/embedded.js';
import { h } from '../ui/dom.js';
import { iconButton } from '../ui/controls.js';
import { showDetails } from '../views/details.js';
import { prunedRemark, readEmbedded } from '../views/exported.js';
import { colourLegend } from '../views/figures.js';
import { caveatBadges, headline } from '../views/header.js';
import { inspectorPanel } from '../views/inspector.js';
import { startShell } from '../views/shell.js';
import { PROFILE_VIEWS } from './views.js';

/** @import { Embedded } from '../model/embedded.js' */

/** @typedef {Embedded & { name: string }} EmbeddedProfile */

/** @param {EmbeddedProfile} embedded */
function show(embedded) {
  startShell({
    source: embeddedSource(embedded),
    fixed: embedded,
    views: PROFILE_VIEWS.filter(({ name }) => name !== 'timeline' || embedded.timeline),
    header: ({ meta }) => [
      h('h1', 'title ellipsis', embedded.name),
      headline(meta, embedded.name),
      iconButton('info', 'Profile details', () => showDetails(meta), 'small'),
      caveatBadges(meta, () => showDetails(meta)),
      h('span', 'spacer'),
      prunedRemark(embedded),
    ],
    side: inspectorPanel,
    legend: colourLegend,
  });
}

readEmbedded().then((embedded) => show(/** @type {EmbeddedProfile} */ (embedded)));
