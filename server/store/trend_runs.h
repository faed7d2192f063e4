// The stored profiles that match a filter, as the runs of a trend.
#pragma once

#include "analysis/trend/series.h"
#include "store/store.h"

enum { MAX_TREND_RUNS = 5000 };

struct trend_runs {
    VEC(struct trend_run) runs; // At most the newest MAX_TREND_RUNS.
    string_list warnings;       // About profiles that could not be used as they are.
    string_list strings;        // Private: what the runs borrow.
};

/**
 * Opens no profile, but for those that an earlier release stored, each of them once ever. When that
 * takes too long the answer is ERROR_UNAVAILABLE, and the next call goes on from there.
 */
MUST_USE struct error *trend_runs_load(struct store *store, struct entry_filter filter,
                                       struct trend_runs *out);
void trend_runs_deinit(struct trend_runs *runs);
DEFINE_AUTO_IN_PLACE(struct trend_runs, trend_runs_deinit)
