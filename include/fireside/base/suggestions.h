// Finds what someone may have meant by a name that does not exist.
#pragma once

#include "fireside/base/memory.h"

enum { SUGGESTIONS_MAX = 3, SUGGESTIONS_EXAMPLES = 5 };

/** Start with `{ .typed = name }`. It borrows the names that it is offered. */
struct suggestions {
    const char *typed;
    size_t count;
    const char *nearest[SUGGESTIONS_MAX]; // Best first.
    size_t distance[SUGGESTIONS_MAX];
    size_t example_count;
    const char *examples[SUGGESTIONS_EXAMPLES + 1]; // The first distinct names offered.
};

/** Keeps the name if it is a few slips away from what was typed, or contains it. */
void suggestions_offer(struct suggestions *suggestions, const char *name);
/** "; did you mean 'a' or 'b'?", or "" if nothing was near. The caller frees it. */
ALLOCATES char *suggestions_hint(const struct suggestions *suggestions);
/** The same, but if nothing was near, "; it has 'a', 'b'". */
ALLOCATES char *suggestions_hint_or_list(const struct suggestions *suggestions);
