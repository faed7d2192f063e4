// How the profiles that share a name or a label change across commits: in total, and in one function.
import { plural, unitWord } from '../model/format.js';
import { messageOf, queryString, requestJson } from '../model/request.js';
import { segmented } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { hideTooltip } from '../ui/popup.js';
import { linkToDiff, trendPoints } from './model.js';
import { nameOfPoint, trendChart } from './trend-chart.js';

/** @import { FunctionsAnswer } from '../model/answers.js' */
/** @import { Library } from './library.js' */
/** @import { Profile } from './model.js' */

const SUGGESTIONS = 50;

/**
 * A box that suggests the heaviest functions of a profile that match what is typed.
 * @param {() => Profile | undefined} sample @param {(name: string) => void} choose
 */
function functionBox(sample, choose) {
  const options = h('datalist', { id: 'trend-functions' });
  const label = 'Follow a function';
  const input = h('input', {
    list: options.id,
    placeholder: label,
    'aria-label': label,
    spellcheck: 'false',
  });
  let asking = new AbortController();
  const suggest = async () => {
    asking.abort();
    const { signal } = (asking = new AbortController());
    const q = input.value.replace(/[^\w ]/g, '\\$&');
    const question = `ui/p/${sample()?.id}/functions${queryString({ q, limit: SUGGESTIONS })}`;
    // Suggestions are a convenience, and a name can still be typed without them.
    const answer = /** @type {FunctionsAnswer | null} */ (
      await requestJson(question, { signal }).catch(() => null)
    );
    /** @param {number} subject */
    const option = (subject) => h('option', { value: answer?.subjects.name[subject] });
    if (answer) fill(options, answer.rows.subject.map(option));
  };
  input.addEventListener('focus', suggest);
  input.addEventListener('input', suggest);
  input.addEventListener('change', () => choose(input.value.trim()));
  return { input, element: h('label', 'field', icon('search'), input, options) };
}

export class Trend {
  /** @type {{ profiles: Profile[], total: number, followed: string }} */
  #series = { profiles: [], total: 0, followed: '' };
  /** @type {'self' | 'total'} */
  #cost = 'total';
  #loading = new AbortController();
  #plot = h('div', 'plot');
  #legend = h('div', 'legend');
  #hint = h('p', { class: 'hint muted', role: 'status' });
  #costs = segmented(
    'Cost of the function',
    [
      ['total', 'Total'],
      ['self', 'Self'],
    ],
    (cost) => {
      this.#cost = cost;
      this.#draw();
    },
  );

  /** @param {Library} library */
  constructor(library) {
    this.library = library;
    this.box = functionBox(
      () => this.#series.profiles.at(-1),
      (fn) => library.set({ fn, page: library.state.page }),
    );
    this.element = h(
      'section',
      { class: 'trend card', 'aria-label': 'Trend', hidden: true },
      h('header', null, h('h2', null, 'Trend'), this.#legend, this.#costs.element, this.box.element),
      this.#plot,
      this.#hint,
    );
    library.addEventListener('listing', () => this.#load());
    addEventListener('resize', () => this.#draw());
  }

  async #load() {
    const { q, name, label, fn } = this.library.state;
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.element.hidden = !(name || label.length) || !this.library.listing?.total || !!this.library.failure;
    if (this.element.hidden) return;
    this.box.input.value = fn;
    this.element.setAttribute('aria-busy', 'true');
    try {
      const question = `ui/trend${queryString({ q, name, label, function: fn })}`;
      /** @type {{ profiles: Profile[], total: number }} */
      const series = await requestJson(question, { signal });
      this.#series = { ...series, followed: fn };
      this.#draw();
    } catch (error) {
      if (signal.aborted) return;
      this.#hint.textContent = messageOf(error);
    }
    this.element.setAttribute('aria-busy', 'false');
  }

  /** @param {number} shown how many profiles the points stand for */
  #advice(shown) {
    const { profiles, total, followed } = this.#series;
    if (followed && !profiles.some(({ cost }) => cost)) return `None of these profiles has “${followed}”.`;
    return [
      'Click two points to see what changed between them.',
      total > profiles.length ? `These are the newest ${plural(profiles.length, 'profile')}.` : '',
      shown < profiles.length
        ? `Left out, as another metric: ${plural(profiles.length - shown, 'profile')}.`
        : '',
    ].join(' ');
  }

  #draw() {
    const { profiles } = this.#series;
    const points = trendPoints(profiles, this.#cost);
    const followed = profiles.some(({ cost }) => cost) ? this.#series.followed : '';
    hideTooltip();
    this.#costs.show(this.#cost);
    this.#costs.element.hidden = !followed;
    this.box.element.hidden = points.length < 2;
    if (points.length < 2) {
      this.#hint.textContent = 'A trend appears once there are profiles of two commits, or two with none.';
      return [this.#plot, this.#legend].forEach((part) => fill(part));
    }
    const advice = this.#advice(points.flatMap(({ runs }) => runs).length);
    const { unit, metric } = points[0].runs[0];
    this.#hint.textContent = advice;
    fill(
      this.#legend,
      h('span', 'key total', `Total ${unitWord(unit, metric) || metric}`),
      followed && h('span', 'key part', h('span', 'ellipsis mono', followed)),
    );
    let first = -1;
    /** @param {number} index @param {Element} column */
    const choose = (index, column) => {
      if (first >= 0 && first !== index) {
        const [before, after] = [Math.min(first, index), Math.max(first, index)].map((at) => points[at].runs);
        return location.assign(linkToDiff(before, after));
      }
      first = first === index ? -1 : index;
      column.setAttribute('aria-pressed', `${first === index}`);
      this.#hint.textContent =
        first < 0 ? advice : `Now click a point to compare with ${nameOfPoint(points[index])}.`;
    };
    fill(this.#plot, trendChart({ points, width: this.#plot.clientWidth, followed, choose }));
  }
}
