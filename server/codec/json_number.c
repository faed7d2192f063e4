#include "codec/json_number.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool json_number_scale(struct json_number number, int power, int64_t *value)
{
    uint64_t size = number.digits;
    for (power += number.exponent; size && power > 0; power--)
        if (__builtin_mul_overflow(size, 10, &size))
            return false;
    for (; size && power < 0; power++)
        size = size / 10 + (power == -1 && size % 10 >= 5);
    if (size > (uint64_t)INT64_MAX + number.is_negative)
        return false;
    *value = (int64_t)(number.is_negative ? -size : size);
    return true;
}

uint64_t json_number_bits(struct json_number number)
{
    int64_t value;
    return json_number_scale(number, 0, &value) ? (uint64_t)value : number.digits;
}

int json_number_places(struct json_number number)
{
    int places = number.digits ? -number.exponent : 0;
    for (; places > 0 && number.digits % 10 == 0; places--)
        number.digits /= 10;
    return MAX(places, 0);
}

double json_number_to_double(struct json_number number)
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
