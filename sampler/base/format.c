// Quantities as people read them. web/model/format.js words them alike.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "fireside/base/units.h"

struct step {
    const char *name;
    double size, least; // It is used from `least` times its size up.
};
#define NEARLY_ONE 0.9995

struct formatted format_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct formatted out = { "" };
    for (int i = 0, to = 0; i < length; i++) {
        if (i && digits[i - 1] != '-' && (length - i) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[i];
    }
    return out;
}

static struct formatted format_significant(double value)
{
    if (fabs(value) >= 99.95 && fabs(value) < 0x1p62)
        return format_count(llround(value));
    struct formatted out;
    snprintf(out.text, sizeof out.text, "%#.3g", value);
    return out;
}

struct formatted format_number(double value)
{
    return value == trunc(value) && fabs(value) < 100 ? format_count((int64_t)value)
                                                      : format_significant(value);
}

/** In the largest of `steps`, smallest first, that the value reaches. */
static struct formatted format_scaled(double value, const struct step *steps, size_t count)
{
    size_t i = 0;
    while (i + 1 < count && fabs(value) >= steps[i + 1].size * steps[i + 1].least)
        i++;
    struct formatted out,
        number = i ? format_significant(value / steps[i].size) : format_number(value);
    snprintf(out.text, sizeof out.text, "%.40s %.4s", number.text, steps[i].name);
    return out;
}

struct formatted format_duration(double ns)
{
    static const struct step steps[] = {
        { "ns", 1, 0 },           { "µs", 1e3, NEARLY_ONE }, { "ms", 1e6, NEARLY_ONE },
        { "s", 1e9, NEARLY_ONE }, { "min", 60e9, 2 },        { "h", 3600e9, 2 }
    };
    return ns == 0 ? (struct formatted){ "0 s" } : format_scaled(ns, steps, COUNT_OF(steps));
}

struct formatted format_bytes(double bytes)
{
    static const struct step steps[] = { { "B", 1, 0 },
                                         { "KiB", 0x1p10, NEARLY_ONE },
                                         { "MiB", 0x1p20, NEARLY_ONE },
                                         { "GiB", 0x1p30, NEARLY_ONE },
                                         { "TiB", 0x1p40, NEARLY_ONE } };
    return format_scaled(bytes, steps, COUNT_OF(steps));
}
