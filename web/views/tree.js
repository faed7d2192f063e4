// The call tree, top-down or bottom-up, loaded as it is opened.
import { isMatch } from '../model/answers.js';
import { FLAG_INLINED } from '../model/graph.js';
import { queryString } from '../model/request.js';
import { selectionOf } from '../model/state.js';
import { CallTree, pathOfNode } from '../model/tree.js';
import { button, loadingState } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { openFunctionMenu } from './filters.js';
import { directionControl } from './flame.js';
import { Grid, PLACE_COLUMN, costColumn, nameCell } from './grid.js';
import { nothingToShow } from './notices.js';
import { nextMatch } from './search.js';

/** @import { Answer, Entry } from '../model/answers.js' */
/** @import { TreeNode } from '../model/tree.js' */
/** @import { App, Part } from './app.js' */
/** @import { Column } from './grid.js' */

const INDENT = 14;
const MOST_CHILDREN = 5000;
/** Each answer runs this far down the heaviest path, which is where people go next. */
const ROWS_AHEAD = 48;

/** @implements {Part} */
class TreeView {
  /** @type {CallTree | null} */
  tree = null;
  shownTree = '';
  /** Pixels that indentation may take. */
  indentRoom = 0;
  /** @type {TreeNode[]} */
  rows = [];
  /** @type {Set<TreeNode>} */
  open = new Set();
  /** @type {WeakMap<TreeNode, Promise<unknown>>} */
  loading = new WeakMap();
  /** @type {WeakMap<Entry, TreeNode>} */
  nodeOf = new WeakMap();

  /** @param {App} app @param {{ columns?: (answer: Answer) => Column[] }} options */
  constructor(app, options) {
    this.app = app;
    this.options = options;
    this.grid = new Grid(
      {
        label: 'Call tree',
        role: 'treegrid',
        onClick: (index, { detail, target }) => {
          const isOnTwisty = target instanceof Element && target.closest('.twisty');
          if (isOnTwisty || detail === 2) this.toggle(this.rows[index]);
          else this.select(this.rows[index]);
        },
        onMenu: (index, { clientX: x, clientY: y }) =>
          openFunctionMenu(app, { x, y }, this.rows[index].entry.subject),
      },
      (index) => this.rowAt(index),
    );
    this.cover = h('div', 'cover', loadingState());
    this.element = h('div', 'table-view', this.grid.list.element, this.cover);
    this.direction = directionControl(app, 'Bottom-up');
    this.heaviest = button(
      ['Heaviest path', h('kbd', { 'aria-hidden': true }, 'h')],
      () => this.openHeaviest(),
      { kind: 'small' },
    );
    const closeAll = button('Close all', () => this.change(new Set(), null), { kind: 'small quiet' });
    this.controls = h(
      'div',
      'view-controls',
      this.direction.element,
      h('span', 'view-end', closeAll, this.heaviest),
    );
    this.load = app.loader(
      'graph',
      (answer) => {
        [this.tree, this.shownTree] = [new CallTree(answer), this.wantedTree()];
        this.show();
      },
      () => fill(this.cover),
    );
  }

  params(zoom = '') {
    const { invert, q } = this.app.state;
    return { invert, q, zoom, heaviest: true, width: 0, depth: ROWS_AHEAD, limit: MOST_CHILDREN };
  }

  wantedTree() {
    return queryString({ ...this.app.query(), ...this.params() });
  }

  update() {
    this.direction.update();
    this.load(this.params());
    this.show();
  }

  show() {
    const { app, tree } = this;
    if (!tree || this.shownTree !== this.wantedTree()) return;
    const { open, selected } = tree.resolve(app.state.open, app.state.sel, !app.state.invert);
    [this.open, this.rows] = [open, tree.rows(open)];
    for (const node of open) this.loadChildren(node);
    const { answer } = tree;
    this.indentRoom = Math.max(90, this.element.clientWidth * 0.66 - 480);
    const costs = this.options.columns?.(answer) ?? [
      costColumn('Total', 'total', answer),
      costColumn('Self', 'self', answer),
    ];
    const name = {
      label: 'Function',
      width: 0,
      kind: 'text',
      cell: (/** @type {Entry} */ entry) => this.nameOf(entry),
    };
    this.grid.show([...costs, name, PLACE_COLUMN], this.rows.length);
    this.grid.list.moveTo(selected ? this.rows.indexOf(selected) : -1);
    this.heaviest.disabled = !this.rows.length;
    fill(this.cover, !this.rows.length && nothingToShow(app, answer));
    if (!this.element.isConnected) return;
    app.report(answer);
    // A search picks a path before its row is known.
    const ref = selected?.entry.subject.ref;
    if (ref && ref !== app.state.fn) queueMicrotask(() => app.set({ fn: ref }, { replace: true }));
  }

