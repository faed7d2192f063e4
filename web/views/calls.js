// The call graph: the functions where cost ends, divides or joins, or the selected one among its neighbours.
import { entriesOf, isMatch, rowsOf, shareOf } from '../model/answers.js';
import { baseName, formatCount, formatPercent, formatValue, plural } from '../model/format.js';
import { selectionOf } from '../model/state.js';
import { drawCallGraph } from '../render/call-graph.js';
import { coloursOf, currentTheme, darkScheme } from '../render/canvas.js';
import { button, iconButton, loadingState, segmented } from '../ui/controls.js';
import { fill, h, setAttributes, svg } from '../ui/dom.js';
import { hideTooltip, showTooltip } from '../ui/popup.js';
import { costTooltip, describeCost } from './figures.js';
import { openFunctionMenu } from './filters.js';
import { nothingToShow } from './notices.js';
import { stepThroughFunctions } from './search.js';

/** @import { Answer, Call, CallsAnswer, Entry } from '../model/answers.js' */
/** @import { Card } from '../render/call-graph.js' */
/** @import { Theme } from '../render/canvas.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { App, Part } from './app.js' */
/**
 * How costs are shown.
 * @typedef {object} CallsStyle
 * @property {(entry: Entry) => string} figure the line under a function's name
 * @property {(entry: Entry, theme: Theme) => Card['colours']} colours
 * @property {(entry: Entry) => Child} tooltip
 * @property {(call: Call, answer: CallsAnswer) => { label: string, sentence: string, colour?: string }} edge
 */

/** @type {[string, string][]} */
const NODE_COUNTS = [
  ['20', 'Fewer'],
  ['', 'Usual'],
  ['80', 'More'],
];
/** A function with less self cost than this is drawn pale. */
const LEAST_STRONG_SHARE = 0.02;
/** A lighter call has no label, unless it was counted or the graph has a centre. */
const LEAST_LABELLED_SHARE = 0.03;
/** The graph shrinks to fit the window only as far as its text stays legible. */
const SMALLEST_FIT = 0.8;
const ZOOM = { step: 1.25, least: 0.3, most: 3 };
const DRAG_THRESHOLD = 4;

/**
 * A share, or an amount where the share is too small to tell from others.
 * @param {number} cost @param {Answer} answer @param {number} beside a cost whose form it takes
 */
function shortFigure(cost, answer, beside = cost) {
  const isTiny = beside > 0 && shareOf(beside, answer) < 0.001;
  return isTiny ? formatValue(cost, answer.unit) : formatPercent(shareOf(cost, answer));
}

/** Whether the edges drawn into a node carry under half of its cost, and so would mislead with no figure.
 * @param {number} node @param {CallsAnswer} answer */
function lacksMostCallers(node, { nodes, edges }) {
  const drawn = edges.total.reduce((sum, total, edge) => sum + (edges.callee[edge] === node ? total : 0), 0);
  return 2 * drawn < nodes.total[node];
}

/** @type {CallsStyle} */
const COST_STYLE = {
  figure({ values, answer }) {
    const total = shortFigure(values.total, answer);
    if (!values.self || values.self === values.total) return values.self ? `${total} self` : total;
    return `${shortFigure(values.self, answer, values.total)} self of ${total}`;
  },
  colours({ subject, values, answer }, theme) {
    const { fill, text } = coloursOf(theme, subject, 'plain');
    const isStrong = shareOf(values.self, answer) >= LEAST_STRONG_SHARE && !answer.search?.functions;
    return isStrong ? { fill, text } : { fill, text: theme.text, opacity: theme.dark ? 0.16 : 0.25 };
  },
  tooltip: (entry) => costTooltip(entry, { remark: callsRemark(entry.values.calls) }),
  edge(call, answer) {
    const { share, percent, amount, samples } = describeCost(call, 'total', answer);
    // A function's only call would repeat the figure on its card.
    const isNews = call.total > 0 && call.total !== answer.nodes.total[call.callee];
    const isLabelled =
      isNews && (share >= LEAST_LABELLED_SHARE || answer.hasCentre || lacksMostCallers(call.callee, answer));
    const words = (/** @type {unknown[]} */ parts) => parts.filter(Boolean).join(' · ');
    return {
      label: words([
        isLabelled && shortFigure(call.total, answer),
        call.calls && `${formatCount(call.calls)}×`,
      ]),
      sentence: words([amount, percent, samples, callsRemark(call.calls)]),
    };
  },
};

const callsRemark = (calls = 0) => (calls ? plural(calls, 'call') : '');

