// Finds where a sequence of noisy levels steps. It is pure arithmetic; the method is in
// docs/trends.md.
#pragma once

#include "fireside/base/vec.h"

/** The runs of one commit, on a scale where noise does not depend on the level. */
struct level {
    double mean;
    double squares; // Of the runs' distances from the mean.
    size_t runs;    // At least one.
};

/** What is known of one run's noise before the sequence is seen. */
struct step_noise {
    double assumed_variance; // Stands in until the sequence is long enough to show its own.
    double least_variance;
};

/** The level differs between [first, at) and [at, end). */
struct step {
    size_t first, at, end;
    double size;   // The second mean less the first.
    double margin; // A smaller size could have been noise.
};
typedef VEC(struct step) step_list;

/** Appends the steps in order. A flat sequence gets one with a chance of about `alpha`. */
void steps_find(const struct level *levels, size_t count, struct step_noise noise, double alpha,
                step_list *out);
