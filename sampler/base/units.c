#include "fireside/base/units.h"

#include <math.h>
#include <strings.h>
#include <time.h>

struct unit {
    const char *name;
    double size;
};

int64_t clock_read_ns(clockid_t clock)
{
    struct timespec time = { 0 };
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static bool parse_scaled(struct slice text, const struct unit *units, size_t count, int64_t *out)
{
    text = slice_trim(text);
    uint64_t whole = 0;
    bool has_digits = slice_take_decimal(&text, &whole);
    long double value = whole, place = 1;
    if (slice_take_prefix(&text, "."))
        for (; text.length && char_is_digit(*text.at); text = slice_skip(text, 1)) {
            value += (*text.at - '0') * (place /= 10);
            has_digits = true;
        }
    text = slice_trim(text);
    for (size_t i = 0; has_digits && i < count; i++) {
        if (strlen(units[i].name) != text.length ||
            strncasecmp(units[i].name, text.at, text.length) != 0)
            continue;
        value *= units[i].size;
        if (value >= 0x1p62)
            return false;
        *out = llroundl(value);
        return true;
    }
    return false;
}

bool parse_duration(struct slice text, int64_t *ns)
{
    static const struct unit units[] = {
        { "", 1e9 },  { "ns", 1 },     { "us", 1e3 }, { "µs", 1e3 },   { "ms", 1e6 },
        { "s", 1e9 }, { "min", 60e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 },
    };
    return parse_scaled(text, units, COUNT_OF(units), ns);
}

bool parse_bytes(struct slice text, int64_t *bytes)
{
    static const struct unit units[] = {
        { "", 1 },         { "B", 1 },        { "K", 0x1p10 },   { "KB", 0x1p10 },
        { "KiB", 0x1p10 }, { "M", 0x1p20 },   { "MB", 0x1p20 },  { "MiB", 0x1p20 },
        { "G", 0x1p30 },   { "GB", 0x1p30 },  { "GiB", 0x1p30 }, { "T", 0x1p40 },
        { "TB", 0x1p40 },  { "TiB", 0x1p40 },
    };
    return parse_scaled(text, units, COUNT_OF(units), bytes);
}

bool parse_integer(struct slice text, int64_t min, int64_t max, int64_t *value)
{
    bool is_negative = slice_take_prefix(&text, "-");
    uint64_t size;
    if (!slice_take_decimal(&text, &size) || text.length || size > INT64_MAX)
        return false;
    int64_t number = is_negative ? -(int64_t)size : (int64_t)size;
    if (number < min || number > max)
        return false;
    *value = number;
    return true;
}
