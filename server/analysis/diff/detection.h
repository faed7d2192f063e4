// How many rounds of two commands it takes to find a change in their elapsed and CPU time.
#pragma once

#include "analysis/diff/measures.h"

enum { TIMED_MEASURES = MEASURE_CPU + 1 };

/** Start with `change` and `watches`. */
struct detection {
    double change; // As a fraction of the base.
    bool watches[TIMED_MEASURES];
    VEC(double) times[TIMED_MEASURES][SIDE_COUNT];
};

/** A time that is not known is 0. The functions below want whole rounds. */
void detection_add_run(struct detection *detection, enum side side, int64_t elapsed_ns,
                       int64_t cpu_ns);
/** On each side; no fewer than have been made. */
size_t detection_runs_needed(const struct detection *detection);
/** Whether the runs were enough, as a sentence to free. `limit` is what ended them, if they were
 * not. */
ALLOCATES char *detection_describe(const struct detection *detection, const char *limit);
void detection_deinit(struct detection *detection);
