// The indexes derived from blobs, and those of them that are mapped. They are a cache: one that is
// missing, damaged or of another version is made again. The servers of a shared store pass them to
// each other through its bucket. Any thread may call it.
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

/** The caller releases the profile. */
MUST_USE struct error *indexes_get(const struct indexes *indexes, const struct content *content,
                                   struct profile **out);
/** Keeps the index of a finished import. `hold` is the one on its blob. */
MUST_USE struct error *indexes_put(const struct indexes *indexes, const struct content *content,
                                   struct import_job *job, struct blob_hold *hold);
/** Sends a shared store the blob's index from another store's cache, if a sound one is there. */
MUST_USE struct error *indexes_send_cached(const struct disk_cache *cache, const struct blobs *to,
                                           const char *digest, struct blob_hold *hold);
