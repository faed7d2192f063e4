// The heading, the search box, the order of the list, and the labels that narrow it.
import { formatCount } from '../model/format.js';
import { iconButton, removableChip, segmented } from '../ui/controls.js';
import { fill, h, isTyping } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { formatTotal } from './library.js';

/** @import { Library, Listing } from './library.js' */

const TYPING_PAUSE_MS = 120;
const SUGGESTED_LABELS = 10;

/** @param {Library} library */
function searchBox(library) {
  const input = h('input', {
    type: 'search',
    placeholder: 'Search profiles',
    'aria-label': 'Search profiles',
  });
  let timer = 0;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    const search = () => {
      timer = 0;
      library.set({ q: input.value });
    };
    timer = setTimeout(search, TYPING_PAUSE_MS);
  });
  library.addEventListener('listing', () => {
    if (!timer && input.value !== library.state.q) input.value = library.state.q;
  });
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || isTyping(event)) return;
    event.preventDefault();
    input.select();
  });
  return h('label', 'field search', icon('search'), input, h('kbd', { 'aria-hidden': true }, '/'));
}

/** @param {Library} library */
function ordering(library) {
  /** @type {[string, string][]} */
  const choices = [
    ['created', 'Newest'],
    ['name', 'Name'],
    ['size', 'Largest'],
  ];
  const sorts = segmented('Sort by', choices, (sort) => library.set({ sort, reverse: false }));
  const reverse = iconButton('flip', 'Reverse the order', () =>
    library.set({ reverse: !library.state.reverse }),
  );
  library.addEventListener('listing', () => {
    sorts.show(library.state.sort);
    reverse.setAttribute('aria-pressed', `${library.state.reverse}`);
  });
  return [sorts.element, reverse];
}

/** @param {Library} library @param {Listing['labels']} common */
function labelChips(library, common) {
  const { name, label } = library.state;
  /** @param {string} text @param {() => unknown} remove */
  const active = (text, remove) => removableChip(h('span', 'ellipsis', text), text, remove);
  // These differ from run to run, so nobody browses by them.
  const suggestions = common
    .filter(({ key }) => !['commit', 'commit_time', 'round'].includes(key))
    .map(({ key, value, count }) => ({ pair: `${key}=${value}`, count }))
    .filter(({ pair }) => !label.includes(pair))
    .slice(0, SUGGESTED_LABELS);
  return [
    name && active(`name: ${name}`, () => library.set({ name: '' })),
    label.map((pair) => active(pair, () => library.set({ label: label.filter((each) => each !== pair) }))),
    suggestions.map(({ pair, count }) =>
      h(
        'button',
        { type: 'button', class: 'chip', onclick: () => library.addLabelFilter(pair) },
        h('span', 'ellipsis', pair),
        count !== undefined && h('span', 'muted', formatCount(count)),
      ),
    ),
  ];
}

/** @param {Library} library */
export function filterBar(library) {
  const count = h('span', { class: 'count muted', role: 'status' });
  const chips = h('div', { class: 'chips', role: 'group', 'aria-label': 'Filter by label' });
  const tools = h('div', 'tools', searchBox(library), ordering(library));
  const element = h(
    'div',
    { class: 'filters', hidden: true },
    h('h1', null, 'Profiles', count),
    tools,
    chips,
  );
  library.addEventListener('listing', () => {
    const { listing } = library;
    element.hidden = !listing?.total && !library.isFiltered;
    count.textContent = listing ? formatTotal(listing) : '';
    fill(chips, labelChips(library, listing?.labels ?? []));
  });
  return element;
}
