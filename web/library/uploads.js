// Files that are dropped or chosen: their upload, their import, and what became of each.
import { formatBytes } from '../model/format.js';
import { messageOf, queryString, RequestError, requestJson, statusOf } from '../model/request.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { linkTo, linkToDiff } from './model.js';

/** @import { Library } from './library.js' */
/** @import { Profile } from './model.js' */
/** @typedef {(text: string, share: number | null) => void} Progress */

const POLL_MS = 250;
const AT_ONCE = 2;
/** The statuses that blame the file, so that trying again would not help. */
const FILE_REFUSALS = [400, 413, 422];

/** @param {XMLHttpRequest} request @returns {{ profile: Profile, isNew: boolean }} */
function entryFrom({ status, statusText, response }) {
  if ((status === 200 || status === 201) && response?.id) return { profile: response, isNew: status === 201 };
  const fallback = status
    ? `the server answered ${status} ${statusText}`.trim()
    : 'it could not be sent; check that it is a file, and that the server is running';
  throw new RequestError(response?.error ?? fallback, status);
}

/**
 * Uses XMLHttpRequest, because fetch says nothing of an upload's progress.
 * @param {File} file @param {Progress} progress @param {AbortSignal} signal
 */
async function send(file, progress, signal) {
  const request = new XMLHttpRequest();
  const ticket = crypto.getRandomValues(new Uint32Array(3)).join('-');
  const followImport = async () => {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const isOpen = () => request.readyState === XMLHttpRequest.OPENED;
    const { state, done = 0 } = /** @type {{ state?: string, done?: number }} */ (
      (isOpen() && (await requestJson(`ui/uploads/${ticket}`).catch(() => null))) || {}
    );
    if (!isOpen()) return;
    if (state === 'importing') progress(`Importing, ${Math.floor(done * 100)}%`, done);
    else if (state === 'waiting') progress('Waiting to import', null);
    followImport();
  };
  // A recording that kept its default name is better known by its program's.
  const name = !file.name.startsWith('fireside.json') && file.name;
  request.open('POST', `api/profiles${queryString({ name })}`);
  request.setRequestHeader('Fireside-Ticket', ticket);
  request.responseType = 'json';
  request.upload.onprogress = ({ loaded, total }) =>
    progress(`${formatBytes(loaded)} of ${formatBytes(total)}`, loaded / (total || 1));
  request.upload.onload = () => {
    progress('Importing', null);
    followImport();
  };
  signal.addEventListener('abort', () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  return entryFrom(request);
}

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
      const { profile, isNew } = await send(file, progress, cancelled.signal);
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

/** Shows a curtain while files are dragged over the window. @param {(files: File[]) => void} take */
function acceptDrops(take) {
  const curtain = h('div', { class: 'curtain', hidden: true }, h('div', null, icon('upload'), 'Drop to add'));
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes('Files');
  addEventListener('dragover', (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    curtain.hidden = false;
  });
  addEventListener('dragleave', ({ relatedTarget }) => (curtain.hidden ||= !relatedTarget));
  addEventListener('drop', (event) => {
    curtain.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    take([...(event.dataTransfer?.files ?? [])]);
  });
  return curtain;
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
  return { element: h('div', null, tray, picker, acceptDrops(take)), chooseFiles: () => picker.click() };
}
