#include "fireside/base/map.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 16 };

uint64_t hash_bytes(const void *bytes, size_t length)
{
    return XXH3_64bits(bytes, length);
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, i = hash_u64(key) & mask;
    while (map->entries[i].key && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (key && !map->capacity)
        return NULL;
    struct map_entry *entry = key ? probe(map, key) : (struct map_entry *)&map->zero;
    return entry->key ? &entry->value : NULL;
}

static void map_grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->entries = NEW_ARRAY(struct map_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    if (map->count * 2 >= map->capacity)
        map_grow(map);
    struct map_entry *entry = key ? probe(map, key) : &map->zero;
    if (!entry->key) {
        *entry = (struct map_entry){ key ? key : 1, 0 };
        map->count++;
    }
    return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_find(map, key))
        return;
    map->count--;
    if (!key) {
        map->zero.key = 0;
        return;
    }
    // Entries that probed past this one are put back, so that no search stops at the hole.
    size_t mask = map->capacity - 1, i = (size_t)(probe(map, key) - map->entries);
    map->entries[i].key = 0;
    for (i = (i + 1) & mask; map->entries[i].key; i = (i + 1) & mask) {
        struct map_entry moved = map->entries[i];
        map->entries[i].key = 0;
        *probe(map, moved.key) = moved;
    }
}

bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry)
{
    while (*cursor < map->capacity) {
        *entry = map->entries[(*cursor)++];
        if (entry->key)
            return true;
    }
    *entry = (struct map_entry){ 0, map->zero.value };
    return (*cursor)++ == map->capacity && map->zero.key;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){ 0 };
}

void row_index_grow(struct row_index *index)
{
    struct row_index old = *index;
    index->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    index->slots = NEW_ARRAY(struct row_slot, index->capacity);
    size_t mask = index->capacity - 1;
    for (size_t from = 0; from < old.capacity; from++) {
        if (!old.slots[from].row)
            continue;
        size_t to = old.slots[from].hash & mask;
        while (index->slots[to].row)
            to = (to + 1) & mask;
        index->slots[to] = old.slots[from];
    }
    free(old.slots);
}

void row_index_deinit(struct row_index *index)
{
    free(index->slots);
    *index = (struct row_index){ 0 };
}
