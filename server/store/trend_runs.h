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

/** Whoever asks for a trend pays for it. */
struct trend_budget {
    /** Gives the run_costs_write of a stored profile, to free. */
    struct error *(*summarise)(void *context, const struct content *content, char **costs);
    /** Refuses, if the trend may not take so much more memory. */
    struct error *(*reserve)(void *context, int64_t bytes);
    void *context;
};

/**
 * Opens no profile, but for those that an earlier release stored, each of them once ever. When that
 * takes too long the answer is ERROR_UNAVAILABLE, and the next call goes on from there.
 */
MUST_USE struct error *trend_runs_load(struct store *store, struct entry_filter filter,
                                       struct trend_budget budget, struct trend_runs *out);
void trend_runs_deinit(struct trend_runs *runs);
DEFINE_AUTO_IN_PLACE(struct trend_runs, trend_runs_deinit)
