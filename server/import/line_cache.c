#include "import/line_cache.h"

enum { MAX_CACHED_BYTES = 64 << 20 };

struct cached_line {
    size_t start, length;
    frame_id frame;
};

struct line_lookup {
    const struct line_cache *cache;
    struct slice line;
};

static inline bool line_equals(const void *key, uint32_t row)
{
    const struct line_lookup *lookup = key;
    const struct cached_line *known = &lookup->cache->lines.at[row];
    return slice_equals((struct slice){ lookup->cache->bytes.at + known->start, known->length },
                        lookup->line);
}

frame_id *line_cache_slot(struct line_cache *cache, struct slice line)
{
    if (cache->bytes.count > MAX_CACHED_BYTES)
        line_cache_deinit(cache);
    if (!cache->lines.count)
        vec_resize(&cache->lines, 1);
    uint32_t *slot = row_index_slot(&cache->index, hash_bytes(line.at, line.length), line_equals,
                                    &(struct line_lookup){ cache, line });
    if (!*slot) {
        size_t start = cache->bytes.count;
        vec_resize(&cache->bytes, start + line.length);
        memcpy(cache->bytes.at + start, line.at, line.length);
        *slot = (uint32_t)cache->lines.count;
        vec_push(&cache->lines, (struct cached_line){ start, line.length, 0 });
    }
    return &cache->lines.at[*slot].frame;
}

void line_cache_deinit(struct line_cache *cache)
{
    vec_deinit(&cache->bytes);
    vec_deinit(&cache->lines);
    row_index_deinit(&cache->index);
    *cache = (struct line_cache){ 0 };
}
