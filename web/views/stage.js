// A canvas that scrolls, pans and zooms, for the flame graph and the timeline. A transparent element lies
// over it and takes the events, so the browser's own scrolling and scroll bar do the vertical work.
import { viewBetween } from '../model/viewport.js';
import { currentTheme, darkScheme, prepareCanvas } from '../render/canvas.js';
import { h } from '../ui/dom.js';

/** @import { Interval } from '../model/state.js' */
/** @import { Viewport } from '../model/viewport.js' */
/** @import { Rect } from '../render/canvas.js' */
/** @import { Frame } from '../render/flame.js' */
/**
 * `position` is a fraction of the whole picture, and `offset` pixels from its first row.
 * @typedef {{ position: number, offset: number, clientX: number, clientY: number }} Spot
 */
/**
 * @typedef {object} StageHandlers
 * @property {(context: CanvasRenderingContext2D, frame: Frame) => void} paint
 * @property {(spot: Spot | null) => void} hover
 * @property {(spot: Spot) => void} click
 * @property {(spot: Spot) => void} doubleClick
 * @property {(spot: Spot) => void} menu
 * @property {() => void} moved the user has panned or zoomed
 * @property {() => number} narrowest the least span worth zooming to
 */

const GLIDE_MS = 180;
/** Browsers limit how often a page may rewrite its address. */
const REPORT_MOVES_MS = 120;
const DRAG_THRESHOLD = 4;
const KEY_ZOOM = 2;

const prefersStillness = matchMedia('(prefers-reduced-motion: reduce)');

/** @param {Event} event */
const isOnButton = ({ target }) => target instanceof Element && target.closest('button') !== null;

