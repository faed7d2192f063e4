// Share copies the link to the present view, and says plainly who can open it.
import { serverFacts } from '../model/request.js';
import { button } from '../ui/controls.js';
import { copyText, fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openPopup } from '../ui/popup.js';

/** @import { ServerFacts } from '../model/request.js' */
/** @import { Child } from '../ui/dom.js' */

/** @typedef {{ push: string, export: string }} Commands those that share what the page shows */
const PROFILE_COMMANDS = {
  push: 'fireside push FILE --server URL',
  export: 'fireside convert FILE --to html -o profile.html',
};

const LOOPBACK = /^(localhost|.*\.localhost|127\.[\d.]+|\[::1\])$/;

/** An address, under the server's public name if it has one. @param {ServerFacts} server */
export function linkToView({ baseUrl }, address = location.href) {
  const route = address.slice(document.baseURI.length);
  return baseUrl && address.startsWith(document.baseURI)
    ? new URL(route, baseUrl.replace(/\/?$/, '/'))
    : new URL(address);
}

/** @param {URL} link @param {ServerFacts} server @param {Commands} commands */
function whoCanOpen(link, server, commands) {
  const { hostname, port } = link;
  if (!LOOPBACK.test(hostname)) {
    const who = server.private ? 'Teammates who are signed in to this server' : 'Anyone who has the link';
    return h('p', 'muted', `${who} can open this view, with its source and notes.`);
  }
  const option = (/** @type {string} */ text, /** @type {string} */ command) =>
    h('li', null, text, h('code', 'command', command));
  return [
    h('p', 'notice warning', icon('lock'), 'This link works only on this machine.'),
    h(
      'ul',
      'share-options',
      server.localOnly === false && h('li', null, 'Open this page by the server’s own name, and share that.'),
      option('To keep it where your team can see it, push it to a server:', commands.push),
      option('To send one file that opens in any browser:', commands.export),
      option(
        'A teammate who can log in here can run:',
        `ssh -L ${port || 80}:localhost:${port || 80} THIS-HOST`,
      ),
    ),
  ];
}

/** @param {HTMLElement} anchor @param {Commands} commands @param {Child} [remark] */
export async function share(anchor, commands, address = location.href, remark = null) {
  /** @type {ServerFacts} */
  const server = await serverFacts().catch(() => ({}));
  const link = linkToView(server, address);
  const field = h('input', { class: 'input spacer', readonly: true, value: link.href, 'aria-label': 'Link' });
  const status = h('span', { role: 'status' });
  const copy = async () => {
    const isCopied = await copyText(link.href);
    fill(
      status,
      h('span', isCopied ? 'chip good' : 'chip', isCopied ? [icon('check'), 'Copied'] : 'Press Ctrl+C'),
    );
    if (!isCopied) field.select();
  };
  field.addEventListener('focus', () => field.select());
  openPopup(
    anchor,
    'Share',
    h(
      'div',
      'share',
      h('header', null, h('h2', null, 'Link to this view'), status),
      h('div', 'share-link', field, button('Copy', copy, { icon: 'copy' })),
      remark && h('p', null, remark),
      whoCanOpen(link, server, commands),
    ),
  );
  if (field.isConnected) await copy();
}

export function shareButton(commands = PROFILE_COMMANDS) {
  const options = /** @type {const} */ ({ icon: 'link', kind: 'primary' });
  return button('Share', ({ currentTarget }) => share(currentTarget, commands), options);
}
