// The shapes of the server's answers, which docs/page-protocol.md describes, and rows taken from them.

/**
 * A function, file or module.
 * @typedef {object} Subject
 * @property {string} name
 * @property {string} short the part of the name that identifies it
 * @property {string} signature the whole demangled name, which tells namesakes apart
 * @property {string} ref how a link or a question names it
 * @property {string} key its step in a box's path
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {'program' | 'library' | 'kernel' | 'unknown' | 'waiting' | 'synthetic' | 'python'} kind
 * @property {number} hue
 * @property {number} shade
 * @property {number} startUp 1 for an entry point such as _start, 2 for the runtime between it and main
 */

/**
 * A table as it is sent: columns of equal length.
 * @template Row
 * @typedef {{ [Column in keyof Row]: Exclude<Row[Column], undefined>[] }} Table
 */

/**
 * @typedef {object} Cost
 * @property {number} self
 * @property {number} total
 * @property {number} [selfSamples] absent where the samples are unknown
 * @property {number} [totalSamples]
 * @property {number} [selfMargin] half the 95% interval, where the recorder knows its own error
 * @property {number} [totalMargin]
 */
/**
 * What a diff has beside each cost. The bounds are on the change, and null if the noise is unknown.
 * @typedef {Record<`${'base' | 'new' | 'verdict'}${'Self' | 'Total'}`, number>
 *   & Record<`${'low' | 'high'}${'Self' | 'Total'}`, number | null>} ChangeColumns
 */
/**
 * @typedef {Cost & { subject: number, parent: number, x: number, flags: number }} Box
 * @typedef {Cost & { subject: number, calls?: number, note?: string | null,
 *   move?: 'renamed' | 'moved' | null }} FunctionRow
 * @typedef {Cost & { file: string, line: number, text: string | null, branches?: string | null,
 *   listed?: 'both' | 'added' | 'removed', edited?: number, interest?: number, key?: string }} Line
 * @typedef {Line & { subject: number, address: string }} Instruction
 * @typedef {{ start: number, end: number, depth: number, subject: number, flags: number }} TimedBox
 * @typedef {{ start: number, end: number, depth: number, name: string, kind: 'region' | 'syscall',
 *   error: string, count: number }} Span
 * @typedef {{ start: number, end: number, waiting: number, gaps: number }} ThreadState
 * @typedef {{ thread: number, boxes: Table<TimedBox>, spans: Table<Span>,
 *   states: Table<ThreadState> }} TimelineLane
 * @typedef {{ total: number, running: number, start: number, end: number }} ThreadWork
 * @typedef {Cost & { caller: number, callee: number, skips: number, calls: number }} Call
 * @typedef {{ name: string, description: string, values: (number | null)[] }} Ratio
 */
/**
 * What any box or row may say of its function, for the code that shows them all alike.
 * @typedef {Cost & { subject?: number, flags?: number, calls?: number, note?: string | null,
 *   move?: 'renamed' | 'moved' | null, ratios?: (number | null)[],
 *   runsSelf?: number[], runsTotal?: number[] }} Values
 */

/**
 * The members of every answer but `meta`.
 * @typedef {object} Answer
 * @property {string} metric
 * @property {string} unit
 * @property {number} total
 * @property {number | null} samples
 * @property {number} unfilteredTotal
 * @property {number} idleHidden
 * @property {string[]} notices
 * @property {string | null} [scope] names the filters, and what they keep
 * @property {Table<Subject & { match?: number }>} subjects
 * @property {{ functions: number, total: number, samples?: number | null, error?: string }} [search]
 */
/**
 * @typedef {Answer & { boxes: Table<Box> }} GraphAnswer
 * @typedef {Answer & { count: number, found?: number, rows: Table<FunctionRow>,
 *   ratios: Ratio[] }} FunctionsAnswer
 * @typedef {Answer & { subject: number, cost: Values, callers: Table<FunctionRow>,
 *   callees: Table<FunctionRow>, why?: string }} FunctionAnswer
 * @typedef {Answer & { subject: number, lines: Table<Line>, instructions: Table<Instruction>,
 *   unplaced: number, why: string | null }} SourceAnswer
 * @typedef {Answer & { start: number, end: number, all: number[], lanes: number[][], selected?: number[],
 *   matched?: number[] }} ActivityAnswer
 * @typedef {Answer & { rows: number, seconds: number, cells: number[], isMarked: boolean }} HeatAnswer
 * @typedef {Answer & { threads: Table<ThreadWork> }} ThreadsAnswer by the thread's id
 * @typedef {Answer & { nodes: Table<FunctionRow>, edges: Table<Call>, hasCentre: boolean, count: number,
 *   callerCount: number, calleeCount: number, edgesLeftOut: number }} CallsAnswer
 * @typedef {Answer & { start: number, end: number, lanes: TimelineLane[] }} TimelineAnswer
 * @typedef {Answer & { baseTotal: number, newTotal: number, runs: [number, number],
 *   noun: string }} DiffAnswer
 * @typedef {Cost & ChangeColumns & { label: string | null, unit: string, counts: boolean,
 *   runsTotal: number[] }} Measure
 * @typedef {DiffAnswer & { sentence: string, notes: string[], count: number, changed: number,
 *   whole: Measure, measures: Measure[], rows: Table<FunctionRow> }} SummaryAnswer
 */
