// What can be done to a profile: renaming, labelling, pinning, and deleting with undo.
import { plural } from '../model/format.js';
import { messageOf, requestJson } from '../model/request.js';
import { button } from '../ui/controls.js';
import { copyText, h } from '../ui/dom.js';
import { openDialog, openMenu, toast } from '../ui/popup.js';
import { labelChanges, labelLines, parseLabels } from './labels.js';
import { linkTo } from './model.js';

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

/** @param {Profile} profile @param {object} json only what is to change */
const change = ({ id }, json) => requestJson(`api/profiles/${id}`, { method: 'PATCH', json });

/** @param {Profile[]} profiles */
const describe = (profiles) =>
  profiles.length === 1 ? `“${profiles[0].name}”` : plural(profiles.length, 'profile');

/** Moves each into the trash or out of it, and says how far that got. */
async function moveAll(/** @type {Profile[]} */ profiles, /** @type {'PUT' | 'DELETE'} */ method) {
  const results = await Promise.allSettled(
    profiles.map(({ id }) => requestJson(`ui/trash/${id}`, { method })),
  );
  const [reason] = results.flatMap((result) =>
    result.status === 'rejected' ? messageOf(result.reason) : [],
  );
  /** @param {string} status */
  const those = (status) => profiles.filter((_, index) => results[index].status === status);
  return { moved: those('fulfilled'), left: those('rejected'), reason };
}

/** @param {Library} library @param {Profile[]} profiles */
async function restoreProfiles(library, profiles) {
  const { moved, left, reason } = await moveAll(profiles, 'DELETE');
  const again = { label: 'Try again', run: () => restoreProfiles(library, left) };
  if (left.length) toast(`Could not restore ${describe(left)} from the trash. ${reason}`, again);
  if (moved.length) await library.load();
}

/** @param {Library} library @param {Profile[]} profiles @param {string} [remark] a sentence to add */
export async function deleteProfiles(library, profiles, remark) {
  const { moved, left, reason } = await moveAll(profiles, 'PUT');
  library.tick(moved, false);
  const sentences = [
    moved.length && `Moved ${describe(moved)} to the trash.`,
    left.length && `Could not delete ${describe(left)}. ${reason}`,
    remark,
  ];
  const undo = { label: 'Undo', run: () => restoreProfiles(library, moved) };
  toast(sentences.filter(Boolean).join(' '), moved.length ? undo : undefined);
  if (moved.length) await library.load();
}

/** @param {Library} library @param {Profile} profile */
function openEditor(library, profile) {
  const name = h('input', { class: 'input', value: profile.name, required: true, autofocus: true });
  const labels = h(
    'textarea',
    { class: 'input mono', rows: 4, placeholder: 'branch=main', spellcheck: 'false' },
    labelLines(profile.labels),
  );
  name.defaultValue = name.value; // As the field shows it, which is without line breaks.
  const problem = h('p', { class: 'problem', role: 'alert' });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      // Someone else may have changed the rest since this page was loaded.
      await change(profile, {
        name: name.value === name.defaultValue ? undefined : name.value.trim(),
        label_changes: labelChanges(parseLabels(labels.defaultValue), parseLabels(labels.value)),
      });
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
