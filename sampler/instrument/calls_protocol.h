// The memory that the preloaded library counts in and the recorder reads. The recorder carries the
// library, so the two always agree on this layout.
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "process/code_address.h"

#define CALLS_VARIABLE "FIRESIDE_CALLS"

enum { CALLS_MAX_FILES = 4096, CALLS_BLOCK_ROWS = 128, CALLS_MAX_BLOCKS = 1 << 16 };

/**
 * How often one entry hook ran for one call site. The binary in each address is an index into
 * `files` plus 1, or 0 for code in no file. Only one thread writes to a row.
 */
struct call_row {
    code_address function;  // That the hook announced.
    code_address hook_site; // Within the call to the hook, where the function may be inlined.
    code_address call_site; // Within the call to the code that holds `hook_site`.
    uint64_t count;
};

struct call_file {
    atomic_bool ready;
    char path[PATH_MAX - 1];
};

struct call_tables {
    atomic_uint file_count, block_count; // Claimed so far; either may pass its limit.
    atomic_ullong uncounted;             // For want of room.
    _Alignas(4096) struct call_file files[CALLS_MAX_FILES];
    struct call_row blocks[CALLS_MAX_BLOCKS][CALLS_BLOCK_ROWS];
};
