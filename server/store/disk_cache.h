// The files in a store's cache/, each derived from a blob or copied from a bucket, and named
// ab/DIGEST.SUFFIX. Any of them may be removed at any time. Any thread or process may call it.
#pragma once

#include <pthread.h>

#include "store/files.h"

struct disk_cache {
    const char *root;  // The store's folder; borrowed.
    int64_t max_bytes; // Past it the least recently used files go; 0 for no bound.

    // Private.
    pthread_mutex_t mutex;
    int64_t bytes; // What the last count found, and what this process has added since.
    unsigned next_folder;
};

void disk_cache_init(struct disk_cache *cache, const char *root, int64_t max_bytes);
/** The caller frees it. */
ALLOCATES char *disk_cache_path(const struct disk_cache *cache, const char *digest,
                                const char *suffix);
/** Opens a file and marks it used, or returns -1. */
int disk_cache_open(const char *path);
/** Keeps a file, without syncing it. One that is larger than the bound stays until the next comes.
 */
MUST_USE struct error *disk_cache_put(struct disk_cache *cache, struct temp_file *file,
                                      const char *path);
/** Removes every file of a digest. */
MUST_USE struct error *disk_cache_remove(const struct disk_cache *cache, const char *digest);
/** Counts the files again, and removes what is past the bound. */
MUST_USE struct error *disk_cache_trim(struct disk_cache *cache);
/** Appends the digests of a sixteenth of the files, and at the next call those of the next. */
MUST_USE struct error *disk_cache_next_digests(struct disk_cache *cache, string_list *digests);
