// Draws a call graph as SVG: a card for each function, as large as its self cost, and an arrow for each call,
// as wide as the cost that flows along it. It carries its own colours, so it can be saved as it is.
import { layOutInLayers } from '../model/layers.js';
import { svg } from '../ui/dom.js';
import { fitName, measuringContext } from './canvas.js';

/** @import { Layout, Link, Placed, Point } from '../model/layers.js' */
/** @import { Theme } from './canvas.js' */
/**
 * @typedef {object} Card
 * @property {string} name
 * @property {string} figure the line under the name
 * @property {number} size from 0 to 1
 * @property {{ fill: string, text: string, opacity?: number }} colours
 * @property {boolean} isSelected
 * @typedef {Link & { label: string, isDotted: boolean, colour?: string }} Arrow
 */

const LONGEST_NAME = 190;
const PADDING = 10;
const FIGURE_SIZE = 10.5;
/** Beside a card that calls itself. */
const LOOP_ROOM = 24;
const LABEL_HEIGHT = 13;

/** @param {number} value */
const rounded = (value) => Math.round(value * 10) / 10;
/** @param {Point} point */
const spelt = ({ x, y }) => `${rounded(x)} ${rounded(y)}`;
/** @param {Arrow} arrow */
const thicknessOf = ({ weight }) => 1 + 6 * Math.min(weight, 1) ** 0.7;

/** @param {Card} card @param {Theme} theme */
function measureCard({ name, figure, size }, theme) {
  const context = measuringContext(theme);
  const fontSize = rounded(12 + 8 * Math.sqrt(size));
  const fitted = fitName(context, name, LONGEST_NAME);
  // The name is in a heavier weight than it was measured in.
  const nameWidth = (context.measureText(fitted.text).width * 1.07 * fontSize) / 12;
  const figureWidth = (context.measureText(figure).width * FIGURE_SIZE) / 12;
  const grown = 16 * Math.sqrt(size);
  const width = Math.max(nameWidth, figureWidth) + 2 * (PADDING + grown);
  return { text: fitted.text, fontSize, width, height: fontSize + FIGURE_SIZE + 15 + grown };
}

/** @param {Card} card @param {ReturnType<typeof measureCard>} shape @param {Placed} place */
function drawCard({ figure, colours, isSelected }, shape, { x, y }, /** @type {Theme} */ theme) {
  const { text, fontSize, width, height } = shape;
  const frame = { width: rounded(width), height: rounded(height), rx: 7 };
  const line = { x: rounded(width / 2), fill: colours.text };
  const baseline = (height - FIGURE_SIZE + fontSize) / 2 - 3.5;
  return svg(
    'g',
    { class: 'node', transform: `translate(${spelt({ x, y })})`, 'text-anchor': 'middle' },
    svg('rect', { ...frame, fill: theme.surface }),
    svg('rect', {
      ...frame,
      class: 'face',
      fill: colours.fill,
      'fill-opacity': colours.opacity,
      stroke: isSelected ? theme.text : colours.fill,
      'stroke-width': isSelected ? 2 : 1,
    }),
    svg('text', { ...line, y: rounded(baseline), 'font-size': fontSize, 'font-weight': 560 }, text),
    ' ',
    svg('text', { ...line, y: rounded(baseline + FIGURE_SIZE + 4), 'font-size': FIGURE_SIZE }, figure),
  );
}

/** A curve that is vertical at each point, and the head at its end. @param {Point[]} route */
function outlineOfRoute(route, thickness = 1) {
  const tip = route[route.length - 1];
  const direction = Math.sign(tip.y - route[0].y);
  const [length, half] = [5 + thickness, 2.5 + thickness * 0.7];
  const base = tip.y - direction * length;
  const points = route.map(({ x, y }) => ({ x, y: direction > 0 ? Math.min(y, base) : Math.max(y, base) }));
  const curves = points.slice(1).map((point, index) => {
    const [before, y] = [points[index], (points[index].y + point.y) / 2];
    return `C${spelt({ x: before.x, y })} ${spelt({ x: point.x, y })} ${spelt(point)}`;
  });
  const corners = [-half, half].map((across) => spelt({ x: tip.x + across, y: base }));
  return { line: `M${spelt(points[0])}${curves.join('')}`, head: `M${spelt(tip)}L${corners.join('L')}Z` };
}

/** A function's call of itself, at the right of its card. @param {Point} side the middle of that edge */
function outlineOfLoop({ x, y }, reach = LOOP_ROOM) {
  const line = `M${spelt({ x, y: y - 8 })}c${reach} -8 ${reach} 24 6 17`;
  return { line, head: `M${spelt({ x, y: y + 8 })}l8 -3v9Z` };
}

