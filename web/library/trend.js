// How the profiles that share a name or a label change across commits: a chart for each benchmark and
// metric, and under it the commits that stepped beyond noise.
import { plural } from '../model/format.js';
import { messageOf, queryString, requestJson } from '../model/request.js';
import { button, segmented } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { hideTooltip } from '../ui/popup.js';
import { linkToDiff } from './model.js';
import { trendChart } from './trend-chart.js';
import { describeStep, measureOf, nameOfPoint, remarksOn } from './trend-model.js';

/** @import { Library } from './library.js' */
/** @import { CostKind, Series, Step, TrendAnswer } from './trend-model.js' */

const SERIES_AT_FIRST = 3;
const STEPS_AT_FIRST = 5;
const MOST_RUNS = 100;
const ADVICE = 'Click two points to see what changed between them.';

/** @param {string[]} before @param {string[]} after */
const diffOf = (before, after) =>
  linkToDiff(
    before.slice(0, MOST_RUNS).map((id) => ({ id })),
    after.slice(0, MOST_RUNS).map((id) => ({ id })),
  );

/** @param {Series} series @param {Step} step */
function stepRow({ points, unit }, step) {
  const isTime = unit === 'nanoseconds' || unit === 'samples';
  const word = isTime ? step.verdict : step.verdict === 'slower' ? 'more' : 'less';
  return h(
    'li',
    null,
    h(
      'a',
      { class: `step ${step.verdict}`, href: diffOf(step.base_ids, step.new_ids), title: 'Open the diff' },
      h('span', 'mono', nameOfPoint(points[step.point])),
      h('strong', null, word),
      h('span', 'ellipsis', describeStep(step)),
    ),
  );
}

/** The latest first. @param {Series} series */
function stepList(series) {
  const rows = series.changes.map((step) => stepRow(series, step)).reverse();
  const list = h(
    'ul',
    { class: 'steps', 'aria-label': 'Commits that changed it' },
    rows.slice(0, STEPS_AT_FIRST),
  );
  const showAll = () => (fill(list, rows), rows[STEPS_AT_FIRST].querySelector('a')?.focus());
  const hidden = rows.length - STEPS_AT_FIRST;
  if (hidden > 0)
    list.append(h('li', null, button(plural(hidden, 'earlier change'), showAll, { kind: 'quiet' })));
  return rows.length ? list : null;
}

/** @param {Series} series @param {{ width: number, followed: string, kind: CostKind }} view */
function seriesSection(series, view) {
  const { points } = series;
  const followed = points.some((point) => point.self !== undefined) ? view.followed : '';
  const remarks = [...remarksOn(series, view.followed), ADVICE].join(' ');
  const hint = h('p', { class: 'hint muted', role: 'status' }, remarks);
  let first = -1;
  const choose = (/** @type {number} */ index) => {
    if (first >= 0 && first !== index) {
      location.assign(diffOf(points[Math.min(first, index)].ids, points[Math.max(first, index)].ids));
    }
    first = first === index ? -1 : index;
    hint.textContent =
      first < 0 ? remarks : `Now click a point to compare with ${nameOfPoint(points[index])}.`;
    return first >= 0;
  };
  return h(
    'div',
    'series',
    h(
      'div',
      'legend',
      h('h3', 'ellipsis', `${series.name} ${series.arguments ?? ''}`.trim()),
      h('span', 'key total', `Total ${measureOf(series)}`),
      followed && h('span', 'key part', h('span', 'ellipsis mono', followed), 'on the right axis'),
    ),
    h('div', 'plot', trendChart({ ...view, series, followed, choose })),
    stepList(series),
    hint,
  );
}

