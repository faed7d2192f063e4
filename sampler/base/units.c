#include "fireside/base/units.h"

#include <strings.h>
#include <time.h>

#include "fireside/base/decimal.h"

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

static bool is_named(struct slice name, const char *names)
{
    for (struct slice rest = slice_of(names); name.length && rest.length;) {
        struct slice word = slice_take_word(&rest);
        if (word.length == name.length && strncasecmp(word.at, name.at, name.length) == 0)
            return true;
    }
    return false;
}

int64_t time_unit_ns(struct slice name)
{
    // Micro is spelled with the micro sign, with mu, and in Latin-1.
    static const struct unit units[] = {
        { "ms msec millisecond milliseconds", 1e6 },
        { "s sec second seconds", 1e9 },
        { "us \u00b5s \u03bcs \xb5s usec microsecond microseconds", 1e3 },
        { "ns nsec nanosecond nanoseconds", 1 },
        { "min m", 60e9 },
        { "h hr", 3600e9 },
        { "d", 86400e9 },
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_named(name, units[i].name))
            return (int64_t)units[i].size;
    return 0;
}

int64_t byte_unit_size(struct slice name)
{
    static const char *const units[] = { "B byte bytes", "K KB KiB kbyte kbytes kilobyte kilobytes",
                                         "M MB MiB mbyte mbytes megabyte megabytes",
                                         "G GB GiB gbyte gbytes gigabyte gigabytes",
                                         "T TB TiB tbyte tbytes terabyte terabytes" };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_named(name, units[i]))
            return INT64_C(1) << 10 * i;
    return 0;
}

static bool parse_scaled(struct slice text, int64_t (*unit_size)(struct slice), int64_t bare_size,
                         int64_t *out)
{
    struct decimal number;
    text = slice_trim(text);
    if (!decimal_take(&text, &number))
        return false;
    int64_t size = text.length ? unit_size(slice_trim(text)) : bare_size, value;
    if (!size || !decimal_times(number, size, &value) || value >> 62)
        return false;
    *out = value;
    return true;
}

bool parse_duration(struct slice text, int64_t *ns)
{
    return parse_scaled(text, time_unit_ns, NS_PER_SECOND, ns);
}

bool parse_bytes(struct slice text, int64_t *bytes)
{
    return parse_scaled(text, byte_unit_size, 1, bytes);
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
