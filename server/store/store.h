// A library of profiles: the uploaded bytes, their catalogue, and the indexes derived from them.
// Several threads and processes may use one store at once, and any of them may be killed.
#pragma once

#include "store/backend.h"
#include "store/block_files.h"
#include "store/indexes.h"

struct store_options {
    struct store_location location;
    int64_t disk_cache_bytes; // For the copies that a shared store keeps in its folder.
    struct import_limits imports;
    int64_t cache_bytes; // For mapped profiles, and the selections and answers made from them.
    int64_t keep_ns;     // How long profiles and windows are kept; 0 for ever.
    int64_t trash_ns;    // How long they stay in the trash.
};
void store_options_deinit(struct store_options *options);
DEFINE_AUTO_IN_PLACE(struct store_options, store_options_deinit)

struct store {
    const struct store_options *options; // Borrowed.
    struct backend backend;
    struct blobs blobs;          // The backend's,
    struct catalogue *catalogue; // as this is.
    struct import_pool imports;
    struct cache *cache;
    struct indexes indexes;
    struct window_queue windows;
};

/** Creates the store if there is none. */
MUST_USE struct error *store_open(const struct store_options *options, struct store **out);
void store_close(struct store *store);
DEFINE_AUTO(struct store, store_close)

/** What comes with a profile's bytes. Any member may be null; all are borrowed. */
struct entry_options {
    const char *name, *format;
    json_t *labels;
    struct import_watcher watcher;
};

/** Checks the name and the format, so that a bad one is refused before the bytes are sent. */
MUST_USE struct error *entry_options_check(const struct entry_options *options);
/** Fails unless the disk has room for so many bytes and for the catalogue. */
MUST_USE struct error *store_check_space(const struct store *store, int64_t bytes);
/** Imports what was written, and returns once it and its entry are on disk. */
MUST_USE struct error *store_add(struct store *store, struct blob_writer *bytes,
                                 const struct entry_options *options, struct entry *out,
                                 bool *is_new);
/** The same for a seekable file, which is copied while it is imported. */
MUST_USE struct error *store_add_file(struct store *store, int fd,
                                      const struct entry_options *options, struct entry *out);
/** Removes the entry, and its bytes unless another entry shares them. */
MUST_USE struct error *store_remove(struct store *store, const char *id);
/**
 * Removes what crashes left, what has been in the trash too long, and what is past its time. After
 * a few seconds it leaves the rest to the next call, and sets `has_more`.
 */
MUST_USE struct error *store_clean_up(struct store *store, int64_t *expired_count, bool *has_more);
/** The same for blocks that were replaced and windows that are past their time, a part at a time.
 */
MUST_USE struct error *store_clean_up_windows(struct store *store, bool *has_more);
/** In Unix seconds: a window that starts before it is past its time. */
int64_t store_oldest_window(const struct store *store);
