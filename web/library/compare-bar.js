// The bar that appears once profiles are ticked, to compare them as runs or delete them.
import { plural } from '../model/format.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { deleteProfiles } from './actions.js';
import { linkToDiff } from './model.js';

/** @import { Library } from './library.js' */
/** @import { Profile, Side } from './model.js' */

/** @param {Side} side @param {Profile[]} runs */
function sideSummary(side, runs) {
  const missing = side === 'base' ? 'tick the baseline' : 'tick another to compare';
  const text = runs.length === 1 ? runs[0].name : runs.length ? plural(runs.length, 'run') : missing;
  return h(
    'span',
    'side-summary',
    h('span', `side-badge ${side}`, side === 'base' ? 'Base' : 'New'),
    h('span', runs.length ? 'ellipsis' : 'ellipsis muted', text),
  );
}

/** @param {Library} library */
export function compareBar(library) {
  const ticked = () => [...library.ticked.values()];
  const slots = { base: h('span', 'slot'), new: h('span', 'slot'), link: h('span', 'slot') };
  // Ticks outlast searching and paging, but nothing is deleted that cannot be seen.
  const deleteShown = () => {
    const shown = library.listing?.profiles.filter(({ id }) => library.ticked.has(id)) ?? [];
    const hidden = library.ticked.size - shown.length;
    const remark = hidden ? `Kept ${plural(hidden, 'ticked profile')} that this page does not show.` : '';
    deleteProfiles(library, shown, remark);
  };
  const element = h(
    'section',
    { class: 'compare-bar', 'aria-label': 'Ticked profiles', hidden: true },
    slots.base,
    iconButton('swap', 'Swap the sides', () => library.swapSides([...library.ticked.keys()])),
    slots.new,
    slots.link,
    iconButton('trash', 'Delete the ticked profiles', deleteShown),
    iconButton('close', 'Untick all', () => library.tick(ticked(), false)),
  );
  library.addEventListener('ticks', () => {
    const [before, after] = [library.runsOf('base'), library.runsOf('new')];
    element.hidden = !library.ticked.size;
    fill(slots.base, sideSummary('base', before));
    fill(slots.new, sideSummary('new', after));
    fill(
      slots.link,
      before.length && after.length
        ? h('a', { class: 'button primary', href: linkToDiff(before, after) }, icon('compare'), 'Compare')
        : Object.assign(
            button('Compare', () => {}, { icon: 'compare', kind: 'primary' }),
            { disabled: true },
          ),
    );
  });
  return element;
}
