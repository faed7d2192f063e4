// Answers questions from those that an exported page carries (server/export/html_answers.c). Each view
// finds its own way within an answer, so all that is left to work out here is a search and a table's order.
import { rowsOf, subjectAt } from './answers.js';
import { baseName } from './format.js';
import { FLAG_HAS_MORE, Graph } from './graph.js';
import { RequestError } from './request.js';
import { matcherFor } from './search.js';
import { graphQuestion, stateFromSearch } from './state.js';

/** @import { Answer, Answers, FunctionRow, FunctionsAnswer, GraphAnswer, Question } from './answers.js' */
/** @import { Subject, Table } from './answers.js' */
/** @import { DataSource } from './data-source.js' */
/** @import { Params } from './request.js' */
/**
 * @typedef {object} Embedded
 * @property {string} link the view that was exported, from its "?" on
 * @property {string | null} scope
 * @property {Answers['meta']} meta
 * @property {GraphAnswer} topDown
 * @property {GraphAnswer} inverted
 * @property {GraphAnswer} [zoomed] what the link's zoom shows, in more detail
 * @property {GraphAnswer} [searched] has the exact result of the link's search
 * @property {Record<string, FunctionsAnswer>} tables by grouping
 * @property {{ ref: string, function?: Answers['function'], source?: Answers['source'] }[]} details
 * @property {Answers['calls']} calls
 * @property {Answers['calls']} [centredCalls] around the link's function
 * @property {Answers['threads']} [threads]
 * @property {Answers['timeline']} [timeline] the link's window
 * @property {Answers['timeline']} [wholeTimeline]
 */
/** @typedef {(row: FunctionRow, sort: string, params: Params) => number} SortValue the largest comes first */

const MOST_PATHS = 200;
const NOT_CARRIED =
  'This file has callers, callees and source only for the hottest functions. ' +
  'Open the profile with `fireside open` for the rest.';

/** @param {Subject} subject */
const searchable = ({ name, short, signature, ref, file, module }) => ({
  names: [name, short, signature, ref],
  paths: [file, module],
});

/** All but the root. @param {Answer} answer */
const subjectsOf = (answer) => answer.subjects.name.map((_, index) => subjectAt(answer, index)).slice(1);

/** The weight under matching boxes, each sample counted once. @param {GraphAnswer} graph */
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

/** @template Row @param {Table<Row>} table @param {number[]} rows @returns {Table<Row>} */
function pickRows(table, rows) {
  const columns = /** @type {[string, unknown[]][]} */ (Object.entries(table));
  const picked = columns.map(([name, column]) => [name, rows.map((row) => column[row])]);
  return Object.fromEntries(picked);
}

/** @type {SortValue} */
function costOfRow({ self, total, calls = 0 }, sort) {
  const perCall = (/** @type {number} */ cost) => (calls ? cost / calls : -1);
  return { total, calls, selfPerCall: perCall(self), totalPerCall: perCall(total) }[sort] ?? self;
}

/** @implements {DataSource} */
class EmbeddedSource {
  /** @param {Embedded} embedded @param {SortValue} sortValue */
  constructor(embedded, sortValue) {
    this.embedded = embedded;
    this.sortValue = sortValue;
    this.start = stateFromSearch(embedded.link);
  }

  /** @template {Question} Name @param {Name} question @param {Params} params */
  async ask(question, params) {
    const { embedded } = this;
    /** @type {Partial<Record<Question, () => unknown>>} */
    const answers = {
      meta: () => embedded.meta,
      graph: () => this.searched(this.graph(params), params),
      locate: () => this.locate(params),
      functions: () => this.functions(params),
      function: () => this.detail('function', params),
      source: () => this.detail('source', params),
      calls: () =>
        this.searched((params.function === this.start.fn && embedded.centredCalls) || embedded.calls, params),
      threads: () => embedded.threads,
      timeline: () => this.timeline(params),
    };
    const answer = answers[question]?.();
    if (!answer) throw new RequestError('This file does not hold that view.', 404);
    return /** @type {Answers[Name]} */ (answer);
  }

