// The Export menu. Pictures and pages show the present view, and every file names its filters.
import { shareOf } from '../model/answers.js';
import { formatPercent } from '../model/format.js';
import { messageOf, queryString, requestBlob } from '../model/request.js';
import { graphQuestion, searchFromState } from '../model/state.js';
import { currentTheme } from '../render/canvas.js';
import { framePicture, pngOf } from '../render/picture.js';
import { download } from '../ui/dom.js';
import { openMenu, toast } from '../ui/popup.js';

/** @import { Picture } from '../render/picture.js' */
/** @import { MenuItem } from '../ui/popup.js' */
/** @import { App } from './app.js' */
/**
 * @typedef {object} ExportOptions
 * @property {string} url of the route that exports, which takes `to`
 * @property {import('../model/request.js').Params} [params] what else that route needs
 * @property {string} name what was profiled
 * @property {[label: string, to: string, extension: string][]} formats those that are not pictures
 * @property {MenuItem[]} [more]
 */

const FORMAT_ENDINGS =
  /(?<=.)(\.(gz|zst|xz|json|speedscope|folded|txt|data|pb|p?prof|callgrind|cpuprofile|sample|perf|out))+$/i;

/** "app.json.gz" is saved as "app.svg". @param {string} name */
export const fileStem = (name) => name.replace(FORMAT_ENDINGS, '') || 'profile';

/** What the server needs to draw the view, or to start a page from it. @param {App} app */
function viewParams(app) {
  const { state } = app;
  const { invert, zoom, from, to: until, q } = graphQuestion(state, innerWidth);
  const picked = { q, function: state.fn, keep: state.sel, nodes: state.nodes };
  const link = searchFromState({ ...state, panel: state.panel === 'off' ? 'off' : '' }, app.options.fields);
  return { invert, flip: state.flip, zoom, from, until, ...picked, link, ...app.view?.exportParams?.() };
}

/** @param {App} app @param {Picture} picture @param {string} title */
function framed({ answer, state, options }, picture, title) {
  const search = answer?.search;
  const cost =
    answer && search && (options.describeSearch?.(answer) ?? formatPercent(shareOf(search.total, answer)));
  const remarks = [
    picture.remark,
    state.q && `Search: ${state.q}, ${search?.functions ? `which matches ${cost}` : 'with no match'}.`,
    state.fn && `Selected: ${state.fn}.`,
  ];
  const sentences = [answer?.scope ?? '', remarks.filter(Boolean).join(' ')];
  return framePicture(picture, title, sentences, currentTheme());
}

/** @param {App} app @param {HTMLElement} anchor @param {ExportOptions} options */
export function openExportMenu(app, anchor, { url, params, name, formats, more = [] }) {
  /** @param {string} label @param {string} extension @param {() => Blob | Promise<Blob>} make */
  const item = (label, extension, make) => ({
    label,
    icon: /** @type {'image' | 'file'} */ (/^(svg|png)$/.test(extension) ? 'image' : 'file'),
    run: () =>
      app.track(Promise.resolve().then(make)).then(
        (blob) => download(`${fileStem(name)}.${extension}`, blob),
        (error) => toast(`The export failed. ${messageOf(error)}`),
      ),
  });
  /** @param {string} label @param {string} to @param {string} extension */
  const fromServer = (label, to, extension) =>
    item(label, extension, () =>
      requestBlob(url + queryString({ to, ...app.query(), ...viewParams(app), ...params })),
    );
  const picture = app.view?.picture?.();
  // The server's flame graph can be zoomed and searched, which is worth more than a copy of the screen.
  const svg =
    picture && app.state.view
      ? item('SVG of this view', 'svg', () => framed(app, picture, name).file)
      : fromServer(picture ? 'SVG of this view' : 'SVG flame graph', 'svg', 'svg');
  openMenu(anchor, 'Export', [
    'What you see',
    svg,
    ...(picture ? [item('PNG of this view', 'png', () => pngOf(framed(app, picture, name)))] : []),
    fromServer('HTML report, in one file', 'html', 'html'),
    null,
    'With the present filters',
    ...formats.map((format) => fromServer(...format)),
    ...more,
  ]);
}
