// The boxes of a flame graph, or the rows of a call tree, over one selection or several. Only boxes
// that are asked for are ever formed, so the work follows the screen and not the profile.
#pragma once

#include "analysis/selection.h"

/**
 * A path names a box by the keys (subject.h) of the boxes from the root down, joined by '.', with
 * `KEY*N` for N in a row. The root's path is "". Null fields and zeros mean "no such limit".
 */
struct graph_request {
    bool inverted;          // Callers hang below the functions that samples end in.
    const char *zoom;       // The box whose descendants are wanted; its ancestors come too.
    double from, to;        // The part of that box in view, as fractions of it; 0, 0 is all of it.
    double min_width;       // As a fraction of the part in view.
    const char *keep;       // A box to include however narrow it is.
    uint32_t max_depth;     // Rows below `zoom`.
    uint32_t max_boxes;     // The widest are kept. It also keeps the work linear in the nodes.
    bool heaviest_path;     // Expand only the widest child of each box.
    const uint8_t *matches; // A byte for each subject, for `hidden_matches`.
};

struct box {
    uint32_t parent, depth;
    subject_id subject;
    double x, width;     // Fractions of the root's width. Siblings lie widest first.
    bool inlined;        // In every frame that it stands for.
    bool has_more;       // Some children were left out.
    bool hidden_matches; // A match lies in a child that was left out.
};

struct graph {
    VEC(struct box) boxes; // In preorder, siblings from left to right. Box 0 is the root.
    size_t source_count;
    struct cost *costs;  // See graph_cost.
    uint32_t zoom, keep; // The boxes that those paths lead to, as far as they exist.
    bool zoom_found, keep_found;
    bool is_cut; // `max_boxes` left out some that were wanted.
};

/** Widths are the sources' scaled weights, summed. `subjects` is the table that they all map into.
 */
MUST_USE struct error *graph_build(const struct source *sources, size_t source_count,
                                   const struct subjects *subjects,
                                   const struct graph_request *request, struct graph *out);
void graph_deinit(struct graph *graph);
DEFINE_AUTO_IN_PLACE(struct graph, graph_deinit)

/** A box as a row of a tree. The root is one too, at depth 0. */
struct graph_row {
    uint32_t depth, child_count;
    subject_id subject;
    bool is_last;             // Of its siblings.
    const struct cost *costs; // One for each source.
};

struct graph_visitor {
    void (*visit)(void *context, const struct graph_row *row);
    void *context;
};

/** Gives graph_build's boxes in order. With no limit on their number, it holds only one path. */
MUST_USE struct error *graph_visit(const struct source *sources, size_t source_count,
                                   const struct subjects *subjects,
                                   const struct graph_request *request,
                                   struct graph_visitor visitor, bool *is_pruned);

/** In an inverted graph `total` is the box's width, and `self` is set only in the first row. */
static inline struct cost graph_cost(const struct graph *graph, uint32_t box, size_t source)
{
    return graph->costs[box * graph->source_count + source];
}

/** The paths of the heaviest top-down boxes of marked subjects, heaviest first; at most `limit`. */
void graph_locate(const struct source *sources, size_t source_count,
                  const struct subjects *subjects, const uint8_t *marks, size_t limit,
                  string_list *paths);
