// A call tree, and the transforms that reshape it.
#pragma once

#include "analysis/query.h"
#include "analysis/subject.h"

typedef uint32_t node_id;
#define NODE_NONE UINT32_MAX

/**
 * In preorder: node 0 is the root, and the subtree of n is the nodes from n up to end[n]. Siblings
 * may have the same function (at different lines, say); graph.h merges them. Nodes may weigh 0.
 */
struct call_tree {
    uint32_t count;
    node_id *parent, *end;
    frame_id *frame;
    subject_id *function; // A row of the selection's `subjects`.
};

/**
 * Makes `out` from `old`. `marks` has a byte for each subject; a library is marked
 * as its module's subject. Returns where each old node went, or NODE_NONE, for the caller to free.
 */
ALLOCATES node_id *transform_tree(const struct profile *profile, const struct call_tree *old,
                                  enum transform_kind kind, const uint8_t *marks,
                                  struct call_tree *out);
void call_tree_deinit(struct call_tree *tree);
/** The same for the marked functions of Python's interpreter, in a tree as it was recorded. */
ALLOCATES node_id *transform_fold_interpreter(const struct profile *profile,
                                              const struct call_tree *old, const uint8_t *marks,
                                              struct call_tree *out);
