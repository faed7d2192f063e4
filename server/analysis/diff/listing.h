// A function's source lines on both sides, lined up by their text, since an edit moves the numbers.
#pragma once

#include "analysis/diff/comparison.h"

struct listing_line {
    const char *file, *text; // The profiles' own; `text` may be null.
    uint32_t line;           // On the new side, if it is there.
    enum presence presence;  // Which sides' listings have it.
    struct change cost[COST_KIND_COUNT];
};
typedef VEC(struct listing_line) listing_lines;

/** `marks` has a byte for each matched subject. */
void listing_create(const struct comparison *comparison, const uint8_t *marks, listing_lines *out);
