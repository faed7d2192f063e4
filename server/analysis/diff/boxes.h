// The changes in a flame graph of both sides, and how much of each box to shade.
#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/views/graph.h"

struct box_change {
    struct change cost[COST_KIND_COUNT]; // Judged alone, so the same at any zoom.
    double own;                          // Its change in the chosen cost, or 0 if that is noise.
    double more, less;                   // The gains and losses in it and below it; not negative.
};

/** One for each box of a graph of the comparison's sources. The caller frees them. */
ALLOCATES struct box_change *boxes_judge(const struct comparison *comparison,
                                         const struct graph *graph, enum cost_kind kind);
