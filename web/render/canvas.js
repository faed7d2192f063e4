// What every canvas shares: the theme's colours, sharp sizing, boxes and labels that fit.
import { boxColours } from '../model/colours.js';

/** @import { Subject } from '../model/answers.js' */
/** @import { BoxColours, Emphasis } from '../model/colours.js' */
/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {{ x: number, y: number, width: number, height: number }} Rect */
/** @typedef {ReturnType<typeof readTheme>} Theme */

export const ROW_HEIGHT = 20;
const LABEL_PADDING = 5;
const NARROWEST_LABEL = 26;

/** Device pixels to a CSS pixel, read once a frame because reading it is slow. */
let ratio = 1;

export const darkScheme = matchMedia('(prefers-color-scheme: dark)');

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const token = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  return {
    dark: darkScheme.matches,
    font: token('font'),
    surface: token('surface'),
    sunken: token('sunken'),
    line: token('line'),
    lineStrong: token('line-strong'),
    text: token('text'),
    muted: token('muted'),
    accent: token('accent'),
    accentSoft: token('accent-soft'),
    onAccent: token('on-accent'),
    heat: token('heat'),
    heatStrong: token('heat-strong'),
    danger: token('danger'),
    region: token('region'),
    syscall: token('syscall'),
    /** @type {Map<string, BoxColours>} */
    colours: new Map(),
  };
}

/** @type {Theme | null} */
let knownTheme = null;

export function currentTheme() {
  if (knownTheme?.dark !== darkScheme.matches) knownTheme = readTheme();
  return knownTheme;
}

/** @param {Theme} theme @param {Subject} subject @param {Emphasis} emphasis */
export function coloursOf(theme, subject, emphasis) {
  const key = `${subject.kind}${subject.hue}${emphasis}${subject.shade}`;
  let colours = theme.colours.get(key);
  if (!colours) theme.colours.set(key, (colours = boxColours(subject, theme.dark, emphasis)));
  return colours;
}

/**
 * Clears a canvas and matches it to the screen's pixels. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  ratio = devicePixelRatio;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${across / ratio}px`, height: `${down / ratio}px` });
  }
  const context = /** @type {Context} */ (canvas.getContext('2d'));
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width + 1, height + 1);
  // Any spacing turns ligatures off, which keeps the x of 0x5d and the -> of operator-> as they are.
  context.letterSpacing = '0.01px';
  return context;
}

/** @param {number} position */
export const snap = (position) => Math.round(position * ratio) / ratio;

/**
 * A box in a row, cut to the canvas and on whole pixels, with a gap after it if it can spare one.
 * @param {number} left @param {number} right @param {number} y @param {number} canvasWidth @returns {Rect}
 */
export function boxRect(left, right, y, canvasWidth) {
  const pixel = 1 / ratio;
  const x = snap(Math.max(left, 0));
  const room = snap(Math.min(right, canvasWidth + 1)) - x;
  const gap = room > 4 ? snap(1) : room > 2 * pixel ? pixel : 0;
  return { x, y: snap(y), width: Math.max(pixel, room - gap), height: snap(y + ROW_HEIGHT - 1) - snap(y) };
}

/** @param {Context} context @param {Rect} rect @param {string | CanvasPattern} fill */
export function fillBox(context, { x, y, width, height }, fill) {
  context.fillStyle = fill;
  if (width < 8) return context.fillRect(x, y, width, height);
  context.beginPath();
  context.roundRect(x, y, width, height, 2.5);
  context.fill();
}

/** @param {Context} context @param {Rect} rect @param {string} colour @param {number} thickness */
export function outlineBox(context, { x, y, width, height }, colour, thickness) {
  const inset = thickness / 2 - 1;
  context.strokeStyle = colour;
  context.lineWidth = thickness;
  context.beginPath();
  context.roundRect(x + inset, y + inset, Math.max(1, width - 2 * inset), height - 2 * inset, 3);
  context.stroke();
}