export class Trend {
  /** @type {TrendAnswer & { followed: string } | null} */
  #answer = null;
  /** @type {CostKind} */
  #kind = 'total';
  #seriesShown = SERIES_AT_FIRST;
  #asked = '';
  #loading = new AbortController();
  #body = h('div');
  #names = h('datalist', { id: 'trend-functions' });
  #input = h('input', {
    list: this.#names.id,
    placeholder: 'Follow a function',
    'aria-label': 'Follow a function',
    spellcheck: 'false',
  });
  #field = h('label', 'field', icon('search'), this.#input, this.#names);
  #kinds = segmented(
    'Cost of the function',
    [
      ['total', 'Total'],
      ['self', 'Self'],
    ],
    (kind) => {
      this.#kind = kind;
      this.#draw();
    },
  );

  /** @param {Library} library */
  constructor(library) {
    this.library = library;
    this.element = h(
      'section',
      { class: 'trend card', 'aria-label': 'Trend', hidden: true },
      h('header', null, h('h2', null, 'Trend'), this.#kinds.element, this.#field),
      this.#body,
    );
    this.#input.addEventListener('change', () =>
      library.set({ fn: this.#input.value.trim(), page: library.state.page }),
    );
    library.addEventListener('listing', () => this.#load());
    addEventListener('resize', () => this.#answer && this.#draw());
  }

  /** Shows a sentence in place of any chart. @param {string} text @param {Element} [action] */
  #say(text, action) {
    this.#answer = null;
    this.#field.hidden = this.#kinds.element.hidden = true;
    hideTooltip();
    fill(this.#body, h('p', { class: 'hint muted', role: 'status' }, text, ' ', action));
  }

  async #load() {
    const { q, name, label, fn } = this.library.state;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.element.hidden = !(name || label.length) || !this.library.listing?.total || !!this.library.failure;
    if (this.element.hidden) return;
    // A chart must never stand under a filter that it is not of.
    const filter = queryString({ q, name, label });
    if (filter !== this.#asked) {
      this.#seriesShown = SERIES_AT_FIRST;
      this.#say('Loading…');
    }
    this.#asked = filter;
    this.#input.value = fn;
    this.element.setAttribute('aria-busy', 'true');
    try {
      /** @type {TrendAnswer} */
      const answer = await requestJson(`api/trend${queryString({ q, name, label, function: fn })}`, {
        signal,
      });
      this.#answer = { ...answer, followed: fn };
      fill(
        this.#names,
        answer.functions.map((value) => h('option', { value })),
      );
      this.#draw();
      performance.mark('trend-shown');
    } catch (error) {
      if (signal.aborted) return;
      this.#say(
        messageOf(error),
        button('Try again', () => this.#load()),
      );
    }
    this.element.setAttribute('aria-busy', 'false');
  }

  #draw() {
    if (!this.#answer) return;
    const { series, followed, warnings } = this.#answer;
    const charted = series.filter(({ points }) => points.length > 1);
    if (!charted.length) {
      const why = 'A trend appears once profiles of one name and metric cover two commits, or two have none.';
      return this.#say([...warnings, why].join(' '));
    }
    hideTooltip();
    this.#field.hidden = false;
    this.#kinds.element.hidden = !followed;
    this.#kinds.show(this.#kind);
    const view = { width: this.#body.clientWidth, followed, kind: this.#kind };
    const single = series.filter(({ points }) => points.length === 1);
    const named = single.slice(0, SERIES_AT_FIRST).map((each) => `${each.name} (${measureOf(each)})`);
    const others = single.length > named.length ? `, and ${single.length - named.length} more` : '';
    const notes = [
      ...warnings,
      ...(single.length ? [`Measured at only one commit: ${named.join(', ')}${others}.`] : []),
    ];
    const showMore = () => ((this.#seriesShown *= 3), this.#draw());
    const hidden = charted.length - this.#seriesShown;
    fill(
      this.#body,
      charted.slice(0, this.#seriesShown).map((each) => seriesSection(each, view)),
      hidden > 0 && button(`Show more of the ${plural(charted.length, 'series', 'series')}`, showMore),
      notes.length > 0 && h('p', 'hint muted', notes.join(' ')),
    );
  }
}
