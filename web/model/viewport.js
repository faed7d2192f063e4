// The part of a wide picture that is in view, as fractions of its width. Two graphs may share one.

/** @import { Interval } from './state.js' */

export class Viewport {
  start = 0;
  end = 1;
  /** Pixels scrolled away from the first row. */
  scroll = 0;
  /** The state that it was last moved to suit, so that an answer arriving mid-drag does not move it. */
  aimedAt = '';
  /** Counts moves, so that an animation can tell when something else has taken over. */
  moves = 0;
  /** @type {Set<() => void>} */
  listeners = new Set();

  get span() {
    return this.end - this.start;
  }

  /** Slides an interval that sticks out back inside. @param {Interval} interval */
  moveTo({ start, end }) {
    const span = Math.min(1, end - start);
    if (!(span > 0)) return;
    this.start = Math.max(0, Math.min(start, 1 - span));
    this.end = this.start + span;
    this.moves++;
    for (const listener of this.listeners) listener();
  }

  /** @param {number} scroll */
  scrollTo(scroll) {
    this.scroll = scroll;
    for (const listener of this.listeners) listener();
  }

  /** @param {number} fraction of what is in view */
  pan(fraction) {
    this.moveTo({ start: this.start + fraction * this.span, end: this.end + fraction * this.span });
  }

  /**
   * Magnifies by `factor`, holding still the point that lies `anchor` of the way across.
   * @param {number} factor @param {number} anchor @param {number} narrowest
   */
  zoom(factor, anchor, narrowest) {
    const span = Math.min(1, Math.max(this.span / factor, Math.min(narrowest, this.span)));
    const start = this.start + anchor * (this.span - span);
    this.moveTo({ start, end: start + span });
  }
}

/**
 * A step on the way between two views. The scale changes at an even rate, which is what looks steady.
 * @param {Interval} from @param {Interval} to @param {number} progress from 0 to 1
 */
export function viewBetween(from, to, progress) {
  const [first, last] = [from.end - from.start, to.end - to.start];
  const span = first * (last / first) ** progress;
  const travelled = Math.abs(first - last) > first * 1e-6 ? (first - span) / (first - last) : progress;
  const start = from.start + (to.start - from.start) * travelled;
  return { start, end: start + span };
}

/** Round moments for an axis, about `count` of them. @param {Interval} interval @param {number} count */
export function axisTicks({ start, end }, count) {
  const rough = Math.max(1, (end - start) / Math.max(1, count));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
  const first = Math.ceil(start / step);
  const length = Math.max(0, Math.floor(end / step) - first + 1);
  return { step, ticks: Array.from({ length }, (_, index) => (first + index) * step) };
}
