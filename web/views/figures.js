// How a function and its costs are written, wherever they appear: tooltips, the inspector and the legend.
import { shareOf } from '../model/answers.js';
import { boxColours } from '../model/colours.js';
import {
  baseName,
  formatAmount,
  formatCount,
  formatMargin,
  formatPercent,
  formatPoints,
  plural,
} from '../model/format.js';
import { FLAG_INLINED } from '../model/graph.js';
import { h } from '../ui/dom.js';

/** @import { Answer, Entry, Subject, Values } from '../model/answers.js' */
/** @import { Colourable, Emphasis } from '../model/colours.js' */
/** @import { App, Part } from './app.js' */

/** A square of a subject's colour. @param {Colourable} subject @param {Emphasis} [emphasis] */
export function swatch(subject, emphasis) {
  const [light, dark] = [false, true].map((isDark) => boxColours(subject, isDark, emphasis).fill);
  return h('span', { class: `swatch ${subject.kind}`, style: { '--light': light, '--dark': dark } });
}

/** A name in a list. Unnamed code is told apart by its address, so the module gives way. */
export function listedName(/** @type {string} */ name) {
  const at = name.search(/\+0x[\da-f]+$/);
  return at > 0 ? h('span', 'unnamed', h('span', 'ellipsis', name.slice(0, at)), name.slice(at)) : name;
}

/** "libc.so.6 · malloc.c:3281". @param {Subject} subject */
export function placeOf({ module, file, line }) {
  const source = file && baseName(file) + (line ? `:${line}` : '');
  return [module && baseName(module), source].filter(Boolean).join(' · ');
}

/** @param {Subject} subject @param {string} [remark] */
export function tooltipHeading(subject, remark = '') {
  const place = [placeOf(subject), remark].filter(Boolean).join(' · ');
  return h(
    'div',
    'tip-heading',
    h('div', 'tip-name', swatch(subject), h('span', null, subject.short)),
    subject.signature !== subject.short && h('code', 'muted', subject.signature),
    place && h('div', 'muted', place),
  );
}

/**
 * One cost of a row, in words.
 * @param {Values} values @param {'self' | 'total'} which @param {Answer} answer
 */
export function describeCost(values, which, answer) {
  const samples = values[`${which}Samples`];
  const share = shareOf(values[which], answer);
  const stated = values[`${which}Margin`];
  return {
    share,
    percent: formatPercent(share),
    margin: stated ? formatPoints(100 * shareOf(stated, answer)) : formatMargin(share, answer.samples),
    amount: formatAmount(values[which], answer.unit, answer.metric, samples),
    // Where the metric is the count of samples, saying it twice helps no one.
    samples: samples === undefined || answer.samples === answer.total ? '' : plural(samples, 'sample'),
  };
}

/** @param {Values} values @param {Answer} answer */
export function costSentence({ totalSamples }, { samples }, opening = 'On the stack') {
  if (!samples || totalSamples === undefined) return '';
  return `${opening} in ${formatCount(totalSamples)} of ${plural(samples, 'sample')}.`;
}

/** @param {Entry} entry @param {{ remark?: string, opening?: string }} [wording] */
export function costTooltip({ subject, values, answer }, { remark, opening } = {}) {
  const row = (/** @type {string} */ label, /** @type {'self' | 'total'} */ which) => {
    const { amount, percent, margin, samples } = describeCost(values, which, answer);
    const cells = [h('td', 'strong', amount), h('td', 'strong', percent), h('td', 'muted margin', margin)];
    return h('tr', null, h('th', null, label), cells, h('td', 'muted', samples));
  };
  const sentence = costSentence(values, answer, opening);
  return h(
    'div',
    null,
    tooltipHeading(subject, remark ?? ((values.flags ?? 0) & FLAG_INLINED ? 'inlined' : '')),
    h('table', 'tip-costs', row('Total', 'total'), row('Self', 'self')),
    sentence && h('p', 'tip-sentence', sentence),
  );
}

/** A thin bar as long as a share. @param {number} share */
export function shareBar(share) {
  return h('span', { class: 'bar', style: { '--share': `${Math.max(0, Math.min(1, share))}` } });
}

/** Explains the colours that the present view uses. @param {App} app @returns {Part} */
export function colourLegend(app) {
  /** @type {[Subject['kind'] | 'inlined', string, number][]} */
  const kinds = [
    ['program', 'Program', 28],
    ['inlined', 'Inlined', 28],
    ['python', 'Python', 94],
    ['library', 'Libraries', 205],
    ['kernel', 'Kernel', 285],
    ['waiting', 'Waiting', 0],
    ['unknown', 'No symbol', 0],
  ];
  const items = kinds.map(([kind, label, hue]) => {
    const isInlined = kind === 'inlined';
    const sample = swatch({ kind: isInlined ? 'program' : kind, hue, shade: 50 }, isInlined ? kind : 'plain');
    return h('span', { hidden: true }, sample, isInlined ? h('i', null, label) : label);
  });
  app.on('answer', ({ subjects }) => {
    const present = new Set([
      ...subjects.kind,
      app.meta.hasInlined && subjects.kind.includes('program') && 'inlined',
    ]);
    items.forEach((item, index) => (item.hidden = !present.has(kinds[index][0])));
  });
  return { element: h('div', 'legend', items), update() {} };
}
