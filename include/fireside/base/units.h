// The clock, and quantities as people read and type them.
#pragma once

#include <sys/types.h>

#include "fireside/base/slice.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

/** 0 if it cannot be read, as when its process has gone. */
int64_t clock_read_ns(clockid_t clock);
/** CLOCK_MONOTONIC. */
int64_t clock_now_ns(void);

/** Short text returned by value: `printf("%s", format_count(n).text)`. */
struct formatted {
    char text[48];
};

struct formatted format_count(int64_t count); // 12,361
struct formatted format_number(double value); // 12,361, 3.75: whole, or to three figures
struct formatted format_duration(double ns);  // 2.86 s, 412 ms
struct formatted format_bytes(double bytes);  // 1.50 MiB

/** The nanoseconds in "ms", "µs" or "seconds", and the bytes in "K" or "MiB", in any case; or 0. */
int64_t time_unit_ns(struct slice name);
int64_t byte_unit_size(struct slice name);
/** "1.5" (seconds), "250ms", "2m", "12h", "90d". False unless all of it is one, and not negative.
 */
bool parse_duration(struct slice text, int64_t *ns);
/** "4096", "64K", "1.5GiB"; the multiples are 1024. */
bool parse_bytes(struct slice text, int64_t *bytes);
/** False, with `*value` untouched, unless all of it is a whole number within the bounds. */
bool parse_integer(struct slice text, int64_t min, int64_t max, int64_t *value);
