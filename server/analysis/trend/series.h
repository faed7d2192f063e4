// Sorts runs into series: one for each benchmark and metric, with a point for each commit, in
// commit order. Everything here borrows from the runs.
#pragma once

#include "analysis/trend/run_costs.h"

struct trend_run {
    const char *id, *name;
    int64_t measured_ms;
    size_t age; // How many were stored after it, which orders those measured at one moment.
    struct run_costs costs; // With the commit and its time as the labels give them, if they do.
};

struct trend_point {
    const struct trend_run **runs; // The sound ones first.
    size_t run_count, sound_count;
    double value; // The mean total of the sound runs, if there are any.
};

/** What puts the points in order. */
enum series_order {
    BY_COMMIT_TIME,
    BY_BUILD_NUMBER,   // No commit has a time, and each is a number.
    BY_FIRST_MEASURED, // Some commit has no time, and stands where its first run does.
};

struct series {
    const struct trend_run *latest; // Has its name, metric, unit and mode.
    bool has_own_arguments;         // Others of its name differ from it by the program's arguments.
    bool usually_fails;             // So an exit status other than 0 is no flaw.
    enum series_order order;
    VEC(struct trend_point) points;
};

struct series_list {
    VEC(struct series) series; // By name, and then the most recently measured first.
    const struct trend_run **sorted;
};

void series_list_create(const struct trend_run *runs, size_t count, struct series_list *out);
void series_list_deinit(struct series_list *list);
DEFINE_AUTO_IN_PLACE(struct series_list, series_list_deinit)

/** Why the run is left out of its point, or FLAW_NONE. */
enum run_flaw series_flaw(const struct series *series, const struct trend_run *run);
