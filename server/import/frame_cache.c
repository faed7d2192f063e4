#include "import/frame_cache.h"

enum { MAX_CACHED_WORDS = 16 << 20 };

/** The words of an entry. */
enum { FRAME, LENGTH, TEXT };

struct text_lookup {
    const uint32_t *words;
    struct slice text;
};

static inline bool entry_equals(const void *key, uint32_t start)
{
    const struct text_lookup *lookup = key;
    const uint32_t *entry = lookup->words + start;
    return slice_equals((struct slice){ (const char *)&entry[TEXT], entry[LENGTH] }, lookup->text);
}

frame_id *frame_cache_slot(struct frame_cache *cache, struct slice text)
{
    if (cache->words.count > MAX_CACHED_WORDS)
        frame_cache_deinit(cache);
    uint32_t *slot = row_index_slot(&cache->index, hash_bytes(text.at, text.length), entry_equals,
                                    &(struct text_lookup){ cache->words.at, text });
    if (!*slot) {
        *slot = (uint32_t)MAX(cache->words.count, 1);
        vec_resize(&cache->words, *slot + TEXT + text.length / sizeof(uint32_t) + 1);
        cache->words.at[*slot + LENGTH] = (uint32_t)text.length;
        memcpy(&cache->words.at[*slot + TEXT], text.at, text.length);
    }
    return &cache->words.at[*slot + FRAME];
}

void frame_cache_deinit(struct frame_cache *cache)
{
    vec_deinit(&cache->words);
    row_index_deinit(&cache->index);
    *cache = (struct frame_cache){ 0 };
}
