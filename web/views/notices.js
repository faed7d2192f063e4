// Says in place what went wrong, and leaves the view as it was.
import { adviceFor, isOwnRecording } from '../model/advice.js';
import { messageOf, statusOf } from '../model/request.js';
import { WITHOUT_FILTERS, WITHOUT_PATHS } from '../model/state.js';
import { button, emptyState, iconButton } from '../ui/controls.js';
import { fill, h } from '../ui/dom.js';
import { icon } from '../ui/icons.js';

/** @import { Answer } from '../model/answers.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { App } from './app.js' */

const RETRY_MS = 2000;

/** @param {string} text @param {Child} [action] */
export function notice(text, action, kind = 'warning') {
  const role = kind === 'danger' ? 'alert' : 'status';
  const words = text
    .split(/(?<= )(--[a-z][\w=-]*)/)
    .map((part, index) => (index % 2 ? h('code', null, part) : part));
  return h('div', { class: `notice ${kind}`, role }, icon('warning'), h('span', 'spacer', words), action);
}

/** What a view shows when its answer has no weight. @param {App} app @param {Answer} answer */
export function nothingToShow(app, answer) {
  if (answer.unfilteredTotal) {
    const advice = 'No sample passes all of the filters above.';
    const clear = button('Clear the filters', () => app.set({ ...WITHOUT_FILTERS, ...WITHOUT_PATHS }));
    return emptyState('filter', 'Nothing is left', advice, !app.options.fixed && clear);
  }
  const hasOtherMetric = !app.options.fixed && app.meta.metrics.some(({ total }) => total);
  const forRecording = [
    'The program may have ended before the first sample. Give it more work, or record with a higher ',
    h('code', null, '--rate'),
    '.',
  ];
  const forImport = [
    'The file was read whole, and holds none. Check the tool that wrote it, or use ',
    h('code', null, 'fireside record'),
    '.',
  ];
  const advice = hasOtherMetric
    ? `Nothing was counted for ${answer.metric}. Pick another metric above.`
    : isOwnRecording(app.meta)
      ? forRecording
      : forImport;
  return emptyState('flame', 'There are no samples', advice);
}

/** A line for each thing that much of the profile lacks. @param {App} app */
function adviceLines(app) {
  return adviceFor(app.meta).map(({ text, command }) => {
    const dismiss = iconButton('close', 'Dismiss', () => line.remove(), 'small');
    const words = h('span', 'spacer', `${text} `, command && h('code', null, command));
    /** @type {HTMLElement} */
    const line = h('div', { class: 'notice advice', role: 'note' }, icon('info'), words, dismiss);
    return line;
  });
}

/** @param {App} app */
export function noticeBar(app) {
  const [failure, said, fromAnswer] = [h('div'), h('div'), h('div')];
  let retryTimer = 0;

  /** Parts ask again for whatever they did not get. */
  const retry = () => app.emit('change', undefined);

  app.on('failure', (error) => {
    const status = statusOf(error);
    const isAway = status === 0 || (status >= 502 && status <= 504);
    const text = isAway
      ? 'The server is not answering. This view will catch up when it is back.'
      : messageOf(error);
    const action =
      status === 400
        ? button('Reset the view', () => app.go(''), { kind: 'small' })
        : button('Try again', retry, { kind: 'small' });
    if (!failure.textContent?.startsWith(text)) fill(failure, notice(text, action, 'danger'));
    failure.dataset.stale = '';
    clearTimeout(retryTimer);
    if (isAway) retryTimer = setTimeout(retry, RETRY_MS);
  });
  // A failure stays up until a round of questions has ended without another, so it does not flicker.
  app.on('busy', (isBusy) => isBusy || (failure.dataset.stale && fill(failure)));
  app.on('answer', ({ notices = [] }) =>
    fill(
      fromAnswer,
      notices.map((text) => notice(messageOf(text))),
    ),
  );

  const scope = app.options.fixed?.scope;
  const filters = scope && h('p', 'notice scope', icon('filter'), h('span', 'spacer', scope));
  return {
    element: h('div', 'notices', filters, failure, said, fromAnswer, adviceLines(app)),
    update: () => void (failure.dataset.stale = 'yes'),
    /** @param {string} text */
    say: (text) =>
      fill(
        said,
        notice(
          text,
          iconButton('close', 'Dismiss', () => fill(said), 'small'),
        ),
      ),
  };
}
