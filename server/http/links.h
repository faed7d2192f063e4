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

/** A link taken apart. The slices lie in `text`. */
struct link_parts {
    char *text;
    struct slice site;    // With no slash at the end.
    struct slice ids;     // "ID,...": a profile, or the base of a diff.
    struct slice new_ids; // Empty unless it is a diff of two different sides.
    bool is_filtered;     // Its view leaves out or reshapes samples.
};
/** False unless it is the URL of a profile's page, entry or bytes, or of a diff's page. */
bool link_parse(const char *url, struct link_parts *out);
void link_parts_deinit(struct link_parts *parts);
DEFINE_AUTO_IN_PLACE(struct link_parts, link_parts_deinit)
