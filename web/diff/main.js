// The page of a diff between two sets of stored runs, at diff/ID,.../ID,...
import { serverSource } from '../model/data-source.js';
import { requestJson } from '../model/request.js';
import { searchFromState } from '../model/state.js';
import { iconButton, segmented } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { prefetchGraph } from '../views/flame.js';
import { functionsView } from '../views/functions.js';
import { inspectorPanel } from '../views/inspector.js';
import { shareButton } from '../views/share.js';
import { startShell } from '../views/shell.js';
import { sourceView } from '../views/source.js';
import { treeView } from '../views/tree.js';
import { DIFF_FIELDS, changeOf, costKind, diffState } from './changes.js';
import { DIFF_KEYS, DIFF_PARTS, FLAME_VIEW, sideLabel } from './common.js';
import { changeColumns, changeSummary, lineFigures, rowFigures } from './figures.js';
import { changeList } from './summary.js';

/** @import { DiffMeta } from '../model/answers.js' */
/** @import { App } from '../views/app.js' */

const [baseIds, newIds] = location.pathname.split('/').filter(Boolean).slice(-2).map(decodeURIComponent);
/** A two-column file is both sides by itself. */
const isOneFile = baseIds === newIds;

/** @param {App} app */
function swapSides(app) {
  if (isOneFile) return app.set({ swap: !diffState(app).swap });
  // A box's path is made from its place on the new side, so it may not hold once they swap.
  const search = searchFromState({ ...app.state, sel: '' }, DIFF_FIELDS);
  location.assign(new URL(`diff/${newIds}/${baseIds}${search}`, document.baseURI));
}

/** A link to a side's first run, under the name that says most. @param {App} app @param {0 | 1} side */
function sideLink(app, side) {
  const [id] = (side ? newIds : baseIds).split(',');
  const { command, runs } = /** @type {DiffMeta} */ (app.meta).sides[side];
  const link = h('a', { class: 'ellipsis', href: `p/${id}` });
  const column = h('span');
  const nameColumn = () =>
    fill(column, diffState(app).swap === Boolean(side) ? ', first column' : ', second column');
  /** @type {Promise<{ name: string, two_sided?: boolean }>} */
  const stored = requestJson(`api/profiles/${id}`);
  stored.then(
    ({ name, two_sided: isTwoSided }) =>
      fill(
        link,
        command && (runs > 1 || /^run-\d+\.json$/.test(name)) ? command.replace(/^[\w./-]*\//, '') : name,
        isTwoSided && isOneFile && column,
      ),
    () => fill(link, command || id.slice(0, 8)),
  );
  app.on('change', nameColumn);
  return sideLabel(app, side, link);
}

/**
 * @param {App} app
 * @param {'cost' | 'scale'} field @param {string} title @param {[string, string][]} choices
 */
function choice(app, field, title, choices) {
  const { element, show } = segmented(title, choices, (value) => app.set({ [field]: value }));
  element.title = title;
  app.on('change', () => show(diffState(app)[field]));
  return element;
}

/** @param {App} app */
function header(app) {
  return [
    h(
      'h1',
      'sides',
      sideLink(app, 0),
      iconButton('swap', 'Swap the sides (x)', () => swapSides(app), 'small'),
      sideLink(app, 1),
    ),
    h('span', 'spacer'),
    h(
      'div',
      'diff-choices',
      choice(app, 'cost', 'Compare a function’s own cost, or its cost with all that it calls', [
        ['self', 'Self'],
        ['total', 'Total'],
      ]),
      choice(app, 'scale', 'Compare amounts, or shares of recordings of different lengths', [
        ['absolute', 'Absolute'],
        ['share', 'Normalised'],
      ]),
    ),
    shareButton(),
  ];
}

/** @param {App} app */
function sourceOfDiff(app) {
  return sourceView(app, {
    figure: lineFigures,
    tint: (values) => {
      const { tone } = changeOf(values, 'total');
      return tone === 'same' ? '' : `var(--${tone}-soft)`;
    },
  });
}

startShell({
  ...DIFF_PARTS,
  source: serverSource(`ui/diff/${baseIds}/${newIds}`),
  query(state) {
    const { cost, scale, weights, effect, swap } = diffState({ state });
    return { cost, scale, weights, effect, swap };
  },
  views: [
    FLAME_VIEW,
    {
      name: 'tree',
      label: 'Tree',
      icon: 'tree',
      create: (app) => treeView(app, { columns: () => changeColumns('total') }),
    },
    {
      name: 'functions',
      label: 'Functions',
      icon: 'table',
      create: (app) =>
        functionsView(app, { columns: () => changeColumns(costKind(app)), defaultSort: 'change' }),
    },
    { name: 'source', label: 'Source', icon: 'source', create: sourceOfDiff },
  ],
  prefetch: prefetchGraph,
  keys: [{ key: 'x', label: 'Swap the sides', run: swapSides }, ...DIFF_KEYS],
  header,
  side: (app) =>
    inspectorPanel(app, {
      home: changeList(app),
      summary: (entry) => changeSummary(entry, costKind(app)),
      figure: (entry) => rowFigures(entry, 'total'),
    }),
});
