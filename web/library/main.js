// The home page: every profile on the server.
import { messageOf, requestJson, serverFacts } from '../model/request.js';
import { button, iconButton } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { brand } from '../ui/icons.js';
import { toast } from '../ui/popup.js';
import { compareBar } from './compare-bar.js';
import { filterBar } from './filters.js';
import { Library } from './library.js';
import { profileList } from './list.js';
import { serviceList } from './services.js';
import { formatDays, trashButton } from './trash.js';
import { Trend } from './trend.js';
import { uploadTray } from './uploads.js';

const signOut = () =>
  requestJson('ui/session', { method: 'DELETE' }).then(
    () => location.reload(),
    (error) => toast(messageOf(error)),
  );

/** @param {number} seconds */
const retentionNotice = (seconds) =>
  `This server keeps profiles for ${formatDays(seconds)}, unless they are pinned or have notes.`;

const library = new Library();
const uploads = uploadTray(library);
const signOutButton = Object.assign(button('Sign out', signOut, { kind: 'quiet' }), { hidden: true });
const footnote = h('p', 'footnote muted');

document.body.append(
  h(
    'header',
    'top-bar',
    brand(),
    h('span', 'spacer'),
    trashButton(library),
    signOutButton,
    iconButton('copy', 'Paste a profile', uploads.pasteText),
    button('Add profiles', uploads.chooseFiles, { icon: 'upload' }),
  ),
  h(
    'main',
    'library',
    serviceList(),
    filterBar(library),
    uploads.element,
    new Trend(library).element,
    profileList(library, uploads),
    footnote,
    compareBar(library),
  ),
);

library.load().then(() => performance.mark('library-shown'));
// Profiles that were pushed from a terminal meanwhile are there when the user comes back.
document.addEventListener('visibilitychange', () => document.hidden || library.load());
// If this fails the list does too, and says why.
serverFacts()
  .catch(() => null)
  .then((server) => {
    // Someone whom a proxy signed in has no session here to end.
    signOutButton.hidden = !server?.needsToken || Boolean(server.user);
    if (server?.keep) footnote.textContent = retentionNotice(server.keep);
  });
