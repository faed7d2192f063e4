// The verdict across the top of a diff, and the ranked list of changes beside it.
import { entriesOf } from '../model/answers.js';
import { plural } from '../model/format.js';
import { selectionOf } from '../model/state.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { toast } from '../ui/popup.js';
import { listedName, placeOf } from '../views/figures.js';
import { changeOf, costKind, formatSides, stepThrough } from './changes.js';
import { rowFigures } from './figures.js';
import { measureCards } from './measures.js';

/** @import { Entry, SummaryAnswer } from '../model/answers.js' */
/** @import { App, Part } from '../views/app.js' */
/** @import { CostKind, Tone } from './changes.js' */

/** @param {SummaryAnswer} summary */
const changedEntries = (summary) => entriesOf(summary, summary.rows).slice(0, summary.changed);

/**
 * That of the first measure that changed, or else of the largest change in a function.
 * @param {SummaryAnswer} summary @param {CostKind} kind @returns {Tone}
 */
function overallTone(summary, kind) {
  const measures = [...summary.measures, summary.whole].filter(({ counts }) => counts);
  const functions = changedEntries(summary).filter(({ values }) => values.move !== 'moved');
  const changes = [
    ...measures.map((measure) => changeOf(measure, 'total')),
    ...functions.map(({ values }) => changeOf(values, kind)),
  ];
  return changes.find(({ tone }) => tone !== 'same')?.tone ?? 'same';
}

/** @param {Tone} tone */
const toneIcon = (tone) => icon(tone === 'more' ? 'up' : tone === 'less' ? 'down' : 'check');

/** @param {App} app @returns {Part} */
export function verdictBanner(app) {
  const element = h('section', { class: 'verdict', 'aria-label': 'Verdict' });
  const measures = measureCards();
  const load = app.loader('summary', (summary) => {
    measures.show(summary);
    const whole = changeOf(summary.whole, 'total');
    const tone = overallTone(summary, costKind(app));
    const [baseRuns, newRuns] = summary.runs;
    const basis = `Judged on ${plural(baseRuns, 'base run')} and ${plural(newRuns, 'new run')}.`;
    fill(
      element,
      h('span', `verdict-mark ${tone}`, whole.low === null ? icon('help') : toneIcon(tone)),
      h(
        'div',
        'verdict-text',
        h('h2', null, summary.sentence),
        h('p', 'muted', summary.notes.join(' ') || basis),
        measures.cards,
      ),
      measures.runs,
    );
  });
  return { element, update: () => load() };
}

/** @param {App} app @param {Entry} entry @param {number} largest */
function changeRow(app, entry, largest) {
  const { subject, values, answer } = entry;
  const change = changeOf(values, costKind(app));
  const title = [subject.ref, placeOf(subject), formatSides(change, answer.unit), values.note];
  const attributes = {
    class: `list-row change-row ${values.move === 'moved' ? 'same' : change.tone}`,
    title: title.filter(Boolean).join('\n'),
    style: { '--size': change.tone === 'same' ? '0' : `${(100 * Math.abs(change.amount)) / largest}%` },
    onclick: () => app.set(selectionOf(subject.ref)),
  };
  return h(
    'button',
    attributes,
    h('span', 'ellipsis spacer', listedName(subject.ref === subject.name ? subject.short : subject.ref)),
    values.move && h('span', 'muted', values.move),
    rowFigures(entry, costKind(app)),
  );
}

/** @param {App} app @returns {Part} */
export function changeList(app) {
  const element = h('div');
  const load = app.loader('summary', (summary) => {
    const entries = entriesOf(summary, summary.rows);
    const size = (/** @type {Entry} */ { values }) => Math.abs(changeOf(values, costKind(app)).amount);
    const [changed, others] = [changedEntries(summary), entries.slice(summary.changed).filter(size)];
    const largest = Math.max(...changed.map(size));
    const isJudged = summary.whole.lowTotal !== null;
    /** @param {string} title @param {string} remark @param {Entry[]} listed */
    const section = (title, remark, listed, otherwise = '') =>
      h(
        'section',
        { class: 'list', 'aria-label': title },
        h('header', null, h('h3', 'eyebrow', title), h('span', 'muted', remark)),
        listed.map((entry) => changeRow(app, entry, largest)),
        !listed.length && h('p', 'list-empty muted', otherwise),
      );
    const counted = `${summary.changed} of ${plural(summary.count, 'function')}`;
    fill(
      element,
      isJudged && section('Changes', counted, changed, 'No function moved by more than noise explains.'),
      others.length > 0 && section(isJudged ? 'Within noise' : 'Not judged', 'the largest moves', others),
    );
  });
  return { element, update: () => load() };
}

/** Selects the next or the previous change. @param {App} app @param {number} direction */
export async function stepChange(app, direction) {
  const summary = await app.ask('summary', {});
  const ref =
    summary &&
    stepThrough(
      changedEntries(summary).map(({ subject }) => subject.ref),
      app.state.fn,
      direction,
    );
  if (ref) app.set(selectionOf(ref));
  else if (summary) toast('No function changed.');
}
