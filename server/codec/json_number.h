// Numbers as they were written. A double would lose the last digits of a timestamp in nanoseconds,
// and would make 0.001 seconds something other than a millisecond.
#pragma once

#include "fireside/base/memory.h"

/** digits * 10^exponent. It holds at least the first 19 digits. */
struct json_number {
    uint64_t digits;
    int32_t exponent;
    bool is_negative;
};

/** The number times 10^power, rounded. False, with `*value` untouched, if that does not fit. */
bool json_number_scale(struct json_number number, int power, int64_t *value);
/** A whole number as 64 bits, whether it was written signed or unsigned. */
uint64_t json_number_bits(struct json_number number);
/** How many digits follow the point, not counting zeros at the end. */
int json_number_places(struct json_number number);
double json_number_to_double(struct json_number number);
