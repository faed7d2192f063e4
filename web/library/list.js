// A page of profiles, or what stands in its place: a welcome, no matches, or a failure.
import { formatAge, formatAmount, formatBytes, formatCount, formatPercent, plural } from '../model/format.js';
import { messageOf, RequestError } from '../model/request.js';
import { button, emptyState, errorState, iconButton, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openProfileMenu } from './actions.js';
import { formatTotal } from './library.js';
import { commitOf, labelPairs, linkTo, PAGE_SIZE, shortCommit } from './model.js';
import { preview } from './preview.js';

/** @import { Library, Listing } from './library.js' */
/** @import { Profile } from './model.js' */
/** @import { IconName } from '../ui/icons.js' */

/** @param {IconName} name @param {string} label */
const mark = (name, label, text = '') =>
  h('span', { class: 'mark', role: 'img', title: label, 'aria-label': label }, icon(name), text);

/** @param {Library} library @param {Profile} profile */
function identity(library, profile) {
  const chips = labelPairs(profile).map((pair) => {
    const onclick = () => library.addLabelFilter(pair);
    const attributes = { type: 'button', class: 'chip', title: `Show only ${pair}`, onclick };
    return h('button', attributes, h('span', 'ellipsis', pair));
  });
  const about = profile.command ?? `${profile.format ?? 'profile'} · ${formatBytes(profile.size)}`;
  return h(
    'div',
    'identity',
    h(
      'div',
      'title',
      h('a', { class: 'name ellipsis', href: linkTo(profile) }, profile.name),
      profile.pinned && mark('pin', 'Pinned'),
      profile.notes > 0 && mark('note', plural(profile.notes, 'note'), `${profile.notes}`),
      profile.warnings?.length > 0 && mark('warning', profile.warnings.join('\n')),
    ),
    h('div', `muted ellipsis ${profile.command ? 'mono' : ''}`, about),
    chips.length > 0 && h('div', 'chips', chips),
  );
}

/** @param {Profile} profile */
function figures(profile) {
  const { hottest, total, unit, metric, samples } = profile;
  const commit = commitOf(profile);
  const created = new Date(profile.created);
  const time = { datetime: profile.created, title: created.toLocaleString() };
  return [
    h(
      'div',
      'hottest',
      hottest && h('div', 'mono ellipsis', hottest.name),
      hottest && h('div', 'muted', `${formatPercent(hottest.share)} self`),
    ),
    h(
      'div',
      'amount number',
      h('strong', null, formatAmount(total, unit, metric)),
      unit !== 'samples' && h('div', 'muted', samples ? plural(samples, 'sample') : metric),
    ),
    h(
      'div',
      'when number',
      h('time', time, formatAge(created.getTime())),
      commit && h('div', 'muted mono ellipsis', shortCommit(commit)),
    ),
  ];
}

/** @param {Library} library @param {Profile} profile */
function profileRow(library, profile) {
  const tick = h('input', { type: 'checkbox', 'aria-label': `Select ${profile.name}` });
  tick.addEventListener('change', () => library.tick([profile], tick.checked));
  const side = h('button', { type: 'button', title: 'Move to the other side of the comparison' });
  side.addEventListener('click', () => library.swapSides([profile.id]));
  const element = h(
    'li',
    { class: 'row', 'data-id': profile.id },
    h('label', 'tick', tick),
    h('div', 'thumbnail', preview(profile.preview ?? []), side),
    identity(library, profile),
    figures(profile),
    iconButton('trend', `Trend of ${profile.name}`, () => library.showTrend(profile), 'trend-button'),
    iconButton('more', `More for ${profile.name}`, (event) =>
      openProfileMenu(library, profile, event.currentTarget),
    ),
  );
  const showTick = () => {
    const which = library.sides.get(profile.id);
    tick.checked = which !== undefined;
    element.classList.toggle('ticked', tick.checked);
    side.hidden = !which;
    side.className = `side-badge ${which}`;
    side.textContent = which === 'base' ? 'Base' : 'New';
  };
  showTick();
  return { element, showTick };
}

/** @param {Library} library @param {Listing} listing */
function pager(library, listing) {
  const { total } = listing;
  const { page } = library.state;
  const last = Math.min(page * PAGE_SIZE, total);
  /** @param {IconName} name @param {string} label @param {number} step @param {boolean} disabled */
  const turn = (name, label, step, disabled) => {
    const go = () => library.set({ page: page + step }).then(() => scrollTo(0, 0));
    return Object.assign(iconButton(name, label, go), { disabled });
  };
  const range = `${formatCount((page - 1) * PAGE_SIZE + 1)}–${formatCount(last)} of ${formatTotal(listing)}`;
  return h(
    'nav',
    { class: 'pager', 'aria-label': 'Pages' },
    turn('left', 'Previous page', -1, page === 1),
    h('span', 'muted number', range),
    turn('right', 'Next page', 1, last === total),
  );
}

