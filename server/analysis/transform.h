// Reshapes a call tree.
#pragma once

#include "analysis/selection.h"

/**
 * Makes `out` from the selection's tree. `marks` has a byte for each subject; a library is marked
 * as its module's subject. Returns where each old node went, or NODE_NONE, for the caller to free.
 */
ALLOCATES node_id *transform_tree(const struct selection *selection, enum transform_kind kind,
                                  const uint8_t *marks, struct call_tree *out);
void call_tree_deinit(struct call_tree *tree);
