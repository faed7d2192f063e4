// The pop-ups that choose a service's time and labels, and what to compare them with.
import { button } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { closePopup, openPopup } from '../ui/popup.js';
import {
  comparisonLink,
  DAY,
  daysBefore,
  fieldValueOf,
  following,
  formatRange,
  pinned,
  RECENT,
  WEEK,
  zoneOf,
} from './model.js';

/** @import { Interval } from '../model/state.js' */
/** @import { Scope } from './scope.js' */

const MOST_LISTED = 60;
/** Values of these labels follow each other, so they are seldom both within one range. */
const SUCCESSIVE = /version|release|build|commit|revision|git_ref/i;

/** @param {string} label @param {HTMLElement} field */
const labelled = (label, field) => h('label', null, h('span', 'muted', label), field);

/** @param {string} label @param {() => unknown} run @param {string} [detail] */
function choice(label, run, detail) {
  const onclick = () => {
    closePopup();
    run();
  };
  return h(
    'button',
    { type: 'button', class: 'menu-item', onclick },
    h('span', 'ellipsis', label),
    detail && h('span', 'muted', detail),
  );
}

/** @param {HTMLElement} anchor @param {Scope} scope */
export function openTimePicker(anchor, scope) {
  const { range } = scope.times;
  const fields = [range.start, range.end].map((time) =>
    h('input', {
      class: 'input',
      type: 'datetime-local',
      step: 1,
      required: true,
      value: fieldValueOf(time),
    }),
  );
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const [start, end] = fields.map(({ value }) => Math.max(0, Date.parse(value) / 1000));
    fields[1].setCustomValidity(start < end ? '' : 'The range must end after it begins.');
    if (!fields[1].reportValidity()) return;
    closePopup();
    scope.set(pinned({ start, end }));
  };
  const form = h(
    'form',
    { class: 'service-form', onsubmit, oninput: () => fields[1].setCustomValidity('') },
    labelled(`From (${zoneOf(range.start)})`, fields[0]),
    labelled('Until', fields[1]),
    h('button', 'button primary', 'Show this range'),
  );
  const recent = RECENT.map(([last, words]) => choice(`Last ${words}`, () => scope.set(following(last))));
  openPopup(anchor, 'Time', h('div', 'time-picker', h('div', null, recent), form));
}

/** @param {HTMLElement} anchor @param {Scope} scope */
export function openLabelPicker(anchor, scope) {
  const pairs = Object.entries(scope.service.labels)
    .flatMap(([key, values]) => values.map((value) => `${key}=${value}`))
    .filter((pair) => !scope.state.label.includes(pair));
  const input = h('input', {
    class: 'input',
    placeholder: 'Find a label',
    'aria-label': 'Find a label',
    autofocus: true,
  });
  const list = h('div', 'label-list');
  const show = () => {
    const found = pairs.filter((pair) => pair.toLowerCase().includes(input.value.trim().toLowerCase()));
    fill(
      list,
      found.slice(0, MOST_LISTED).map((pair) => choice(pair, () => scope.addLabel(pair))),
      found.length > MOST_LISTED &&
        h('p', 'muted', `Type to choose among ${found.length - MOST_LISTED} more.`),
      !found.length && h('p', 'muted', 'No label matches.'),
    );
  };
  input.addEventListener('input', show);
  input.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    list.querySelector('button')?.click();
  });
  show();
  openPopup(anchor, 'Labels', h('div', 'service-form', input, list));
}

/** Earlier ranges, the likest first. @param {Scope} scope */
function earlierRanges({ service, metric, state, times: { range } }) {
  const length = range.end - range.start;
  /** @type {[string, Interval | false][]} */
  const offers = [
    ['The same hours yesterday', length <= DAY && daysBefore(range, 1)],
    ['The same hours last week', length <= WEEK && daysBefore(range, 7)],
    ['The time just before', { start: Math.max(0, range.start - length), end: range.start }],
  ];
  return offers.map(([label, times]) => {
    if (!times) return null;
    const hasWindows = times.end > service.from && times.start < service.until;
    const href = comparisonLink(
      service,
      metric,
      { times, labels: state.label },
      { times: range, labels: state.label },
    );
    const attributes = hasWindows ? { href } : { role: 'link', 'aria-disabled': true };
    return h(
      'a',
      { class: 'menu-item', ...attributes },
      h('span', 'ellipsis', label),
      h('span', 'muted', hasWindows ? formatRange(times) : 'no windows'),
    );
  });
}

/** @param {Scope} scope @param {string[]} keys those with several values */
function labelComparison({ service, metric, state, times: { range } }, keys) {
  const select = () => h('select', 'input');
  const options = (/** @type {string[]} */ texts) => texts.map((text) => h('option', { value: text }, text));
  const [key, base, next] = [select(), select(), select()];
  const isWithin = h('input', { type: 'checkbox' });
  const chooseKey = () => {
    const values = [...service.labels[key.value]].sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
    [base, next].forEach((each, side) => {
      fill(each, options(values));
      each.selectedIndex = values.length - 2 + side;
    });
    isWithin.checked = !SUCCESSIVE.test(key.value);
  };
  fill(key, options(keys));
  key.value =
    keys.find((each) => each === state.split) ?? keys.find((each) => SUCCESSIVE.test(each)) ?? keys[0];
  key.addEventListener('change', chooseKey);
  chooseKey();
  const compare = () => {
    const times = isWithin.checked ? range : { start: service.from, end: service.until };
    const others = state.label.filter((pair) => !pair.startsWith(`${key.value}=`));
    const [first, second] = [base, next].map(({ value }) => ({
      times,
      labels: [...others, `${key.value}=${value}`],
    }));
    location.assign(new URL(comparisonLink(service, metric, first, second), document.baseURI));
  };
  return h(
    'div',
    'service-form',
    h('h2', null, 'Or two values of a label'),
    h('div', 'field-row', labelled('Label', key), labelled('Base', base), labelled('New', next)),
    h('label', 'with-box', isWithin, 'Only within this range'),
    button('Compare them', compare, { kind: 'primary' }),
  );
}

/** @param {HTMLElement} anchor @param {Scope} scope */
export function openComparePicker(anchor, scope) {
  const keys = scope.splittingKeys;
  const content = [
    h('h2', null, 'Compare this range with'),
    h('div', null, earlierRanges(scope)),
    keys.length > 0 && labelComparison(scope, keys),
  ];
  openPopup(anchor, 'Compare', h('div', 'service-form comparisons', content));
}
