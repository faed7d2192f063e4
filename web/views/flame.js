// The flame graph: asks for the boxes in view, and turns the pointer and keys into changes of state.
import { shareOf } from '../model/answers.js';
import { formatPercent } from '../model/format.js';
import { Graph } from '../model/graph.js';
import { queryString } from '../model/request.js';
import { WITHOUT_PATHS, graphQuestion, selectionOf } from '../model/state.js';
import { Viewport } from '../model/viewport.js';
import { ROW_HEIGHT } from '../render/canvas.js';
import { paintFlame, paintMarks, rectOfBox } from '../render/flame.js';
import { paintedAsSvg } from '../render/svg-context.js';
import { button, iconButton, loadingState, segmented } from '../ui/controls.js';
import { fill, h, setAttributes } from '../ui/dom.js';
import { hideTooltip, openMenu, showTooltip } from '../ui/popup.js';
import { costTooltip } from './figures.js';
import { openFunctionMenu } from './filters.js';
import { nothingToShow, notice } from './notices.js';
import { nextMatch } from './search.js';
import { Stage } from './stage.js';

/** @import { Entry, GraphAnswer } from '../model/answers.js' */
/** @import { Params } from '../model/request.js' */
/** @import { State } from '../model/state.js' */
/** @import { Frame, Scene } from '../render/flame.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { MenuItem } from '../ui/popup.js' */
/** @import { App, Part } from './app.js' */
/** @import { Spot } from './stage.js' */

/**
 * @typedef {object} FlameOptions
 * @property {Scene['paint']} [paint]
 * @property {Scene['figure']} [figure] the text at the right end of a wide box
 * @property {(entry: Entry) => Child} [tooltip]
 * @property {(state: State) => Params} [params] more parameters for its question
 * @property {Viewport} [viewport] to share with another graph
 */

/** Rows kept in sight around a box that is scrolled to. */
const CONTEXT_ROWS = 3;
const MOST_SPOKEN_BOXES = 40;
const WHOLE = { zoom: '', part: '' };

/** @param {State} state */
const graphParams = (state) => graphQuestion(state, innerWidth);

/** The source remembers the answer, so the view finds it waiting. @param {App} app */
export const prefetchGraph = (app) => app.state.view || app.ask('graph', graphParams(app.state));

/** Top-down or inverted, for the graph and the tree. @param {App} app */
export function directionControl(app, invertedLabel = 'Inverted') {
  const { element, show } = segmented(
    'Direction',
    [
      ['down', 'Top-down'],
      ['up', invertedLabel],
    ],
    (way) => {
      if (app.state.invert !== (way === 'up')) app.set({ ...WITHOUT_PATHS, invert: way === 'up' });
    },
  );
  element.title = 'Start from the entry point, or from the functions where the cost falls (i)';
  return { element, update: () => show(app.state.invert ? 'up' : 'down') };
}

/** @implements {Part} */
class FlameView {
  /** @type {Graph | null} */
  graph = null;
  /** @type {Graph | null} The unzoomed graph, which shows beneath while the view is outside `covered`. */
  overview = null;
  covered = { start: 0, end: 1 };
  /** @type {string | null} The tree that `graph` is a part of. */
  shownTree = null;
  /** The last question, apart from its `keep`. */
  asked = { question: '', keep: '' };
  zoomBox = 0;
  selected = -1;
  /** @type {{ box: number, content: HTMLElement } | null} */
  tip = null;
  /** A path to bring into view once its box has arrived. */
  seeking = '';
  isNewData = false;
  isMoving = false;
  scrolledTo = '';

  /** @param {App} app @param {FlameOptions} options */
  constructor(app, options) {
    this.app = app;
    this.options = options;
    this.viewport = options.viewport ?? new Viewport();
    this.stage = new Stage(this.viewport, this, app.whileOpen);
    setAttributes(this.stage.surface, { role: 'tree', 'aria-label': 'Flame graph' });
    this.message = h('div');
    this.cover = h('div', 'cover', loadingState());
    this.element = h('div', 'flame', this.message, this.stage.element, this.cover);
    this.load = app.loader(
      'graph',
      (answer) => this.receive(answer),
      () => fill(this.cover),
    );
    this.direction = directionControl(app);
    this.flip = iconButton('flip', 'Turn upside down (u)', () => app.set({ flip: !app.state.flip }), 'small');
    this.reset = button(h('span', 'roomy', 'Reset zoom'), () => app.set(WHOLE), {
      kind: 'small view-end',
      icon: 'unzoom',
      title: 'Reset zoom (0)',
    });
    this.controls = h('div', 'view-controls', this.direction.element, this.flip, this.reset);
  }

