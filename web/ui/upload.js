// Sends a file to the server, and takes files that are dropped on a page.
import { formatBytes } from '../model/format.js';
import { messageOf, queryString, RequestError, requestJson, statusOf } from '../model/request.js';
import { h } from './dom.js';
import { icon } from './icons.js';
import { toast } from './popup.js';

/** @typedef {(text: string, share: number | null) => void} Progress */
/** @typedef {{ id: string, warnings: string[] }} Uploaded */

const POLL_MS = 250;

/** @param {XMLHttpRequest} request @returns {{ profile: Uploaded, isNew: boolean }} */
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
export async function uploadFile(file, progress, signal) {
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

/** Shows a curtain while files are dragged over the window. @param {(files: File[]) => void} take */
export function acceptDrops(take) {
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

/** On a page with no list of uploads: one dropped file opens, and several lead to the library. */
export function uploadDrops() {
  /** @param {File[]} files */
  async function take(files) {
    const ids = [];
    for (const file of files) {
      const progress = (/** @type {string} */ text) => toast(`${file.name}: ${text}`);
      try {
        ids.push((await uploadFile(file, progress, new AbortController().signal)).profile.id);
      } catch (error) {
        const stored = ids.length ? ' Those before it were stored.' : '';
        const leave = () => location.assign(new URL('./', document.baseURI));
        const action = { label: statusOf(error) === 401 ? 'Sign in' : 'All profiles', run: leave };
        return toast(`${file.name} was not added. ${messageOf(error)}${stored}`, action);
      }
    }
    if (ids.length) location.assign(new URL(ids.length > 1 ? './' : `p/${ids[0]}`, document.baseURI));
  }
  document.body.append(acceptDrops(take));
}
