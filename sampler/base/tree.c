#include "fireside/base/tree.h"

#include <stdlib.h>

static uint32_t *subtree_sizes(const uint32_t *parent, uint32_t count)
{
    uint32_t *size = NEW_ARRAY(uint32_t, count);
    for (uint32_t n = count - 1; n > 0; n--)
        size[parent[n]] += ++size[n];
    size[0]++;
    return size;
}

uint32_t *tree_preorder_places(const uint32_t *parent, uint32_t count)
{
    // Once a node is placed, its size gives way to the place of its next child.
    AUTO(free) uint32_t *next = subtree_sizes(parent, count);
    uint32_t *place = NEW_ARRAY(uint32_t, count);
    next[0] = 1;
    for (uint32_t n = 1; n < count; n++) {
        place[n] = next[parent[n]];
        next[parent[n]] += next[n];
        next[n] = place[n] + 1;
    }
    return place;
}

uint32_t *tree_subtree_ends(const uint32_t *parent, uint32_t count)
{
    uint32_t *end = subtree_sizes(parent, count);
    for (uint32_t n = 0; n < count; n++)
        end[n] += n;
    return end;
}

bool tree_is_preorder(const uint32_t *parent, const uint32_t *end, uint32_t count)
{
    if (end[0] != count || (count > 1 && parent[1]))
        return false;
    // Each node vouches for its first child and its next sibling, which reaches every node.
    for (uint32_t n = 1; n < count; n++) {
        uint32_t up = parent[n], next = end[n];
        if (up >= n || next <= n || next > end[up] || (next > n + 1 && parent[n + 1] != n) ||
            (next < end[up] && parent[next] != up))
            return false;
    }
    return true;
}
