// The jumps that callgrind counts with --collect-jumps=yes, on their way to the table of branches.
#pragma once

#include "import/call_graph.h"

/** Its ends are sites of the call graph. */
struct callgrind_jump {
    uint32_t from, to;
    int64_t taken, executed;
};

typedef VEC(struct callgrind_jump) callgrind_jumps;

/** Removes the counts from the value of "jump=" or "jcnd=". The target's position remains. */
bool callgrind_take_jump_counts(struct slice *text, bool is_conditional,
                                struct callgrind_jump *out);
/** Call it once the graph is finished. */
void callgrind_add_branches(const struct call_graph *graph, const callgrind_jumps *jumps);
