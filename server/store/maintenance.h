// Verifying a store, backing it up and copying it to a shared one. All are safe while servers use
// the store, and change nothing in it.
#pragma once

#include "store/backend.h"

/** Its callbacks are all required. */
struct maintenance_watcher {
    void (*progress)(size_t files_done, size_t file_count);
    /** A sentence about a profile that is damaged, or cannot be copied. The work goes on. */
    void (*problem)(const char *sentence);
};

struct maintenance_counts {
    int64_t profiles, services, files, damaged_files;
    int64_t windows_left;                 // By a migration.
    int64_t copied_files;                 // By a backup or a migration.
    struct unused_blobs unused;           // Found by a check.
    int64_t outcomes[COPY_OUTCOME_COUNT]; // Of a migration's profiles, with those in the trash.
};

/** "5 profiles", or "5 profiles and the windows of 2 services". The caller frees it. */
ALLOCATES char *maintenance_describe_contents(const struct maintenance_counts *counts);
/** Checks the catalogue, and every stored file against its digest. */
MUST_USE struct error *store_verify(const struct store_location *location,
                                    struct maintenance_watcher watcher,
                                    struct maintenance_counts *out);
/**
 * Makes `destination` a local store that holds what the store did at one moment. It must be new,
 * empty or an earlier backup, which stays usable throughout and gains only the files that it lacks.
 */
MUST_USE struct error *store_back_up(const struct store_location *location, const char *destination,
                                     struct maintenance_watcher watcher,
                                     struct maintenance_counts *out);
/** Copies the local store in the location's folder to its database and bucket, but for what is
 * there. */
MUST_USE struct error *store_migrate(const struct store_location *location,
                                     struct maintenance_watcher watcher,
                                     struct maintenance_counts *out);