/** Namesakes, such as the `main` of two programs, say where they are. @param {Entry['subject']} subject */
function nameAmong({ short, module }, /** @type {Entry[]} */ entries) {
  const hasNamesake = entries.some(({ subject }) => subject.short === short && subject.module !== module);
  return hasNamesake && module ? `${short} [${baseName(module)}]` : short;
}

/** What the picture leaves out. @param {CallsAnswer} answer */
function describeExtent({ nodes, edges, hasCentre, count, callerCount, calleeCount, edgesLeftOut, total }) {
  if (hasCentre) {
    const part = (/** @type {number} */ all, /** @type {string} */ word, /** @type {number} */ shown) =>
      (shown < all ? `${formatCount(shown)} of ` : '') + plural(all, word);
    const others = rowsOf(edges).filter(({ caller, callee }) => caller !== callee);
    const callers = part(callerCount, 'caller', others.filter(({ callee }) => !callee).length);
    const callees = part(calleeCount, 'callee', others.filter(({ caller }) => !caller).length);
    const hasOuterEdges = others.some(({ caller, callee }) => caller && callee);
    return `${callers} · ${callees}${hasOuterEdges ? ' · outer edges count all paths' : ''}`;
  }
  const shown = nodes.subject.length;
  const held = nodes.self.reduce((sum, self) => sum + self, 0) / total;
  const functions =
    shown < count
      ? `${shown} of ${plural(count, 'function')}, with ${formatPercent(held)} of the self cost`
      : plural(count, 'function');
  return functions + (edgesLeftOut ? ` · ${plural(edgesLeftOut, 'light edge')} left out` : '');
}

/** @implements {Part} */
class CallsView {
  /** @type {CallsAnswer | null} */
  answer = null;
  /** @type {Entry[]} */
  entries = [];
  /** @type {Call[]} */
  calls = [];
  /** @type {ReturnType<typeof drawCallGraph> | null} */
  drawing = null;
  /** The selection that `drawing` shows. */
  drawnFor = '';
  /** The node that has the keyboard. */
  cursor = 0;
  dragged = 0;

  /** @param {App} app @param {CallsStyle} style */
  constructor(app, style) {
    this.app = app;
    this.style = style;
    this.sheet = svg('svg', { role: 'group', 'aria-label': 'Call graph' });
    this.scroller = h('div', 'calls-scroller', this.sheet);
    this.cover = h('div', 'cover', loadingState());
    this.element = h('div', 'calls', this.scroller, this.cover);
    this.counts = segmented('How many functions', NODE_COUNTS, (nodes) => app.set({ nodes }));
    this.counts.element.hidden = Boolean(app.options.fixed);
    this.extent = h('span', 'muted calls-extent');
    this.overview = button('Whole graph', () => app.set(selectionOf('')), {
      kind: 'small',
      icon: 'calls',
      title: 'Deselect (Esc)',
    });
    const zooms = [
      iconButton('unzoom', 'Smaller (-)', () => this.zoom(1 / ZOOM.step), 'small'),
      iconButton('zoom', 'Larger (+)', () => this.zoom(ZOOM.step), 'small'),
    ];
    const end = h('span', 'view-end', this.extent, this.overview, h('span', null, zooms));
    this.controls = h('div', 'view-controls', this.counts.element, end);
    this.load = app.loader(
      'calls',
      (answer) => this.receive(answer),
      () => fill(this.cover),
    );
    darkScheme.addEventListener('change', () => this.draw(), app.whileOpen);
    new ResizeObserver(() => this.fit()).observe(this.element);
    this.listenToPointer();
  }

  update() {
    const { fn, nodes, q } = this.app.state;
    this.counts.show(nodes);
    this.overview.hidden = !fn;
    this.load({ function: fn, nodes, q });
    if (this.answer) this.app.report(this.answer);
    this.fit();
  }

  /** @param {CallsAnswer} answer */
  receive(answer) {
    const { fn } = this.app.state;
    const previous = this.entries[this.cursor]?.subject.ref;
    [this.answer, this.entries, this.calls] = [answer, entriesOf(answer, answer.nodes), rowsOf(answer.edges)];
    const indexOf = (ref = '') => this.entries.findIndex(({ subject }) => subject.ref === ref);
    fill(this.cover, !this.entries.length && nothingToShow(this.app, answer));
    fill(this.extent, this.entries.length > 0 && describeExtent(answer));
    this.cursor = answer.hasCentre ? 0 : indexOf(fn || previous);
    this.draw();
    const isReturn = !fn && this.drawnFor && this.cursor >= 0 && previous;
    this.reveal(this.cursor, Boolean(fn || isReturn));
    this.drawnFor = fn;
    if (this.element.isConnected) this.app.report(answer);
    performance.mark('graph-drawn');
  }

