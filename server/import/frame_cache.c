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

static inline uint32_t find_entry(struct frame_cache *cache, struct slice text, uint64_t hash)
{
    uint32_t *slot = row_index_slot(&cache->index, hash, entry_equals,
                                    &(struct text_lookup){ cache->words.at, text });
    if (!*slot) {
        *slot = (uint32_t)MAX(cache->words.count, 1);
        vec_resize(&cache->words, *slot + TEXT + text.length / sizeof(uint32_t) + 1);
        cache->words.at[*slot + LENGTH] = (uint32_t)text.length;
        memcpy(&cache->words.at[*slot + TEXT], text.at, text.length);
    }
    return *slot + FRAME;
}

static void empty_if_full(struct frame_cache *cache)
{
    if (cache->words.count > MAX_CACHED_WORDS)
        frame_cache_deinit(cache);
}

frame_id *frame_cache_slot(struct frame_cache *cache, struct slice text)
{
    empty_if_full(cache);
    uint32_t entry = find_entry(cache, text, hash_bytes(text.at, text.length));
    return &cache->words.at[entry];
}

/** A look-up misses the CPU's cache at its slot and then at its entry, so both are asked for early.
 */
void frame_cache_find(struct frame_cache *cache, piece_list *pieces)
{
    enum { AHEAD = 8, LINE_BYTES = 64 };
    empty_if_full(cache);
    vec_each (piece, pieces)
        piece->hash = (uint32_t)hash_bytes(piece->text.at, piece->text.length);
    for (size_t i = 0; i < pieces->count; i++) {
        struct piece *piece = &pieces->at[i];
        piece->entry = find_entry(cache, piece->text, piece->hash);
        if (i + AHEAD + AHEAD >= pieces->count)
            continue;
        const struct row_slot *slots = cache->index.slots;
        size_t mask = cache->index.capacity - 1;
        __builtin_prefetch(&slots[piece[AHEAD + AHEAD].hash & mask]);
        const char *entry = (const char *)&cache->words.at[slots[piece[AHEAD].hash & mask].row];
        __builtin_prefetch(entry);
        __builtin_prefetch(entry + LINE_BYTES);
    }
}

void frame_cache_deinit(struct frame_cache *cache)
{
    vec_deinit(&cache->words);
    row_index_deinit(&cache->index);
    *cache = (struct frame_cache){ 0 };
}
