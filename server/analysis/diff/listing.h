// A function's source lines, or its instructions, on both sides, lined up by their text, since an
// edit moves the numbers.
#pragma once

#include "analysis/diff/comparison.h"

/** A line or an instruction. What both sides have is given as the new side has it. */
struct listing_row {
    const char *file, *text;   // The profiles' own; `text` may be null.
    uint32_t line[SIDE_COUNT]; // 0 on a side that does not list it.
    uint64_t address;
    subject_id function;    // Of an instruction: the matched subject that owns it.
    enum presence presence; // Which sides' listings have it.
    bool is_edit;           // The other side's code lacks it, and not only its excerpt.
    struct change cost[COST_KIND_COUNT];
    double interest; // The row with the most is the one that changed.
};
typedef VEC(struct listing_row) listing_rows;

/** `marks` has a byte for each matched subject. `instructions` may be null. */
void listing_create(const struct comparison *comparison, const uint8_t *marks, listing_rows *lines,
                    listing_rows *instructions);
