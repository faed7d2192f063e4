// The commits of a series at which its total, or the self cost of a function, stepped beyond noise.
#pragma once

#include "analysis/statistics/statistics.h"
#include "analysis/trend/series.h"

/** Means over a few commits on each side. */
struct stepped_cost {
    double base, new;
    struct slice name, display; // Of a function.
};

struct trend_change {
    size_t point; // The first after the step.
    enum verdict verdict;
    bool is_of_total; // The total itself stepped beyond noise.
    struct stepped_cost total;
    VEC(struct stepped_cost) functions; // The largest change first.
};
typedef VEC(struct trend_change) trend_changes;

/** In commit order. The names are borrowed from the runs. */
void trend_changes_find(const struct series *series, trend_changes *out);
void trend_changes_deinit(trend_changes *changes);
DEFINE_AUTO_IN_PLACE(trend_changes, trend_changes_deinit)
