// Binary search over ranges of addresses.
#pragma once

#include "fireside/base/memory.h"

/** How many of the items start at or before `address`. Each begins with its uint64_t start. */
static inline size_t count_starting_by(const void *items, size_t count, size_t item_size,
                                       uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
