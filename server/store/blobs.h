// The uploaded bytes, each stored once under its SHA-256, as files or in a bucket. This is all that
// the rest of the server knows of where they are. Any thread or process may call it; a writer
// belongs to one thread.
#pragma once

#include "store/digest.h"
#include "store/files.h"

/** All are borrowed. */
struct blobs {
    const struct blobs_kind *kind;
    const char *root; // The store's folder, where files are written first.
    struct catalogue *catalogue;
    struct disk_cache *cache;
    struct bucket *bucket; // Null for a local store.
};

/** A blob, or with a variant, something derived from one. */
struct blob_name {
    const char *digest;
    const char *variant; // "" for the blob itself.
    int64_t version;     // Of what is derived; a later one replaces it.
};

/** Keeps what was just stored from being collected, until the catalogue says what uses it. */
struct blob_hold {
    int lock;         // On a local store's blobs.
    string_list keys; // In a bucket.
};
#define BLOB_HOLD_NONE ((struct blob_hold){ .lock = -1 })
void blob_hold_deinit(struct blob_hold *hold);
DEFINE_AUTO_IN_PLACE(struct blob_hold, blob_hold_deinit)

struct unused_blobs {
    int64_t orphans; // Nothing uses them, and nothing will remove them.
    int64_t pending; // Being written, or waiting for a clean-up.
};

/** To add a place for blobs: define this, and choose it in store.c. */
struct blobs_kind {
    /** Stores a finished file durably. It may take the file's name. */
    struct error *(*put)(const struct blobs *blobs, const char *digest, struct temp_file *file,
                         struct blob_hold *hold);
    struct error *(*open)(const struct blobs *blobs, const char *digest, int *fd);
    /** Reads the stored copy, not a cached one. ERROR_NOT_FOUND if it was deleted meanwhile. */
    struct error *(*read)(const struct blobs *blobs, const char *digest, chunk_callback *take,
                          void *context);
    /** Removes some of what is no longer used, and appends the digests of what went. */
    struct error *(*collect)(const struct blobs *blobs, string_list *digests, bool *has_more);
    /** `used` is every digest that is, sorted. */
    struct error *(*count_unused)(const struct blobs *blobs, const string_list *used,
                                  struct unused_blobs *out);
};

struct blob_writer;

MUST_USE struct error *blob_writer_create(const struct blobs *blobs, struct blob_writer **out);
MUST_USE struct error *blob_writer_append(struct blob_writer *writer, struct slice bytes);
/** Appends a file from `offset` to its end, without moving the descriptor. */
MUST_USE struct error *blob_writer_append_file(struct blob_writer *writer, int fd, int64_t offset);
/** Nothing may be appended afterwards. */
struct digest blob_writer_finish(struct blob_writer *writer, int64_t *size);
/** Opens what was written, for reading. */
MUST_USE struct error *blob_writer_open(const struct blob_writer *writer, int *fd);
/** Waits for the disk. Committing does so too; this lets the wait overlap other work. */
MUST_USE struct error *blob_writer_sync(struct blob_writer *writer);
/** Stores a finished blob. It survives a loss of power once this returns. */
MUST_USE struct error *blob_writer_commit(struct blob_writer *writer, struct blob_hold *hold);
/** Discards a blob that was not committed. */
void blob_writer_destroy(struct blob_writer *writer);
DEFINE_AUTO(struct blob_writer, blob_writer_destroy)

/** Gives a seekable descriptor, which stays good if the blob is removed. */
MUST_USE struct error *blobs_open(const struct blobs *blobs, const char *digest, int *fd);
/**
 * Reads the stored copy, passing it to `take` if there is one. Fails unless it is there and matches
 * its digest, with ERROR_NOT_FOUND only if it was deleted on purpose meanwhile.
 */
MUST_USE struct error *blobs_read(const struct blobs *blobs, const char *digest,
                                  chunk_callback *take, void *context);
/** Fails unless a file that blobs_open gave matches its digest. */
MUST_USE struct error *blobs_verify_open(int fd, const char *digest);
