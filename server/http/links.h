// The paths of pages, and the ids in them.
#pragma once

#include "store/catalogue.h"

enum { MAX_RUNS = 100 }; // On each side of a diff.

/** "/p/ID", or for a profile that holds both sides of a diff "/diff/ID/ID". The caller frees it. */
ALLOCATES char *link_to_entry(const struct entry *entry);
/** "/diff/ID,.../ID,...". The caller frees it. */
ALLOCATES char *link_to_diff(const string_list *base_ids, const string_list *new_ids);
/** Appends the entries of "ID,...". */
MUST_USE struct error *link_entries(struct catalogue *catalogue, const char *ids,
                                    struct entry_list *out);
