// Finds a function's loops from the jumps that were taken in it, and counts their trips.
#pragma once

#include "fireside/base/memory.h"

struct jump {
    uint64_t from, to;                // Places in the function, in the order of its code.
    bool leaves;                      // It goes out of the function, so `to` means nothing.
    int64_t taken, executed;          // The second counts every run of the instruction at `from`.
    int64_t loop_entries, loop_trips; // Set on the jump by which a loop mostly ends.
};

/** `jumps` are sorted by `from`. A function with thousands of them is left alone. */
void loops_count_trips(struct jump *jumps, size_t count);
