// The indexes derived from blobs, and those of them that are mapped. They are a cache: one that is
// missing, damaged or of another version is made again. Any thread may call it.
#pragma once

#include "fireside/base/cache.h"
#include "store/catalogue.h"
#include "store/importing.h"

/** All are borrowed. */
struct indexes {
    const struct blobs *blobs;
    struct import_pool *pool;
    struct cache *cache; // Keeps the open profiles, and what is derived from them.
};

/** The caller releases the profile. */
MUST_USE struct error *indexes_get(const struct indexes *indexes, const struct content *content,
                                   struct profile **out);
/** Keeps the index of a finished import. */
MUST_USE struct error *indexes_put(const struct indexes *indexes, const struct content *content,
                                   struct import_job *job);
/** Closes and removes all that was derived from a blob. */
MUST_USE struct error *indexes_remove(const struct indexes *indexes, const char *digest);