  /** Names the tree that the state describes, whatever part of it is in view. */
  wantedTree() {
    const { app } = this;
    return queryString({ ...app.query(), ...this.options.params?.(app.state), invert: app.state.invert });
  }

  update() {
    const { state } = this.app;
    this.direction.update();
    this.flip.setAttribute('aria-pressed', `${state.flip}`);
    this.reset.hidden = !state.zoom && !state.part;
    const params = { ...graphParams(state), ...this.options.params?.(state) };
    const question = this.wantedTree() + queryString({ ...params, keep: '' });
    // Selecting a box that is already here needs no new answer.
    const isOnHand = question === this.asked.question && this.graph?.find(state.sel).found;
    this.asked = { question, keep: isOnHand ? this.asked.keep : params.keep };
    this.load({ ...params, keep: this.asked.keep });
    if (!this.graph || this.shownTree !== this.wantedTree()) return;
    this.app.report(this.graph.answer);
    this.arrange(this.graph, false);
    this.stage.repaint();
  }

  /** @param {GraphAnswer} answer */
  receive(answer) {
    const { state } = this.app;
    const graph = new Graph(answer);
    const isNewTree = this.shownTree !== this.wantedTree();
    const zoom = graph.find(state.zoom);
    this.hover(null);
    this.graph = graph;
    this.shownTree = this.wantedTree();
    this.covered = graph.viewOf(zoom.box, zoom.found ? state.part : '');
    if (isNewTree || this.overview?.answer.search?.total !== answer.search?.total) this.overview = null;
    if (!state.zoom && !state.part) this.overview = graph;
    fill(this.cover, !graph.boxes.total[0] && nothingToShow(this.app, answer));
    this.explainMissing(graph);
    if (this.element.isConnected) this.app.report(answer);
    if (isNewTree) this.viewport.scrollTo(0);
    this.arrange(graph, true, isNewTree);
    this.isNewData = true;
    this.stage.paintNow();
  }

  /** @param {Graph} graph */
  explainMissing(graph) {
    const { zoom, sel } = this.app.state;
    const lost = [zoom, sel].map((path) => graph.find(path)).findIndex(({ found }) => !found);
    if (lost < 0 || !graph.boxes.total[0]) return fill(this.message);
    const text =
      lost === 0
        ? 'The box that was zoomed to is not in this view, so its nearest caller is shown.'
        : 'The selected box is not in this view.';
    const forget = () => this.app.set(lost === 0 ? WHOLE : { sel: '' });
    fill(this.message, notice(text, button(lost === 0 ? 'Show all' : 'Dismiss', forget, { kind: 'small' })));
  }

  /**
   * Fits the rows, the viewport and the selection to the state.
   * @param {Graph} graph @param {boolean} isAnswer
   */
  arrange(graph, isAnswer, isNewTree = false) {
    const { state } = this.app;
    const [zoom, selection] = [graph.find(state.zoom), graph.find(state.sel)];
    this.selected = state.sel && selection.found ? selection.box : -1;
    for (const each of new Set([graph, this.overview ?? graph])) {
      const mayHide = (/** @type {number} */ box) =>
        !each.matches(box) && each.subject(box).ref !== state.fn && (each !== graph || box !== zoom.box);
      each.layOut(state.unfold || state.invert ? null : mayHide);
    }
    this.stage.setContent((graph.rows.length + 1) * ROW_HEIGHT, state.flip);
    this.speak(graph);
    if (!zoom.found && !isAnswer) return;
    this.zoomBox = zoom.box;
    const aim = [this.shownTree, state.zoom, state.part].join(' ');
    if (aim !== this.viewport.aimedAt && !this.isMoving) {
      this.stage.glideTo(graph.viewOf(zoom.box, zoom.found ? state.part : ''), isNewTree);
    }
    this.viewport.aimedAt = aim;
    this.scrollToInterest(graph, isNewTree);
    if (this.seeking && this.seeking === state.sel && selection.found) {
      queueMicrotask(() => this.arriveAt(graph, selection.box));
    }
  }

  /** Scrolls to what was selected or zoomed to, when that changes. @param {Graph} graph */
  scrollToInterest(graph, isNewTree = false) {
    const { fn, sel, zoom } = this.app.state;
    const interest = [fn, sel, zoom, this.selected < 0].join(' ');
    if (interest === this.scrolledTo && !isNewTree) return;
    this.scrolledTo = interest;
    const isOnlyZoomed = this.selected < 0 || this.selected === this.zoomBox;
    const box = fn || sel ? this.currentBox(graph) : this.zoomBox;
    const top = graph.row[box] * ROW_HEIGHT;
    const below =
      isOnlyZoomed && zoom ? this.stage.surface.clientHeight / 2 : ROW_HEIGHT * (isNewTree ? 4 : 1);
    if (box > 0 || !fn) this.stage.reveal(top - (isOnlyZoomed ? CONTEXT_ROWS * ROW_HEIGHT : 0), top + below);
  }

