// The picker of a profile to compare with.
import { formatAge } from '../model/format.js';
import { messageOf, queryString, requestJson } from '../model/request.js';
import { emptyState, errorState, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openPopup } from '../ui/popup.js';

/** @typedef {{ id: string, name: string }} StoredProfile */
/** @typedef {StoredProfile & { created: string, commit?: string, command?: string }} Listed */

/** @param {Listed} other @param {string} id */
function baselineLink(other, id) {
  const uploaded = new Date(other.created).getTime();
  const facts = [other.commit?.slice(0, 7), uploaded && formatAge(uploaded), other.command];
  return h(
    'a',
    { class: 'menu-item baseline', href: `diff/${other.id}/${id}` },
    h('strong', 'ellipsis', other.name),
    h('span', 'muted ellipsis', facts.filter(Boolean).join(' · ')),
  );
}

/** @param {HTMLElement} anchor @param {StoredProfile} profile */
export function openComparePicker(anchor, { id }) {
  const input = h('input', {
    placeholder: 'Find a profile',
    'aria-label': 'Find a profile',
    autofocus: true,
  });
  const list = h('div', 'baselines', loadingState());

  async function search() {
    const q = input.value;
    let content;
    try {
      /** @type {{ profiles: Listed[] }} */
      const { profiles } = await requestJson(`api/profiles${queryString({ q, limit: 30 })}`);
      const others = profiles.filter((other) => other.id !== id);
      const advice = ['Record another run, then add it with ', h('code', null, 'fireside open FILE'), '.'];
      content = others.length
        ? others.map((other) => baselineLink(other, id))
        : emptyState('compare', q ? 'No profile matches' : 'There is no other profile', q ? '' : advice);
    } catch (error) {
      content = errorState(
        'The profiles cannot be listed',
        messageOf(error),
        h('a', { href: './' }, 'Home page'),
      );
    }
    if (q === input.value) fill(list, content);
  }

  input.addEventListener('input', search);
  const heading = h('h2', null, 'Compare with an earlier run');
  openPopup(anchor, 'Compare', h('div', 'compare', heading, h('div', 'field', icon('search'), input), list));
  search();
}
