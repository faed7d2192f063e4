// The views of a profile, in the order of their tabs, and the formats that it is saved in.
import { callsView } from '../views/calls.js';
import { flameView } from '../views/flame.js';
import { functionsView } from '../views/functions.js';
import { sourceView } from '../views/source.js';
import { timelineView } from '../views/timeline.js';
import { treeView } from '../views/tree.js';

/** @type {import('../views/shell.js').ViewEntry[]} */
export const PROFILE_VIEWS = [
  { name: 'flame', label: 'Flame', icon: 'flame', create: flameView },
  {
    name: 'timeline',
    label: 'Timeline',
    icon: 'timeline',
    create: timelineView,
    whyNot: ({ meta }) =>
      meta.hasTimes ? '' : 'No timeline: this file does not say when samples were taken',
  },
  { name: 'tree', label: 'Tree', icon: 'tree', create: treeView },
  { name: 'functions', label: 'Functions', icon: 'table', create: functionsView },
  { name: 'source', label: 'Source', icon: 'source', create: sourceView },
  { name: 'calls', label: 'Call graph', icon: 'calls', create: callsView },
];

/** @type {import('../views/export-menu.js').ExportOptions['formats']} */
export const PROFILE_FORMATS = [
  ['Call graph for Graphviz', 'dot', 'dot'],
  ['Folded stacks', 'folded', 'folded'],
  ['pprof', 'pprof', 'pb.gz'],
  ['speedscope', 'speedscope', 'speedscope.json'],
];
