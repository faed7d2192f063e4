// The trash: profiles that were deleted and can still be restored, links and notes included.
import { formatAge, formatBytes, formatCount, plural } from '../model/format.js';
import { messageOf, requestJson } from '../model/request.js';
import { button, emptyState, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { openDialog } from '../ui/popup.js';

/** @import { Library } from './library.js' */
/** @import { Profile } from './model.js' */
/** @typedef {Profile & { trashed: string }} Trashed */

const PAGE_SIZE = 50;
const SECONDS_PER_DAY = 86_400;

/** @param {number} seconds */
export const formatDays = (seconds) =>
  seconds < SECONDS_PER_DAY ? 'less than a day' : plural(Math.floor(seconds / SECONDS_PER_DAY), 'day');

/** @param {Trashed} profile @param {(path: string) => void} remove sends DELETE there */
function trashRow(profile, remove) {
  const { id, name, labels, notes, size, trashed } = profile;
  const facts = [
    `Deleted ${formatAge(Date.parse(trashed))}`,
    formatBytes(size),
    notes > 0 && plural(notes, 'note'),
    ...Object.entries(labels).map((pair) => pair.join('=')),
  ];
  const actions = h('span', 'actions');
  /** @param {HTMLElement} control @param {string} label */
  const named = (control, label) => Object.assign(control, { ariaLabel: label });
  const restore = button('Restore', () => remove(`ui/trash/${id}`), { kind: 'small' });
  const offer = () =>
    fill(
      actions,
      named(restore, `Restore ${name}`),
      named(button('Delete…', confirm, { kind: 'small quiet' }), `Delete ${name} for good`),
    );
  const keep = button('Keep', () => (offer(), restore.focus()), { kind: 'small' });
  const confirm = () => {
    const forGood = button('Delete for good', () => remove(`api/profiles/${id}`), { kind: 'small danger' });
    forGood.addEventListener('click', (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
    fill(actions, forGood, keep); // A double click is no confirmation.
    keep.focus();
  };
  offer();
  const about = h('div', 'muted ellipsis', facts.filter(Boolean).join(' · '));
  return h('li', null, h('div', 'about', h('strong', null, name), about), actions);
}

/** @param {Library} library */
function openTrash(library) {
  const list = h('div', { tabindex: -1 }, loadingState());
  const problem = h('p', { class: 'problem', role: 'alert' });
  let offset = 0;

  /** Shows the trash as it stands after `work`. @param {() => unknown} [work] @returns {Promise<void>} */
  async function show(work) {
    try {
      await work?.();
      /** @type {{ profiles: Trashed[], total: number }} */
      const { profiles, total } = await requestJson(
        `api/profiles?trash=1&limit=${PAGE_SIZE}&offset=${offset}`,
      );
      if (offset && !profiles.length) return show(() => (offset -= PAGE_SIZE));
      /** @param {string} label @param {number} step */
      const turn = (label, step) => button(label, () => show(() => (offset += step)), { kind: 'small' });
      const pager = [
        offset > 0 && turn('Newer', -PAGE_SIZE),
        offset + PAGE_SIZE < total && turn('Older', PAGE_SIZE),
      ];
      const rows = profiles.map((profile) => trashRow(profile, remove));
      fill(
        list,
        total
          ? h('ul', null, rows)
          : emptyState('trash', 'The trash is empty', 'Deleted profiles wait here.'),
        total > PAGE_SIZE && h('nav', { class: 'pager', 'aria-label': 'Pages of the trash' }, pager),
      );
      problem.textContent = '';
      if (work) list.focus({ preventScroll: true });
    } catch (error) {
      problem.textContent = messageOf(error);
      if (!list.querySelector('ul'))
        fill(
          list,
          button('Try again', () => show()),
        );
    }
  }

  /** @param {string} path */
  const remove = (path) => show(() => requestJson(path, { method: 'DELETE' }).then(() => library.load()));
  const kept = formatDays(library.listing?.trashSeconds ?? 0);
  const advice = h(
    'p',
    'muted',
    `A profile stays here for ${kept}. Restoring it brings back its link and notes.`,
  );
  openDialog('Trash', h('div', 'trash', advice, problem, list), 620);
  show();
}

/** It shows while there is something in the trash. @param {Library} library */
export function trashButton(library) {
  const count = h('span', 'muted number');
  const element = button(['Trash', count], () => openTrash(library), {
    icon: 'trash',
    kind: 'quiet trash-button',
  });
  element.hidden = true;
  library.addEventListener('listing', () => {
    const total = library.listing?.trashCount ?? 0;
    element.hidden = !total;
    count.textContent = formatCount(total);
  });
  return element;
}
