// Files that are dropped, pasted or chosen: their upload, their import, and what became of each.
import { messageOf, statusOf } from '../model/request.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openDialog } from '../ui/popup.js';
import { acceptDrops, uploadFile } from '../ui/upload.js';
import { linkTo, linkToDiff } from './model.js';

/** @import { Library } from './library.js' */
/** @import { Progress } from '../ui/upload.js' */
/** @import { Profile } from './model.js' */

const AT_ONCE = 2;
/** The statuses that blame the file, so that trying again would not help. */
const FILE_REFUSALS = [400, 413, 422];

/**
 * A line in the tray, which has the class `pending` until the file is stored, refused or cancelled.
 * `run` gives the stored profile, or null.
 * @param {Library} library @param {File} file
 */
function uploadRow(library, file) {
  const cancelled = new AbortController();
  const status = h('span', 'status muted', 'Waiting');
  const bar = h('progress', { 'aria-label': `Progress of ${file.name}`, value: 0 });
  const element = h('li');
  const dismiss = () => {
    cancelled.abort();
    element.remove();
  };
  /** @param {'pending' | 'done' | 'failed'} state @param {HTMLElement | false} outcome */
  const show = (state, outcome) => {
    element.className = `upload ${state}`;
    status.role = state === 'failed' ? 'alert' : null;
    fill(
      element,
      icon(/** @type {const} */ ({ pending: 'file', done: 'check', failed: 'warning' })[state]),
      h('span', 'ellipsis', file.name),
      status,
      outcome && h('span', 'outcome', outcome),
      iconButton('close', `${state === 'pending' ? 'Cancel' : 'Dismiss'} ${file.name}`, dismiss, 'small'),
    );
  };
  /** @type {Progress} */
  const progress = (text, share) => {
    status.textContent = text;
    if (share === null) bar.removeAttribute('value');
    else bar.value = share;
  };
  /** @returns {Promise<Profile | null>} */
  const run = async () => {
    if (cancelled.signal.aborted) return null;
    try {
      const { profile: uploaded, isNew } = await uploadFile(file, progress, cancelled.signal);
      const profile = /** @type {Profile} */ (uploaded);
      status.textContent = isNew ? profile.warnings.map(messageOf).join(' ') || 'Added' : 'Already stored';
      show('done', h('a', { class: 'button small', href: linkTo(profile) }, 'Open'));
      return profile;
    } catch (error) {
      status.textContent = messageOf(error);
      const retry = () => {
        progress('Waiting', 0);
        show('pending', bar);
        run();
      };
      show(
        'failed',
        !FILE_REFUSALS.includes(statusOf(error)) && button('Try again', retry, { kind: 'small' }),
      );
      return null;
    } finally {
      library.load(); // Even a file that was cancelled may have been stored a moment before.
    }
  };
  show('pending', bar);
  return { element, run };
}

/** @param {string} text */
const fileOfText = (text) => new File([text], `Pasted ${new Date().toLocaleString('sv').slice(0, 16)}`);

/**
 * Takes files and text that are pasted anywhere on the page. A field keeps what it could hold itself.
 * @param {(files: File[]) => void} take
 */
function acceptPastes(take) {
  addEventListener('paste', (event) => {
    const { target, clipboardData } = event;
    const [files, text] = [[...(clipboardData?.files ?? [])], clipboardData?.getData('text/plain') ?? ''];
    const field = target instanceof Element && target.closest('input:not([type=checkbox]), textarea, dialog');
    const isForField = field && !(field.matches('[type=search]') && text.trim().includes('\n'));
    if (isForField || (!files.length && !text.trim())) return;
    event.preventDefault();
    // Some mail programs copy a picture of the text along with it.
    const profiles = files.filter(({ type }) => !type.startsWith('image/'));
    take(profiles.length || !text.trim() ? files : [fileOfText(text)]);
  });
}

/** For a device with no Ctrl+V. @param {(files: File[]) => void} take */
function askForText(take) {
  const label = 'The text of a profile';
  const area = h('textarea', {
    class: 'input mono',
    rows: 10,
    'aria-label': label,
    autofocus: true,
    required: true,
  });
  const add = () => {
    if (!area.reportValidity()) return;
    dialog.close();
    take([fileOfText(area.value)]);
  };
  const hint = h(
    'p',
    'muted',
    'Folded stacks, the output of macOS’s sample, or any other profile that is text.',
  );
  const dialog = openDialog(
    'Paste a profile',
    h('div', 'paste', hint, area, button('Add', add, { kind: 'primary' })),
  );
}

/** @param {Library} library */
export function uploadTray(library) {
  const tray = h('ul', { class: 'uploads card', 'aria-label': 'Uploads' });
  const isBusy = () => tray.querySelector('.pending') !== null;
  addEventListener('beforeunload', (event) => isBusy() && event.preventDefault());
  // Leaving would end the other uploads, so meanwhile a profile opens in a tab of its own.
  tray.addEventListener('click', ({ target }) => {
    if (target instanceof HTMLAnchorElement) target.target = isBusy() ? '_blank' : '';
  });

  /** @param {File[]} files */
  async function take(files) {
    tray.querySelectorAll('.done, .failed, .next-step').forEach((row) => row.remove());
    const rows = files.map((file) => uploadRow(library, file));
    tray.append(...rows.map((row) => row.element));
    /** @type {(Profile | null)[]} */
    const stored = [];
    const queue = rows.entries();
    const work = async () => {
      for (const [index, row] of queue) stored[index] = await row.run();
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    const [first, second] = stored;
    if (files.length === 2 && first && second) {
      const compare = () => location.assign(linkToDiff([first], [second]));
      tray.append(
        h('li', 'next-step', button('Compare these two', compare, { icon: 'compare', kind: 'small' })),
      );
    }
  }

  const picker = h('input', { type: 'file', multiple: true, hidden: true });
  picker.addEventListener('change', () => {
    take([...(picker.files ?? [])]);
    picker.value = '';
  });
  acceptPastes(take);
  return {
    element: h('div', null, tray, picker, acceptDrops(take)),
    chooseFiles: () => picker.click(),
    pasteText: () => askForText(take),
  };
}