  /**
   * The selected box, or else the selected function's widest, or else the zoomed one.
   * @param {Graph} graph
   */
  currentBox(graph) {
    const { fn } = this.app.state;
    if (this.selected >= 0) return this.selected;
    return (fn ? graph.widest((box) => graph.subject(box).ref === fn)[0] : undefined) ?? this.zoomBox;
  }

  /** The canvas's counterpart for screen readers: the present box, its caller and its callees. */
  speak(/** @type {Graph} */ graph) {
    const current = Math.max(0, this.selected);
    const level = graph.lineage(current).length + 1;
    const prefix = `box-${(spokenGenerations += 1)}-`;
    /** @param {number} box @param {number} depth */
    const item = (box, depth) =>
      h(
        'div',
        { role: 'treeitem', id: prefix + box, 'aria-level': depth, 'aria-selected': box === this.selected },
        `${graph.subject(box).signature}, ${formatPercent(shareOf(graph.boxes.total[box], graph))}`,
      );
    const callees = graph.children[current].slice(0, MOST_SPOKEN_BOXES).map((box) => item(box, level + 1));
    const caller = current > 0 && item(graph.boxes.parent[current], level - 1);
    fill(this.stage.content, h('div', 'visually-hidden', caller, item(current, level), callees));
    this.stage.surface.setAttribute('aria-activedescendant', prefix + current);
  }

  /** @param {CanvasRenderingContext2D} context @param {Frame} frame */
  paint(context, frame) {
    const { graph, overview, covered, selected } = this;
    if (!graph) return;
    const scene = { ...this.options, graph, zoomRow: graph.row[this.zoomBox] };
    const slack = (frame.end - frame.start) / frame.width;
    const isCovered = covered.start <= frame.start + slack && covered.end >= frame.end - slack;
    if (overview && overview !== graph && !isCovered)
      paintFlame(context, frame, { ...scene, graph: overview });
    if (graph.boxes.total[0]) paintFlame(context, frame, scene);
    paintMarks(context, frame, graph, { selected, ref: this.app.state.fn });
    if (this.isNewData) performance.mark('graph-drawn');
    this.isNewData = false;
  }

  picture() {
    const { graph, viewport } = this;
    if (!graph?.boxes.total[0]) return null;
    const { width, height: room, theme } = this.stage.frame;
    const height = Math.min(room, (graph.rows.length + 0.5) * ROW_HEIGHT - viewport.scroll);
    const content = paintedAsSvg(width, theme, (context) =>
      this.paint(context, { ...this.stage.frame, height }),
    );
    const { invert, zoom, part } = this.app.state;
    const target = this.zoomBox ? `, in ${graph.subject(this.zoomBox).short}` : '';
    const remarks = [
      (zoom || part) && `Zoomed to ${formatPercent(viewport.span)} of the graph${target}.`,
      invert && 'Inverted: callers follow the functions where samples end.',
    ];
    return { width, height, content, remark: remarks.filter(Boolean).join(' ') };
  }

  narrowest() {
    return Math.max(1e-12, 0.5 / (this.graph?.answer.samples || this.graph?.total || 1));
  }

  moved() {
    if (!this.graph) return;
    this.isMoving = true;
    this.app.set(this.graph.describe(this.zoomBox, this.viewport));
    this.isMoving = false;
  }

  /** @param {Spot} spot */
  boxAt({ position, offset }) {
    return this.graph?.boxAt(Math.floor(offset / ROW_HEIGHT), position) ?? -1;
  }

  /** @param {Graph} graph @param {number} box */
  tooltipFor(graph, box) {
    if (this.tip?.box === box) return this.tip.content;
    const chain = graph.chains
      .get(box)
      ?.slice(0, -1)
      .map((each) => graph.subject(each).short);
    const remark = chain && `after ${chain.join(' › ')}`;
    const opening = this.app.state.invert && box > 0 ? 'The stack ends this way' : undefined;
    const entry = graph.entry(box);
    const content = h('div', null, this.options.tooltip?.(entry) ?? costTooltip(entry, { remark, opening }));
    this.tip = { box, content };
    return content;
  }

  /** @param {Spot | null} spot */
  hover(spot) {
    const box = spot ? this.boxAt(spot) : -1;
    if (spot && this.graph && box >= 0) {
      this.stage.highlight(rectOfBox(this.stage.frame, this.graph, box));
      return showTooltip(spot.clientX, spot.clientY, this.tooltipFor(this.graph, box));
    }
    this.tip = null;
    this.stage.highlight(null);
    hideTooltip();
  }

