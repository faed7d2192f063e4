// Chooses what to compare: one metric from each run, and how to bring them to one unit.
#pragma once

#include "analysis/diff/statistics.h"
#include "fireside/base/units.h"
#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

struct measure {
    const char *name, *unit; // Static, or borrowed from the profiles.
    enum noise_kind noise;
    struct run_metric {
        metric_id metric;
        double factor; // What a weight of 1 is, in the unit.
    } * runs;
};

/**
 * `wanted` may be null. The same two-sided profile on both sides gives its two columns. Doubts are
 * added to `caveats` as sentences; runs with nothing in common are ERROR_USAGE.
 */
MUST_USE struct error *measure_choose(const struct design *design, struct profile *const *runs,
                                      const char *wanted, string_list *caveats,
                                      struct measure *out);
void measure_deinit(struct measure *measure);

/** For people: "2.86 s", "1,204", "12.4". With `plus`, a gain has its sign too. */
struct formatted measure_format(const struct measure *measure, double value, bool plus);
