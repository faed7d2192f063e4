// What callgrind and gprof know: the self cost of places, and the calls between functions, but no
// stacks. A reader fills the graph, and estimate_stacks moves it into the profile.
#pragma once

#include "fireside/profile/builder.h"

/** A place in a node. Its `function` and `frame` are set by call_graph_finish. */
struct call_site {
    uint32_t node;
    string_id file;
    uint32_t line;
    uint64_t address;
    function_id function;
    frame_id frame;
};

/** All the calls from one site to one node. `caller` and `callee` are set by call_graph_finish. */
struct call_arc {
    uint32_t site, target;
    bool is_recursive; // The target is known to be on the stack already.
    int64_t calls;
    function_id caller, callee;
};

/** Rows past its end cost 0. */
typedef VEC(int64_t) cost_column;

/** Start with `{ .builder = builder }`. Row 0 of the nodes, sites and arcs is unused. */
struct call_graph {
    struct builder *builder;
    thread_id thread;
    bool
        splits_by_calls; // A callee's cost is shared among callers by calls, not by the arcs' cost.
    /** Until the finish a reader may change these. Nodes that are then equal become one function.
     */
    VEC(struct function_row) nodes;
    VEC(struct call_site) sites;
    VEC(struct call_arc) arcs;
    cost_column self[PROFILE_MAX_METRICS];      // By site.
    cost_column inclusive[PROFILE_MAX_METRICS]; // By arc.
    bool *is_in_cycle; // By function, after the finish. Calling only itself makes no cycle.

    // Private.
    struct row_index node_index, site_index;
    struct map arc_index;
};

// These find or add a row.
uint32_t call_graph_node(struct call_graph *graph, string_id name, module_id module,
                         string_id file);
uint32_t call_graph_site(struct call_graph *graph, struct call_site site);
uint32_t call_graph_arc(struct call_graph *graph, uint32_t site, uint32_t target,
                        bool is_recursive);

/** Adds the functions, frames and edges. estimate_stacks calls it. */
MUST_USE struct error *call_graph_finish(struct call_graph *graph);
void call_graph_deinit(struct call_graph *graph);

/** A sum that stops just past PROFILE_MAX_VALUE, where validation refuses it. */
static inline int64_t cost_sum(int64_t a, int64_t b)
{
    __int128 sum = (__int128)a + b;
    return (int64_t)MAX(MIN(sum, PROFILE_MAX_VALUE + 1), -PROFILE_MAX_VALUE);
}

static inline int64_t cost_column_get(const cost_column *column, uint32_t row)
{
    return row < column->count ? column->at[row] : 0;
}

static inline void cost_column_add(cost_column *column, uint32_t row, int64_t cost)
{
    if (row >= column->count)
        vec_resize(column, row + 1);
    column->at[row] = cost_sum(column->at[row], cost);
}
