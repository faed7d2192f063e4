// Open-addressing hash tables. A zeroed one is empty. Not thread-safe.
#pragma once

#include "fireside/base/memory.h"

uint64_t hash_bytes(const void *bytes, size_t length);

static inline uint64_t hash_u64(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93U;
    return value ^ (value >> 32);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    return hash_u64(hash * 0x9e3779b97f4a7c15U + value);
}

/** From any 64-bit key to a 64-bit value. */
struct map {
    struct map_entry {
        uint64_t key, value;
    } * entries;
    size_t count, capacity;
    struct map_entry zero; // Key 0 marks a free entry, so it lives here, with `key` as its flag.
};

/** The value's place, or null. Valid until the map next changes. */
uint64_t *map_find(const struct map *map, uint64_t key);
/** The value's place; a new key starts at 0. Valid until the map next changes. */
uint64_t *map_slot(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
/** `for (size_t cursor = 0; map_next(map, &cursor, &entry);)` visits every entry. */
bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry);
void map_deinit(struct map *map);
DEFINE_AUTO_IN_PLACE(struct map, map_deinit)

/** Finds rows of a table that the caller keeps, by their hash. Row 0 cannot be stored. */
struct row_index {
    struct row_slot {
        uint32_t hash, row;
    } * slots;
    size_t count, capacity;
};

void row_index_grow(struct row_index *index);
void row_index_deinit(struct row_index *index);
DEFINE_AUTO_IN_PLACE(struct row_index, row_index_deinit)

/**
 * The slot of the row for which `equals(key, row)` holds. If there is none, the slot's row is 0 and
 * the caller must store a new row there before the next call.
 */
static inline __attribute__((always_inline)) uint32_t *row_index_slot(
    struct row_index *index, uint64_t hash, bool (*equals)(const void *key, uint32_t row),
    const void *key)
{
    if (index->count * 2 >= index->capacity)
        row_index_grow(index);
    size_t mask = index->capacity - 1;
    for (size_t i = (uint32_t)hash & mask;; i = (i + 1) & mask) {
        struct row_slot *slot = &index->slots[i];
        if (!slot->row) {
            slot->hash = (uint32_t)hash;
            index->count++;
            return &slot->row;
        }
        if (slot->hash == (uint32_t)hash && equals(key, slot->row))
            return &slot->row;
    }
}
