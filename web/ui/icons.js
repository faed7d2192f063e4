// Line icons on a 16-pixel grid, and the logo.
import { h, svg } from './dom.js';

const CIRCLE = 'M14.25 8a6.25 6.25 0 1 1-12.5 0 6.25 6.25 0 0 1 12.5 0';

const ICON_PATHS = {
  arrow: 'M3 8h10M9 4l4 4-4 4',
  calls: 'M5.5 2h5v3.5h-5zM1.5 10.5h5V14h-5zM9.5 10.5h5V14h-5zM7 5.5l-3 5M9 5.5l3 5',
  check: 'M3 8.5l3.2 3.2L13 4.5',
  clock: `${CIRCLE}M8 4.5V8l2.4 1.5`,
  close: 'M4 4l8 8M12 4l-8 8',
  collapse: 'M2.5 8h11M5.5 2.5L8 5l2.5-2.5M5.5 13.5L8 11l2.5 2.5',
  compare: 'M8 1.5v13M5.5 3.5h-3v9h3M10.5 3.5h3v9h-3',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1',
  down: 'M4 6l4 4 4-4',
  download: 'M8 2v8M4.5 7L8 10.5 11.5 7M2.5 13.5h11',
  drop: `${CIRCLE}M3.6 3.6l8.8 8.8`,
  edit: 'M2.5 13.5l.6-3L11 2.6 13.4 5l-7.9 7.9zM9.5 4.2l2.3 2.3',
  file: 'M3.5 1.75h5.5l3.5 3.5v9h-9zM9 2v3.5h3.3',
  filter: 'M2 4h12M4.5 8h7M6.5 12h3',
  flame: 'M2 3h12M2 6.4h7M11.5 6.4H14M2 9.8h5M2 13.2h2.5',
  flip: 'M5 13V3M2.5 5.5L5 3l2.5 2.5M11 3v10M8.5 10.5L11 13l2.5-2.5',
  focus: 'M2 5.5V2h3.5M10.5 2H14v3.5M14 10.5V14h-3.5M5.5 14H2v-3.5M9.5 8a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0',
  heat: 'M2.5 2.5h11v11h-11zM6.2 2.5v11M9.8 2.5v11M2.5 8h11',
  help: `${CIRCLE}M6.2 6.3a1.85 1.85 0 1 1 2.6 1.7c-.5.25-.8.6-.8 1.1M8 11.3v.05`,
  image: 'M2 2.5h12v11H2zM2.3 11.5L6 8l3 2.8 2-1.6 2.8 2.3M10.5 5.6v.05',
  info: `${CIRCLE}M8 7.4V11M8 5v.05`,
  left: 'M10 4L6 8l4 4',
  library: 'M8 1.75l5.5 3v6.5l-5.5 3-5.5-3v-6.5zM2.7 4.9L8 7.8l5.3-2.9M8 7.8V14',
  link: 'M6.7 9.3l2.6-2.6M7 4.3l1-1a3.3 3.3 0 0 1 4.7 4.7l-1 1M9 11.7l-1 1A3.3 3.3 0 0 1 3.3 8l1-1',
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  merge: 'M8 2.5V8l-4 5.5M8 8l4 5.5M5.3 5L8 2.3 10.7 5',
  minus: 'M3.5 8h9',
  more: 'M3 8h.5M7.75 8h.5M12.5 8h.5',
  note: 'M2 2.75h12v8.5H7.5L4.5 14v-2.75H2z',
  panel: 'M2 2.75h12v10.5H2zM10 3v10',
  pin: 'M5.5 2h5l-.5 4.5 2.5 3h-9l2.5-3zM8 9.5V14',
  plus: 'M3.5 8h9M8 3.5v9',
  recursion: 'M13 8a5 5 0 1 1-1.7-3.75L13 5.8M13 2.5v3.3H9.7',
  right: 'M6 4l4 4-4 4',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.4 10.4l3.3 3.3',
  source: 'M5 4.5L1.5 8 5 11.5M11 4.5L14.5 8 11 11.5M9 3l-2 10',
  swap: 'M3 5h10M10.5 2.5L13 5l-2.5 2.5M13 11H3M5.5 8.5L3 11l2.5 2.5',
  table: 'M2 2.75h12v10.5H2zM2 6.25h12M2 9.75h12M6 6.25v7',
  tag: 'M2 2h5.5l6.5 6.5L8.5 14 2 7.5zM5.2 5.2v.05',
  threads: 'M2 4h7M11.5 4H14M2 8h2.5M7 8h7M2 12h9',
  timeline: 'M2 2v12h12M5 4h4M7.5 7.3H13M5.5 10.6H10',
  trash: 'M2.5 4h11M6 4V2.25h4V4M4 4l.6 9.75h6.8L12 4',
  tree: 'M2 3h7M4 3v10h2M4 8h2M8.5 8H14M8.5 13H14',
  trend: 'M2 12l4-4.5 3 2.5 5-6',
  up: 'M4 10l4-4 4 4',
  upload: 'M8 10.5v-8M4.5 5.5L8 2l3.5 3.5M2.5 13.5h11',
  warning: 'M8 2.2l6.3 11.3H1.7zM8 6.6v3M8 11.5v.05',
  unzoom: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.4 10.4l3.3 3.3M5.2 7h3.6',
  zoom: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.4 10.4l3.3 3.3M5.2 7h3.6M7 5.2v3.6',
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const stroke = { stroke: 'currentColor', 'stroke-linecap': 'round', 'stroke-linejoin': 'round' };
  return svg(
    'svg',
    { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': true },
    svg('path', { d: ICON_PATHS[name], fill: 'none', 'stroke-width': 1.4, ...stroke }),
  );
}

const FLAME_OUTLINE =
  'M12.6 1.2c.4 3.3 2.3 5 4.3 7.2 1.8 2 3.3 4.1 3.3 6.7 0 4.5-3.7 7.6-8.2 7.6' +
  's-8.2-3.1-8.2-7.6c0-2.9 1.3-5.3 3.1-7.2.3 1.4.9 2.3 1.8 2.9C8.3 6.9 9.6 3.4 12.6 1.2z';

/** A flame, cut into a flame graph's rows; favicon.svg is the same picture. */
export function logo() {
  const rows = [
    [1, 11, '#fbab33'],
    [13, 4.3, '#f4772c'],
    [18.3, 5, '#e0452b'],
  ];
  return svg(
    'svg',
    { viewBox: '0 0 24 24', 'aria-hidden': true },
    svg('clipPath', { id: 'logo-flame' }, svg('path', { d: FLAME_OUTLINE })),
    rows.map(([y, height, fill]) =>
      svg('rect', { y, width: 24, height, fill, 'clip-path': 'url(#logo-flame)' }),
    ),
  );
}

/** The logo and name, as a link to the home page. */
export const brand = () =>
  h('a', { class: 'brand', href: './', title: 'All profiles' }, logo(), h('span', null, 'Fireside'));
