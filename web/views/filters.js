// The controls that change the query, and the chips that show what it has become.
import { clockTime } from '../model/activity.js';
import { metricNamed, rowsOf, subjectAt } from '../model/answers.js';
import { baseName, formatAmount, formatDuration, formatMoment } from '../model/format.js';
import { LIVE_METRIC, heapMeaning } from '../model/heap.js';
import { WITHOUT_FILTERS, WITHOUT_PATHS, parseTimes, selectionOf, toggled } from '../model/state.js';
import { SWITCHES, TRANSFORMS, applyTransform, describeTransform } from '../model/transforms.js';
import { button, removableChip, segmented } from '../ui/controls.js';
import { copyText, fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { closePopup, openMenu, openPopup, toast } from '../ui/popup.js';

/** @import { Subject } from '../model/answers.js' */
/** @import { State } from '../model/state.js' */
/** @import { IconName } from '../ui/icons.js' */
/** @import { Anchor, MenuItem } from '../ui/popup.js' */
/** @import { App, Part } from './app.js' */

const MOST_THREAD_CHIPS = 3;

/** @param {App} app @param {string} kind @param {Subject} subject */
function transform(app, kind, subject) {
  const changes = applyTransform(app.state, kind, subject);
  if (changes) app.set(changes);
  else toast('This profile does not say which library that function is in.');
}

/** @param {App} app @param {string} kind */
export async function transformSelection(app, kind) {
  if (!app.state.fn) return toast('Select a function first.');
  const answer = await app.ask('function', { function: app.state.fn });
  if (answer) transform(app, kind, subjectAt(answer, answer.subject));
}

/** @param {App} app @param {'hide-file' | 'only-file'} kind @param {string} path */
function hideFiles(app, kind, path) {
  const spelling = `${kind}:${path}`;
  const others = app.state.t.filter((each) => each !== spelling);
  app.set({ ...WITHOUT_PATHS, ...selectionOf(''), t: [...others, spelling] });
}

/** Asks which files to hide or to keep. @param {App} app @param {HTMLElement} anchor */
function askForFiles(app, anchor) {
  const label = 'Part of the path of a file or a module';
  const attributes = { placeholder: 'site-packages, *.h, libc', 'aria-label': label, autofocus: true };
  const input = h('input', { class: 'input', required: true, value: app.state.q, ...attributes });
  /** @param {'hide-file' | 'only-file'} kind */
  const apply = (kind) => {
    if (!input.reportValidity()) return;
    closePopup();
    hideFiles(app, kind, input.value.trim() || input.value);
  };
  input.addEventListener('keydown', ({ key }) => key === 'Enter' && apply('hide-file'));
  const actions = [
    button('Hide these', () => apply('hide-file'), { kind: 'primary' }),
    button('Keep only these', () => apply('only-file')),
  ];
  const hint = h('p', 'muted', `${label}. What is hidden counts towards its callers.`);
  openPopup(anchor, 'Files', h('div', 'file-filter', hint, input, h('div', null, actions)));
}

/**
 * The menu of all that can be done with a function.
 * @param {App} app @param {Anchor} anchor @param {Subject} subject @param {MenuItem[]} [first]
 */
export function openFunctionMenu(app, anchor, subject, first = []) {
  const copy = async () =>
    toast((await copyText(subject.name)) ? 'Name copied' : 'The browser refused to copy');
  const showIn = (/** @type {string} */ view) =>
    app.set({ ...(app.state.fn === subject.ref ? {} : selectionOf(subject.ref)), view });
  /** @type {MenuItem[]} */
  const transforms = TRANSFORMS.filter(({ kind }) => kind !== 'collapse-library' || subject.module).map(
    ({ kind, label, key, icon: name }) => ({
      label,
      key,
      icon: name,
      run: () => transform(app, kind, subject),
    }),
  );
  /** @type {MenuItem[]} */
  const views = [
    { label: 'Show the source', icon: 'source', run: () => showIn('source') },
    { label: 'Show in the call graph', icon: 'calls', run: () => showIn('calls') },
  ];
  if (subject.file) {
    const hide = () => hideFiles(app, 'hide-file', subject.file);
    transforms.push({
      label: `Merge all of ${baseName(subject.file)} into its callers`,
      icon: 'file',
      run: hide,
    });
  }
  openMenu(anchor, 'Function', [
    subject.short,
    ...first,
    ...(app.options.fixed ? [] : [null, ...transforms]),
    null,
    ...views,
    { label: 'Copy the name', icon: 'copy', run: copy },
  ]);
}

/**
 * A button that opens a menu.
 * @param {string} title @param {() => MenuItem[]} items @param {IconName} [name]
 */
export function picker(title, items, name) {
  const text = h('span', 'ellipsis', title);
  const open = (/** @type {{ currentTarget: HTMLElement }} */ event) =>
    openMenu(event.currentTarget, title, items());
  const element = button([text, icon('down')], open, { kind: 'small quiet picker', title, icon: name });
  element.setAttribute('aria-haspopup', 'menu');
  return { element, text };
}

/** The metric, running or waiting, the region, and the transforms of the whole profile. */
export function queryPickers(/** @type {App} */ app) {
  const { metrics, defaultMetric, regions = [], hasWaiting, hasInlined, hasInterpreter } = app.meta;
  const pointless = [hasInlined === false && 'hide-inlined', !hasInterpreter && 'show-interpreter'];
  const metric = picker(
    'Metric',
    () =>
      metrics.map(({ name, total, unit }) => ({
        label: heapMeaning(name) ? `${name} (${heapMeaning(name)})` : name,
        detail: formatAmount(total, unit),
        checked: name === (app.state.metric || defaultMetric),
        run: () => app.set({ metric: name === defaultMetric ? '' : name }),
      })),
    'trend',
  );
  const region = picker(
    'Region',
    () =>
      ['', ...regions].map((name) => ({
        label: name || 'The whole run',
        checked: name === app.state.region,
        run: () => app.set({ region: name }),
      })),
    'tag',
  );
  /** @returns {MenuItem[]} */
  const simplifications = () => [
    ...SWITCHES.filter(({ kind }) => !pointless.includes(kind)).map(({ kind, label }) => ({
      label,
      checked: app.state.t.includes(kind),
      run: () => app.set({ ...WITHOUT_PATHS, t: toggled(app.state.t, kind) }),
    })),
    null,
    { label: 'Hide or keep files…', icon: 'file', run: () => askForFiles(app, simplify.element) },
  ];
  const simplify = picker('Simplify', simplifications, 'filter');
  /** @type {[string, string][]} */
  const states = [
    ['', 'Both'],
    ['running', 'Running'],
    ['waiting', 'Waiting'],
  ];
  const state = segmented('Running or waiting', states, (chosen) => app.set({ state: chosen }));
  const shown = [hasWaiting && state, metrics.length > 1 && metric, regions.length > 0 && region, simplify];
  return {
    element: h('div', 'view-controls', !app.options.fixed && shown.map((each) => each && each.element)),
    update() {
      fill(metric.text, metricNamed(app.meta, app.state.metric)?.name);
      state.show(app.state.state);
    },
  };
}

/**
 * @param {App} app @returns {[string, string, Partial<State>][]} each chip's two words, and what removes it
 */
function describeFilters({ state, meta }) {
  /** @type {[string, string, Partial<State>][]} */
  const chips = [];
  if (state.range) {
    const times = parseTimes(state.range, meta.duration);
    const moment = (/** @type {number} */ time) =>
      formatMoment(time, times ? (times.end - times.start) / 50 : 1);
    const notes = times && [formatDuration(times.end - times.start), clockTime(meta, times.start)];
    const text =
      times && `${moment(times.start)} – ${moment(times.end)} (${notes?.filter(Boolean).join(' from ')})`;
    const isLive = meta.memory && state.metric === LIVE_METRIC;
    chips.push([
      isLive ? 'Still live from' : 'Time',
      text ?? state.range,
      { range: '', window: '' },
    ]);
  }
  if (state.thread.length > MOST_THREAD_CHIPS) {
    chips.push(['Threads', `${state.thread.length} of ${meta.threads.ref.length}`, { thread: [] }]);
  } else {
    const threads = state.thread.length ? rowsOf(meta.threads) : [];
    for (const ref of state.thread) {
      const { name, tid } = threads.find((thread) => thread.ref === ref) ?? { name: ref, tid: 0 };
      chips.push(['Thread', [name, tid].filter(Boolean).join(' '), { thread: toggled(state.thread, ref) }]);
    }
  }
  if (state.region) chips.push(['Region', state.region, { region: '' }]);
  state.t.forEach((spelling, index) => {
    const { verb, target } = describeTransform(spelling);
    chips.push([verb, target, { ...WITHOUT_PATHS, t: state.t.filter((_, other) => other !== index) }]);
  });
  return chips;
}

/** @param {App} app @returns {Part} */
export function filterChips(app) {
  const element = h('div', { class: 'chips', role: 'group', 'aria-label': 'Filters' });
  const clear = () => app.set({ ...WITHOUT_FILTERS, ...WITHOUT_PATHS });
  return {
    element,
    update() {
      const chips = (app.options.fixed ? [] : describeFilters(app)).map(([verb, target, removal]) => {
        const content = [h('span', null, verb), target && h('strong', 'ellipsis', target)];
        return removableChip(content, `${verb} ${target}`.trim(), () => app.set(removal));
      });
      fill(element, chips, chips.length > 1 && button('Clear all', clear, { kind: 'small quiet' }));
    },
  };
}
