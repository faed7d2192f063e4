// Paints the boxes of a diff: both sides in one box, or one side in the layout of both.
import { formatValue } from '../model/format.js';
import { fillBox, hatchBox, snap } from '../render/canvas.js';
import { diffBoxes, formatRelative, formatSigned, presenceOf, strengthOf, toneOf } from './changes.js';
import { shadeBoxes, sidesOf } from './shading.js';

/** @import { Graph } from '../model/graph.js' */
/** @import { Viewport } from '../model/viewport.js' */
/** @import { Context, Rect, Theme } from '../render/canvas.js' */
/** @import { CostKind, Tone } from './changes.js' */
/** @import { Shading, Stretch } from './shading.js' */

/** A change too small for a pixel still shows. */
const NARROWEST_MARK = 2;
const NARROWEST_OUTLINE = 8;
/** From this share of its total, a self cost speaks for the box. */
const NEARLY_ALL = 0.9;
/** Any change at all is this far along the scale from faint to strong. */
const LEAST_STRENGTH = 0.4;

/** @type {WeakMap<Theme, Record<string, string>>} */
const palettes = new WeakMap();

/** The colours of diff.css. @param {Theme} theme */
function paletteOf(theme) {
  if (!palettes.has(theme)) {
    const style = getComputedStyle(document.documentElement);
    const names = [
      'same',
      ...['more', 'less'].flatMap((tone) => [`${tone}-faint`, `${tone}-strong`, `${tone}-text`]),
    ];
    palettes.set(
      theme,
      Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()])),
    );
  }
  return palettes.get(theme) ?? {};
}

/**
 * @param {Context} context @param {Rect} rect @param {Theme} theme
 * @param {Tone} tone @param {number} strength
 */
function fillChanged(context, rect, theme, tone, strength) {
  context.globalAlpha = LEAST_STRENGTH + (1 - LEAST_STRENGTH) * strength;
  fillBox(context, rect, paletteOf(theme)[`${tone}-strong`]);
  context.globalAlpha = 1;
  if (tone === 'less') hatchBox(context, rect);
}

/** @param {Context} context @param {Rect} rect @param {string} colour */
function outlineDashed(context, { x, y, width, height }, colour) {
  context.strokeStyle = colour;
  context.lineWidth = 1;
  context.setLineDash([3, 2]);
  context.strokeRect(x + 0.5, y + 0.5, width - 1, height - 1);
  context.setLineDash([]);
}

export class DiffPainter {
  /** @type {WeakMap<object, Map<number, Shading>>} */
  #shadings = new WeakMap();

  /**
   * @param {Viewport} viewport
   * @param {() => CostKind} kind
   * @param {() => 'base' | 'next' | null} side the one to show, or null for both
   */
  constructor(viewport, kind, side) {
    this.viewport = viewport;
    this.kind = kind;
    this.side = side;
  }

  /** @param {Graph} graph @param {number} box */
  #shadingOf({ boxes }, box) {
    if (!this.#shadings.has(boxes)) this.#shadings.set(boxes, shadeBoxes(diffBoxes(boxes), this.kind()));
    return this.#shadings.get(boxes)?.get(box);
  }

  /**
   * The part of a box's rectangle that a stretch covers, or null.
   * @param {Context} context @param {Rect} rect @param {Graph} graph @param {Stretch} stretch
   */
  #partOf(context, rect, graph, { start, end }) {
    const scale = context.canvas.width / devicePixelRatio / this.viewport.span;
    const [left, right] = [start, end].map((at) => snap((at / graph.total - this.viewport.start) * scale));
    const edge = Math.min(right, rect.x + rect.width);
    const x = Math.max(rect.x, Math.min(left, edge - NARROWEST_MARK));
    return edge > x && left <= rect.x + rect.width + 1 ? { ...rect, x, width: edge - x } : null;
  }

  /**
   * @param {Context} context @param {Rect} rect @param {Graph} graph
   * @param {Shading | undefined} shading @param {Theme} theme
   */
  #paintBoth(context, rect, graph, shading, theme) {
    const palette = paletteOf(theme);
    const own = shading?.own;
    fillBox(context, rect, own ? palette[`${own.tone}-faint`] : palette.same);
    for (const stretch of shading?.below ?? []) {
      const part = this.#partOf(context, rect, graph, stretch);
      context.fillStyle = palette[`${stretch.tone}-faint`];
      if (part) context.fillRect(part.x, part.y, part.width, part.height);
    }
    const part = own && this.#partOf(context, rect, graph, own);
    if (own && part) fillChanged(context, part, theme, own.tone, own.strength);
  }

  /**
   * A box is filled as far as this side's total goes against the costlier side's, in the colour of the
   * total's change: strongly where the change is the box's own.
   * @param {Context} context @param {Rect} rect @param {Graph} graph @param {number} box @param {Theme} theme
   */
  #paintOne(context, rect, graph, box, theme) {
    const boxes = diffBoxes(graph.boxes);
    const palette = paletteOf(theme);
    const sides = sidesOf(boxes, box, 'total');
    const share = sides[this.side() ?? 'next'] / Math.max(sides.base, sides.next);
    const isOwn = boxes.own[box] * (sides.next - sides.base) > 0;
    const tone = toneOf(isOwn ? boxes.own[box] : boxes.verdictTotal[box]);
    const filled = { ...rect, width: snap(rect.width * share) };
    context.globalAlpha = 0.35;
    fillBox(context, rect, palette.same);
    context.globalAlpha = 1;
    if (share) fillBox(context, filled, tone === 'same' ? palette.same : palette[`${tone}-faint`]);
    if (share && isOwn) fillChanged(context, filled, theme, tone, strengthOf(sides));
  }

  /** @type {import('../render/flame.js').BoxPainter} */
  paint = (context, rect, graph, box, theme) => {
    const [side, shading, sides] = [
      this.side(),
      this.#shadingOf(graph, box),
      sidesOf(diffBoxes(graph.boxes), box, 'total'),
    ];
    if (side) this.#paintOne(context, rect, graph, box, theme);
    else this.#paintBoth(context, rect, graph, shading, theme);
    const isAbsent = !sides[side ?? 'next'];
    if (isAbsent && rect.width >= NARROWEST_OUTLINE) {
      outlineDashed(
        context,
        rect,
        shading ? paletteOf(theme)[sides.next ? 'more-text' : 'less-text'] : theme.muted,
      );
    }
    return side && isAbsent ? theme.muted : theme.text;
  };

  /** @param {Graph} graph @param {number} box */
  figure = (graph, box) => {
    const [boxes, answer] = [diffBoxes(graph.boxes), graph.answer];
    const [side, total] = [this.side(), sidesOf(boxes, box, 'total')];
    if (side) return total[side] ? formatValue(total[side], answer.unit) : '';
    if (!boxes.own[box])
      return boxes.verdictTotal[box] ? formatSigned(total.next - total.base, answer.unit) : '';
    const sides = sidesOf(boxes, box, this.kind());
    const isWhole = sides.base + sides.next >= NEARLY_ALL * (total.base + total.next);
    return presenceOf(total) || formatRelative(sides) + (isWhole ? '' : ' self');
  };
}
