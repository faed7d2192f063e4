// Finds what someone may have meant by a name that does not exist.
#pragma once

#include "fireside/base/memory.h"

enum { SPELLER_MAX = 3, SPELLER_EXAMPLES = 5 };

/** Start with `{ .typed = name }`. It borrows the names that it is offered. */
struct speller {
    const char *typed;
    size_t count;
    const char *nearest[SPELLER_MAX]; // Best first.
    size_t distance[SPELLER_MAX];
    size_t example_count;
    const char *examples[SPELLER_EXAMPLES + 1]; // The first distinct names offered.
};

/** Keeps the name if it is a few slips away from what was typed, or contains it. */
void speller_offer(struct speller *speller, const char *name);
/** "; did you mean 'a' or 'b'?", or "" if nothing was near. The caller frees it. */
ALLOCATES char *speller_hint(const struct speller *speller);
/** The same, but if nothing was near, "; it has 'a', 'b'". */
ALLOCATES char *speller_hint_or_list(const struct speller *speller);
