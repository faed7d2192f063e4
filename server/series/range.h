// A choice of a service's windows, and the tests that say whether a record is among them.
#pragma once

#include "series/block.h"

// In seconds. A range that is no longer than the first is read from windows and never roll-ups.
enum { LONGEST_TIMED_RANGE = 1800, LONGEST_CUT_WINDOW = 600 };

/** Strings are owned. */
struct range {
    char *service;
    char *metric;        // Windows that lack it are left out.
    int64_t from, until; // In Unix seconds; a window counts if it starts in between.
    json_t *labels;      // For each key, the list of values of which one must match; "" is none.
    bool cuts_windows;   // Samples that have times count by those instead. For short ranges only.
};
void range_deinit(struct range *range);
DEFINE_AUTO_IN_PLACE(struct range, range_deinit)

/** Takes "KEY=VALUE". */
MUST_USE struct error *range_add_label(struct range *range, const char *pair);
json_t *range_to_json(const struct range *range);
struct range range_from_json(const json_t *json);
/** "shop, host=a, 2026-03-02 14:05:00 to 14:10:00 UTC". The caller frees it. */
ALLOCATES char *range_describe(const struct range *range);
/** `sample`'s labels win over `source`'s. Either may be null. */
bool range_matches(const struct range *range, const json_t *source, const json_t *sample);
/** The label's value by the same rule, or "". */
const char *label_value(const json_t *source, const json_t *sample, const char *key);

/**
 * A window's kind is a JSON object: `metrics`, a list of {name, unit, basis, counts, gauge} where
 * `counts` is a name; `timed`, if its samples have times; and `interval_ns` and `mode` if known.
 * This gives a metric's place in it, or -1.
 */
int kind_find_metric(const json_t *kind, const char *name);
const json_t *kind_metric(const json_t *kind, int place);

/** Walks the records of stored blocks that lie in a range's time and have its metric. */
struct scan {
    const struct range *range;
    struct slice blocks; // Those that have not been opened yet.
    bool with_rows;

    // Of the present record.
    struct block block;
    bool is_new_block; // The record before was of another.
    struct record record;
    struct record_rows rows;
    const json_t *source, *labels, *kind;
    int metric;   // The place of the range's.
    bool matches; // The range's labels.

    struct error *error; // Why scan_next stopped early.

    // Private.
    json_t *parsed;      // By text.
    VEC(json_t *) texts; // Of the block; borrowed from `parsed`.
};

bool scan_next(struct scan *scan);
void scan_deinit(struct scan *scan);
DEFINE_AUTO_IN_PLACE(struct scan, scan_deinit)

/** The time by which the present record counts in the range. */
static inline int64_t scan_time(const struct scan *scan)
{
    return scan->record.start + (scan->range->cuts_windows ? scan->record.second : 0);
}