const WELCOME_FLAME = [
  [0, 0, 1000, 14, 40, 1, 0, 610, 24, 55, 1, 610, 270, 34, 45, 1, 880, 120, 205, 50],
  [2, 0, 340, 34, 60, 2, 340, 200, 18, 45, 2, 610, 170, 44, 55, 3, 0, 210, 44, 50, 3, 340, 110, 190, 55],
].flat();

/** @typedef {{ chooseFiles: () => void, pasteText: () => void }} Adding */

/** @param {Adding} adding */
function welcome({ chooseFiles, pasteText }) {
  const server = document.baseURI.replace(/\/$/, '');
  /** @param {string} title @param {string} command */
  const way = (title, command) => h('li', null, h('h3', null, title), h('code', null, command));
  return h(
    'div',
    'welcome',
    h(
      'div',
      'drop-target',
      preview(WELCOME_FLAME),
      h('h2', null, 'Drop or paste a profile here'),
      h('p', 'muted', 'A Fireside recording, perf script, folded stacks, pprof, callgrind and more.'),
      h(
        'div',
        'drop-actions',
        button('Choose files', chooseFiles, { icon: 'upload', kind: 'primary' }),
        button('Paste text', pasteText, { icon: 'copy' }),
      ),
    ),
    h(
      'ul',
      'ways',
      way('Record a program', 'fireside record --open -- ./app'),
      way('Compare two commands', "fireside compare --open './old' './new'"),
      way('Send a file here', `fireside push FILE --server ${server}`),
      way('Record on a Mac', 'sample MyApp 10 -file MyApp.sample.txt'),
      way('Send it from the Mac', `curl --data-binary @MyApp.sample.txt '${server}/api/profiles?name=MyApp'`),
    ),
  );
}

/** @param {Library} library */
function failureState(library) {
  const { failure } = library;
  if (failure instanceof RequestError && failure.status === 401) {
    const signIn = h('a', { class: 'button primary', href: 'sign-in' }, 'Sign in');
    return emptyState('lock', 'You are signed out', 'The list of profiles needs the token.', signIn);
  }
  const retry = button('Try again', () => library.load());
  return errorState('The profiles could not be listed', messageOf(failure), retry);
}

/** @param {Library} library */
function noMatches(library) {
  const clear = button('Show all profiles', () => library.set({ q: '', name: '', label: [] }));
  return emptyState(
    'search',
    'No profile matches',
    'Search covers names, labels, commands and commits.',
    clear,
  );
}

const ROW_CONTROLS = ['.tick input', '.name', '.trend-button', ':scope > button:last-child'];

/**
 * Notes which row's control has the focus. What it returns gives that back once the rows have been
 * made anew, or passes it to the row that has taken that one's place.
 * @param {HTMLElement} list
 */
function keepFocus(list) {
  const rows = () => [...list.querySelectorAll('li.row')];
  const place = rows().findIndex((row) => row.contains(document.activeElement));
  if (place < 0) return () => {};
  const before = rows()[place];
  const control = ROW_CONTROLS.find((each) => before.querySelector(each) === document.activeElement);
  return () => {
    const same = rows().find((row) => row.getAttribute('data-id') === before.getAttribute('data-id'));
    const target = (same ?? rows()[place] ?? rows().at(-1))?.querySelector(control ?? '.name');
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  };
}

/** @param {Library} library @param {Adding} adding */
export function profileList(library, adding) {
  const element = h('section', { 'aria-label': 'Profiles' }, loadingState());
  /** @type {ReturnType<typeof profileRow>[]} */
  let rows = [];
  library.addEventListener('ticks', () => rows.forEach((row) => row.showTick()));
  library.addEventListener('listing', () => {
    const { listing } = library;
    if (library.failure || !listing) return fill(element, h('div', 'card', failureState(library)));
    if (!listing.total) {
      return fill(element, library.isFiltered ? h('div', 'card', noMatches(library)) : welcome(adding));
    }
    rows = listing.profiles.map((profile) => profileRow(library, profile));
    const items = rows.map((row) => row.element);
    const restoreFocus = keepFocus(element);
    fill(element, h('ul', 'rows card', items), listing.total > PAGE_SIZE && pager(library, listing));
    restoreFocus();
  });
  return element;
}
