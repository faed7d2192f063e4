// The page that `fireside diff -o FILE.html` writes, over answers that it carries.
import { embeddedSource } from '../model/embedded.js';
import { h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';
import { prunedRemark, readEmbedded } from '../views/exported.js';
import { startShell } from '../views/shell.js';
import { DIFF_FIELDS, changeOf } from './changes.js';
import { DIFF_KEYS, DIFF_PARTS, sideLabel } from './common.js';
import { DIFF_VIEWS, diffInspector } from './views.js';

/** @import { SummaryAnswer } from '../model/answers.js' */
/** @import { Embedded } from '../model/embedded.js' */

/**
 * @typedef {Embedded & { cost: string, names: string[], title: string | null, subtitle: string | null,
 *   summary: SummaryAnswer }} EmbeddedDiff
 */

/** @param {EmbeddedDiff} embedded */
function show(embedded) {
  const kind = embedded.cost === 'total' ? 'total' : 'self';
  // The rows come in the order of their change.
  const graphs = embeddedSource(embedded, (row, sort) => {
    const { base, next, amount } = changeOf(row, kind);
    return { amount, relative: amount && amount / (base + next), base, new: next }[sort] ?? 0;
  });

  /** @param {import('../views/app.js').App} app @param {0 | 1} side */
  const label = (app, side) => sideLabel(app, side, h('strong', 'ellipsis', embedded.names[side]));

  startShell({
    ...DIFF_PARTS,
    fields: { ...DIFF_FIELDS, cost: embedded.cost },
    source: {
      ask: async (question, params) =>
        question === 'summary' ? /** @type {never} */ (embedded.summary) : graphs.ask(question, params),
    },
    fixed: embedded,
    views: DIFF_VIEWS,
    keys: DIFF_KEYS,
    header: (app) => [
      h(
        'h1',
        'sides',
        embedded.title && h('strong', 'ellipsis diff-title', embedded.title),
        embedded.subtitle && h('span', 'ellipsis muted', embedded.subtitle),
        [label(app, 0), icon('arrow'), label(app, 1)],
      ),
      h('span', 'spacer'),
      prunedRemark(embedded),
    ],
    side: diffInspector,
  });
}

readEmbedded().then((embedded) => show(/** @type {EmbeddedDiff} */ (embedded)));
