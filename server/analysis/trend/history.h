// A series as a table: the self cost of its heavier functions in each of its sound runs, and how
// fast the machine was in each run.
#pragma once

#include "analysis/trend/series.h"

struct history_function {
    struct slice name, display;
    double peak_share; // Its largest share of any run.
    double mean;
    double *self; // For each run.
};

/** A point that has sound runs: those from `first_run` up to the next commit's. */
struct history_commit {
    size_t point, first_run;
};

struct history {
    size_t commit_count, run_count;
    struct history_commit *commits; // And one more, to end the last.
    double *total;                  // For each run.
    double *slowdown;               // For each run: what all its functions have in common, about 1.
    VEC(struct history_function) functions; // The heaviest first.

    enum noise_kind noise;
    double grain;    // The value of one sample, or where there are none a cost too small to matter.
    double unlisted; // A cost of 0 may have been as much as this.
    size_t steady_count; // How many of the functions the slowdown was taken from.
};

/** A change smaller than this share of the whole run is never reported. */
#define LEAST_SHARE (EXACT_FLOOR * DEFAULT_MIN_EFFECT)

void history_create(const struct series *series, struct history *out);
void history_deinit(struct history *history);
DEFINE_AUTO_IN_PLACE(struct history, history_deinit)

/** The mean of a cost for each run over the runs of the commits from `first` up to `end`. */
double history_mean(const struct history *history, const double *costs, size_t first, size_t end);
