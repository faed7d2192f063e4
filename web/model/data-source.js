// Where answers come from, and how a view asks for them without ever showing a stale one.
import { queryString, requestJson, statusOf } from './request.js';

/** @import { Answers, Question } from './answers.js' */
/** @import { Params } from './request.js' */
/**
 * @typedef {object} DataSource
 * @property {<Name extends Question>(question: Name, params: Params) => Promise<Answers[Name]>} ask
 */

const REMEMBERED_ANSWERS = 48;
/** One slow question does not hold up the next, yet a drag cannot bury the server. */
const MOST_IN_FLIGHT = 2;
/** These read every sample. Asked beside the graph, they would take its worker or its core. */
const AFTER_THE_GRAPH = ['activity', 'heat'];

/**
 * A stored profile never changes, so recent answers are kept and Back costs nothing.
 * @param {string} prefix @returns {DataSource}
 */
export function serverSource(prefix) {
  /** @type {Map<string, Promise<unknown>>} */
  const recent = new Map();
  /** @type {Promise<unknown>} */
  let graphAnswered = Promise.resolve();
  return {
    ask(question, params) {
      const url = `${prefix}/${question}${queryString(params)}`;
      const send = () => requestJson(url);
      const answer =
        recent.get(url) ?? (AFTER_THE_GRAPH.includes(question) ? graphAnswered.then(send) : send());
      if (question === 'graph') graphAnswered = Promise.allSettled([answer]);
      recent.delete(url);
      recent.set(url, answer);
      answer.catch(() => recent.delete(url));
      if (recent.size > REMEMBERED_ANSWERS) recent.delete([...recent.keys()][0]);
      return /** @type {Promise<Answers[typeof question]>} */ (answer);
    },
  };
}

/**
 * Gives a function that asks a question, unless it is the one last asked. Only the answer to the latest
 * question is delivered. One that failed for want of a server is asked again when it is next wanted.
 * @template {Question} Name
 * @param {DataSource} source
 * @param {object} handlers
 * @param {(answer: Answers[Name]) => void} handlers.onAnswer
 * @param {(error: unknown) => void} handlers.onError
 * @param {(change: number) => void} [handlers.onBusy] gets 1 and -1 around each question
 */
export function latestOnly(source, { onAnswer, onError, onBusy }) {
  /** @type {{ key: string, question: Name, params: Params, sent: boolean } | null} */
  let wanted = null;
  let inFlight = 0;

  async function send() {
    const mine = wanted;
    if (!mine || mine.sent || inFlight >= MOST_IN_FLIGHT) return;
    mine.sent = true;
    inFlight++;
    onBusy?.(1);
    const [result] = await Promise.allSettled([source.ask(mine.question, mine.params)]);
    inFlight--;
    try {
      if (wanted !== mine) return;
      if (result.status === 'fulfilled') return onAnswer(result.value);
      if (statusOf(result.reason) !== 404) wanted = null;
      onError(result.reason);
    } finally {
      send();
      onBusy?.(-1);
    }
  }

  /** @param {Name | null} question null only drops what is awaited @param {Params} [params] */
  return (question, params = {}) => {
    const key = question + queryString(params);
    if (key === wanted?.key) return;
    wanted = question === null ? null : { key, question, params, sent: false };
    send();
  };
}
