// The call graph as macOS's `sample` arranges it. Threads are the top level, keyed by their row.
// Below them a function has a row for each location that it calls from, and for each line that
// samples end in.
#pragma once

#include "analysis/views/path_tree.h"

/** The frames that one row stands for. */
struct sample_location {
    frame_id first, second; // At different addresses; 0 if there is no second.
    bool has_more;
    int64_t total;
};

struct sample_tree {
    struct path_tree paths;
    VEC(struct sample_location) locations; // For each path.
};

/** `counts` has the weight of each of the profile's samples. */
void sample_tree_init(struct sample_tree *tree, const struct profile *profile,
                      const int64_t *counts);
void sample_tree_deinit(struct sample_tree *tree);
DEFINE_AUTO_IN_PLACE(struct sample_tree, sample_tree_deinit)
