// A view as a file: its picture, under a title and the sentences that say what it shows.
import { h, svg } from '../ui/dom.js';
import { measuringContext } from './canvas.js';

/** @import { Theme } from './canvas.js' */
/** @typedef {{ width: number, height: number, content: SVGElement, remark: string }} Picture */

const MARGIN = 16;
const LINE_HEIGHT = 18;
const LEAST_WIDTH = 560;
/** A PNG has two pixels for each of the page's, unless that would be more than this. */
const MOST_PIXELS = 30e6;

/** @param {string} text @param {number} room @param {Theme} theme */
function wrap(text, room, theme) {
  const context = measuringContext(theme);
  /** @type {string[]} */
  const lines = [];
  for (const word of text.match(/\s*\S{1,60}/gu) ?? []) {
    const last = lines.length - 1;
    if (last >= 0 && context.measureText(lines[last] + word).width <= room) lines[last] += word;
    else lines.push(word.trimStart());
  }
  return lines;
}

/** XML has no way to hold most control codes. @param {string} markup */
const withoutControlCodes = (markup) => markup.replace(/[^\P{Cc}\t\n]|[\ufffe\uffff]/gu, '\ufffd');

/** @param {Picture} picture @param {string} title @param {string[]} sentences @param {Theme} theme */
export function framePicture(picture, title, sentences, theme) {
  const room = Math.ceil(Math.max(picture.width, LEAST_WIDTH));
  const lines = sentences.flatMap((sentence) => wrap(sentence, room, theme));
  const top = MARGIN + 28 + lines.length * LINE_HEIGHT;
  const [width, height] = [room + 2 * MARGIN, Math.ceil(top + picture.height + MARGIN)];
  const text = (/** @type {string} */ words, /** @type {number} */ line) =>
    svg('text', { x: MARGIN, y: MARGIN + 32 + line * LINE_HEIGHT, fill: theme.muted }, words);
  const heading = { x: MARGIN, y: MARGIN + 12, 'font-size': 15, 'font-weight': 600, fill: theme.text };
  const inner = { x: MARGIN + (room - picture.width) / 2, y: top, width: picture.width };
  const element = svg(
    'svg',
    { width, height, viewBox: `0 0 ${width} ${height}`, 'font-family': theme.font, 'font-size': 12 },
    svg('rect', { width, height, fill: theme.surface }),
    svg('text', heading, title),
    lines.map(text),
    svg('svg', { ...inner, height: picture.height }, picture.content),
  );
  const markup = withoutControlCodes(new XMLSerializer().serializeToString(element));
  return { width, height, file: new Blob([markup], { type: 'image/svg+xml' }) };
}

/** @param {ReturnType<typeof framePicture>} framed @returns {Promise<Blob>} */
export async function pngOf({ width, height, file }) {
  const image = h('img', { src: URL.createObjectURL(file) });
  await image.decode();
  const scale = Math.min(2, Math.sqrt(MOST_PIXELS / (width * height)));
  const canvas = h('canvas', { width: Math.round(width * scale), height: Math.round(height * scale) });
  canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve, reject) =>
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error('the browser made no picture')))),
  );
}
