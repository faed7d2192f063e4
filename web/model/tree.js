// A call tree that grows as answers arrive, and the rows of it that are open.
import { FLAG_HAS_MORE, Graph } from './graph.js';
import { keysOfPath, pathFromKeys } from './paths.js';

/** @import { Entry, GraphAnswer } from './answers.js' */
/**
 * @typedef {object} TreeNode
 * @property {TreeNode | null} parent
 * @property {number} depth 0 for the root's children
 * @property {Entry} entry
 * @property {TreeNode[] | null} children null until they have been asked for
 * @property {boolean} isCut it has more children than one answer holds
 */

/** In a link's list of open rows, this says that none is; an empty list leaves the choice to the page. */
const NONE_OPEN = '-';

/** @param {TreeNode} node */
export function pathOfNode(node) {
  const keys = [];
  for (let at = node; at.parent; at = at.parent) keys.push(at.entry.subject.key);
  return pathFromKeys(keys.reverse());
}

export class CallTree {
  /** @param {GraphAnswer} answer about the root */
  constructor(answer) {
    this.answer = answer;
    /** @type {TreeNode} */
    this.root = { parent: null, depth: -1, entry: new Graph(answer).entry(0), children: null, isCut: false };
    this.graft(this.root, answer);
  }

  /** Takes in an answer about what lies below a node. @param {TreeNode} node @param {GraphAnswer} answer */
  graft(node, answer) {
    const graph = new Graph(answer);
    const { box: top, found } = graph.find(pathOfNode(node));
    /** @type {[TreeNode, number][]} */
    const pending = found ? [[node, top]] : [];
    node.children = [];
    for (const [parent, box] of pending) {
      const hasMore = Boolean(graph.boxes.flags[box] & FLAG_HAS_MORE);
      // Children are taken all together or not at all, unless they are what was asked for.
      if (hasMore && parent !== node) continue;
      parent.isCut = hasMore;
      parent.children = graph.children[box].map((child) => {
        const made = {
          parent,
          depth: parent.depth + 1,
          entry: graph.entry(child),
          children: null,
          isCut: false,
        };
        pending.push([made, child]);
        return made;
      });
    }
  }

  /** The nodes along a path, as far as they are known. @param {string} path */
  follow(path) {
    const keys = keysOfPath(path);
    /** @type {TreeNode[]} */
    const nodes = [];
    for (const key of keys) {
      const next = (nodes.at(-1) ?? this.root).children?.find(({ entry }) => entry.subject.key === key);
      if (!next) break;
      nodes.push(next);
    }
    return { nodes, found: nodes.length === keys.length };
  }

  /**
   * The known way down through each heaviest callee, while it has `share` of its caller.
   * @param {TreeNode} from
   */
  heaviestPath(from, share = 0) {
    const nodes = [];
    for (let at = from; at.children?.length; at = at.children[0]) {
      const { total, self } = at.entry.values;
      const next = at.children[0].entry.values.total;
      // It ends where a function's own code outweighs any one callee.
      if (next < total * share || (at !== from && self > next && self < total)) break;
      nodes.push(at.children[0]);
    }
    return nodes;
  }

  /**
   * The nodes that a link opens, and the one it selects.
   * @param {string[]} paths @param {string} selection
   */
  resolve(paths, selection, opensByItself = true) {
    const { nodes, found } = this.follow(selection);
    const selected = (found && nodes.at(-1)) || null;
    const chosen =
      paths.length || !opensByItself
        ? paths.flatMap((path) => this.follow(path).nodes)
        : this.heaviestPath(this.root, 0.3).slice(0, 16);
    return { selected, open: new Set([...chosen, ...nodes.filter((node) => node !== selected)]) };
  }

  /** @param {Set<TreeNode>} open */
  rows(open) {
    const rows = [];
    const pending = [...(this.root.children ?? [])].reverse();
    for (let node = pending.pop(); node; node = pending.pop()) {
      rows.push(node);
      if (open.has(node)) pending.push(...[...(node.children ?? [])].reverse());
    }
    return rows;
  }

  /** The fewest paths that open the same rows. @param {Set<TreeNode>} open */
  describe(open) {
    const deepest = this.rows(open).filter(
      (node) => open.has(node) && !node.children?.some((each) => open.has(each)),
    );
    return deepest.length ? deepest.map(pathOfNode) : [NONE_OPEN];
  }
}
