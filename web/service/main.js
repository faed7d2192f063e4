// The page of a service, at s/NAME: its cost over time, above the viewer on the range that is chosen.
import { messageOf, queryString, requestJson } from '../model/request.js';
import { searchFromState } from '../model/state.js';
import { PROFILE_FORMATS, PROFILE_VIEWS } from '../profile/views.js';
import { barButton, button, emptyState, errorState, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { brand } from '../ui/icons.js';
import { toast } from '../ui/popup.js';
import { showDetails } from '../views/details.js';
import { openExportMenu } from '../views/export-menu.js';
import { caveatBadges, headline } from '../views/header.js';
import { showHelp } from '../views/keys.js';
import { share } from '../views/share.js';
import { Chart } from './chart.js';
import { pinned } from './model.js';
import { openComparePicker } from './pickers.js';
import { Scope } from './scope.js';
import { toolbar } from './toolbar.js';
import { Viewer } from './viewer.js';

/** @import { Shown } from './chart.js' */
/** @import { Service, ServiceState } from './model.js' */

const POLL_MS = 2000;
const PIXELS_PER_BAR = 1.25;
const MOST_BARS = 1500;
const COMMANDS = {
  push: 'fireside push LINK --server URL',
  export: 'fireside convert LINK --to html -o profile.html',
};

const name = decodeURIComponent(location.pathname.split('/').filter(Boolean).at(-1) ?? '');
const title = h('h1', { class: 'title ellipsis', title: name }, name);
const facts = h('span', 'service-facts');
const actions = h('span', 'service-actions');
const trouble = h('p', { class: 'notice warning', role: 'status', hidden: true });
const body = h('div', 'service-body');
document.body.append(
  h(
    'div',
    'service',
    h('header', 'top-bar', brand(), title, facts, h('span', 'spacer'), actions),
    trouble,
    body,
  ),
);

/** @param {unknown} error null once all is well */
function report(error) {
  trouble.hidden = !error;
  fill(trouble, Boolean(error) && messageOf(error));
}

/** Stores the range as a profile, and shares that. @param {HTMLElement} anchor @param {Viewer} viewer */
async function shareSnapshot(anchor, { app, params }) {
  if (!app) return;
  try {
    /** @type {{ id: string }} */
    const { id } = await app.track(requestJson(`api/snapshots${queryString(params)}`, { method: 'POST' }));
    const { href } = new URL(`p/${id}${searchFromState(app.state)}`, document.baseURI);
    const remark = 'This range is now a pinned profile, which shows nothing else of the service.';
    await share(anchor, COMMANDS, href, remark);
  } catch (error) {
    toast(messageOf(error));
  }
}

/** @param {Scope} scope @param {Viewer} viewer */
function showActions(scope, viewer) {
  const compare = barButton('compare', 'Compare', () => openComparePicker(compare, scope));
  const save = barButton('download', 'Export', () => {
    const { app, params } = viewer;
    if (app) openExportMenu(app, save, { url: 'api/merge', params, name, formats: PROFILE_FORMATS });
  });
  fill(
    actions,
    compare,
    save,
    button('Share', ({ currentTarget }) => shareSnapshot(currentTarget, viewer), {
      icon: 'link',
      kind: 'primary',
    }),
    iconButton('help', 'Keys and help (?)', () => showHelp({ views: PROFILE_VIEWS })),
  );
}

/** Gives a function that loads the chart that the scope asks for. @param {(shown: Shown) => void} show */
function chartLoader(show) {
  let wanted = '';
  return async (/** @type {Scope} */ scope) => {
    const {
      times: { extent },
      metric,
      state: { split, fn },
    } = scope;
    const steps = Math.min(MOST_BARS, Math.round(innerWidth / PIXELS_PER_BAR));
    const url = `ui/service/chart${queryString({ ...scope.paramsFor(extent), split, follow: fn, steps })}`;
    if (url === wanted) return;
    wanted = url;
    try {
      /** @type {Shown['answer']} */
      const answer = await requestJson(url);
      if (url === wanted) show({ answer, extent, metric, split, followed: fn });
    } catch (error) {
      if (url !== wanted) return;
      wanted = '';
      report(error);
    }
  };
}

/** Builds the page, and gives a function that takes news of the service. @param {Service} service */
function open(service) {
  const scope = new Scope(service, () => update(true));
  const bar = toolbar(scope);
  const chart = new Chart((range, extent) => scope.set(pinned(range, extent)));
  const loadChart = chartLoader((shown) => {
    chart.show(shown);
    bar.showLegend(shown);
  });
  const viewer = new Viewer((app) => {
    const details = () => showDetails(app.meta);
    fill(facts, headline(app.meta), caveatBadges(app.meta, details));
    scope.state = /** @type {ServiceState} */ (app.state);
    loadChart(scope);
  });
  let viewed = scope.times.range;

  /** @param {boolean} wasAsked false when only new windows have come */
  function update(wasAsked) {
    const { range, isLive } = scope.times;
    if (viewer.app) viewer.app.state = scope.state;
    if (wasAsked || !(viewer.isInUse || document.querySelector('.popup, dialog')))
      viewer.show(scope.paramsFor((viewed = range)));
    loadChart(scope);
    chart.showRange(isLive ? null : range);
    bar.update(viewed);
  }

  showActions(scope, viewer);
  fill(
    body,
    h('section', { class: 'service-time', 'aria-label': 'Cost over time' }, bar.element, chart.element),
    viewer.element,
  );
  update(true);
  return (/** @type {Service} */ news) => {
    if (chart.isDragging) return;
    scope.service = news;
    update(false);
  };
}

const waiting = () =>
  emptyState('clock', `No windows of ${name} yet`, [
    'This page fills when the first arrives. ',
    h('code', null, 'fireside watch'),
    ' sends them, and so do Pyroscope’s clients.',
  ]);

async function follow() {
  /** @type {ReturnType<typeof open> | null} */
  let takeNews = null;
  for (let isFirst = true; ; isFirst = false) {
    try {
      /** @type {{ services: Service[] } | false} */
      const answer =
        (isFirst || !document.hidden) && (await requestJson(`api/services${queryString({ service: name })}`));
      const service = answer && answer.services[0];
      report(null);
      if (service && takeNews) takeNews(service);
      else if (service) takeNews = open(service);
      else if (answer && !takeNews) fill(body, waiting());
    } catch (error) {
      if (takeNews) report(error);
      else fill(body, errorState('The service did not open', messageOf(error)));
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

follow();
