// Copies a profile table by table, for a caller that changes one aspect of it.
#pragma once

#include "fireside/profile/builder.h"
#include "fireside/profile/schema.h"

struct rewrite {
    unsigned left_out; // A bit for each `enum table_id` that stays empty.
    /** Optional: what a string in that column becomes, for the copier to free. */
    char *(*edit)(void *context, enum table_id table, const char *column, const char *text);
    void *context;
};

/**
 * A builder that holds the copy, with an empty header. Rows keep their numbers, but for strings:
 * those that nothing uses are left behind. Rows added later are not matched with the copied ones.
 */
ALLOCATES struct builder *rewrite_begin(const struct profile *from, const struct rewrite *rewrite);
/** Replaces the profile with a copy that has no source or assembly, if it has any. */
MUST_USE struct error *profile_drop_code(struct profile **profile);