export class Stage {
  canvas = h('canvas', { 'aria-hidden': true });
  content = h('div', 'stage-content');
  surface = h('div', { class: 'stage-surface', tabindex: 0 }, this.content);
  /** An element of its own, so that hovering repaints nothing. */
  #outline = h('div', { class: 'stage-outline', hidden: true });
  element = h('div', 'stage', this.canvas, this.#outline, this.surface);
  flipped = false;
  /** @type {Map<number, { x: number, y: number }>} The pointers that are down. */
  #pointers = new Map();
  #dragged = 0;
  #paintRequest = 0;
  #moveTimer = 0;
  /** As last painted. */
  #size = '';
  /** Where the first click of a double click fell: selecting may move things before the second. */
  #firstClick = /** @type {Spot | null} */ (null);

  /** @param {Viewport} viewport @param {StageHandlers} handlers @param {{ signal: AbortSignal }} whileOpen */
  constructor(viewport, handlers, whileOpen) {
    this.viewport = viewport;
    this.handlers = handlers;
    viewport.listeners.add(() => {
      this.highlight(null);
      this.repaint();
    });
    darkScheme.addEventListener('change', () => this.repaint(), whileOpen);
    new ResizeObserver(() => this.#size === this.#measure() || this.paintNow()).observe(this.surface);
    this.#listen();
  }

  /** @returns {Frame} */
  get frame() {
    const { start, end, scroll } = this.viewport;
    const { clientWidth: width, clientHeight: height } = this.surface;
    return { width, height, start, end, scroll, flipped: this.flipped, theme: currentTheme() };
  }

  #measure() {
    return `${this.surface.clientWidth} ${this.surface.clientHeight} ${devicePixelRatio}`;
  }

  repaint() {
    this.#paintRequest ||= requestAnimationFrame(() => this.paintNow());
  }

  paintNow() {
    cancelAnimationFrame(this.#paintRequest);
    this.#paintRequest = 0;
    this.#size = this.#measure();
    if (!this.surface.clientWidth) return;
    if (Math.abs(Math.abs(this.surface.scrollTop) - this.viewport.scroll) >= 1) {
      this.surface.scrollTop = this.flipped ? -this.viewport.scroll : this.viewport.scroll;
      this.viewport.scroll = Math.abs(this.surface.scrollTop);
    }
    const { frame } = this;
    this.handlers.paint(prepareCanvas(this.canvas, frame.width, frame.height), frame);
  }

  /** @param {number} height of the whole picture */
  setContent(height, flipped = false) {
    this.flipped = flipped;
    this.surface.classList.toggle('flipped', flipped);
    this.content.style.height = `${height}px`;
  }

  /**
   * Scrolls just enough to show from `first` to `last`, in pixels.
   * @param {number} first @param {number} last
   */
  reveal(first, last) {
    const scroll = Math.max(this.viewport.scroll, last - this.surface.clientHeight);
    this.viewport.scrollTo(Math.max(0, Math.min(scroll, first)));
  }

  /** @param {Interval} target */
  glideTo(target, isInstant = false) {
    const { viewport } = this;
    this.#forgetMove();
    if (isInstant || prefersStillness.matches) return viewport.moveTo(target);
    const from = { start: viewport.start, end: viewport.end };
    const began = performance.now();
    let moves = ++viewport.moves;
    const step = () => {
      if (viewport.moves !== moves) return;
      const progress = Math.min(1, (performance.now() - began) / GLIDE_MS);
      viewport.moveTo(progress < 1 ? viewBetween(from, target, 1 - (1 - progress) ** 3) : target);
      moves = viewport.moves;
      this.paintNow();
      if (progress < 1) requestAnimationFrame(step);
    };
    requestAnimationFrame(step);
  }

  /** Handles `+` and `-`. @param {string} key @param {number} [position] what to hold still */
  zoomByKey(key, position = -1) {
    const factor = { '+': KEY_ZOOM, '=': KEY_ZOOM, '-': 1 / KEY_ZOOM }[key];
    if (!factor) return false;
    const anchor = (position - this.viewport.start) / this.viewport.span;
    this.viewport.zoom(factor, anchor >= 0 && anchor <= 1 ? anchor : 0.5, this.handlers.narrowest());
    this.handlers.moved();
    return true;
  }

  /** Outlines the box under the pointer. @param {Rect | null} rect */
  highlight(rect) {
    this.#outline.hidden = !rect;
    this.surface.classList.toggle('pointing', Boolean(rect));
    if (!rect) return;
    const { x, y, width, height } = rect;
    Object.assign(this.#outline.style, {
      translate: `${x}px ${y}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
  }

  /** A point on the canvas as a point in the window. @param {number} x @param {number} y */
  toWindow(x, y) {
    const { left, top } = this.surface.getBoundingClientRect();
    return { x: left + x, y: top + y };
  }

  /** @param {{ clientX: number, clientY: number }} event @returns {Spot} */
  #spotOf({ clientX, clientY }) {
    const { start, span, scroll } = this.viewport;
    const { top, bottom } = this.surface.getBoundingClientRect();
    const offset = scroll + (this.flipped ? bottom - clientY : clientY - top);
    return { position: start + this.#across(clientX) * span, offset, clientX, clientY };
  }

  /** @param {number} clientX */
  #across(clientX) {
    return (clientX - this.surface.getBoundingClientRect().left) / this.surface.clientWidth;
  }

  #forgetMove() {
    clearTimeout(this.#moveTimer);
    this.#moveTimer = 0;
  }

  #noteMove() {
    this.handlers.hover(null);
    this.#moveTimer ||= setTimeout(() => this.#reportMove(), REPORT_MOVES_MS);
  }

  #reportMove() {
    this.#forgetMove();
    this.handlers.moved();
  }

  #listen() {
    const { surface, handlers } = this;
    surface.addEventListener('scroll', () => {
      if (Math.abs(Math.abs(surface.scrollTop) - this.viewport.scroll) < 0.5) return;
      this.viewport.scrollTo(Math.abs(surface.scrollTop));
      handlers.hover(null);
    });
    surface.addEventListener('wheel', (event) => this.#onWheel(event), { passive: false });
    surface.addEventListener('pointerdown', (event) => {
      if (event.button !== 0 || isOnButton(event) || this.#across(event.clientX) > 1) return;
      this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
      this.#dragged = 0;
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener('pointermove', (event) => this.#onPointerMove(event));
    surface.addEventListener('lostpointercapture', ({ pointerId }) => {
      this.#pointers.delete(pointerId);
      surface.classList.remove('dragging');
      // The next action must not find this one's end still to be reported.
      if (this.#moveTimer) this.#reportMove();
    });
    surface.addEventListener('pointerleave', () => handlers.hover(null));
    surface.addEventListener('click', (event) => {
      if (this.#dragged >= DRAG_THRESHOLD || event.detail > 1 || isOnButton(event)) return;
      handlers.click((this.#firstClick = this.#spotOf(event)));
    });
    surface.addEventListener('dblclick', (event) => {
      if (!isOnButton(event)) handlers.doubleClick(this.#firstClick ?? this.#spotOf(event));
    });
    surface.addEventListener('contextmenu', (event) => {
      event.preventDefault();
      handlers.menu(this.#spotOf(event));
    });
  }

  /** A pinch on a touchpad arrives as the wheel with Ctrl held. @param {WheelEvent} event */
  #onWheel(event) {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY * pixels)) / 100);
      this.viewport.zoom(factor, this.#across(event.clientX), this.handlers.narrowest());
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.viewport.pan((sideways * pixels) / this.surface.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
    this.#noteMove();
  }

  /** @param {PointerEvent} event */
  #onPointerMove(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return this.handlers.hover(isOnButton(event) ? null : this.#spotOf(event));
    const [dx, dy] = [event.clientX - last.x, event.clientY - last.y];
    this.#dragged = Math.max(this.#dragged, Math.hypot(dx, dy));
    if (this.#dragged < DRAG_THRESHOLD) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer !== last);
    if (other) {
      const factor =
        Math.max(20, Math.abs(event.clientX - other.x)) / Math.max(20, Math.abs(last.x - other.x));
      this.viewport.zoom(factor, this.#across(other.x), this.handlers.narrowest());
    } else {
      this.viewport.pan(-dx / this.surface.clientWidth);
      this.surface.scrollTop -= dy;
    }
    Object.assign(last, { x: event.clientX, y: event.clientY });
    this.surface.classList.add('dragging');
    this.#noteMove();
  }
}
