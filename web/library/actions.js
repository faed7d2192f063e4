// What can be done to a profile: renaming, labelling, pinning, and deleting with undo.
import { plural } from '../model/format.js';
import { messageOf, requestJson } from '../model/request.js';
import { button } from '../ui/controls.js';
import { copyText, h } from '../ui/dom.js';
import { openDialog, openMenu, toast } from '../ui/popup.js';
import { labelPairs, linkTo, parseLabels } from './model.js';

/** @import { Library } from './library.js' */
/** @import { Profile } from './model.js' */

/** Shows a failure, and the list as it then stands. @param {Library} library @param {() => unknown} work */
async function attempt(library, work) {
  try {
    await work();
  } catch (error) {
    toast(messageOf(error));
  }
  await library.load();
}

/** @param {Profile} profile @param {Partial<Profile>} json */
const change = ({ id }, json) => requestJson(`api/profiles/${id}`, { method: 'PATCH', json });

/** @param {Library} library @param {Profile[]} profiles */
export function deleteProfiles(library, profiles) {
  /** @param {string} method */
  const forAll = (method) => Promise.all(profiles.map(({ id }) => requestJson(`ui/trash/${id}`, { method })));
  return attempt(library, async () => {
    await forAll('PUT');
    library.tick(profiles, false);
    const what = profiles.length === 1 ? `“${profiles[0].name}”` : plural(profiles.length, 'profile');
    toast(`Deleted ${what}`, { label: 'Undo', run: () => attempt(library, () => forAll('DELETE')) });
  });
}

/** @param {Library} library @param {Profile} profile */
function openEditor(library, profile) {
  const name = h('input', { class: 'input', value: profile.name, required: true, autofocus: true });
  const labels = h(
    'textarea',
    { class: 'input mono', rows: 4, placeholder: 'branch=main', spellcheck: 'false' },
    labelPairs(profile).join('\n'),
  );
  const problem = h('p', { class: 'problem', role: 'alert' });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await change(profile, { name: name.value.trim(), labels: parseLabels(labels.value) });
      dialog.close();
      library.load();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
  };
  const form = h(
    'form',
    { class: 'form', onsubmit },
    h('label', null, 'Name', name),
    h('label', null, h('span', null, 'Labels ', h('span', 'muted', 'one KEY=VALUE to a line')), labels),
    problem,
    h(
      'footer',
      null,
      button('Cancel', () => dialog.close()),
      h('button', 'button primary', 'Save'),
    ),
  );
  const dialog = openDialog('Rename and label', form, 440);
  name.select();
}

/** @param {Library} library @param {Profile} profile @param {HTMLElement} anchor */
export function openProfileMenu(library, profile, anchor) {
  const copyLink = async () => {
    const copied = await copyText(new URL(linkTo(profile), document.baseURI).href);
    toast(copied ? 'Link copied' : 'The browser would not copy the link.');
  };
  const togglePin = () => attempt(library, () => change(profile, { pinned: !profile.pinned }));
  openMenu(anchor, profile.name, [
    { label: 'Copy link', icon: 'link', run: copyLink },
    { label: 'Trend of this name', icon: 'trend', run: () => library.showTrend(profile) },
    { label: 'Download the original', icon: 'download', href: `api/profiles/${profile.id}/raw` },
    null,
    { label: 'Rename and label…', icon: 'edit', run: () => openEditor(library, profile) },
    { label: profile.pinned ? 'Unpin' : 'Pin, to keep it for good', icon: 'pin', run: togglePin },
    { label: 'Delete', icon: 'trash', run: () => deleteProfiles(library, [profile]) },
  ]);
}
