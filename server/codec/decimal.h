// Numbers as they were written. A double would lose the last digits of a timestamp in nanoseconds,
// and would make 0.001 seconds something other than a millisecond.
#pragma once

#include "fireside/base/memory.h"

/** digits * 10^exponent. It holds at least the first 19 digits. */
struct decimal {
    uint64_t digits;
    int32_t exponent;
    bool is_negative;
};

/** The number times 10^power, rounded. False, with `*value` untouched, if that does not fit. */
bool decimal_scale(struct decimal number, int power, int64_t *value);
/** How many digits follow the point, not counting zeros at the end. */
int decimal_places(struct decimal number);
double decimal_to_double(struct decimal number);
