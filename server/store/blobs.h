// The uploaded bytes, each stored once under its SHA-256. This is all that the rest of the server
// knows of where they are. Any thread or process may call it; a writer belongs to one thread.
#pragma once

#include "fireside/base/slice.h"
#include "store/files.h"

/** A SHA-256, in hexadecimal. */
struct digest {
    char text[65];
};

struct blobs {
    const char *root; // The store's folder; borrowed.
};

/** Writes two digits for each byte, and a NUL. */
void hex_encode(const void *bytes, size_t length, char *out);

/** Of a file from `offset` to its end. The descriptor does not move. */
MUST_USE struct error *digest_of_file(int fd, int64_t offset, struct digest *out);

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
/** Makes a finished blob visible. It survives a loss of power once this returns. */
MUST_USE struct error *blob_writer_commit(struct blob_writer *writer);
/** Discards a blob that was not committed. */
void blob_writer_destroy(struct blob_writer *writer);
DEFINE_AUTO(struct blob_writer, blob_writer_destroy)

/** Stores a file that has been synced, for blob_writer_commit. */
MUST_USE struct error *blobs_put(const struct blobs *blobs, const char *digest,
                                 struct temp_file *file);
MUST_USE struct error *blobs_open(const struct blobs *blobs, const char *digest, int *fd);
/** Reads the whole blob, and fails unless it is there and matches its digest. */
MUST_USE struct error *blobs_verify(const struct blobs *blobs, const char *digest);
/** A blob that is not there is no error. */
MUST_USE struct error *blobs_remove(const struct blobs *blobs, const char *digest);
/** Appends the digest of every blob. */
MUST_USE struct error *blobs_list(const struct blobs *blobs, string_list *digests);
