// Hover, zoom and search for an exported SVG flame graph. It is bundled into each one, and works from the
// static boxes that server/export/svg_graph.c wrote.
import { formatPercent, plural } from '../model/format.js';
import { matcherFor } from '../model/search.js';
import { CHARACTER_EMS, fitText } from './text.js';

const SVG = 'http://www.w3.org/2000/svg';
const HTML = 'http://www.w3.org/1999/xhtml';
const LABEL_INSET = 3;
const LEAST_EDGED_WIDTH = 3;

/**
 * @typedef {object} Box
 * @property {Element} group
 * @property {Element} rect
 * @property {Element | null} mark The shaded part of a box in a diff.
 * @property {number} x Where it was first drawn, in pixels.
 * @property {number} y
 * @property {number} width
 * @property {number} marked The fraction of it that is shaded.
 * @property {number} index In preorder, so its descendants are the boxes up to `end`.
 * @property {number} end
 * @property {string} name
 * @property {string} brief
 * @property {string[]} names what a search looks in
 * @property {string[]} paths
 */

/** @param {string} id */
const part = (id) => /** @type {SVGGraphicsElement} */ (document.querySelector(`#${id}`));
/** @param {Element} element @param {string} name */
const numberOf = (element, name) => Number(element.getAttribute(name));

