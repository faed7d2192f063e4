// The ordinary viewer, on the sum of a range. Another range is another profile, so it gets a new viewer,
// which takes the place of the old one once it has something to show.
import { serverSource } from '../model/data-source.js';
import { messageOf, queryString } from '../model/request.js';
import { PROFILE_VIEWS } from '../profile/views.js';
import { errorState } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { colourLegend } from '../views/figures.js';
import { prefetchGraph } from '../views/flame.js';
import { inspectorPanel } from '../views/inspector.js';
import { openShell } from '../views/shell.js';
import { SERVICE_FIELDS } from './model.js';

/** @import { Meta } from '../model/answers.js' */
/** @import { DataSource } from '../model/data-source.js' */
/** @import { Params } from '../model/request.js' */
/** @import { App } from '../views/app.js' */

/** New windows wait this long after a person last did something in the viewer. */
const UNDISTURBED_MS = 4000;

/** The page has its own choice of metrics, so the viewer knows only one. @param {Params} params */
function rangeSource(params) {
  const server = serverSource('ui/service');
  /** @type {DataSource} */
  const source = {
    async ask(question, given) {
      const answer = await server.ask(question, { ...given, ...params });
      if (question !== 'meta') return answer;
      const { metrics } = /** @type {Meta} */ (answer);
      return { ...answer, metrics: metrics.filter(({ name }) => name === params.metric) };
    },
  };
  return source;
}

export class Viewer {
  element = h('div', 'service-viewer');
  /** @type {App | null} The newest. */
  app = null;
  /** @type {Params} What that one shows. */
  params = {};
  #touched = -Infinity;
  /** @type {Element | null} */
  #scrolled = null;

  /** @param {(app: App) => void} onChange called when the viewer opens, and at each change of its state */
  constructor(onChange) {
    this.onChange = onChange;
    const options = { capture: true, passive: true };
    for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel'])
      this.element.addEventListener(type, () => (this.#touched = performance.now()), options);
    this.element.addEventListener(
      'scroll',
      ({ target }) => (this.#scrolled = /** @type {Element} */ (target)),
      options,
    );
  }

  /** Whether replacing it would take something from under a person's hands. */
  get isInUse() {
    const isTyping = this.element.querySelector('input:focus');
    return Boolean(
      performance.now() - this.#touched < UNDISTURBED_MS || this.#scrolled?.scrollTop || isTyping,
    );
  }

  /** @param {Params} params */
  async show(params) {
    if (queryString(params) === queryString(this.params)) return;
    this.params = params;
    this.app?.close();
    const { app, element, opened } = openShell(
      {
        source: rangeSource(params),
        fields: SERVICE_FIELDS,
        views: PROFILE_VIEWS,
        prefetch: prefetchGraph,
        side: inspectorPanel,
        legend: colourLegend,
        refusal: (error) => errorState('This range did not open', messageOf(error)),
      },
      this.element,
    );
    this.app = app;
    this.element.setAttribute('aria-busy', 'true');
    app.on('change', () => app === this.app && this.onChange(app));
    const atRest = new Promise((resolve) => app.on('busy', (isBusy) => isBusy || resolve(null)));
    await Promise.all([opened, atRest]);
    if (app !== this.app) return element.remove();
    [...this.element.children].forEach((each) => each === element || each.remove());
    this.element.setAttribute('aria-busy', 'false');
  }
}
