// The indexes derived from blobs, and those of them that are mapped. They are a cache: one that is
// missing, damaged or of another version is made again. Any thread may call it.
#pragma once

#include "store/catalogue.h"
#include "store/importing.h"

struct indexes;

/** It borrows both. The least recently used profiles are closed past `max_mapped_bytes`. */
ALLOCATES struct indexes *indexes_create(const struct blobs *blobs, struct import_pool *pool,
                                         int64_t max_mapped_bytes);
void indexes_destroy(struct indexes *indexes);

/** The caller releases the profile. */
MUST_USE struct error *indexes_get(struct indexes *indexes, const struct content *content,
                                   struct profile **out);
/** Keeps the index of a finished import. */
MUST_USE struct error *indexes_put(struct indexes *indexes, const struct content *content,
                                   struct import_job *job);
/** Closes and removes all that was derived from a blob. */
MUST_USE struct error *indexes_remove(struct indexes *indexes, const char *digest);