  draw() {
    const { app, answer, style, entries } = this;
    if (!answer) return;
    const theme = currentTheme();
    const cards = entries.map((entry, node) => ({
      name: nameAmong(entry.subject, entries),
      figure: style.figure(entry),
      size: shareOf(entry.values.self, answer),
      colours: isMatch(answer, entry.values.subject)
        ? { fill: theme.accent, text: theme.onAccent }
        : style.colours(entry, theme),
      isSelected: answer.hasCentre ? node === 0 : entry.subject.ref === app.state.fn,
    }));
    const widest = (answer.hasCentre ? this.calls[0]?.total : answer.total) || 1;
    const arrows = this.calls.map((call) => ({
      ...style.edge(call, answer),
      from: call.caller,
      to: call.callee,
      weight: call.total / widest,
      isDotted: Boolean(call.skips),
    }));
    const hadFocus = this.sheet.contains(document.activeElement);
    const { nodes, edges, element, layout } = (this.drawing = drawCallGraph(cards, arrows, theme));
    if (this.cursor < 0)
      this.cursor = Math.max(
        0,
        layout.nodes.findIndex(({ layer }) => !layer),
      );
    nodes.forEach((node, index) => this.enliven(node, index, cards[index]));
    edges.forEach((edge, index) =>
      setAttributes(edge, {
        onpointermove: (/** @type {PointerEvent} */ { clientX, clientY }) =>
          showTooltip(clientX, clientY, this.edgeTooltip(this.calls[index], arrows[index].sentence)),
        onpointerleave: hideTooltip,
      }),
    );
    this.emphasise(-1);
    fill(this.sheet, element);
    this.fit();
    if (hadFocus) nodes[this.cursor]?.focus({ preventScroll: true });
  }

  /** @param {SVGGElement} element @param {number} node @param {Card} card */
  enliven(element, node, { isSelected }) {
    const entry = this.entries[node];
    setAttributes(element, {
      role: 'button',
      tabindex: node === this.cursor ? 0 : -1,
      'aria-description': entry.subject.signature,
      'aria-pressed': isSelected,
      onclick: () => this.dragged < DRAG_THRESHOLD && this.select(node),
      oncontextmenu: (/** @type {MouseEvent} */ event) => {
        event.preventDefault();
        openFunctionMenu(this.app, { x: event.clientX, y: event.clientY }, entry.subject);
      },
      onpointermove: (/** @type {PointerEvent} */ { clientX, clientY }) => {
        this.emphasise(node);
        showTooltip(clientX, clientY, this.style.tooltip(entry));
      },
      onpointerleave: () => this.emphasise(-1),
      onblur: () => this.emphasise(-1),
    });
  }

  /** @param {Call} call @param {string} sentence */
  edgeTooltip({ caller, callee, skips }, sentence) {
    const [from, to] = [caller, callee].map((node) => this.entries[node].subject.short);
    const estimate = this.app.meta.estimated ? ' This part is an estimate.' : '';
    return [
      h('div', 'tip-name', h('span', null, `${from} → ${to}`)),
      h('p', null, sentence),
      skips > 0 && h('p', 'muted', `By way of functions that are not drawn.${estimate}`),
    ];
  }

  /** Picks out a node's own edges. @param {number} node -1 for none */
  emphasise(node) {
    this.sheet.classList.toggle('emphasising', node >= 0);
    this.drawing?.edges.forEach((edge, index) => {
      const { caller, callee } = this.calls[index];
      edge.classList.toggle('own', caller === node || callee === node);
    });
    if (node < 0) hideTooltip();
  }

  /** Selecting the centre again leads back to the whole graph. @param {number} node */
  select(node) {
    const { ref } = this.entries[node].subject;
    this.cursor = node;
    this.app.set(selectionOf(ref === this.app.state.fn ? '' : ref));
  }

  get magnification() {
    return Math.min(ZOOM.most, Math.max(ZOOM.least, Number(this.app.state.magnify) || 1));
  }

  /** @param {number} factor */
  zoom(factor) {
    const wanted = Math.min(ZOOM.most, Math.max(ZOOM.least, this.magnification * factor));
    this.app.set({ magnify: Math.abs(wanted - 1) < 0.02 ? '' : wanted.toFixed(2) });
  }

