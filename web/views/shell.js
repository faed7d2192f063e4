// The frame around every view: top bar, tabs, filters, search, side panel and status line.
import { metricNamed } from '../model/answers.js';
import { formatAmount, formatPercent, plural } from '../model/format.js';
import { messageOf, queryString, statusOf } from '../model/request.js';
import { button, errorState, iconButton, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { brand, icon, logo } from '../ui/icons.js';
import { closePopup, hideTooltip } from '../ui/popup.js';
import { App } from './app.js';
import { filterChips, queryPickers } from './filters.js';
import { listenForKeys, showHelp } from './keys.js';
import { noticeBar } from './notices.js';
import { searchBox } from './search.js';

/** @import { Answer } from '../model/answers.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { AppOptions, Part } from './app.js' */

/**
 * @typedef {object} ViewEntry
 * @property {string} name
 * @property {string} label
 * @property {import('../ui/icons.js').IconName} icon
 * @property {(app: App) => Part} create
 * @property {(app: App) => boolean} [isOffered] false for a profile that has no use for its tab
 * @property {(app: App) => string} [whyNot] a reason that this profile has no such view, or ""
 */
/**
 * @typedef {object} ShellParts
 * @property {ViewEntry[]} views the first is the default
 * @property {(app: App) => Child} [header] the top bar, between the logo and Help; without it there is none
 * @property {(app: App) => void} [prefetch] asks early for what the first picture needs
 * @property {(app: App) => Part} [above]
 * @property {(app: App) => Part} [side]
 * @property {(app: App) => Part} [legend]
 * @property {(answer: Answer) => string} [describeTotal] for the status line
 * @property {(error: unknown) => Child} [refusal] explains an error that trying again would not cure
 * @property {{ key: string, label: string, run: (app: App) => void }[]} [keys]
 * @typedef {AppOptions & ShellParts} ShellOptions
 */

/** @param {unknown} error */
function failedToOpen(error) {
  const status = statusOf(error);
  const link = (/** @type {string} */ label, href = './') => h('a', { class: 'button', href }, label);
  if (status === 404) {
    const advice = 'It may have been deleted, or the link may be incomplete. Ask its sender for a new one.';
    return errorState('There is no such profile here', advice, link('See all profiles'));
  }
  if (status === 401) {
    const signIn = `sign-in${queryString({ next: location.href.slice(document.baseURI.length) })}`;
    return errorState('This server is private', 'Sign in to open this link.', link('Sign in', signIn));
  }
  return errorState(
    'The profile did not open',
    messageOf(error),
    button('Try again', () => location.reload()),
  );
}

/** "1.20 s of 12.4 s (9.7%) · 1,197 samples". @param {Answer} answer */
function describeTotal({ total, unfilteredTotal, idleHidden, unit, metric, samples }) {
  const amount = (/** @type {number} */ weight) => formatAmount(weight, unit, metric);
  const whole =
    total < unfilteredTotal
      ? ` of ${amount(unfilteredTotal)} (${formatPercent(total / unfilteredTotal)})`
      : '';
  const parts = [
    amount(total) + whole,
    samples && samples !== total && plural(samples, 'sample'),
    idleHidden && `${amount(idleHidden)} idle, hidden`,
  ];
  return parts.filter(Boolean).join(' · ');
}

/** The tabs, and the view that they choose. Each view is made when first shown. */
function viewSwitcher(/** @type {App} */ app, /** @type {ViewEntry[]} */ views) {
  /** @type {Map<ViewEntry, Part>} */
  const made = new Map();
  const element = h('main', 'view');
  const controls = h('div', 'view-controls');
  const chosen = () => views.find(({ name }) => name === app.state.view) ?? views[0];
  const choose = (/** @type {ViewEntry} */ view) => app.set({ view: view === views[0] ? '' : view.name });
  const tabs = views.map((view, index) => {
    const whyNot = view.whyNot?.(app);
    const title = whyNot || `${view.label} (${index + 1})`;
    const attributes = { class: whyNot ? 'tab unavailable' : 'tab', title, onclick: () => choose(view) };
    return h('button', attributes, icon(view.icon), h('span', null, view.label));
  });

  function update() {
    const view = chosen();
    tabs.forEach((tab, index) => tab.setAttribute('aria-current', `${views[index] === view}`));
    const part = made.get(view) ?? view.create(app);
    made.set(view, part);
    if (part !== app.view) {
      hideTooltip();
      fill(element, part.element);
      fill(controls, part.controls);
    }
    app.view = part;
    part.update();
  }

  return {
    element,
    controls,
    update,
    choose,
    tabs: h('nav', { class: 'tabs', 'aria-label': 'Views' }, tabs),
  };
}

/** The side panel, with the handle that resizes it and the button that hides it. */
function sidePanel(/** @type {App} */ app, /** @type {Part} */ part) {
  const handle = h('div', 'side-handle');
  const element = h('aside', { class: 'side', 'aria-label': 'Inspector' }, handle, part.element);
  handle.addEventListener('pointerdown', (event) => {
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
  });
  handle.addEventListener('pointermove', ({ pointerId, clientX }) => {
    if (handle.hasPointerCapture(pointerId)) element.style.width = `${innerWidth - clientX}px`;
  });
  const toggle = iconButton('panel', 'Side panel', () => app.set({ panel: element.hidden ? '' : 'off' }));
  function update() {
    element.hidden = app.state.panel === 'off';
    toggle.setAttribute('aria-expanded', `${!element.hidden}`);
    if (!element.hidden) part.update();
  }
  return { element, toggle, update };
}

/** @param {App} app @param {ShellOptions} options @param {HTMLElement} shell */
function buildShell(app, options, shell) {
  options = { ...options, views: options.views.filter((view) => view.isOffered?.(app) ?? true) };
  const notices = noticeBar(app);
  const switcher = viewSwitcher(app, options.views);
  const [search, pickers, chips] = [searchBox(app), queryPickers(app), filterChips(app)];
  const [above, legend] = [options.above?.(app), options.legend?.(app)];
  const side = options.side && sidePanel(app, options.side(app));
  const total = h('span', 'status-total number');
  const help = iconButton('help', 'Keys and help (?)', () => showHelp(options));
  const home = options.fixed ? h('span', 'brand', logo(), h('span', null, 'Fireside')) : brand();
  const viewBar = h('div', 'view-bar', switcher.controls, pickers.element, chips.element);
  fill(
    shell,
    options.header && h('header', 'top-bar', home, options.header(app), help),
    above?.element,
    h('div', 'tab-bar', switcher.tabs, h('span', 'spacer'), search.element, side?.toggle),
    h('div', 'workspace', h('div', 'view-column', viewBar, notices.element, switcher.element), side?.element),
    h('footer', 'status-bar', total, h('span', 'spacer'), legend?.element),
  );
  app.on('answer', (answer) => fill(total, (options.describeTotal ?? describeTotal)(answer)));
  const parts = [notices, switcher, search, pickers, chips, above, side, legend];
  app.on('change', () => parts.forEach((part) => part?.update()));
  addEventListener('popstate', closePopup);
  listenForKeys(app, options, { focusSearch: search.focus, chooseView: switcher.choose });
  const { metric } = app.state;
  if (metric && !metricNamed(app.meta, metric)) {
    app.set({ metric: '' }, { replace: true });
    notices.say(`This profile has no metric “${metric}”, so it shows ${app.meta.defaultMetric}.`);
  }
  app.emit('change', undefined);
}

/**
 * Adds a shell to an element. `opened` says whether the profile opened; if not, the shell says why.
 * @param {ShellOptions} options @param {HTMLElement} parent
 */
export function openShell(options, parent) {
  const app = new App(options);
  const bareBar = () => options.header && h('header', 'top-bar', brand());
  const element = h(
    'div',
    { class: 'shell', 'aria-busy': true },
    bareBar(),
    loadingState('Opening the profile…'),
  );
  const meta = options.source.ask('meta', {});
  options.prefetch?.(app);
  parent.append(element);
  app.on('busy', (isBusy) => element.setAttribute('aria-busy', `${isBusy}`));
  const opened = app.track(meta).then(
    (answer) => {
      app.meta = answer;
      buildShell(app, options, element);
      return true;
    },
    (error) => {
      fill(element, bareBar(), h('main', 'view', options.refusal?.(error) || failedToOpen(error)));
      return false;
    },
  );
  return { app, element, opened };
}

/** Fills the document. Gives null if the profile cannot be opened. @param {ShellOptions} options */
export async function startShell(options) {
  const { app, opened } = openShell(options, document.body);
  return (await opened) ? app : null;
}
