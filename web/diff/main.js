// The page of a diff between two sets of stored runs, at diff/ID,.../ID,...
import { serverSource } from '../model/data-source.js';
import { messageOf, requestJson, statusOf } from '../model/request.js';
import { searchFromState } from '../model/state.js';
import { notesButton, withNotes } from '../profile/notes-side.js';
import { barButton, errorState, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { uploadDrops } from '../ui/upload.js';
import { openExportMenu } from '../views/export-menu.js';
import { prefetchGraph } from '../views/flame.js';
import { shareButton } from '../views/share.js';
import { startShell } from '../views/shell.js';
import { DIFF_FIELDS, diffState, diffTag, tellApart } from './changes.js';
import { DIFF_KEYS, DIFF_PARTS, diffChoices, diffQuery, sideLabel } from './common.js';
import { DIFF_VIEWS, diffInspector } from './views.js';

/** @import { DiffMeta } from '../model/answers.js' */
/** @import { App } from '../views/app.js' */

const [baseIds, newIds] = location.pathname.split('/').filter(Boolean).slice(-2).map(decodeURIComponent);
/** A two-column file is both sides by itself. */
const isOneFile = baseIds === newIds;

const firstIds = [baseIds, newIds].map((ids) => ids.split(',')[0]);
/** @param {string} id @returns {Promise<{ name: string, two_sided?: boolean }>} */
const entryOf = (id) => requestJson(`api/profiles/${id}`);
/** The first run of each side. */
const stored = Promise.all(
  firstIds.map((id) => entryOf(id).catch(() => ({ name: id.slice(0, 8), two_sided: false }))),
);

/** Boxes, functions and lines are named as the new side has them, so a swap renames them. */
async function swapSides(/** @type {App} */ app) {
  if (isOneFile) return app.set({ swap: !diffState(app).swap });
  const { zoom, sel, open, fn, line } = app.state;
  const paths = [zoom, sel, ...open].filter(Boolean);
  const answer = paths.length || fn ? await app.ask('swap', { path: paths, function: fn, line }) : null;
  const swapped = (/** @type {string} */ path) => answer?.paths[paths.indexOf(path)] ?? path;
  const state = {
    ...app.state,
    zoom: swapped(zoom),
    sel: swapped(sel),
    open: open.map(swapped),
    fn: answer?.function ?? fn,
    line: answer?.line ?? '',
    address: '',
  };
  const search = searchFromState(state, DIFF_FIELDS);
  location.assign(new URL(`diff/${newIds}/${baseIds}${search}`, document.baseURI));
}

/** The names that say most of the sides, and tell them apart if anything does. @param {App} app */
async function sideNames(app) {
  const { sides } = /** @type {DiffMeta} */ (app.meta);
  const names = (await stored).map(({ name }) => name);
  const commands = tellApart(sides.map(({ command }) => command));
  const areRuns = sides.some(({ runs }, side) => runs > 1 || /(^|\/)run-\d+\.json$/.test(names[side]));
  const haveOneName = names[0] === names[1];
  const prefersCommands = commands[0] === commands[1] ? areRuns && haveOneName : areRuns || haveOneName;
  return names.map((name, side) => (prefersCommands && commands[side]) || name);
}

/** A link to a side's first run. @param {App} app @param {0 | 1} side */
function sideLink(app, side) {
  const link = h('a', { class: 'ellipsis', href: `p/${firstIds[side]}` });
  const column = h('span');
  const nameColumn = () =>
    fill(column, diffState(app).swap === Boolean(side) ? ', first column' : ', second column');
  app.track(Promise.all([sideNames(app), stored])).then(([names, entries]) => {
    fill(link, names[side], entries[side].two_sided && isOneFile && column);
  });
  app.on('change', nameColumn);
  return sideLabel(app, side, link);
}

/** Sides that cannot be compared can still be opened one by one. @param {unknown} error */
function refusal(error) {
  if (statusOf(error) !== 400) return null;
  const links = firstIds.map((id) => h('a', { class: 'button', href: `p/${id}` }));
  stored.then((entries) => entries.forEach(({ name }, side) => fill(links[side], `Open ${name}`)));
  return errorState('These profiles cannot be compared', messageOf(error), h('div', 'diff-choices', links));
}

/** @param {App} app */
function header(app) {
  const save = barButton('download', 'Export', async () => {
    const url = `ui/diff/${baseIds}/${newIds}/export`;
    const name = (await sideNames(app)).join(' vs ');
    openExportMenu(app, save, { url, name, formats: [['Markdown, for a pull request', 'markdown', 'md']] });
  });
  return [
    h(
      'h1',
      'sides',
      sideLink(app, 0),
      iconButton('swap', 'Swap the sides (x)', () => swapSides(app), 'small'),
      sideLink(app, 1),
    ),
    h('span', 'spacer'),
    diffChoices(app),
    notesButton(app),
    save,
    shareButton({
      push: 'fireside push --diff BASE NEW --server URL',
      export: 'fireside diff BASE NEW -o diff.html',
    }),
  ];
}

uploadDrops();
startShell({
  ...DIFF_PARTS,
  source: serverSource(`ui/diff/${baseIds}/${newIds}`),
  query: diffQuery,
  views: DIFF_VIEWS,
  prefetch: prefetchGraph,
  keys: [{ key: 'x', label: 'Swap the sides', run: swapSides }, ...DIFF_KEYS],
  header,
  refusal,
  side: (app) => withNotes(app, diffInspector(app), [...firstIds].sort()[0], diffTag(baseIds, newIds)),
});
