// Blobs as files: blobs/ab/abcdef...
#pragma once

#include "store/blobs.h"

extern const struct blobs_kind local_blobs;

/** While the hold lasts, no blob of the store is removed. */
MUST_USE struct error *local_blobs_hold(const char *root, struct blob_hold *hold);

// These are for a folder that no server uses, such as a backup.
MUST_USE struct error *local_blobs_write(const char *root, const char *digest,
                                         struct temp_file *file);
/** `used` is sorted. */
MUST_USE struct error *local_blobs_remove_unused(const char *root, const string_list *used);
