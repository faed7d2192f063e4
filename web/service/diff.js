// The page of a comparison between two ranges of a service, at s/NAME/diff.
import { DIFF_FIELDS } from '../diff/changes.js';
import { DIFF_KEYS, DIFF_PARTS, diffChoices, diffQuery, sideLabel } from '../diff/common.js';
import { DIFF_VIEWS, diffInspector } from '../diff/views.js';
import { serverSource } from '../model/data-source.js';
import { messageOf, queryString, statusOf } from '../model/request.js';
import { searchFromState, selectionOf, stateFromSearch, WITHOUT_PATHS } from '../model/state.js';
import { barButton, errorState, iconButton } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { openExportMenu } from '../views/export-menu.js';
import { prefetchGraph } from '../views/flame.js';
import { share } from '../views/share.js';
import { startShell } from '../views/shell.js';
import { formatRange, servicePath, timeOf } from './model.js';

/** @import { App } from '../views/app.js' */

const NO_LABELS = /** @type {string[]} */ ([]);
const RANGE_FIELDS = {
  'base-from': '',
  'base-until': '',
  'base-label': NO_LABELS,
  from: '',
  until: '',
  label: NO_LABELS,
};
/** Two ranges never had the same load, so their shares are compared. */
const fields = { ...RANGE_FIELDS, ...DIFF_FIELDS, scale: 'share' };
const COMMANDS = {
  push: 'fireside diff LINK --push --server URL',
  export: 'fireside diff LINK -o diff.html',
};

const service = decodeURIComponent(location.pathname.split('/').filter(Boolean).at(-2) ?? '');
const given = /** @type {App['state'] & typeof fields} */ (stateFromSearch(location.search, fields));
const sides = [
  { from: given['base-from'], until: given['base-until'], label: given['base-label'] },
  { from: given.from, until: given.until, label: given.label },
];
const [baseSpan, span] = sides.map(({ from, until }) => `${timeOf(from)}:${timeOf(until)}`);
const params = {
  service,
  'base-span': baseSpan,
  'base-label': sides[0].label,
  span,
  label: sides[1].label,
  metric: given.metric,
  by: 'second',
};

/** What tells a side from the other. @param {number} side */
function sideName(side) {
  const { from, until, label } = sides[side];
  const own = label.filter((pair) => !sides[1 - side].label.includes(pair));
  return [
    ...own,
    (baseSpan !== span || !own.length) && formatRange({ start: timeOf(from), end: timeOf(until) }),
  ]
    .filter(Boolean)
    .join(', ');
}

/** @param {App} app */
function swapSides({ state }) {
  const [base, next] = sides;
  const swapped = { 'base-from': next.from, 'base-until': next.until, 'base-label': next.label, ...base };
  location.search = searchFromState({ ...state, ...WITHOUT_PATHS, ...selectionOf(''), ...swapped }, fields);
}

/** @param {App} app */
function header(app) {
  const [base, next] = /** @type {const} */ ([0, 1]).map((side) => {
    const href = servicePath(service) + queryString({ ...sides[side], metric: given.metric });
    return sideLabel(app, side, h('a', { class: 'ellipsis', href }, sideName(side)));
  });
  const save = barButton('download', 'Export', () =>
    openExportMenu(app, save, {
      url: 'ui/service-diff/export',
      params: { ...params, metric: app.state.metric },
      name: service,
      formats: [['Markdown, for a pull request', 'markdown', 'md']],
    }),
  );
  const link = barButton('link', 'Link', () =>
    share(
      link,
      COMMANDS,
      location.href,
      'It needs the server’s token, if it has one, and lasts as long as the windows do.',
    ),
  );
  return [
    h(
      'h1',
      'sides',
      h('a', { class: 'service-name ellipsis', href: servicePath(service) }, service),
      base,
      iconButton('swap', 'Swap the sides (x)', () => swapSides(app), 'small'),
      next,
    ),
    h('span', 'spacer'),
    diffChoices(app),
    save,
    link,
  ];
}

const server = serverSource('ui/service-diff');
startShell({
  ...DIFF_PARTS,
  fields,
  source: { ask: (question, more) => server.ask(question, { ...params, ...more }) },
  query: diffQuery,
  views: DIFF_VIEWS,
  prefetch: prefetchGraph,
  keys: [{ key: 'x', label: 'Swap the sides', run: swapSides }, ...DIFF_KEYS],
  header,
  side: diffInspector,
  refusal: (error) =>
    [400, 404].includes(statusOf(error)) &&
    errorState(
      'These ranges cannot be compared',
      messageOf(error),
      h('a', { class: 'button', href: servicePath(service) }, `Back to ${service}`),
    ),
});
