// Numbers as they were written. A double would lose the last digits of a timestamp in nanoseconds,
// and would make 0.001 seconds something other than a millisecond.
#pragma once

#include "fireside/base/slice.h"

/** digits * 10^exponent. It holds at least the first 19 digits. */
struct decimal {
    uint64_t digits;
    int32_t exponent;
    bool is_negative;
};

/** Removes a leading "12", "1.5", ".5" or "1.5e+06", which has no sign. False if there is none. */
bool decimal_take(struct slice *text, struct decimal *out);
/** The number times `factor`, rounded. False, with `*value` untouched, if that does not fit. */
bool decimal_times(struct decimal number, int64_t factor, int64_t *value);
/** A whole number as 64 bits, whether it was written signed or unsigned. */
uint64_t decimal_bits(struct decimal number);
/** How many digits follow the point, not counting zeros at the end. */
int decimal_places(struct decimal number);
double decimal_to_double(struct decimal number);
/** 10^exponent, up to 10^18. */
int64_t power_of_ten(uint32_t exponent);