  /** Sizes the picture, and keeps the middle of the view where it was. */
  fit() {
    const { drawing, scroller } = this;
    if (!drawing?.layout.width || !this.element.clientWidth) return;
    const { width, height } = drawing.layout;
    const fitting = Math.min(1, Math.max(SMALLEST_FIT, (this.element.clientWidth - 16) / width));
    const scale = fitting * this.magnification;
    const growth = (width * scale) / (Number(this.sheet.getAttribute('width')) || width * scale);
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = scroller;
    setAttributes(this.sheet, {
      viewBox: `0 0 ${width} ${height}`,
      width: width * scale,
      height: height * scale,
    });
    scroller.scrollLeft = (scrollLeft + clientWidth / 2) * growth - clientWidth / 2;
    if (scrollTop) scroller.scrollTop = (scrollTop + clientHeight / 2) * growth - clientHeight / 2;
  }

  /** @param {number} node @param {boolean} isCentred it goes to the middle; otherwise the top is shown */
  reveal(node, isCentred) {
    const { scroller } = this;
    const box = this.drawing?.nodes[node]?.getBoundingClientRect();
    const view = scroller.getBoundingClientRect();
    if (!box) return;
    scroller.scrollLeft += box.x + box.width / 2 - view.x - view.width / 2;
    scroller.scrollTop += isCentred ? box.y + box.height / 2 - view.y - view.height / 2 : -1e6;
  }

  listenToPointer() {
    const { scroller } = this;
    scroller.addEventListener('pointerdown', () => (this.dragged = 0));
    scroller.addEventListener('pointermove', ({ buttons, pointerType, pointerId, movementX, movementY }) => {
      if (buttons !== 1 || pointerType === 'touch') return;
      if ((this.dragged += Math.hypot(movementX, movementY)) < DRAG_THRESHOLD) return;
      scroller.setPointerCapture(pointerId);
      scroller.scrollBy(-movementX, -movementY);
      hideTooltip();
    });
    scroller.addEventListener('click', () => (this.dragged = 0));
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-Math.sign(event.deltaY) * Math.min(0.2, 0.03 + Math.abs(event.deltaY) / 200)));
    };
    scroller.addEventListener('wheel', onWheel, { passive: false });
  }

  /** Up and down follow the heaviest call, or else go to the nearest node. @param {string} key */
  neighbour(key) {
    const places = this.drawing?.layout.nodes ?? [];
    const here = places[this.cursor];
    const across = (/** @type {number} */ node) =>
      places[node].x + places[node].width / 2 - here.x - here.width / 2;
    const down = { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0;
    const called = this.calls
      .map(({ caller, callee }) => (caller === this.cursor ? callee : callee === this.cursor ? caller : -1))
      .find((node) => node >= 0 && down && Math.sign(places[node].layer - here.layer) === down);
    const isThatWay = (/** @type {number} */ node) =>
      places[node].layer === here.layer + down && (down || across(node) * (key === 'ArrowLeft' ? -1 : 1) > 0);
    const nearest = [...places.keys()].filter(isThatWay).sort((a, b) => across(a) ** 2 - across(b) ** 2);
    return called ?? nearest[0] ?? this.cursor;
  }

  /** @param {string} key */
  moveCursor(key) {
    const nodes = this.drawing?.nodes ?? [];
    if (!nodes.length) return;
    nodes[this.cursor].setAttribute('tabindex', '-1');
    if (this.sheet.contains(document.activeElement)) this.cursor = this.neighbour(key);
    const node = nodes[this.cursor];
    node.setAttribute('tabindex', '0');
    node.focus({ preventScroll: true });
    node.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    this.emphasise(this.cursor);
    const { right, bottom } = node.getBoundingClientRect();
    showTooltip(right, bottom - 12, this.style.tooltip(this.entries[this.cursor]));
  }

  /** @param {KeyboardEvent} event */
  onKey({ key }) {
    const factor = { '+': ZOOM.step, '=': ZOOM.step, '-': 1 / ZOOM.step, 0: 1 / this.magnification }[key];
    if (factor) this.zoom(factor);
    else if (key.startsWith('Arrow')) this.moveCursor(key);
    else if ((key === 'Enter' || key === ' ') && this.entries.length) this.select(this.cursor);
    else return false;
    return true;
  }

  /** @param {number} direction */
  stepMatch(direction) {
    stepThroughFunctions(this.app, direction);
  }

  picture() {
    const { drawing } = this;
    if (!drawing?.nodes.length) return null;
    const { width, height } = drawing.layout;
    const content = /** @type {SVGElement} */ (drawing.element.cloneNode(true));
    return { width, height, content, remark: `Call graph: ${this.extent.textContent}.` };
  }
}

/** @param {App} app @param {CallsStyle} [style] @returns {Part} */
export const callsView = (app, style = COST_STYLE) => new CallsView(app, style);
