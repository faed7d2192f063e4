// The page that `fireside convert --to html` writes: the same flame graph, over answers that it carries.
import { embeddedSource, prunedBelow } from '../model/embedded.js';
import { formatSignificant } from '../model/format.js';
import { h } from '../ui/dom.js';
import { iconButton } from '../ui/controls.js';
import { icon } from '../ui/icons.js';
import { showDetails } from '../views/details.js';
import { colourLegend } from '../views/figures.js';
import { flameView } from '../views/flame.js';
import { caveatBadges, headline } from '../views/header.js';
import { startShell } from '../views/shell.js';

/** @type {import('../model/embedded.js').Embedded} */
const embedded = JSON.parse(document.getElementById('profile')?.textContent ?? '');

function prunedRemark() {
  const share = Math.max(prunedBelow(embedded.topDown), prunedBelow(embedded.inverted));
  const text = `Pruned: boxes under about ${formatSignificant(share * 100, 1)}% are left out`;
  const title =
    'Search sees only the boxes in this file. Open the profile with `fireside open` to see them all.';
  return share > 0 && h('span', { class: 'chip', title }, icon('filter'), text);
}

startShell({
  source: embeddedSource(embedded),
  fixed: true,
  views: [{ name: 'flame', label: 'Flame', icon: 'flame', create: flameView }],
  header: ({ meta }) => [
    h('h1', 'title ellipsis', embedded.name),
    headline(meta, embedded.name),
    iconButton('info', 'Profile details', () => showDetails(meta), 'small'),
    caveatBadges(meta, () => showDetails(meta)),
    h('span', 'spacer'),
    prunedRemark(),
  ],
  legend: colourLegend,
});
