// The strip's row of live heap and resident memory. A range picked on it shows what stayed live.
import { formatBytes, formatMoment } from '../model/format.js';
import { LIVE_METRIC, PEAK_METRIC, memoryScales } from '../model/heap.js';
import { paintActivity, paintAxisLines, paintLevel, paintPeak, paintScale } from '../render/activity.js';
import { currentTheme, darkScheme, prepareCanvas } from '../render/canvas.js';
import { button } from '../ui/controls.js';
import { h } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';

/** @import { Memory } from '../model/answers.js' */
/** @import { App, Part } from './app.js' */

const TOP_ROOM = 5;

/** @param {string} kind @param {string} label @param {string} [amount] */
const key = (kind, label, amount) =>
  h(
    'p',
    'strip-key',
    h('span', `swatch ${kind}`),
    h('span', 'ellipsis spacer', label),
    amount && h('span', 'number', amount),
  );

/** @param {App} app @param {Memory} memory */
function describeMoment({ meta, state }, { heap, resident }, /** @type {number} */ step) {
  const length = meta.duration / heap.length;
  return [
    h('strong', null, formatMoment(step * length, length)),
    key('live-heap', 'Live heap', formatBytes(heap[step])),
    resident[step] > 0 && key('resident', 'Resident', formatBytes(resident[step])),
    !state.range &&
      h('p', 'muted', 'Drag to see what was allocated in a range and is still live at its end.'),
  ];
}

/** @param {App} app @param {Memory} memory @returns {Part} */
export function memoryRow(app, memory) {
  const { duration } = app.meta;
  const scales = memoryScales(memory);
  const peak = `Peak ${formatBytes(memory.peak)}`;
  const peakMoment = formatMoment(memory.peakTime, duration / 100);
  const canvas = h('canvas', {
    role: 'img',
    'aria-label':
      `Live heap and resident memory over time. ${peak} at ${peakMoment}. ` +
      'Drag across it to see what stayed live.',
    'data-metric': LIVE_METRIC,
  });
  const plot = h('div', 'plot', canvas);
  function paint() {
    const { clientWidth: width, clientHeight: height } = plot;
    const [context, theme] = [prepareCanvas(canvas, width, height), currentTheme()];
    const rect = { x: 0, y: TOP_ROOM, width, height: height - TOP_ROOM };
    paintAxisLines(context, { ...rect, y: 0, height }, { start: 0, end: duration }, theme);
    paintActivity(context, rect, memory.heap, scales.heap, theme.accent);
    if (scales.most) paintLevel(context, rect, memory.resident, scales.resident, theme.muted);
    const ownScale = scales.isShared ? '' : ', on its own scale';
    if (scales.most >= memory.peak)
      paintScale(context, rect, `${formatBytes(scales.most)} resident${ownScale}`, theme);
    const x = ((memory.heap.indexOf(memory.peak) + 0.5) / memory.heap.length) * width;
    paintPeak(context, { x, y: height - (memory.peak / scales.heap) * rect.height }, height, theme);
  }
  new ResizeObserver(paint).observe(plot);
  darkScheme.addEventListener('change', paint);
  canvas.addEventListener('pointermove', ({ clientX, clientY, offsetX }) => {
    const step = Math.floor((offsetX / plot.clientWidth) * memory.heap.length);
    if (step in memory.heap) showTooltip(clientX, clientY, describeMoment(app, memory, step));
  });
  canvas.addEventListener('pointerleave', hideTooltip);

  const showsPeak = () => app.state.metric === PEAK_METRIC && !app.state.range;
  const toggle = button(peak, () => app.set({ metric: showsPeak() ? '' : PEAK_METRIC, range: '' }), {
    kind: 'small quiet',
    title: 'Show what was live when the heap was largest',
  });
  const label = h(
    'div',
    'memory-label',
    key('live-heap', 'Live heap'),
    scales.most > 0 && key('resident', 'Resident'),
    toggle,
  );
  return {
    element: h('div', 'memory-row', label, plot),
    update: () => toggle.setAttribute('aria-pressed', `${showsPeak()}`),
  };
}
