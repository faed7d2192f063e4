// The part of a call graph that is worth drawing: a few dozen functions and the calls among them,
// over one selection or several. Its costs are those that costs.h gives.
#pragma once

#include "analysis/views/costs.h"

enum { DIAGRAM_LEAST_NODES = 10, DIAGRAM_USUAL_NODES = 40, DIAGRAM_MAX_NODES = 200 };

/** Marks have a byte for each subject, and may be null. */
struct diagram_request {
    uint32_t max_nodes;
    const uint8_t *centre;  // Draw the heaviest of these, among its callers and callees.
    const uint8_t *matches; // The heaviest few of these are drawn, however light.
};

struct diagram_node {
    subject_id subject;
    int64_t calls; // 0 if unknown.
};

struct diagram_edge {
    uint32_t caller, callee; // Indexes of nodes.
    int64_t calls;
    bool skips_frames; // It stands for paths through functions that are not drawn.
};

struct call_diagram {
    VEC(struct diagram_node) nodes;       // The centre, if there is one, comes first.
    VEC(struct diagram_edge) edges;       // Heaviest first.
    struct cost *node_costs, *edge_costs; // For each node or edge, a cost for each source.
    bool has_centre;
    size_t function_count;             // All that have a cost.
    size_t caller_count, callee_count; // All of the centre's.
    size_t edges_left_out;             // Between the nodes.
};

/** `subjects` is the table that all the sources map into. */
void call_diagram_build(const struct source *sources, size_t source_count,
                        const struct subjects *subjects, const struct diagram_request *request,
                        struct call_diagram *out);
void call_diagram_deinit(struct call_diagram *diagram);
DEFINE_AUTO_IN_PLACE(struct call_diagram, call_diagram_deinit)
