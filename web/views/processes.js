// The process tree: who started whom, when each ran, and what it cost. A row opens its flame graph.
import { rowsOf } from '../model/answers.js';
import { formatDuration, formatPercent, formatValue, plural } from '../model/format.js';
import { loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { VirtualList } from '../ui/virtual-list.js';
import { shareBar } from './figures.js';
import { nothingToShow } from './notices.js';

/** @import { Process, ProcessesAnswer } from '../model/answers.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { App, Part } from './app.js' */

const ROW_HEIGHT = 28;
const [INDENT, DEEPEST] = [14, 12];

/** Whether there is more than one process to tell apart. @param {App} app */
export const hasProcesses = ({ meta }) => new Set(meta.threads.pid).size > 1;

/** @param {number} cost @param {string} kind @param {ProcessesAnswer} answer */
function costOf(cost, kind, { total, unit }) {
  if (!cost) return h('span', 'cost', h('span', 'muted', '–'), h('span', 'meter empty'));
  return h(
    'span',
    `cost ${kind}`,
    h('span', 'muted', formatValue(cost, unit)),
    h('span', 'percent', formatPercent(cost / total)),
    h('span', 'meter', shareBar(cost / total)),
  );
}

/** @param {Process} process @param {number} duration of the whole recording */
function lifetimeOf({ start, end }, duration) {
  if (start === undefined || end === undefined) return null;
  const style = { left: `${(100 * start) / duration}%`, width: `${(100 * (end - start)) / duration}%` };
  const title = `From ${formatDuration(start)} to ${formatDuration(end)}`;
  return [h('span', { class: 'lifetime', title }, h('span', { style })), formatDuration(end - start)];
}

/** @param {Process} process */
function commandOf({ command, short, depth }) {
  const style = { 'padding-left': `${INDENT * Math.min(depth, DEEPEST)}px` };
  return h('span', { class: 'ellipsis mono', title: command, style }, short || 'Process');
}

/** @type {[label: string, kind: string, width: number][]} */
const COLUMNS = [
  ['With children', 'number metered spare', 172],
  ['Own', 'number metered', 172],
  ['Command', 'text wide', 0],
  ['Pid', 'number spare muted', 80],
  ['When it ran', 'number spare muted', 210],
];

/** @param {string} role @param {Child[]} contents */
const cells = (role, contents) =>
  COLUMNS.map(([, kind, width], index) =>
    h('div', { class: `cell ${kind}`, role, style: width ? { width: `${width}px` } : null }, contents[index]),
  );

/** @param {App} app @returns {Part} */
export function processesView(app) {
  const references = new Map(rowsOf(app.meta.threads).map(({ id, ref }) => [id, ref]));
  /** @type {ProcessesAnswer | null} */
  let answer = null;
  let duration = 1;

  /** The process's own threads; or if only its descendants worked, theirs. @param {number} index */
  function open(index) {
    const processes = answer?.processes ?? [];
    const { own, depth } = processes[index];
    const next = own ? index + 1 : processes.findIndex((each, at) => at > index && each.depth <= depth);
    const ids = processes.slice(index, next < 0 ? undefined : next).flatMap(({ threads }) => threads);
    app.set({ view: '', thread: ids.flatMap((id) => references.get(id) ?? []) });
  }

  /** @param {number} index */
  function row(index) {
    if (!answer) return h('div');
    const process = answer.processes[index];
    const place = { 'aria-rowindex': index + 2, 'aria-level': process.depth + 1 };
    return h(
      'div',
      { class: 'grid-row process', role: 'row', ...place, 'aria-selected': index === list.current },
      cells('gridcell', [
        costOf(process.total, 'total', answer),
        costOf(process.own, 'self', answer),
        commandOf(process),
        process.pid || '',
        lifetimeOf(process, duration),
      ]),
    );
  }

  const labels = COLUMNS.map(([label]) => label);
  /** @type {VirtualList} */
  const list = new VirtualList({
    rowHeight: ROW_HEIGHT,
    row,
    header: h(
      'div',
      { class: 'grid-header', role: 'row', 'aria-rowindex': 1 },
      cells('columnheader', labels),
    ),
    attributes: { class: 'grid', role: 'treegrid', 'aria-label': 'Processes' },
    onClick: open,
  });
  const cover = h('div', 'cover', loadingState());
  const hint = h('span', 'muted');
  const load = app.loader(
    'processes',
    (fresh) => {
      answer = fresh;
      duration = Math.max(1, app.meta.duration, ...fresh.processes.map(({ end = 0 }) => end));
      list.element.setAttribute('aria-rowcount', `${fresh.processes.length + 1}`);
      list.setCount(fresh.processes.length);
      const omitted = plural(fresh.omitted, 'lighter process', 'lighter processes');
      fill(hint, 'A row opens its flame graph.', fresh.omitted > 0 && ` Not listed: ${omitted}.`);
      fill(cover, !fresh.processes.length && nothingToShow(app, fresh));
      app.report(fresh);
    },
    () => fill(cover),
  );
  return {
    element: h('div', 'table-view', list.element, cover),
    controls: h('div', 'view-controls', hint),
    update() {
      load();
      if (answer) app.report(answer);
    },
    onKey({ key }) {
      const index = list.indexAfterKey(key);
      if (index >= 0) list.moveTo(index);
      else if (key === 'Enter' && list.current >= 0) open(list.current);
      else return false;
      return true;
    },
  };
}
