// Debug files that were pushed to a store, and the names that they give its profiles. Only an
// importing child reads them. Any thread may call it.
#pragma once

#include "store/open_index.h"

/** Checks a debug file that was written, and keeps it. The caller frees `*build_id`. */
MUST_USE struct error *symbols_add(const struct indexes *indexes, struct blob_writer *bytes,
                                   struct import_watcher watcher, char **build_id);

/**
 * Replaces a profile that is mapped from the index of `content` with its named form, if the store
 * has debug files for its modules. If they cannot be used, that form has a warning and no new
 * names.
 */
MUST_USE struct error *symbols_apply(const struct indexes *indexes, const struct content *content,
                                     struct profile **profile);

/** Whether the store has a debug file for any module of the profile. */
MUST_USE struct error *symbols_cover(const struct indexes *indexes, const struct profile *profile,
                                     bool *out);

/** Whether the store has a debug file for a module that the summary says lacks names. */
MUST_USE struct error *symbols_would_help(const struct indexes *indexes, const json_t *summary,
                                          bool *out);
