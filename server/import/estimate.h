// Estimates stacks from a call graph, on the usual assumption that what a function does is
// independent of who called it.
//
// Calls that go against the order are left out, so no stack holds a function twice. Each function
// gets contexts, the paths by which it is reached, and each context a share of its cost. The self
// cost of every site is then distributed in whole units, so it stays exact in every metric. Paths
// too light to be seen are merged with their neighbours in the flame graph. That bounds the
// contexts by the number of arcs plus a fixed budget, and leaves the wide boxes above them as they
// were.
#pragma once

#include "import/call_graph.h"

/** Finishes the graph, and adds the samples. The reader then adds its tallies. */
MUST_USE struct error *estimate_stacks(struct call_graph *graph);
