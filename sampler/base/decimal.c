#include "fireside/base/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_EXPONENT = 100000, MAX_WIDE_POWER = 38 };

/** Digits that no longer fit are dropped. `step` is what a digit that fits adds to the exponent. */
static inline size_t take_digits(struct slice *text, struct decimal *number, int step)
{
    size_t count = 0;
    for (bool fits = !number->exponent; count < text->length && char_is_digit(text->at[count]);
         count++) {
        uint64_t longer = 0;
        fits = fits && !__builtin_mul_overflow(number->digits, 10, &longer) &&
               !__builtin_add_overflow(longer, text->at[count] - '0', &longer);
        if (fits)
            number->digits = longer;
        if (abs(number->exponent) < MAX_EXPONENT)
            number->exponent += step + !fits;
    }
    *text = slice_skip(*text, count);
    return count;
}

bool decimal_take(struct slice *text, struct decimal *out)
{
    struct slice rest = *text;
    struct decimal number = { 0 }, power = { 0 };
    size_t count = take_digits(&rest, &number, 0);
    if (slice_take_prefix(&rest, "."))
        count += take_digits(&rest, &number, -1);
    if (!count)
        return false;
    *text = rest;
    if (slice_take_prefix(&rest, "e") || slice_take_prefix(&rest, "E")) {
        int sign = !slice_take_prefix(&rest, "+") && slice_take_prefix(&rest, "-") ? -1 : 1;
        if (take_digits(&rest, &power, 0))
            *text = rest;
        number.exponent += sign * (int)MIN(power.digits, (uint64_t)MAX_EXPONENT);
    }
    *out = number;
    return true;
}

bool decimal_times(struct decimal number, int64_t factor, int64_t *value)
{
    uint64_t limit = (uint64_t)INT64_MAX + number.is_negative;
    unsigned __int128 size = (unsigned __int128)number.digits * (uint64_t)factor, divisor = 1;
    for (int i = 0; i < number.exponent && size && size <= limit; i++)
        size *= 10;
    for (int i = 0; i < MIN(-number.exponent, MAX_WIDE_POWER); i++)
        divisor *= 10;
    if (divisor > 1)
        size = -number.exponent > MAX_WIDE_POWER ? 0 : (size + divisor / 2) / divisor;
    if (size > limit)
        return false;
    *value = (int64_t)(number.is_negative ? -size : size);
    return true;
}

uint64_t decimal_bits(struct decimal number)
{
    int64_t value;
    return decimal_times(number, 1, &value) ? (uint64_t)value : number.digits;
}

int decimal_places(struct decimal number)
{
    int places = number.digits ? -number.exponent : 0;
    for (; places > 0 && number.digits % 10 == 0; places--)
        number.digits /= 10;
    return MAX(places, 0);
}

double decimal_to_double(struct decimal number)
{
    // Where both operands are exact, one division rounds correctly.
    static const double powers[] = { 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9 };
    if (number.digits >> DBL_MANT_DIG == 0 && (size_t)-number.exponent < COUNT_OF(powers))
        return (number.is_negative ? -1.0 : 1.0) * (double)number.digits / powers[-number.exponent];
    char text[48]; // With no point in it, no locale can read it differently.
    snprintf(text, sizeof text, "%s%" PRIu64 "e%d", number.is_negative ? "-" : "", number.digits,
             number.exponent);
    return strtod(text, NULL);
}

int64_t power_of_ten(uint32_t exponent)
{
    int64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
}