/** Labels go where they cover no card and no label of a heavier arrow, or else nowhere. */
function labelPlacer(/** @type {Layout} */ { nodes: cards, width: room }, /** @type {Theme} */ theme) {
  /** @type {Omit<Placed, 'layer'>[]} */
  const taken = [...cards];
  /** @param {string} label @param {(Point & { isBeside?: boolean })[]} spots the middles to try */
  return (label, spots) => {
    const width = (measuringContext(theme).measureText(label).width * FIGURE_SIZE) / 12 + 6;
    for (const { x: middle, y, isBeside } of label ? spots : []) {
      const x = middle + (isBeside ? width / 2 + 3 : 0);
      const box = { x: x - width / 2, y: y - LABEL_HEIGHT / 2, width, height: LABEL_HEIGHT };
      const isApart = (/** @type {typeof box} */ other) =>
        box.x >= other.x + other.width ||
        other.x >= box.x + width ||
        box.y >= other.y + other.height ||
        other.y >= box.y + LABEL_HEIGHT;
      if (box.x < 0 || box.x + width > room || !taken.every(isApart)) continue;
      taken.push(box);
      const place = { x: rounded(box.x), y: rounded(box.y), width: rounded(width), height: LABEL_HEIGHT };
      return svg(
        'g',
        { class: 'edge-label' },
        svg('rect', { ...place, rx: 4, fill: theme.surface, 'fill-opacity': 0.9 }),
        svg('text', { x: rounded(x), y: rounded(y + 3.7), fill: theme.muted }, label),
      );
    }
    return null;
  };
}

/** Points along a route, the middles first; beside it where it runs straight down. @param {Point[]} route */
function spotsAlong(route) {
  return [0.5, 0.25, 0.72].flatMap((along) =>
    route.slice(1).flatMap((end, index) => {
      const start = route[index];
      const eased = along * along * (3 - 2 * along);
      const spot = { x: start.x + (end.x - start.x) * eased, y: start.y + (end.y - start.y) * along };
      const spots = Math.abs(end.x - start.x) < 16 ? [{ ...spot, isBeside: true }, spot] : [spot];
      return Math.abs(end.y - start.y) > 2 * LABEL_HEIGHT ? spots : [];
    }),
  );
}

/**
 * @param {Card[]} cards @param {Arrow[]} arrows heaviest first @param {Theme} theme
 * @returns {{ element: SVGGElement, layout: Layout, nodes: SVGGElement[], edges: SVGGElement[] }}
 */
export function drawCallGraph(cards, arrows, theme) {
  const shapes = cards.map((card) => measureCard(card, theme));
  const loops = (/** @type {number} */ node) => arrows.some(({ from, to }) => from === node && to === node);
  const sizes = shapes.map(({ width, height }, node) => ({
    width: width + (loops(node) ? 2 * LOOP_ROOM : 0),
    height,
  }));
  const layout = layOutInLayers(sizes, arrows);
  layout.nodes.forEach((place, node) => {
    Object.assign(place, { x: place.x + (place.width - shapes[node].width) / 2, width: shapes[node].width });
  });
  const placeLabel = labelPlacer(layout, theme);
  /** @type {(SVGGElement | null)[]} */
  const labels = [];
  const edges = arrows.map((arrow, index) => {
    const route = layout.routes[index];
    const { x, y, width, height } = layout.nodes[arrow.from];
    const side = { x: x + width, y: y + height / 2 };
    const thickness = route.length ? thicknessOf(arrow) : Math.min(thicknessOf(arrow), 3);
    const { line, head } = route.length
      ? outlineOfRoute(route, thickness)
      : outlineOfLoop(side, LOOP_ROOM - (arrow.isDotted ? -6 : 2));
    const beside = [-1, 1].map((way) => ({ x: side.x + 14, y: side.y + way * (height / 2 + 8) }));
    labels.push(placeLabel(arrow.label, route.length ? spotsAlong(route) : beside));
    const colour = arrow.colour ?? theme.muted;
    const stroke = {
      stroke: colour,
      'stroke-width': rounded(thickness),
      'stroke-dasharray': arrow.isDotted && '2 2.5',
    };
    return svg(
      'g',
      { class: 'edge', opacity: rounded(0.45 + 0.4 * Math.sqrt(Math.min(arrow.weight, 1))) },
      // A thin line is hard to point at.
      svg('path', { d: line, fill: 'none', stroke: 'none', 'stroke-width': 12, 'pointer-events': 'stroke' }),
      svg('path', { d: line, class: 'line', fill: 'none', ...stroke }),
      svg('path', { d: head, class: 'head', fill: colour }),
    );
  });
  const nodes = cards.map((card, node) => drawCard(card, shapes[node], layout.nodes[node], theme));
  const text = { 'font-size': FIGURE_SIZE, 'text-anchor': 'middle', 'pointer-events': 'none' };
  const calls = svg('g', { 'aria-hidden': true }, [...edges].reverse(), svg('g', text, labels));
  return { element: svg('g', { 'font-family': theme.font }, calls, nodes), layout, nodes, edges };
}