  /** The change of state that selects a box, or nothing. @param {number} box */
  selecting(box) {
    const { graph } = this;
    return graph && box > 0 ? selectionOf(graph.subject(box).ref, graph.pathOf(box)) : selectionOf('');
  }

  /** @param {Spot} spot */
  click(spot) {
    this.app.set(this.selecting(this.boxAt(spot)));
  }

  /** @param {number} box */
  zoomTo(box) {
    this.hover(null);
    this.app.set({ ...this.selecting(box), zoom: box > 0 ? this.graph?.pathOf(box) : '', part: '' });
  }

  /** @param {Spot} spot */
  doubleClick(spot) {
    this.zoomTo(this.boxAt(spot));
  }

  /** @param {Spot} spot */
  menu(spot) {
    const { app, graph } = this;
    const box = this.boxAt(spot);
    const anchor = { x: spot.clientX, y: spot.clientY };
    const { unfold } = app.state;
    const fold = { label: 'Fold start-up frames', checked: !unfold, run: () => app.set({ unfold: !unfold }) };
    if (!graph || box <= 0) {
      return openMenu(anchor, 'Graph', [
        { label: 'Reset zoom', icon: 'unzoom', key: '0', run: () => app.set(WHOLE) },
        fold,
      ]);
    }
    /** @type {MenuItem[]} */
    const items = [{ label: 'Zoom to this box', icon: 'zoom', run: () => this.zoomTo(box) }];
    if (graph.chains.has(box) || (unfold && graph.row[box] === 1)) items.push(fold);
    app.set(this.selecting(box));
    openFunctionMenu(app, anchor, graph.subject(box), items);
  }

  /** Selects a box, and zooms if it would be hard to see. @param {Graph} graph @param {number} box */
  arriveAt(graph, box) {
    this.seeking = '';
    const { start, end } = graph.extent(box);
    const view = graph.viewOf(this.zoomBox, this.app.state.part);
    const isInSight = Math.min(end, view.end) - Math.max(start, view.start) >= (view.end - view.start) / 100;
    const zoom = isInSight ? {} : { zoom: graph.pathOf(graph.surroundings(box)), part: '' };
    this.app.set({ ...this.selecting(box), ...zoom });
  }

  /** @param {number} direction */
  async stepMatch(direction) {
    const { app, graph } = this;
    if (!graph || graph.answer.search?.error) return;
    const drawn = () =>
      graph
        .widest((box) => graph.matches(box))
        .slice(0, 200)
        .map((box) => graph.pathOf(box));
    const path = await nextMatch(app, direction, drawn);
    if (path) app.set({ sel: path });
    this.seek(path);
  }

  /** @param {string} path */
  seek(path) {
    this.seeking = path;
    this.update();
  }

  /** Moves the selection, and has the tooltip follow. @param {Graph} graph @param {string} key */
  moveSelection(graph, key) {
    const { flip } = this.app.state;
    /** @type {Record<string, 'parent' | 'child' | 'left' | 'right'>} */
    const ways = {
      ArrowLeft: 'left',
      ArrowRight: 'right',
      ArrowUp: flip ? 'child' : 'parent',
      ArrowDown: flip ? 'parent' : 'child',
    };
    const from = this.currentBox(graph);
    const box =
      from === 0 ? graph.neighbour(0, 'child') : this.selected < 0 ? from : graph.neighbour(from, ways[key]);
    if (box === 0) return;
    const { start, end } = graph.extent(box);
    this.stage.surface.focus({ preventScroll: true });
    this.app.set(this.selecting(box));
    if (end <= this.viewport.start || start >= this.viewport.end) this.arriveAt(graph, box);
    this.stage.paintNow();
    const rect = rectOfBox(this.stage.frame, graph, box);
    const { x, y } = this.stage.toWindow(rect.x + Math.min(rect.width, 160), rect.y + ROW_HEIGHT / 2);
    showTooltip(x, y, this.tooltipFor(graph, box));
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, shiftKey }) {
    const { app, graph } = this;
    if (!graph) return false;
    const { start, end } = graph.extent(this.currentBox(graph));
    if (key.startsWith('Arrow')) this.moveSelection(graph, key);
    else if (key === 'Enter' && app.state.q && (shiftKey || this.selected < 0))
      this.stepMatch(shiftKey ? -1 : 1);
    else if (key === 'Enter') this.zoomTo(this.currentBox(graph));
    else if (key === '0') app.set(WHOLE);
    else if (key === 'u') app.set({ flip: !app.state.flip });
    else return this.stage.zoomByKey(key, this.selected < 0 ? -1 : (start + end) / 2);
    return true;
  }
}

/** A screen reader speaks only when the active element's id changes. */
let spokenGenerations = 0;

/** @param {App} app @param {FlameOptions} [options] @returns {Part} */
export const flameView = (app, options = {}) => new FlameView(app, options);