/** @param {Element} element @param {Record<string, string | number>} attributes */
function place(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {Element} parent @param {string} space @param {string} tag
 * @param {Record<string, string | number>} [attributes]
 */
function add(parent, space, tag, attributes = {}) {
  return place(parent.appendChild(document.createElementNS(space, tag)), attributes);
}

const picture = document.documentElement;
const fontSize = numberOf(picture, 'font-size');
const fontWidth = numberOf(picture, 'data-font-width') || CHARACTER_EMS;
const nameType = picture.getAttribute('data-name-type') ?? '';

/** @returns {Box[]} */
function readBoxes() {
  /** @type {string[][]} */
  const names = JSON.parse(part('names').textContent ?? '');
  /** @type {Box[]} */
  const all = [];
  /** @type {Box[]} */
  const open = [];
  for (const group of part('frames').children) {
    const rect = group.children[1];
    const mark = group.querySelector('.mark');
    const [x, y, width] = ['x', 'y', 'width'].map((name) => numberOf(rect, name));
    const depth = all.length ? Math.abs(y - all[0].y) / (numberOf(rect, 'height') + 1) : 0;
    for (const closed of open.splice(depth)) closed.end = all.length;
    const [name, brief, ...paths] = names[numberOf(group, 'data-name')];
    const marked = mark && width ? numberOf(mark, 'width') / width : 0;
    const box = { group, rect, mark, x, y, width, marked, name, brief: brief || name };
    all.push({ ...box, names: [name, brief], paths, index: all.length, end: Infinity });
    open.push(all[all.length - 1]);
  }
  return all;
}

const boxes = readBoxes();
const root = boxes[0];
const boxOfGroup = new Map(boxes.map((box) => [box.group, box]));
const summary = part('details').textContent;

/** @param {string} text @param {number} pixels */
const fitted = (text, pixels) => fitText(text, pixels, fontSize, fontWidth);

/** @param {Box} box @param {number} x @param {number} width */
function draw(box, x, width) {
  place(box.rect, { x, width });
  box.rect.classList.toggle('edged', width >= LEAST_EDGED_WIDTH && !box.rect.classList.contains('outlined'));
  if (box.mark) place(box.mark, { x: x + width * (1 - box.marked), width: width * box.marked });
  box.group.querySelector('text')?.remove();
  const room = width - 2 * LABEL_INSET;
  if (room < 3 * fontWidth * fontSize) return;
  const sign = box.group.getAttribute('data-sign') ?? '';
  const whole = sign + box.name;
  const y = box.y + numberOf(box.rect, 'height') / 2 + 0.35 * fontSize;
  add(box.group, SVG, 'text', { x: x + LABEL_INSET, y }).textContent =
    fitted(whole, room) === whole ? whole : fitted(sign + box.brief, room);
}

function addControls() {
  const width = Math.min(root.width, 42 * fontSize);
  const frame = add(picture, SVG, 'foreignObject', {
    id: 'controls', x: root.x + root.width - width, y: fontSize / 2, width, height: 2.4 * fontSize,
  });
  const bar = add(frame, HTML, 'div');
  const matched = add(bar, HTML, 'span', { id: 'matched', role: 'status' });
  const unzoom = add(bar, HTML, 'button', { id: 'unzoom', hidden: '' });
  unzoom.textContent = 'Reset zoom';
  const field = add(bar, HTML, 'input', {
    id: 'search', type: 'search', placeholder: 'Search', 'aria-label': 'Search', spellcheck: 'false',
  });
  return { matched, unzoom, field: /** @type {HTMLInputElement} */ (field) };
}

const controls = addControls();
const wholeTitle = part('title').textContent ?? '';

/** The title gives way to the controls beside it. */
function fitTitle() {
  const first = [controls.matched, controls.unzoom].find((control) => control.clientWidth) ?? controls.field;
  const room = first.getBoundingClientRect().left - part('title').getBoundingClientRect().left - fontSize;
  if (room > 0) part('title').textContent = fitted(wholeTitle, (room * fontSize) / (fontSize + 5));
}

/** @param {Box} target */
function zoom(target) {
  const scale = root.width / (target.width || root.width);
  for (const box of boxes) {
    const isInside = box.index >= target.index && box.index < target.end;
    const isAncestor = box.index < target.index && box.end > target.index;
    box.group.classList.toggle('outside', !isInside && !isAncestor);
    box.group.classList.toggle('ancestor', isAncestor);
    if (isAncestor) draw(box, root.x, root.width);
    else if (isInside) draw(box, root.x + (box.x - target.x) * scale, box.width * scale);
  }
  controls.unzoom.toggleAttribute('hidden', target === root);
  fitTitle();
}

/** @param {string} pattern */
function matcher(pattern) {
  try {
    return matcherFor(pattern, boxes.slice(1));
  } catch {
    return () => false;
  }
}

/** @param {string} pattern */
function search(pattern) {
  const matches = matcher(pattern);
  let count = 0;
  let covered = 0;
  let countedUntil = 0; // A match within a match adds no samples.
  for (const box of boxes) {
    const isMatch = pattern !== '' && box !== root && matches(box);
    box.group.classList.toggle('match', isMatch);
    count += Number(isMatch);
    if (isMatch && box.index >= countedUntil) {
      covered += box.width;
      countedUntil = box.end;
    }
  }
  picture.classList.toggle('searching', count > 0);
  const share = formatPercent(covered / root.width);
  const found = count ? `${plural(count, 'match', 'matches')}, ${share}` : 'No match';
  controls.matched.textContent = pattern ? found : '';
  fitTitle();
}

const tooltip = /** @type {SVGGElement} */ (add(picture, SVG, 'g', { id: 'tooltip' }));

/** @param {Event} event */
function boxAt(event) {
  const group = event.target instanceof Element && event.target.closest('g');
  return group ? boxOfGroup.get(group) : undefined;
}

/** @param {MouseEvent} event */
function hover(event) {
  const box = boxAt(event);
  const text = box?.group.firstElementChild?.textContent;
  part('details').textContent = text ? fitted(`${nameType} ${text}`.trim(), root.width) : summary;
  tooltip.replaceChildren();
  if (!box || !text) return;

  const panel = add(tooltip, SVG, 'path');
  const lines = [box.name, text.slice(box.name.length + 2, -1)].map((line, row) => {
    const element = add(tooltip, SVG, 'text', { x: 8, y: (1.4 + 1.4 * row) * fontSize });
    element.textContent = fitted(line, root.width - 16);
    return /** @type {SVGTextElement} */ (element).getComputedTextLength();
  });
  const [width, height] = [Math.max(...lines) + 16, 3.6 * fontSize];
  const corner = (/** @type {number} */ x, /** @type {number} */ y) => `a5 5 0 0 1 ${5 * x} ${5 * y}`;
  const [across, down] = [width - 10, height - 10];
  const outline = `M5 0h${across}${corner(1, 1)}v${down}${corner(-1, 1)}h${-across}${corner(-1, -1)}`;
  place(panel, { d: `${outline}v${-down}${corner(1, -1)}` });

  const toPicture = part('frames').getScreenCTM()?.inverse();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
  const x = Math.max(0, Math.min(pointer.x + 12, root.x + root.width - width));
  const y = event.clientY > height + 16 ? pointer.y - height - 10 : pointer.y + 20;
  place(tooltip, { transform: `translate(${x} ${y})` });
}

/** @param {KeyboardEvent} event */
function press(event) {
  const isFind = event.key === 'f' && (event.ctrlKey || event.metaKey);
  if (isFind || (event.key === '/' && event.target !== controls.field)) {
    event.preventDefault();
    controls.field.focus();
    controls.field.select();
  } else if (event.key === 'Escape' && controls.field.value) {
    search((controls.field.value = ''));
  } else if (event.key === 'Escape') {
    zoom(root);
  }
}

picture.classList.add('live');
picture.addEventListener('mousemove', hover);
picture.addEventListener('mouseleave', hover);
part('frames').addEventListener('click', (event) => {
  const box = boxAt(event) ?? root;
  const link = box.group.getAttribute('data-link');
  if (link && /^(https?|file):$/.test(new URL(link, location.href).protocol)) window.open(link, '_top');
  else zoom(box);
  tooltip.replaceChildren();
});
controls.unzoom.addEventListener('click', () => zoom(root));
controls.field.addEventListener('input', () => search(controls.field.value));
window.addEventListener('keydown', press);
// As in flamegraph.pl's pictures, a link may carry a search: flame.svg?s=malloc
controls.field.value = new URLSearchParams(location.search).get('s') ?? '';
if (controls.field.value) search(controls.field.value);
// The matches of the search that it was exported with are already marked.
else controls.field.value = picture.getAttribute('data-search') ?? '';
fitTitle();
