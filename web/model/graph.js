// A `graph` answer laid out in rows, with hit testing and the ways to walk it. Positions across are
// fractions of the root's width.
import { entryAt, isMatch, subjectAt } from './answers.js';
import { keysOfPath, pathFromKeys } from './paths.js';
import { formatInterval, parseInterval } from './state.js';

/** @import { GraphAnswer } from './answers.js' */
/** @import { Interval } from './state.js' */

export const FLAG_INLINED = 1;
export const FLAG_HAS_MORE = 2;
export const FLAG_HIDDEN_MATCH = 4;
export const FLAG_WAITING = 8;
export const FLAG_ENDS_START_UP = 16;

/** A subject's `startUp`. */
const [ENTRY_POINT, RUNTIME] = [1, 2];
/** A start-up chain goes on while one callee has nearly everything. */
const CHAIN_SHARE = 0.9;
const SHORTEST_CHAIN = 3;

export class Graph {
  /** @param {GraphAnswer} answer */
  constructor(answer) {
    this.answer = answer;
    this.boxes = answer.boxes;
    this.count = this.boxes.parent.length;
    this.total = this.boxes.total[0] || 1;
    /** @type {number[][]} */
    this.children = this.boxes.parent.map(() => []);
    for (let box = 1; box < this.count; box++) this.children[this.boxes.parent[box]].push(box);
    this.row = new Uint32Array(this.count);
    /** @type {number[][]} The boxes of each row, from left to right. */
    this.rows = [];
    /** @type {Map<number, number[]>} Folded start-up chains, by their last box, which stands for them. */
    this.chains = new Map();
    this.layOut(null);
  }

  /** @param {((box: number) => boolean) | null} mayHide which boxes may be folded away; null for none */
  layOut(mayHide) {
    const chains = mayHide ? this.children[0].map((box) => this.startUpChain(box)) : [];
    const folded = chains.filter(
      (chain) => chain.length >= SHORTEST_CHAIN && chain.slice(0, -1).every((box) => mayHide?.(box)),
    );
    this.chains = new Map(folded.map((chain) => [chain[chain.length - 1], chain]));
    const hidden = new Set(folded.flatMap((chain) => chain.slice(0, -1)));
    const joined = new Set(folded.flatMap((chain) => chain.slice(1)));
    this.rows = [[0]];
    for (let box = 1; box < this.count; box++) {
      this.row[box] = this.row[this.boxes.parent[box]] + (joined.has(box) ? 0 : 1);
      if (!hidden.has(box)) (this.rows[this.row[box]] ??= []).push(box);
    }
  }

  /** The boxes from an entry point to the program's own first function. @param {number} first */
  startUpChain(first) {
    const chain = [first];
    if (this.subject(first).startUp !== ENTRY_POINT) return chain;
    for (let box = first; ;) {
      const [next] = this.children[box];
      if (next === undefined || this.boxes.total[next] < CHAIN_SHARE * this.boxes.total[box]) return chain;
      const { name, startUp } = this.subject(box);
      // Rust's `main` is a stub that calls more of its runtime.
      const isStub = name === 'main' && this.subject(next).startUp === RUNTIME;
      if (box !== first && !isStub && startUp !== RUNTIME) return chain;
      chain.push((box = next));
    }
  }

  /** @param {number} box */
  subject(box) {
    return subjectAt(this.answer, this.boxes.subject[box]);
  }

  /** @param {number} box */
  entry(box) {
    return entryAt(this.answer, this.boxes, box);
  }

  /** @param {number} box @returns {Interval} */
  extent(box) {
    const { x, total } = this.boxes;
    if (box === 0) return { start: 0, end: 1 };
    return { start: x[box] / this.total, end: (x[box] + total[box]) / this.total };
  }

  /** @param {number} box */
  matches(box) {
    return box > 0 && isMatch(this.answer, this.boxes.subject[box]);
  }

  /** From the root's child down to the box itself. @param {number} box */
  lineage(box) {
    const boxes = [];
    for (let at = box; at > 0; at = this.boxes.parent[at]) boxes.push(at);
    return boxes.reverse();
  }

  /** @param {number} box */
  pathOf(box) {
    return pathFromKeys(this.lineage(box).map((each) => this.subject(each).key));
  }

  /** The box that a path leads to, as far as it exists here. @param {string} path */
  find(path) {
    let box = 0;
    for (const key of keysOfPath(path)) {
      const child = this.children[box].find((each) => this.subject(each).key === key);
      if (child === undefined) return { box, found: false };
      box = child;
    }
    return { box, found: true };
  }

  /** The boxes that pass a test, widest first. @param {(box: number) => boolean} test */
  widest(test) {
    const { total } = this.boxes;
    return [...total.keys()].filter((box) => box > 0 && test(box)).sort((a, b) => total[b] - total[a]);
  }

  /** The place in a row of the first box that ends after `position`. @param {number[]} row */
  firstAfter(row, position = 0) {
    const { x, total } = this.boxes;
    const weight = position * this.total;
    let [low, high] = [0, row.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (x[row[middle]] + total[row[middle]] <= weight) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** -1 if there is none. @param {number} rowNumber @param {number} position */
  boxAt(rowNumber, position) {
    const row = this.rows[rowNumber] ?? [];
    const box = row[this.firstAfter(row, position)];
    return box !== undefined && this.extent(box).start <= position ? box : -1;
  }

  /**
   * The box that an arrow key leads to; the same one at an edge.
   * @param {number} box @param {'parent' | 'child' | 'left' | 'right'} way
   */
  neighbour(box, way) {
    const rowNumber = this.row[box];
    const row = this.rows[rowNumber];
    if (way === 'left' || way === 'right') return row[row.indexOf(box) + (way === 'left' ? -1 : 1)] ?? box;
    let next =
      way === 'parent' ? (this.lineage(box).findLast((each) => this.row[each] < rowNumber) ?? 0) : box;
    if (way === 'child') next = this.children[box][0] ?? box;
    return [...this.chains].find(([, chain]) => chain.includes(next))?.[0] ?? next;
  }

  /**
   * What is in view, given a zoom box and the link's `part` of it.
   * @param {number} box @param {string} part
   */
  viewOf(box, part) {
    const { start, end } = this.extent(box);
    const within = parseInterval(part) ?? { start: 0, end: 1 };
    const width = end - start;
    return { start: start + within.start * width, end: start + Math.min(within.end, 1) * width };
  }

  /**
   * The reverse of `viewOf`: names a view by the nearest box at or above `box` that holds all of it.
   * @param {number} box @param {Interval} view
   */
  describe(box, view) {
    const slack = (view.end - view.start) * 1e-6;
    const holdsView = (/** @type {number} */ each) =>
      this.extent(each).start <= view.start + slack && this.extent(each).end >= view.end - slack;
    const holder = this.lineage(box).findLast(holdsView) ?? 0;
    const { start, end } = this.extent(holder);
    const within = (/** @type {number} */ at) => Math.min(1, Math.max(0, (at - start) / (end - start)));
    const part = formatInterval({ start: within(view.start), end: within(view.end) });
    return { zoom: this.pathOf(holder), part: part === '0:1' ? '' : part };
  }

  /** The box to zoom to so that `box` is easy to see, with its callers around it. @param {number} box */
  surroundings(box) {
    const { total } = this.boxes;
    return total[box] * 25 >= this.total
      ? 0
      : (this.lineage(box).find((at) => total[box] * 25 >= total[at]) ?? 0);
  }
}
