// The indexes derived from blobs, and those of them that are mapped. They are a cache: one that is
// missing, damaged or of another version is made again. The servers of a shared store pass them to
// each other through its bucket. Any thread may call it.
#pragma once

#include "store/open_index.h"

/** The profile has what names the store's debug files give it. The caller releases it. */
MUST_USE struct error *indexes_get(const struct indexes *indexes, const struct content *content,
                                   struct profile **out);
/** If debug files came before a new entry did, gives it the summary of its named form. */
void indexes_update_summary(const struct indexes *indexes, struct entry *entry);
/** Keeps the index of a finished import. `hold` is the one on its blob. */
MUST_USE struct error *indexes_put(const struct indexes *indexes, const struct content *content,
                                   struct import_job *job, struct blob_hold *hold);
/** Sends a shared store the blob's index from another store's cache, if a sound one is there. */
MUST_USE struct error *indexes_send_cached(const struct disk_cache *cache, const struct blobs *to,
                                           const char *digest, struct blob_hold *hold);
