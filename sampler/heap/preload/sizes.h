// The size that was asked for each live block, and whether it was sampled, kept beside the heap: a
// byte for each address at which a block can start. So the allocator's own blocks stay as they are,
// and one that was never counted, such as the parent's after a fork, is freed unnoticed.
#pragma once

#include <string.h>

#include "heap/preload/channel.h"

#pragma GCC visibility push(hidden)

enum {
    SIZES_LEAF_BITS = 28, // Of the 48 in an address.
    SIZES_LEAF_COUNT = 1 << (48 - SIZES_LEAF_BITS),
    CELL_SAMPLED = 0x80,
    // The rest of a cell is its size plus one, or this. A block so long covers the next seven
    // cells too, and they hold its size.
    CELL_LONG = 0x7f,
};

extern uint8_t *_Atomic size_leaves[SIZES_LEAF_COUNT];
extern unsigned size_cell_bits; // The logarithm of the allocator's least alignment.

/** Null if no block near it has been counted. */
INLINE uint8_t *size_cell(const void *block)
{
    uintptr_t address = (uintptr_t)block;
    uint8_t *leaf = atomic_load_explicit(
        &size_leaves[(address >> SIZES_LEAF_BITS) % SIZES_LEAF_COUNT], memory_order_relaxed);
    return leaf ? leaf + (address % (1 << SIZES_LEAF_BITS) >> size_cell_bits) : NULL;
}

/** Null if there is no memory for it. */
uint8_t *size_cell_create(const void *block);

INLINE void cell_set(uint8_t *cell, size_t size, bool is_sampled)
{
    uint8_t flag = is_sampled ? CELL_SAMPLED : 0;
    if (size + 1 < CELL_LONG)
        *cell = (uint8_t)(size + 1) | flag;
    else
        memcpy(cell, &(uint64_t){ size << 8 | CELL_LONG | flag }, sizeof(uint64_t));
}

/** Empties a cell that is set, and gives its size. */
INLINE size_t cell_take(uint8_t *cell)
{
    uint64_t word = *cell & CELL_LONG;
    if (word != CELL_LONG) {
        *cell = 0;
        return word - 1;
    }
    memcpy(&word, cell, sizeof word);
    memset(cell, 0, sizeof word);
    return word >> 8;
}

#pragma GCC visibility pop
