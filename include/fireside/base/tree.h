// Arithmetic on trees held as a column of parents, where row 0 is the root and parent[n] < n.
// Nothing recurses, so any depth is safe.
#pragma once

#include "fireside/base/memory.h"

/** The place of each node in preorder, siblings keeping their order. The caller frees it. */
ALLOCATES uint32_t *tree_preorder_places(const uint32_t *parent, uint32_t count);
/** For a tree in preorder: where each node's subtree ends. The caller frees it. */
ALLOCATES uint32_t *tree_subtree_ends(const uint32_t *parent, uint32_t count);
/** Whether the tree is in preorder and `end` is what tree_subtree_ends would give. */
bool tree_is_preorder(const uint32_t *parent, const uint32_t *end, uint32_t count);
