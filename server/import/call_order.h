// Puts a call graph's functions in an order in which callers come first. Where a cycle makes that
// impossible, it is entered where the most cost enters it. Nothing recurses.
#pragma once

#include "import/call_graph.h"

/** A function's rows, which vec_each can walk. */
struct row_group {
    uint32_t *at;
    uint32_t count;
};

struct row_groups {
    struct row_group *of; // By function.
    uint32_t *rows;       // What they point into.
};

struct row_groups arcs_by_caller(const struct call_graph *graph);
struct row_groups arcs_by_callee(const struct call_graph *graph);
struct row_groups sites_by_function(const struct call_graph *graph);
void row_groups_deinit(struct row_groups *groups);
DEFINE_AUTO_IN_PLACE(struct row_groups, row_groups_deinit)

/** Every function of the profile once, to free. Also marks those that lie on a cycle. */
ALLOCATES function_id *call_order(const struct call_graph *graph, bool *is_in_cycle);
