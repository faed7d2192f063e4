// What the top bar's buttons open: the export menu and the picker of a profile to compare with.
import { formatAge } from '../model/format.js';
import { messageOf, queryString, requestJson } from '../model/request.js';
import { currentTheme } from '../render/canvas.js';
import { emptyState, errorState, loadingState } from '../ui/controls.js';
import { download, fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openMenu, openPopup } from '../ui/popup.js';

/** @import { MenuItem } from '../ui/popup.js' */
/** @import { App } from './app.js' */
/** @typedef {{ id: string, name: string }} StoredProfile */
/** @typedef {StoredProfile & { created: string, commit?: string, command?: string }} Listed */

/** The canvas is transparent, so the picture gets the page's background. @param {HTMLCanvasElement} canvas */
function savePicture(canvas, name = '') {
  const margin = Math.round(12 * devicePixelRatio);
  const picture = h('canvas', { width: canvas.width + 2 * margin, height: canvas.height + 2 * margin });
  const context = /** @type {CanvasRenderingContext2D} */ (picture.getContext('2d'));
  context.fillStyle = currentTheme().surface;
  context.fillRect(0, 0, picture.width, picture.height);
  context.drawImage(canvas, margin, margin);
  picture.toBlob((blob) => blob && download(name, blob));
}

/** @param {App} app @param {HTMLElement} anchor @param {StoredProfile} profile */
export function openExportMenu(app, anchor, { id, name }) {
  const stem = name.replace(/(\.\w{1,10}){1,2}$/, '') || 'profile';
  const canvas = app.view?.picture?.();
  const { invert, flip, zoom } = app.state;
  const paramsFor = (/** @type {string} */ to) => ({
    to,
    ...app.query(),
    ...(to === 'svg' && { invert, flip, zoom }),
  });
  /** @param {string} label @param {string} to @param {string} extension @returns {MenuItem} */
  const converted = (label, to, extension) => ({
    label,
    icon: to === 'svg' ? 'image' : 'file',
    href: `ui/p/${id}/export${queryString(paramsFor(to))}`,
    download: `${stem}.${extension}`,
  });
  /** @type {MenuItem[]} */
  const png = canvas
    ? [{ label: 'PNG of this view', icon: 'image', run: () => savePicture(canvas, `${stem}.png`) }]
    : [];
  openMenu(anchor, 'Export', [
    'With the present filters',
    converted('SVG flame graph', 'svg', 'svg'),
    ...png,
    converted('HTML page, in one file', 'html', 'html'),
    converted('Folded stacks', 'folded', 'folded'),
    converted('pprof', 'pprof', 'pb.gz'),
    converted('speedscope', 'speedscope', 'speedscope.json'),
    null,
    { label: 'The original file', icon: 'download', href: `api/profiles/${id}/raw`, download: name || stem },
  ]);
}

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
