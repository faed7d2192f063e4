// The call graph of a diff: both sides' functions and calls, coloured by how each changed.
import { formatValue } from '../model/format.js';
import { callsView } from '../views/calls.js';
import { changeOf, costKind, formatRelative, formatSides, formatSigned, verdictWord } from './changes.js';
import { changeTooltip } from './figures.js';

/** @import { App } from '../views/app.js' */

/** A colour of diff.css. @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {App} app */
export const diffCallsView = (app) =>
  callsView(app, {
    figure({ values, answer: { unit } }) {
      const [chosen, total] = [changeOf(values, costKind(app)), changeOf(values, 'total')];
      if (chosen.tone === 'same') return formatSides(total, unit);
      return `${formatSigned(chosen.amount, unit)} ${costKind(app)} · ${formatRelative(chosen)}`;
    },
    colours({ values }, theme) {
      const { tone } = changeOf(values, costKind(app));
      return { fill: colour(tone === 'same' ? tone : `${tone}-faint`), text: theme.text };
    },
    tooltip: (entry) => changeTooltip(entry, costKind(app)),
    edge(call, { unit, hasCentre }) {
      const change = changeOf(call, 'total');
      const sentence = `${formatSides(change, unit)}, ${verdictWord(change, unit)}`;
      if (change.tone === 'same') return { label: hasCentre ? formatValue(change.next, unit) : '', sentence };
      return { label: formatSigned(change.amount, unit), sentence, colour: colour(`${change.tone}-strong`) };
    },
  });
