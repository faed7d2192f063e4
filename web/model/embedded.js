// Answers questions from the two pruned graphs in an exported page. The graph finds its own way to a zoom
// or a selection, so all that is left to work out here is a search.
import { FLAG_HAS_MORE } from './graph.js';

/** @import { Answers, GraphAnswer, Meta } from './answers.js' */
/** @typedef {{ name: string, meta: Meta, topDown: GraphAnswer, inverted: GraphAnswer }} Embedded */

/** The weight under matching boxes, with each sample counted once. @param {GraphAnswer} graph */
function matchedWeight({ boxes }, /** @type {number[]} */ match) {
  const isCounted = new Uint8Array(boxes.parent.length);
  let total = 0;
  for (let box = 1; box < isCounted.length; box++) {
    const isInside = isCounted[boxes.parent[box]];
    isCounted[box] = isInside || match[boxes.subject[box]];
    if (isCounted[box] && !isInside) total += boxes.total[box];
  }
  return total;
}

/** @param {GraphAnswer} graph @param {string} pattern @returns {GraphAnswer} */
function searched(graph, pattern) {
  let expression;
  try {
    expression = new RegExp(pattern, /(?<!\\)[A-Z]/.test(pattern) ? '' : 'i');
  } catch (error) {
    return { ...graph, search: { functions: 0, total: 0, error: /** @type {Error} */ (error).message } };
  }
  const match = graph.subjects.name.map((name, index) => Number(index > 0 && expression.test(name)));
  const search = { functions: match.filter(Boolean).length, total: matchedWeight(graph, match) };
  return { ...graph, subjects: { ...graph.subjects, match }, search };
}

/** @param {Embedded} embedded @returns {import('./data-source.js').DataSource} */
export function embeddedSource({ meta, topDown, inverted }) {
  return {
    async ask(question, { invert, q }) {
      const graph = invert ? inverted : topDown;
      const answer = question === 'meta' ? meta : q ? searched(graph, String(q)) : graph;
      return /** @type {Answers[typeof question]} */ (answer);
    },
  };
}

/**
 * The widest stretch that a graph leaves out, as a share of it; 0 if it is whole.
 * @param {GraphAnswer} graph
 */
export function prunedBelow({ boxes }) {
  if (!boxes.flags.some((flags) => flags & FLAG_HAS_MORE)) return 0;
  const widths = boxes.total;
  return widths.reduce((least, width) => Math.min(least, width)) / widths[0];
}