/**
 * The answer to each question.
 * @typedef {object} Answers
 * @property {Meta} meta
 * @property {GraphAnswer} graph
 * @property {Answer & { paths: string[] }} locate
 * @property {FunctionsAnswer} functions
 * @property {FunctionAnswer} function
 * @property {SourceAnswer} source
 * @property {ActivityAnswer} activity
 * @property {TimelineAnswer} timeline
 * @property {ProcessesAnswer} processes
 * @property {Answer & { found?: Omit<TimedBox, 'flags'> & { thread: number } }} occurrence
 * @property {HeatAnswer} heat
 * @property {ThreadsAnswer} threads
 * @property {CallsAnswer} calls
 * @property {SummaryAnswer} summary
 * @property {{ paths: string[], function: string | null, line: string | null }} swap
 * @typedef {keyof Answers} Question
 */

/** @typedef {{ name: string, unit: string, basis: string, total: number, samples: number | null }} Metric */
/**
 * @typedef {{ id: number, ref: string, name: string, tid: number, process: string, pid: number,
 *   total: number }} Thread
 */
/**
 * The fields of a profile's header that the page acts on. A file may hold any others.
 * @typedef {object} Header
 * @property {unknown} [commit]
 * @property {string} [start]
 * @property {number} [duration_ns]
 * @property {{ windows: number, gauge: boolean }} [range] if it is made of a service's windows
 * @property {number} [signal]
 * @property {string} [mode]
 * @property {string} [heap]
 * @property {string} [engine]
 * @property {number} [rate_hz]
 * @property {number} [lost_samples]
 * @property {number} [cut_samples]
 * @property {Record<string, unknown>} [labels]
 * @property {unknown} [warnings]
 */
/** @typedef {{ heap: number[], resident: number[], peak: number, peakTime: number }} Memory */
/**
 * @typedef {object} Meta
 * @property {Memory} [memory]
 * @property {Header} header
 * @property {string} command
 * @property {Metric[]} metrics
 * @property {string} defaultMetric
 * @property {number} duration
 * @property {boolean} [hasTimes]
 * @property {boolean} hasWaiting
 * @property {boolean} hasInlined
 * @property {boolean} hasInterpreter whether it has native frames of Python's, to show or fold away
 * @property {string[]} [unnamed] a line for each module that leaves much of it without names
 * @property {boolean} hasLines
 * @property {boolean} hasSource
 * @property {boolean} [hasCalls]
 * @property {boolean} [hasSpans]
 * @property {boolean} estimated
 * @property {{ unnamed: number, unnamedModule: string, unsampled: number, kernel: number }} [gaps] shares
 * @property {string[]} regions
 * @property {Table<Thread>} threads
 * @typedef {Meta & { sides: { runs: number, command: string, header: Header }[] }} DiffMeta
 */

/** @typedef {{ subject: Subject, values: Values, answer: Answer }} Entry what a box or a row stands for */

/** @template Row @param {Table<Row>} table @param {number} row */
export function valuesAt(table, row) {
  const values = /** @type {Row} */ ({});
  for (const name in table) values[name] = table[name]?.[row];
  return values;
}

/** @template Row @param {Table<Row>} table @returns {Row[]} */
export function rowsOf(table) {
  const [first = []] = /** @type {unknown[][]} */ (Object.values(table));
  return first.map((_, row) => valuesAt(table, row));
}

/** @param {Table<Subject>} subjects @param {number} index */
function readSubject(subjects, index) {
  const subject = valuesAt(subjects, index);
  subject.short ||= subject.name;
  subject.signature ||= subject.name;
  subject.ref ||= subject.name;
  return subject;
}

/** @type {WeakMap<Table<Subject>, Subject[]>} */
const subjectCache = new WeakMap();

/** @param {{ subjects: Table<Subject> }} answer @param {number} index @returns {Subject} */
export function subjectAt({ subjects }, index) {
  let known = subjectCache.get(subjects);
  if (!known) subjectCache.set(subjects, (known = new Array(subjects.name.length)));
  return (known[index] ??= readSubject(subjects, index));
}

/** Whether the search matches a subject. @param {Answer} answer @param {number | undefined} index */
export const isMatch = ({ subjects }, index = 0) => Boolean(subjects.match?.[index]);

/** @param {Answer} answer @param {Table<FunctionRow>} table @param {number} row @returns {Entry} */
export function entryAt(answer, table, row) {
  return { subject: subjectAt(answer, table.subject[row]), values: valuesAt(table, row), answer };
}

/** @param {Answer} answer @param {Table<FunctionRow>} table */
export const entriesOf = (answer, table) => table.subject.map((_, row) => entryAt(answer, table, row));

/** A weight's part of all that the query keeps. @param {number} weight @param {{ total: number }} answer */
export const shareOf = (weight, answer) => (answer.total ? weight / answer.total : 0);

/** @param {Meta} meta @param {string} name "" for the default */
export function metricNamed({ metrics, defaultMetric }, name) {
  return metrics.find((metric) => metric.name === (name || defaultMetric));
}

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {string} command
 * @property {string} short the command without its flags
 * @property {number} depth
 * @property {number} own
 * @property {number} total with its descendants
 * @property {number} [start]
 * @property {number} [end]
 * @property {number[]} threads
 */
/** @typedef {Answer & { processes: Process[], omitted: number }} ProcessesAnswer */
