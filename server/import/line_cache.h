// Remembers the frame that a line of text stands for. A few thousand distinct lines make up
// millions, so each is parsed once. A zeroed cache is empty, and a full one starts afresh.
#pragma once

#include "fireside/profile/builder.h"

struct line_cache {
    VEC(char) bytes;
    VEC(struct cached_line) lines; // Row 0 is unused.
    struct row_index index;
};

/** The place of the line's frame, which is 0 until it is set. Valid until the next call. */
frame_id *line_cache_slot(struct line_cache *cache, struct slice line);
void line_cache_deinit(struct line_cache *cache);