  /** @param {TreeNode} node */
  loadChildren(node) {
    const { tree } = this;
    if (node.children || this.loading.has(node)) return this.loading.get(node);
    const loaded = this.app.ask('graph', this.params(pathOfNode(node))).then((answer) => {
      this.loading.delete(node);
      if (!answer) return;
      tree?.graft(node, answer);
      this.show();
    });
    this.loading.set(node, loaded);
    return loaded;
  }

  /** @param {number} index */
  rowAt(index) {
    const node = this.rows[index];
    const expanded = node.children?.length === 0 ? null : this.open.has(node);
    this.nodeOf.set(node.entry, node);
    return { entry: node.entry, attributes: { 'aria-level': node.depth + 1, 'aria-expanded': expanded } };
  }

  /** Deep rows slide left together, then close up, so that their names stay in sight. @param {Entry} entry */
  nameOf(entry) {
    const { first, end } = this.grid.list;
    const node = /** @type {TreeNode} */ (this.nodeOf.get(entry));
    const levels = [...new Set(this.rows.slice(first, end).map(({ depth }) => depth))].sort((a, b) => a - b);
    const step = Math.min(INDENT, this.indentRoom / levels.length);
    const indent =
      Math.min(levels[0] * step, this.indentRoom - levels.length * step) + levels.indexOf(node.depth) * step;
    return [
      h(
        'span',
        { class: 'twisty', style: { 'margin-left': `${indent}px` } },
        node.children?.length !== 0 && icon('right'),
      ),
      nameCell(entry),
      Boolean((entry.values.flags ?? 0) & FLAG_INLINED) && h('span', 'tag', 'inlined'),
      node.isCut && h('span', 'tag', `heaviest ${node.children?.length} shown`),
    ];
  }

  /** @param {Set<TreeNode>} open @param {TreeNode | null} selected */
  change(open, selected) {
    const selection = selected
      ? selectionOf(selected.entry.subject.ref, pathOfNode(selected))
      : selectionOf('');
    this.app.set({ ...selection, open: this.tree?.describe(open) });
  }

  /** @param {TreeNode} node */
  select(node) {
    this.change(this.open, node);
  }

  /** @param {TreeNode} node */
  toggle(node) {
    const open = new Set(this.open);
    if (!open.delete(node)) open.add(node);
    this.change(open, node);
  }

  /** Opens the way down from the selection, or from the top, to where the cost is. */
  async openHeaviest() {
    const { tree } = this;
    if (!tree) return;
    const from = this.rows[this.grid.list.current] ?? tree.root;
    const lastOf = () => tree.heaviestPath(from).at(-1) ?? from;
    for (let last = lastOf(); !last.children; last = lastOf()) {
      await this.loadChildren(last);
      if (!last.children || tree !== this.tree) return;
    }
    const path = tree.heaviestPath(from);
    if (path.length) this.change(new Set([...this.open, from, ...path.slice(0, -1)]), lastOf());
  }

  /** @param {number} direction */
  async stepMatch(direction) {
    const { app } = this;
    const matches = (/** @type {TreeNode} */ { entry }) => isMatch(entry.answer, entry.values.subject);
    const path = await nextMatch(app, direction, () =>
      this.rows.filter(matches).slice(0, 200).map(pathOfNode),
    );
    if (path) app.set({ sel: path });
  }

  /** @param {KeyboardEvent} event */
  onKey({ key }) {
    const { list } = this.grid;
    const node = this.rows[list.current];
    const index = list.indexAfterKey(key);
    const isOpen = this.open.has(node) && node.children?.length !== 0;
    if (key === 'h') this.openHeaviest();
    else if (index >= 0) this.select(this.rows[index]);
    else if (!node || !['Enter', 'ArrowLeft', 'ArrowRight'].includes(key)) return false;
    else if (key === 'Enter' || isOpen === (key === 'ArrowLeft')) this.toggle(node);
    else if (key === 'ArrowRight') this.select(node.children?.[0] ?? node);
    else if (node.parent?.parent) this.select(node.parent);
    list.element.focus({ preventScroll: true });
    return true;
  }
}

/** @param {App} app @param {TreeView['options']} [options] @returns {Part} */
export const treeView = (app, options = {}) => new TreeView(app, options);
