// The search box, and what its matches cost.
import { entriesOf, shareOf } from '../model/answers.js';
import { formatAmount, formatPercent, plural } from '../model/format.js';
import { messageOf } from '../model/request.js';
import { selectionOf, stepThrough } from '../model/state.js';
import { iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

/** @import { Answer } from '../model/answers.js' */
/** @import { App } from './app.js' */

/**
 * The path of the match after or before the selected one, heaviest first; "" if there is none. Only the
 * server knows the matches that are too small to draw, and only top-down.
 * @param {App} app @param {number} direction @param {() => string[]} pathsInView
 */
export async function nextMatch(app, direction, pathsInView) {
  const { q, invert } = app.state;
  if (!q) return '';
  /** @type {string[]} */
  const paths = invert ? pathsInView() : ((await app.ask('locate', { q }))?.paths ?? []);
  return paths.length ? stepThrough(paths, app.state.sel, direction) : '';
}

/** Selects the next or the previous matching function, heaviest first. @param {App} app */
export async function stepThroughFunctions(app, /** @type {number} */ direction) {
  const answer = app.state.q ? await app.ask('functions', { q: app.state.q }) : null;
  const refs = answer ? entriesOf(answer, answer.rows).map(({ subject }) => subject.ref) : [];
  if (refs.length) app.set(selectionOf(stepThrough(refs, app.state.fn, direction)));
}

/** @param {App} app */
export function searchBox(app) {
  const input = h('input', {
    type: 'text',
    role: 'searchbox',
    'aria-label': 'Search functions',
    placeholder: 'Search functions',
    title: 'Part of a name, file or module, or a regular expression. Case counts only if it has a capital.',
    spellcheck: 'false',
    autocomplete: 'off',
  });
  const result = h('span', { class: 'search-result number', role: 'status' });
  const problem = h('div', { class: 'search-problem', role: 'alert', hidden: true });
  const hint = h('kbd', { 'aria-hidden': true }, '/');
  const step = (/** @type {number} */ direction) => problem.hidden && app.view?.stepMatch?.(direction);
  const buttons = h(
    'span',
    'search-buttons',
    iconButton('up', 'Previous match (Shift+Enter)', () => step(-1), 'small'),
    iconButton('down', 'Next match (Enter)', () => step(1), 'small'),
    iconButton('close', 'Clear the search (Esc)', () => app.set({ q: '' }), 'small'),
  );
  const field = h('div', 'field', icon('search'), input, result, hint, buttons);

  /** @param {Answer | null} answer */
  function showResult(answer) {
    const search = answer?.search;
    field.classList.toggle('invalid', Boolean(search?.error));
    input.setAttribute('aria-invalid', `${Boolean(search?.error)}`);
    problem.hidden = !search?.error;
    fill(problem, search?.error && messageOf(search.error));
    if (!answer || !search || search.error) return fill(result);
    if (!search.functions) return fill(result, 'No matches');
    const { describeSearch } = app.options;
    const cost = describeSearch?.(answer) ?? formatPercent(shareOf(search.total, answer));
    const amount = describeSearch ? cost : formatAmount(search.total, answer.unit, answer.metric);
    fill(result, `${plural(search.functions, 'match', 'matches')} · ${cost}`);
    result.title = `${amount}, with each sample counted once`;
  }

  // A graph's answer carries the count. The other views have it asked for them.
  const load = app.loader('graph', showResult);
  app.on('answer', (answer) => answer.search && app.state.q && showResult(answer));

  input.addEventListener('input', () => app.set({ q: input.value }));
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') step(event.shiftKey ? -1 : 1);
    if (event.key === 'Escape') app.set({ q: '' });
    if (event.key === 'Escape' || event.key === 'ArrowDown') input.blur();
  });

  return {
    element: h('div', { class: 'search', role: 'search' }, field, problem),
    update() {
      const { q, view } = app.state;
      if (input.value !== q) input.value = q;
      [hint.hidden, buttons.hidden] = [Boolean(q), !q];
      if (!q) showResult(null);
      load(q && view ? { q, depth: 1, limit: 1 } : null);
    },
    focus: () => input.select(),
  };
}
