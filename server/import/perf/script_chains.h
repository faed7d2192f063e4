// Finds the call chains in a block of `perf script` text, and looks up their lines. It knows
// nothing of what a line means, so it can run beside the reader. A zeroed one is empty.
#pragma once

#include "import/frame_cache.h"

/** A run of lines that start with a tab. One that repeats the chain before has that one's lines. */
struct script_chain {
    const char *at;
    size_t first, count; // In `lines`.
};

struct script_chains {
    VEC(struct script_chain) each;
    piece_list lines; // With their line feeds.
    struct frame_cache cache;
};

/** Replaces the chains with those of the text. The cache keeps the frames that the reader set. */
void script_chains_scan(struct script_chains *chains, struct slice text);
void script_chains_deinit(struct script_chains *chains);