/** @type {CanvasPattern | null} */
let hatching = null;

/** Diagonal stripes, for time spent waiting. @param {Context} context @param {Rect} rect */
export function hatchBox(context, rect) {
  if (!hatching) {
    const tile = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(6, 6).getContext('2d')
    );
    tile.fillStyle = 'rgb(128 134 150 / 30%)';
    for (let step = 0; step < 6; step++) tile.fillRect(step, 5 - step, 1, 1);
    hatching = /** @type {CanvasPattern} */ (context.createPattern(tile.canvas, 'repeat'));
  }
  fillBox(context, rect, hatching);
}

/** @type {Map<string, number>} */
const characterWidths = new Map();

/** Kerning is ignored, which errs on the wide side. @param {Context} context @param {string} character */
function characterWidth(context, character) {
  let width = characterWidths.get(character);
  if (width === undefined) characterWidths.set(character, (width = context.measureText(character).width));
  return width;
}

/** As much of the text as fits, and its width. @param {Context} context @param {string} text */
function clipText(context, text, room = 0) {
  const ellipsis = characterWidth(context, '…');
  let [width, length, kept] = [0, 0, 0];
  for (const character of text) {
    width += characterWidth(context, character);
    if (width > room) return { text: kept > 2 ? `${text.slice(0, kept)}…` : '', width: room, isWhole: false };
    length += character.length;
    if (width + ellipsis <= room) kept = length;
  }
  return { text, width, isWhole: true };
}

/**
 * A qualified name gives up its outer scopes first, and an unnamed function keeps its address.
 * @param {Context} context @param {string} name
 */
export function fitName(context, name, room = 0) {
  let fitted = clipText(context, name, room);
  if (fitted.isWhole) return fitted;
  const [, module, address] = /^(.{0,200})(\+0x[\da-f]+)$/.exec(name) ?? [];
  const head = address && clipText(context, module, room - clipText(context, address, room).width).text;
  if (head) return { ...fitted, text: head + address };
  const scopes = name.slice(0, 400).matchAll(/(?<=[\w>)])(::|\/(?=\w))(?=[A-Za-z_~])/g);
  for (const { index, 0: separator } of scopes) {
    if (/[<({[]/.test(name.slice(0, index).replace(/<[^<>]*>|\([^()]*\)/g, ''))) break;
    fitted = clipText(context, name.slice(index + separator.length), room);
    if (fitted.isWhole) break;
  }
  return fitted;
}

/** @param {Context} context @param {Theme} theme */
export function useLabelFont(context, theme, isItalic = false) {
  context.font = `${isItalic ? 'italic ' : ''}12px ${theme.font}`;
}

/** @type {Context | undefined} */
let measuring;

/** For measuring text in the labels' font. @param {Theme} theme */
export function measuringContext(theme) {
  measuring ??= /** @type {Context} */ (document.createElement('canvas').getContext('2d'));
  useLabelFont(measuring, theme);
  return measuring;
}

/**
 * Writes a name in a box, and a figure at its right end if there is room to spare.
 * @param {Context} context @param {Rect} rect @param {string} name @param {string} colour
 * @param {() => string} [figure]
 */
export function labelBox(context, rect, name, colour, figure) {
  if (rect.width < NARROWEST_LABEL) return;
  const room = rect.width - 2 * LABEL_PADDING;
  const { text, width } = fitName(context, name, room);
  const baseline = snap(rect.y + rect.height / 2 + 4.25);
  context.fillStyle = colour;
  context.fillText(text, rect.x + LABEL_PADDING, baseline);
  if (!figure || room - width < 56) return;
  const end = clipText(context, figure(), room - width - 16);
  if (!end.isWhole) return;
  context.textAlign = 'right';
  context.fillText(end.text, rect.x + rect.width - LABEL_PADDING, baseline);
  context.textAlign = 'left';
}
