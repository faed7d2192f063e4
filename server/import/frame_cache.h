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

/** A piece of text, and once it has been looked up, the place of its frame in a cache. */
struct piece {
    struct slice text;
    uint32_t hash, entry;
};
typedef VEC(struct piece) piece_list;

/** Looks up all the pieces, which is quicker than one by one. Their places last until the next
 * call. */
void frame_cache_find(struct frame_cache *cache, piece_list *pieces);

static inline frame_id *frame_cache_at(const struct frame_cache *cache, const struct piece *piece)
{
    return &cache->words.at[piece->entry];
}

void frame_cache_deinit(struct frame_cache *cache);
