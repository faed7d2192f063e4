// The controls above a service's chart: its time, metric, labels and legend.
import { toggled } from '../model/state.js';
import { button, iconButton, removableChip } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { picker } from '../views/filters.js';
import { groupName } from './chart.js';
import { following, formatRange, MINUTE, pinned, widened, zoneOf } from './model.js';
import { openLabelPicker, openTimePicker } from './pickers.js';

/** @import { Shown } from './chart.js' */
/** @import { Scope } from './scope.js' */

/** A service whose newest window is older than this is not called live. */
const STALE_SECONDS = 2 * MINUTE;

/** @param {Scope} scope @param {Shown} shown */
function legendOf(scope, { answer, split, followed }) {
  const groups = answer.groups.map(({ value }, index) => {
    const content = [h('span', `key group-${index}`), h('span', 'ellipsis', groupName(value))];
    const pair = `${split}=${value}`;
    return value === null
      ? h('span', 'chip', content)
      : h(
          'button',
          { class: 'chip', title: `Keep only ${pair}`, onclick: () => scope.addLabel(pair) },
          content,
        );
  });
  return [
    split && groups,
    followed && h('span', 'chip', h('span', 'key followed'), h('span', 'ellipsis', followed)),
  ];
}

/** @param {Scope} scope */
export function toolbar(scope) {
  const timeText = h('span', 'number');
  const time = button([timeText, icon('down')], () => openTimePicker(time, scope), {
    icon: 'clock',
    kind: 'small picker time',
    title: 'Choose the time',
  });
  const liveText = h('span');
  const live = button(
    [h('span', 'pulse'), liveText],
    () =>
      scope.set(
        scope.times.isLive ? pinned(scope.times.range, scope.times.range) : following(scope.state.last),
      ),
    { kind: 'small quiet live', title: 'Follow the newest windows' },
  );
  const zoomIn = iconButton('zoom', 'Zoom to the range', () => scope.set(pinned(scope.times.range)), 'small');
  const zoomOut = iconButton(
    'unzoom',
    'Show more time',
    () => {
      const { range, extent } = scope.times;
      const { start, end } = widened(extent, 4);
      const beyond = Math.max(0, end - Math.max(scope.service.until, extent.end));
      scope.set(pinned(range, { start: Math.max(0, start - beyond), end: end - beyond }));
    },
    'small',
  );
  const metric = picker(
    'Metric',
    () =>
      scope.service.metrics.map(({ name, gauge }) => ({
        label: name,
        detail: gauge ? 'mean' : '',
        checked: name === scope.metric.name,
        run: () => scope.set({ metric: name === scope.service.default_metric ? '' : name }),
      })),
    'trend',
  );
  const split = picker(
    'Split by',
    () =>
      ['', ...Object.keys(scope.service.labels)].map((key) => ({
        label: key || 'Nothing',
        checked: key === scope.state.split,
        run: () => scope.set({ split: key }),
      })),
    'threads',
  );
  const filter = button('Filter', () => openLabelPicker(filter, scope), {
    icon: 'tag',
    kind: 'small quiet',
    title: 'Filter by a label',
  });
  const [chips, legend] = [h('div', 'chips'), h('div', 'chart-legend')];

  return {
    element: h(
      'div',
      'service-toolbar',
      time,
      live,
      zoomIn,
      zoomOut,
      metric.element,
      split.element,
      filter,
      chips,
      legend,
    ),
    /** @param {import('../model/state.js').Interval} range the viewer's, which may lag behind the chart */
    update(range) {
      const { service, state, times } = scope;
      fill(timeText, formatRange(range), h('span', 'muted roomy', ` ${zoneOf(range.start)}`));
      const isStale = Date.now() / 1000 - service.until > STALE_SECONDS;
      fill(liveText, isStale ? 'Latest' : 'Live');
      live.classList.toggle('stale', isStale);
      live.setAttribute('aria-pressed', `${times.isLive}`);
      zoomIn.disabled = times.extent.end - times.extent.start <= 2 * (range.end - range.start);
      fill(metric.text, scope.metric.name);
      fill(split.text, state.split ? `Split by ${state.split}` : 'Split by');
      split.element.hidden = filter.hidden = !Object.keys(service.labels).length;
      const chip = (/** @type {string} */ pair) =>
        removableChip(h('span', 'ellipsis', pair), pair, () =>
          scope.set({ label: toggled(scope.state.label, pair) }),
        );
      if (chips.dataset.labels !== JSON.stringify(state.label)) fill(chips, state.label.map(chip));
      chips.dataset.labels = JSON.stringify(state.label);
    },
    /** @param {Shown} shown */
    showLegend: (shown) => fill(legend, legendOf(scope, shown)),
  };
}
