// The views of a diff and its side panel, which the served page and the exported one share.
import { functionsView } from '../views/functions.js';
import { inspectorPanel } from '../views/inspector.js';
import { sourceView } from '../views/source.js';
import { treeView } from '../views/tree.js';
import { diffCallsView } from './calls.js';
import { changeOf, costKind } from './changes.js';
import { changeColumns, changeCsv, changeSummary, lineFigures, rowFigures } from './figures.js';
import { diffFlameView } from './graphs.js';
import { changeList } from './summary.js';

/** @import { App } from '../views/app.js' */

/** @param {App} app */
function sourceOfDiff(app) {
  return sourceView(app, {
    figure: lineFigures,
    hottest: 'Changed line',
    tint: (values) => {
      const { tone } = changeOf(values, 'total');
      return tone === 'same' ? '' : `var(--${tone}-soft)`;
    },
  });
}

/** @type {import('../views/shell.js').ViewEntry[]} */
export const DIFF_VIEWS = [
  { name: 'flame', label: 'Flame', icon: 'flame', create: diffFlameView },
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
      functionsView(app, {
        columns: () => changeColumns(costKind(app)),
        moreCsv: () => changeCsv(costKind(app)),
        defaultSort: 'change',
      }),
  },
  { name: 'source', label: 'Source', icon: 'source', create: sourceOfDiff },
  { name: 'calls', label: 'Call graph', icon: 'calls', create: diffCallsView },
];

/** @param {App} app */
export const diffInspector = (app) =>
  inspectorPanel(app, {
    home: changeList(app),
    linesTitle: 'Changed lines',
    summary: (entry) => changeSummary(entry, costKind(app)),
    figure: (entry) => rowFigures(entry, 'total'),
  });
