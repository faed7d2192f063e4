// Verifying a store and backing it up. Both are safe while servers use it, and change nothing in
// it.
#pragma once

#include "fireside/base/error.h"

/** Its callbacks are all required. */
struct maintenance_watcher {
    void (*progress)(size_t files_done, size_t file_count);
    /** A sentence about a stored file that is missing or damaged. The work goes on. */
    void (*problem)(const char *sentence);
};

struct maintenance_counts {
    int64_t profiles, files, damaged_files;
    int64_t copied_files; // By a backup.
    int64_t unused_files; // Found by a check; no entry refers to them.
};

/** Checks the catalogue, and every stored file against its digest. */
MUST_USE struct error *store_verify(const char *root, struct maintenance_watcher watcher,
                                    struct maintenance_counts *out);
/**
 * Makes `destination` a store that holds what `root` did at one moment. It must be new, empty or an
 * earlier backup, which stays usable throughout and gains only the files that it lacks.
 */
MUST_USE struct error *store_back_up(const char *root, const char *destination,
                                     struct maintenance_watcher watcher,
                                     struct maintenance_counts *out);
