// Chooses what to compare: one metric from each run, and how to bring them to one unit.
#pragma once

#include "analysis/statistics/noise.h"
#include "fireside/base/units.h"
#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

/** What a metric's numbers are, which decides the words for them. */
enum time_kind {
    NOT_TIME,
    SAMPLED_TIME, // Of a tool that does not say which clock it followed.
    CPU_TIME,
    THREAD_TIME, // Wall-clock time, summed over the threads.
};

struct diff_metric {
    const char *name, *unit; // Static, or borrowed from the profiles.
    const char *noun;        // "CPU time", "thread time", "samples" or the name.
    enum time_kind time;
    enum noise_kind noise;
    bool has_errors; // Its readings have variances.
    struct run_metric {
        metric_id metric;
        double factor; // What a weight of 1 is, in the unit.
    } * runs;
};

/**
 * `wanted` may be null. The same two-sided profile on both sides gives its two columns. Doubts are
 * added to `caveats` as sentences; runs with nothing in common are ERROR_USAGE.
 */
MUST_USE struct error *diff_metric_choose(const struct design *design, struct profile *const *runs,
                                          const char *wanted, string_list *caveats,
                                          struct diff_metric *out);
void diff_metric_deinit(struct diff_metric *metric);
