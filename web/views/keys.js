// The keys that work on the whole page, and the dialog that lists them.
import { WITHOUT_PATHS, selectionOf } from '../model/state.js';
import { TRANSFORMS } from '../model/transforms.js';
import { h, isTyping } from '../ui/dom.js';
import { closePopup, hideTooltip, openDialog } from '../ui/popup.js';
import { transformSelection } from './filters.js';

/** @import { App } from './app.js' */
/** @import { ShellOptions, ViewEntry } from './shell.js' */
/** @typedef {[keys: string, meaning: string]} KeyHelp keys are separated by spaces */

/** @type {KeyHelp[]} */
const MOUSE_HELP = [
  ['Click', 'Select'],
  ['Double-click', 'Zoom to a box'],
  ['Right-click', 'Transforms'],
  ['Ctrl+wheel Pinch', 'Zoom at the pointer'],
  ['Drag', 'Pan'],
];

/** @type {KeyHelp[]} */
const MOVING_HELP = [
  ['← ↑ ↓ →', 'Move the selection'],
  ['Enter', 'Zoom to it'],
  ['+ - 0', 'Zoom in, out, and reset'],
  ['i', 'Invert: start from the leaves'],
  ['u', 'Turn the graph upside down'],
  ['Esc', 'Clear search, selection, then zoom'],
];

/** @type {KeyHelp[]} */
const SEARCH_HELP = [
  ['/ Ctrl+F', 'Search names, files and modules'],
  ['Enter Shift+Enter', 'Next and previous match'],
];

/** Its place among the tabs. The call graph is 6 on every page. @param {ViewEntry} view */
function keysOfView(view, /** @type {ViewEntry[]} */ views) {
  return [...new Set([`${views.indexOf(view) + 1}`, ...(view.name === 'calls' ? ['6'] : [])])];
}

/** @param {Pick<ShellOptions, 'views' | 'keys' | 'fixed'>} options */
export function showHelp({ views, keys = [], fixed }) {
  const asHelp = (/** @type {{ key: string, label: string }} */ { key, label }) =>
    /** @type {KeyHelp} */ ([key, label]);
  const viewKeys = views.map((view) => asHelp({ key: keysOfView(view, views).join(' '), label: view.label }));
  /** @type {KeyHelp[]} */
  const inViews = [
    ['h', 'Tree: open the heaviest path'],
    ['h', 'Source: go to the hottest line'],
  ];
  /** @type {[string, KeyHelp[]][]} */
  const groups = [
    ['Moving', MOVING_HELP],
    ['Mouse', MOUSE_HELP],
    ['Search', SEARCH_HELP],
    ['Views', [...viewKeys, ...inViews]],
    ['The selected function', fixed ? [] : TRANSFORMS.map(asHelp)],
    ['This page', keys.map(asHelp)],
  ];
  const row = (/** @type {KeyHelp} */ [names, meaning]) =>
    h(
      'div',
      null,
      h('dt', null, meaning),
      h(
        'dd',
        null,
        names.split(' ').map((key) => h('kbd', null, key)),
      ),
    );
  const sections = groups
    .filter(([, rows]) => rows.length)
    .map(([title, rows]) => h('section', null, h('h3', 'eyebrow', title), h('dl', null, rows.map(row))));
  const primer =
    'Each box is a function, as wide as the cost of it and all it calls. Its callees are in the next ' +
    'row, heaviest first. Back undoes any step, and the address holds the whole view.';
  openDialog('Keys and help', [h('p', 'muted', primer), h('div', 'help', sections)], 720);
}

/** Undoes one thing at a time. @param {App} app */
function escape(app) {
  const { q, fn, sel } = app.state;
  hideTooltip();
  if (closePopup()) return;
  if (q) app.set({ q: '' });
  else if (fn || sel) app.set(selectionOf(''));
  else app.set({ zoom: '', part: '', window: '', magnify: '' });
}

/**
 * @param {App} app @param {ShellOptions} options
 * @param {{ focusSearch: () => void, chooseView: (view: ViewEntry) => void }} shell
 */
export function listenForKeys(app, options, { focusSearch, chooseView }) {
  /** @type {Map<string, () => unknown>} */
  const actions = new Map([
    ['/', focusSearch],
    ['?', () => showHelp(options)],
    ['Escape', () => escape(app)],
    ['i', () => app.set({ ...WITHOUT_PATHS, invert: !app.state.invert })],
  ]);
  for (const view of options.views) {
    for (const key of keysOfView(view, options.views)) actions.set(key, () => chooseView(view));
  }
  for (const { key, kind } of options.fixed ? [] : TRANSFORMS) {
    actions.set(key, () => transformSelection(app, kind));
  }
  for (const { key, run } of options.keys ?? []) actions.set(key, () => run(app));

  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const { key, target } = event;
    const isCommand = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState('AltGraph');
    if (isCommand && key === 'f' && !event.altKey) {
      event.preventDefault();
      return focusSearch();
    }
    const isPressing =
      (key === 'Enter' || key === ' ') && target instanceof Element && target.closest('button, a');
    if (isCommand || isPressing || event.defaultPrevented || isTyping(event)) return;
    if (!app.view?.onKey?.(event)) {
      if (!actions.has(key)) return;
      actions.get(key)?.();
    }
    event.preventDefault();
  };
  addEventListener('keydown', onKey, app.whileOpen);
}
