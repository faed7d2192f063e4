// Blobs in a bucket, as blobs/DIGEST.RANDOM, and what is derived from them, as derived/DIGEST...
// catalogue/objects.h says how a key lives and dies.
#pragma once

#include "store/blobs.h"

extern const struct blobs_kind bucket_blobs;

/**
 * Checks that the bucket answers, and is the catalogue's. With `may_move`, a new bucket that holds
 * the store's files becomes the catalogue's. Gives the store's id, to free.
 */
MUST_USE struct error *bucket_blobs_attach(const struct blobs *blobs, bool may_move, char **id);
/** Writes all of a file under a new key, and adds that to the hold. */
MUST_USE struct error *bucket_blobs_put(const struct blobs *blobs, const struct blob_name *name,
                                        int fd, struct blob_hold *hold);
/** The same for what is derived from a blob that is in the catalogue already. */
MUST_USE struct error *bucket_blobs_share(const struct blobs *blobs, const struct blob_name *name,
                                          int fd);
/** ERROR_NOT_FOUND if the store has no such thing. */
MUST_USE struct error *bucket_blobs_read(const struct blobs *blobs, const struct blob_name *name,
                                         chunk_callback *take, void *context);
