// Remembers the frame that a piece of text stands for. A few thousand distinct pieces make up
// millions, so each is parsed once. A zeroed cache is empty, and a full one starts afresh.
#pragma once

#include "fireside/profile/builder.h"

struct frame_cache {
    VEC(uint32_t) words; // Each entry lies in one place, so that a hit costs few cache misses.
    struct row_index index;
};

/** The place of the text's frame, which is 0 until it is set. Valid until the next call. */
frame_id *frame_cache_slot(struct frame_cache *cache, struct slice text);
void frame_cache_deinit(struct frame_cache *cache);
