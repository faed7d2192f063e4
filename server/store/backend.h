// Where a store keeps what must not be lost: a catalogue and its blobs. A local store has both in
// its folder. A shared one has them in PostgreSQL and a bucket, and only a cache in its folder.
#pragma once

#include "store/catalogue.h"
#include "store/disk_cache.h"

#define STORE_CATALOGUE "catalogue.sqlite"
/** Holds the URL of a server on a local store, which keeps it locked while it runs. */
#define STORE_ADDRESS_FILE "server.lock"
/** Marks a folder that a later backup may overwrite. Serving the folder removes it. */
#define STORE_BACKUP_MARK "this-is-a-backup"

/** Strings are owned. A local store has only the first; a shared one that is only read needs no
 * root. */
struct store_location {
    char *root, *database, *bucket;
};
void store_location_deinit(struct store_location *location);
DEFINE_AUTO_IN_PLACE(struct store_location, store_location_deinit)

/** It must not move once it is open. */
struct backend {
    struct blobs blobs; // Its catalogue and bucket are the backend's own.
    struct disk_cache cache;
    char *id; // The same for every server on the store.
};

/**
 * `location` is borrowed. With CATALOGUE_AS_IS it creates and changes nothing. A database or a
 * bucket that is away is given a few seconds to come back.
 */
MUST_USE struct error *backend_open(const struct store_location *location, enum catalogue_mode mode,
                                    struct backend *out);
void backend_deinit(struct backend *backend);
DEFINE_AUTO_IN_PLACE(struct backend, backend_deinit)

/** The URL of a server that is running on the local store in that folder, to free, or null. */
char *store_find_server(const char *root);
