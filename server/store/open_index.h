// An index that is mapped, as the store's cache keeps it. Any thread may call it.
#pragma once

#include "fireside/base/cache.h"
#include "store/catalogue.h"
#include "store/disk_cache.h"
#include "store/importing.h"

/** All are borrowed. */
struct indexes {
    const struct blobs *blobs;
    struct import_pool *pool;
    struct cache *cache; // Keeps the open profiles, and what is derived from them.
};

struct open_index {
    struct profile *profile; // Null until one is mapped.
    int fd;
    struct stat file; // As it was when it was mapped.
};

/** Takes the descriptor, which may be -1. After a failure another may be tried. */
MUST_USE struct error *open_index_map(struct open_index *index, int fd);
MUST_USE struct error *open_index_map_file(struct open_index *index, const struct temp_file *file);

/** Finds or makes a file, and maps it into `index`. */
typedef struct error *index_opener(const void *context, struct open_index *index);
/** Gives the profile that the cache has for the path, or else opens it. The caller releases it. */
MUST_USE struct error *open_index_get(struct cache *cache, const char *path, index_opener *opener,
                                      const void *context, struct profile **out);
