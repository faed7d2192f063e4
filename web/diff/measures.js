// The measures of a run beside the verdict: a card for each, and the runs of the one that is chosen.
import { fill, h } from '../ui/dom.js';
import { changeOf, formatBounds, formatRelative, formatSides, verdictWord } from './changes.js';
import { runDots } from './dots.js';

/** @import { Measure, SummaryAnswer } from '../model/answers.js' */

export function measureCards() {
  const cards = h('div', { class: 'measures', role: 'group', 'aria-label': 'Measures' });
  const runs = h('div', 'verdict-runs');
  /** @type {string | null} */
  let chosenLabel = null;

  /** @param {Measure} measure @param {SummaryAnswer} summary */
  function choose(measure, summary) {
    const change = changeOf(measure, 'total');
    const bounds = formatBounds(change, measure.unit);
    for (const card of cards.querySelectorAll('button'))
      card.setAttribute('aria-pressed', `${card.value === measure.label}`);
    fill(
      runs,
      h('span', 'eyebrow', measure.label),
      runDots(measure.runsTotal, change, { ...summary, unit: measure.unit }),
      bounds && h('p', 'muted', `Interval: ${bounds}`),
    );
  }

  /** @param {Measure} measure @param {SummaryAnswer} summary */
  function card(measure, summary) {
    const change = changeOf(measure, 'total');
    const title = [verdictWord(change, measure.unit), formatBounds(change, measure.unit)];
    const onclick = () => {
      chosenLabel = measure.label;
      choose(measure, summary);
    };
    const attributes = { value: measure.label, title: title.filter(Boolean).join(': '), onclick };
    return h(
      'button',
      { class: `measure ${measure.counts ? change.tone : 'same'}`, ...attributes },
      h('span', 'measure-label ellipsis', measure.label),
      h('span', 'number', formatSides(change, measure.unit)),
      h('span', `change number ${change.tone}`, formatRelative(change)),
    );
  }

  /** @param {SummaryAnswer} summary */
  function show(summary) {
    const named = [...summary.measures, summary.whole].filter(({ label }) => label);
    const measures = [...named].sort((a, b) => Number(b.counts) - Number(a.counts));
    fill(cards, measures.length > 1 && measures.map((measure) => card(measure, summary)));
    const counted = measures.filter(({ counts }) => counts);
    const chosen =
      measures.find(({ label }) => label === chosenLabel) ?? counted.find(({ verdictTotal }) => verdictTotal);
    choose(chosen ?? counted[0], summary);
  }

  return { cards, runs, show };
}
