// Paints a laid-out graph. It decides nothing: the view says what is zoomed, selected and under the pointer.
import { FLAG_HAS_MORE, FLAG_HIDDEN_MATCH, FLAG_INLINED } from '../model/graph.js';
import { formatPercent } from '../model/format.js';
import {
  ROW_HEIGHT,
  boxRect,
  coloursOf,
  fillBox,
  hatchBox,
  labelBox,
  outlineBox,
  useLabelFont,
} from './canvas.js';

/** @import { Graph } from '../model/graph.js' */
/** @import { Context, Rect, Theme } from './canvas.js' */

/**
 * Fills a box, and returns the colour for its label.
 * @typedef {(context: Context, rect: Rect, graph: Graph, box: number, theme: Theme) => string} BoxPainter
 */
/**
 * @typedef {object} Frame the canvas, and the part of the picture that it shows
 * @property {number} width
 * @property {number} height
 * @property {number} start
 * @property {number} end
 * @property {number} scroll
 * @property {boolean} flipped the first row is at the bottom
 * @property {Theme} theme
 */
/**
 * @typedef {object} Scene
 * @property {Graph} graph
 * @property {number} zoomRow the rows before it are only context
 * @property {BoxPainter} [paint]
 * @property {(graph: Graph, box: number) => string} [figure]
 */

/** @param {Frame} frame @param {number} position */
export const pixelOf = (frame, position) =>
  ((position - frame.start) / (frame.end - frame.start)) * frame.width;

/** @param {Frame} frame @param {number} row */
function rowTop({ height, scroll, flipped }, row) {
  return flipped ? height - (row + 1) * ROW_HEIGHT + scroll : row * ROW_HEIGHT - scroll;
}

/** @param {Frame} frame @param {Graph} graph @param {number} box */
export function rectOfBox(frame, graph, box) {
  const { start, end } = graph.extent(box);
  return boxRect(pixelOf(frame, start), pixelOf(frame, end), rowTop(frame, graph.row[box]), frame.width);
}

/** @param {Frame} frame @param {Graph} graph @returns {Generator<number>} */
function* boxesInView(frame, graph) {
  const first = Math.max(0, Math.floor(frame.scroll / ROW_HEIGHT) - 1);
  const rows = graph.rows.slice(first, Math.ceil((frame.scroll + frame.height) / ROW_HEIGHT));
  const slack = (frame.end - frame.start) * 1e-6;
  for (const row of rows) {
    for (let at = graph.firstAfter(row, frame.start + slack); at < row.length; at++) {
      if (graph.extent(row[at]).start >= frame.end - slack) break;
      yield row[at];
    }
  }
}

/** @param {Graph} graph */
const isSearching = ({ answer: { search } }) => Boolean(search?.functions);

/**
 * @param {Context} context @param {Rect} rect @param {Scene} scene @param {number} box @param {Theme} theme
 */
function paintBox(context, rect, { graph, zoomRow, paint }, box, theme) {
  if (paint) {
    const text = paint(context, rect, graph, box, theme);
    // A painter's colours carry meaning, so a match is underlined instead of being filled.
    context.fillStyle = theme.accent;
    if (graph.matches(box)) context.fillRect(rect.x, rect.y + rect.height - 3, rect.width, 3);
    return text;
  }
  if (graph.matches(box)) {
    fillBox(context, rect, theme.accent);
    return theme.onAccent;
  }
  const subject = graph.subject(box);
  const isFaded = isSearching(graph) || graph.row[box] < zoomRow;
  const emphasis = isFaded ? 'faded' : graph.boxes.flags[box] & FLAG_INLINED ? 'inlined' : 'plain';
  const { fill, text } = coloursOf(theme, subject, emphasis);
  fillBox(context, rect, fill);
  if (subject.kind === 'waiting') hatchBox(context, rect);
  return text;
}

/**
 * A stub under a box, where its callees are too narrow to draw.
 * @param {Context} context @param {Frame} frame @param {Graph} graph @param {number} box
 */
function paintFringe(context, frame, graph, box) {
  const { x, total, self, flags } = graph.boxes;
  const last = graph.children[box].at(-1);
  const from = last === undefined ? x[box] : x[last] + total[last];
  const to = x[box] + total[box] - (self[box] < total[box] ? self[box] : 0);
  const [left, right] = [pixelOf(frame, from / graph.total), pixelOf(frame, to / graph.total)];
  const hasMatch = flags[box] & FLAG_HIDDEN_MATCH;
  if (right <= 0 || left >= frame.width || (right - left < 2 && !hasMatch)) return;
  const rect = boxRect(left, right, rowTop(frame, graph.row[box] + 1), frame.width);
  context.fillStyle = hasMatch ? frame.theme.accent : frame.theme.lineStrong;
  context.fillRect(rect.x, frame.flipped ? rect.y + rect.height - 3 : rect.y, rect.width, 3);
}

/** @param {Graph} graph @param {number} box */
function labelOf(graph, box) {
  const chain = graph.chains.get(box);
  return (chain ? `${graph.subject(chain[0]).short} … ` : '') + graph.subject(box).short;
}

/** @param {Graph} graph @param {number} box */
const shareFigure = (graph, box) => formatPercent(graph.boxes.total[box] / graph.total);

/** @param {Context} context @param {Frame} frame @param {Scene} scene */
export function paintFlame(context, frame, scene) {
  const { graph, figure = shareFigure } = scene;
  let isItalic = false;
  useLabelFont(context, frame.theme);
  for (const box of boxesInView(frame, graph)) {
    const rect = rectOfBox(frame, graph, box);
    const colour = paintBox(context, rect, scene, box, frame.theme);
    const flags = graph.boxes.flags[box];
    if (flags & FLAG_HAS_MORE) paintFringe(context, frame, graph, box);
    if (rect.width < 20) continue;
    if (Boolean(flags & FLAG_INLINED) !== isItalic)
      useLabelFont(context, frame.theme, (isItalic = !isItalic));
    labelBox(context, rect, labelOf(graph, box), colour, () => figure(graph, box));
  }
}

/**
 * Outlines the selected box, and the other boxes of the selected function.
 * @param {Context} context @param {Frame} frame @param {Graph} graph
 * @param {{ selected: number, ref: string }} marks the box is -1 if there is none
 */
export function paintMarks(context, frame, graph, { selected, ref }) {
  if (selected < 0 && !ref) return;
  for (const box of boxesInView(frame, graph)) {
    const isSameFunction = box > 0 && graph.subject(box).ref === ref;
    if (box !== selected && !isSameFunction) continue;
    const rect = rectOfBox(frame, graph, box);
    const isStrong = box === selected || (isSameFunction && selected < 0 && rect.width > 6);
    outlineBox(context, rect, frame.theme.text, isStrong ? 2 : 1);
  }
}
