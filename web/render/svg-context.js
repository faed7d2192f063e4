// Stands in for a canvas, and makes SVG of what is painted on it. So a saved picture comes from the same
// painters as the screen. It knows only what those painters use.
import { svg } from '../ui/dom.js';
import { measuringContext } from './canvas.js';

/** @import { Context, Theme } from './canvas.js' */

/** @param {number} value */
const rounded = (value) => Math.round(value * 100) / 100;

class SvgContext {
  /** @type {string | CanvasPattern} */
  fillStyle = '';
  strokeStyle = '';
  lineWidth = 1;
  globalAlpha = 1;
  font = '';
  textAlign = 'left';
  /** @type {number[]} */
  #dashes = [];
  /** The rectangle that is to be filled or outlined. */
  #shape = {};

  /** @param {number} width @param {Theme} theme */
  constructor(width, theme) {
    this.canvas = { width: width * devicePixelRatio };
    this.theme = theme;
    const stripe = svg('path', { d: 'M0 6L6 0', stroke: '#808696', 'stroke-opacity': 0.3 });
    const hatching = svg('pattern', { id: 'hatching', width: 6, height: 6, patternUnits: 'userSpaceOnUse' });
    hatching.append(stripe);
    this.content = svg('g', { 'font-family': theme.font }, hatching);
  }

  /** @param {'rect' | 'text'} tag @param {Record<string, unknown>} attributes */
  #add(tag, attributes, text = '') {
    const opacity = this.globalAlpha < 1 && rounded(this.globalAlpha);
    this.content.append(svg(tag, { ...attributes, opacity }, text));
  }

  beginPath() {}

  /** @param {number[]} numbers x, y, width, height and radius */
  roundRect(...numbers) {
    const [x, y, width, height, rx] = numbers.map(rounded);
    this.#shape = { x, y, width, height, rx };
  }

  /** The only pattern is the hatching. */
  fill() {
    const fill = typeof this.fillStyle === 'string' ? this.fillStyle : 'url(#hatching)';
    this.#add('rect', { ...this.#shape, fill });
  }

  stroke() {
    const line = { stroke: this.strokeStyle, 'stroke-width': this.lineWidth };
    const dashes = this.#dashes.join(' ') || null;
    this.#add('rect', { ...this.#shape, ...line, 'stroke-dasharray': dashes, fill: 'none' });
  }

  /** @param {number[]} numbers */
  fillRect(...numbers) {
    this.roundRect(...numbers);
    this.fill();
  }

  /** @param {number[]} numbers */
  strokeRect(...numbers) {
    this.roundRect(...numbers);
    this.stroke();
  }

  /** @param {number[]} dashes */
  setLineDash(dashes) {
    this.#dashes = dashes;
  }

  /** @param {string} text @param {number} x @param {number} y */
  fillText(text, x, y) {
    const font = {
      'font-size': /([\d.]+)px/.exec(this.font)?.[1],
      'font-style': this.font.startsWith('italic') && 'italic',
      'font-weight': /^\d00(?= )/.exec(this.font)?.[0],
    };
    const place = { x: rounded(x), y: rounded(y), 'text-anchor': this.textAlign === 'right' && 'end' };
    if (text) this.#add('text', { ...place, ...font, fill: this.fillStyle }, text);
  }

  /** @param {string} text */
  measureText(text) {
    return Object.assign(measuringContext(this.theme), { font: this.font }).measureText(text);
  }

  /** @param {CanvasImageSource} image @param {string} repetition */
  createPattern(image, repetition) {
    return measuringContext(this.theme).createPattern(image, repetition);
  }
}

/** @param {number} width @param {Theme} theme @param {(context: Context) => void} paint */
export function paintedAsSvg(width, theme, paint) {
  const context = new SvgContext(width, theme);
  paint(/** @type {Context} */ (/** @type {unknown} */ (context)));
  return context.content;
}
