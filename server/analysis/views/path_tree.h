// Stacks merged by whatever tells their frames apart in an output: a name, say, and not a line.
#pragma once

#include "analysis/selection.h"
#include "fireside/base/map.h"

typedef uint32_t path_id;

/** Path 0 is the root. A parent comes before its children, and 0 ends a list of them. */
struct path {
    uint32_t key;
    path_id parent, first_child, next_sibling;
    int64_t self;
};

struct path_tree {
    VEC(struct path) paths;
    struct map later_children; // Most paths have one child, which needs no look-up.
};

void path_tree_init(struct path_tree *tree);
void path_tree_deinit(struct path_tree *tree);
DEFINE_AUTO_IN_PLACE(struct path_tree, path_tree_deinit)

/** Finds or adds it. */
path_id path_tree_child(struct path_tree *tree, path_id parent, uint32_t key);
/**
 * Adds the selection's nodes that weigh anything, by their subject's key (null for the subject
 * itself). Returns each node's path, for the caller to free.
 */
ALLOCATES path_id *path_tree_add_selection(struct path_tree *tree,
                                           const struct selection *selection,
                                           const uint32_t *key_of_subject);
/** The paths that samples end in, heaviest first. The caller frees them. */
ALLOCATES path_id *path_tree_rank(const struct path_tree *tree, size_t *count);

/** A profile of the samples on the selection's `count` heaviest stacks of functions. */
MUST_USE struct error *profile_of_heaviest_stacks(const struct selection *selection, size_t count,
                                                  struct profile **out);