  /** @template {Answer} Found @param {Found} answer @param {Params} params @returns {Found} */
  searched(answer, { q }) {
    if (!q) return answer;
    const { topDown, searched } = this.embedded;
    const all = [...subjectsOf(topDown), ...subjectsOf(answer)].map(searchable);
    try {
      const matches = matcherFor(String(q), all);
      const marks = (/** @type {Answer} */ each) => [
        0,
        ...subjectsOf(each).map((subject) => Number(matches(searchable(subject)))),
      ];
      const inGraph = marks(topDown);
      const found = { functions: inGraph.filter(Boolean).length, total: matchedWeight(topDown, inGraph) };
      const search = (q === this.start.q && searched?.search) || found;
      return { ...answer, subjects: { ...answer.subjects, match: marks(answer) }, search };
    } catch (error) {
      return { ...answer, search: { functions: 0, total: 0, error: /** @type {Error} */ (error).message } };
    }
  }

  /** @param {Params} params */
  graph({ invert, zoom = '', from = 0, to = 1, heaviest }) {
    const { zoomed, inverted, topDown } = this.embedded;
    const own = graphQuestion(this.start, 0);
    const isWithin =
      zoom === own.zoom
        ? Number(from) >= (own.from ?? 0) && Number(to ?? 1) <= (own.to ?? 1)
        : !this.start.part && String(zoom).startsWith(`${own.zoom}.`);
    if (zoomed && !heaviest && Boolean(invert) === own.invert && isWithin) return zoomed;
    return invert ? inverted : topDown;
  }

  /** @param {Params} params */
  locate({ function: ref, q }) {
    const graph = new Graph(this.searched(this.embedded.topDown, { q }));
    const boxes = graph.widest((box) => (ref ? graph.subject(box).ref === ref : graph.matches(box)));
    return { ...graph.answer, paths: boxes.slice(0, MOST_PATHS).map((box) => graph.pathOf(box)) };
  }

  /** @param {Params} params @returns {FunctionsAnswer} */
  functions(params) {
    const { group, reverse, q, find, offset = 0, limit = 100 } = params;
    const sort = String(params.sort ?? '');
    const table = this.searched(this.embedded.tables[String(group || 'function')], params);
    const rows = rowsOf(table.rows);
    const subject = (/** @type {number} */ row) => subjectAt(table, rows[row].subject);
    const text = (/** @type {number} */ row) =>
      sort === 'name' ? subject(row).name.toLowerCase() : baseName(subject(row).module);
    const value = (/** @type {number} */ row) => this.sortValue(rows[row], sort, params);
    const order = [...rows.keys()]
      .filter((row) => !q || table.subjects.match?.[rows[row].subject])
      .sort((a, b) =>
        sort === 'name' || sort === 'module'
          ? Number(text(a) > text(b)) - Number(text(a) < text(b))
          : value(b) - value(a),
      );
    if (reverse) order.reverse();
    const page = order.slice(Number(offset), Number(offset) + Number(limit));
    return {
      ...table,
      count: order.length,
      found: order.findIndex((row) => subject(row).ref === find),
      rows: pickRows(table.rows, page),
      ratios: table.ratios.map((ratio) => ({ ...ratio, values: page.map((row) => ratio.values[row]) })),
    };
  }

  /** A function that is not among the hottest has only its row. @param {'function' | 'source'} question */
  detail(question, /** @type {Params} */ { function: wanted }) {
    const carried = this.embedded.details.find(({ ref }) => ref === wanted)?.[question];
    if (carried) return carried;
    const table = this.embedded.tables.function;
    const cost = rowsOf(table.rows).find(({ subject }) => subjectAt(table, subject).ref === wanted);
    if (!cost) throw new RequestError(NOT_CARRIED, 404);
    const none = pickRows(table.rows, []);
    const [callers, callees, lines, instructions] = [none, none, { line: [] }, {}];
    const { subject } = cost;
    return { ...table, subject, cost, callers, callees, lines, instructions, unplaced: 0, why: NOT_CARRIED };
  }

  /** @param {Params} params */
  timeline(params) {
    const { timeline, wholeTimeline } = this.embedded;
    if (!timeline || !wholeTimeline) return undefined;
    const isWithin = Number(params.start) >= timeline.start && Number(params.end) <= timeline.end;
    return this.searched(isWithin ? timeline : wholeTimeline, params);
  }
}

/** @param {Embedded} embedded @param {SortValue} [sortValue] @returns {DataSource} */
export const embeddedSource = (embedded, sortValue = costOfRow) => new EmbeddedSource(embedded, sortValue);

/**
 * The widest stretch that a graph leaves out, as a share of it; 0 if it is whole.
 * @param {GraphAnswer} graph
 */
export function prunedBelow({ boxes }) {
  if (!boxes.flags.some((flags) => flags & FLAG_HAS_MORE)) return 0;
  return boxes.total.reduce((least, width) => Math.min(least, width)) / boxes.total[0];
}
