// A thread's cache from the top of its stack to the site that is allocating.
#pragma once

#include "heap/protocol.h"

enum {
    SITE_CALLERS = 7, // The frames past the innermost that tell sites apart, to see past wrappers.
    PATH_BITS = 9,
    PATH_COUNT = 1 << PATH_BITS,
};

/** Where a site's return addresses lay on the stack last time. Checking is quicker than walking. */
struct path {
    _Alignas(64) uint64_t sp;
    uint64_t key; // The innermost return address, and the size class.
    struct heap_site *site;
    uint32_t tag;
    uint32_t offsets[SITE_CALLERS]; // A short stack repeats its last.
    uint64_t words[SITE_CALLERS];
};
