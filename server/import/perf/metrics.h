// The metrics of `perf script`'s events. "samples" counts the records of the first event. Each
// event also has a metric under its own name: the sum of its periods, or else of its records. The
// default is "samples" only if all of the first event's periods are the same.
#pragma once

#include "import/perf/script_line.h"

struct perf_event {
    string_id name;
    metric_id records, periods; // The second may be METRIC_NONE.
};

/** Start with `{ .builder = builder }`. */
struct perf_events {
    struct builder *builder;
    size_t count;
    struct perf_event at[PROFILE_MAX_METRICS];
    bool has_overflowed;
    int64_t first_period; // Of the first event, or -1 once its periods have differed.
};

/** Finds or adds the heading's event. */
struct perf_event perf_events_find(struct perf_events *events, const struct perf_heading *heading);
void perf_events_finish(struct perf_events *events);
