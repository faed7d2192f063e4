// Files that are dropped or chosen: their upload, their import, and what became of each.
import { formatBytes } from '../model/format.js';
import { messageOf, queryString, requestJson } from '../model/request.js';
import { button, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { linkTo, linkToDiff } from './model.js';

/** @import { Library } from './library.js' */
/** @import { Profile } from './model.js' */
/** @typedef {(text: string, share: number | null) => void} Progress */

const POLL_MS = 250;
const AT_ONCE = 2;

/** @param {XMLHttpRequest} request @returns {Profile} */
function entryFrom({ status, statusText, response }) {
  if (status === 200 || status === 201) return response;
  if (response?.error) throw new Error(response.error);
  if (status) throw new Error(`the server answered ${status} ${statusText}`.trim());
  throw new Error('it could not be sent; check that it is a file, and that the server is running');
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

/** A line in the tray. `run` gives the stored profile, or null. @param {File} file */
function uploadRow(file) {
  const cancelled = new AbortController();
  const status = h('span', 'status muted', 'Waiting');
  const bar = h('progress', { 'aria-label': `Progress of ${file.name}`, value: 0 });
  const outcome = h('span', 'outcome', bar);
  const dismiss = () => {
    cancelled.abort();
    element.remove();
  };
  const element = h(
    'li',
    'upload',
    icon('file'),
    h('span', 'ellipsis', file.name),
    status,
    outcome,
    iconButton('close', `Dismiss ${file.name}`, dismiss, 'small'),
  );
  /** @type {Progress} */
  const progress = (text, share) => {
    status.textContent = text;
    if (share === null) bar.removeAttribute('value');
    else bar.value = share;
  };
  const run = async () => {
    try {
      cancelled.signal.throwIfAborted();
      const profile = await send(file, progress, cancelled.signal);
      element.classList.add('done');
      element.firstChild?.replaceWith(icon('check'));
      status.textContent = profile.warnings.map(messageOf).join(' ') || 'Added';
      fill(outcome, h('a', { class: 'button small', href: linkTo(profile) }, 'Open'));
      return profile;
    } catch (error) {
      element.classList.add('failed');
      element.firstChild?.replaceWith(icon('warning'));
      status.setAttribute('role', 'alert');
      status.textContent = messageOf(error);
      outcome.remove();
      return null;
    }
  };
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

  /** @param {File[]} files */
  async function take(files) {
    tray.querySelectorAll('.done, .failed, .next-step').forEach((row) => row.remove());
    const rows = files.map(uploadRow);
    tray.append(...rows.map((row) => row.element));
    /** @type {(Profile | null)[]} */
    const stored = [];
    const queue = rows.entries();
    const work = async () => {
      for (const [index, row] of queue) if ((stored[index] = await row.run())) library.load();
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
