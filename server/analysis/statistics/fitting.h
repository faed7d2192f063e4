// What the parts of the statistics share. Users want statistics.h.
#pragma once

#include <math.h>

#include "analysis/statistics/noise.h"

// One run a side shows neither drift nor jitter, so these relative deviations are assumed.
#define ASSUMED_DRIFT 0.07
#define ASSUMED_JITTER 0.05

// The chances of a false alarm, which add up to under 5%: about the metric's total, and about any
// member of a family of costs. measures.c has the rest.
#define WHOLE_ALPHA 0.008
#define FAMILY_ALPHA 0.015

/** A run never counts as less than this fraction of its side's mean. */
#define LEAST_SLOWDOWN 0.1

static inline double square(double x)
{
    return x * x;
}

/** The level's `sampling` for a cost with this mean: it is never surer than to one sample a run. */
static inline double sampling_part(const struct jitter_level *level, double mean, double per_sample)
{
    return mean <= per_sample ? 1 : MAX(level->sampling, per_sample / mean);
}

/** Widens the bounds to take in centre ± margin, and gives the verdict that follows from them. */
static inline void change_include(struct change *change, double centre, double margin)
{
    change->low = fmin(change->low, fmax(centre - margin, -change->base)); // No cost is negative.
    change->high = fmax(change->high, centre + margin);
    change->verdict = (change->low > 0) - (change->high < 0);
}

/** A row with each run's drift taken out. */
struct summary {
    double mean[SIDE_COUNT];
    double squares[SIDE_COUNT];    // Of the runs' distances from that mean.
    double per_sample[SIDE_COUNT]; // The value of one of its samples.
};

struct summary summary_of(const struct noise_model *model, const struct reading *row);
/** The summary as it would be if the new side had run `slowdown` times faster. */
struct summary summary_at_slowdown(struct summary summary, double slowdown);

/** The variance of the difference of the means is sampling + jitter² × scale. */
struct difference_variance {
    double sampling, scale;
};
struct difference_variance summary_variance(const struct design *design,
                                            const struct summary *summary);

/** Sorts the values. The median of none is 0. */
double median_of(double *values, size_t count);

/** The heaviest rows, heaviest first: the rest say next to nothing about drift or jitter. */
struct heavy_rows {
    struct reading **rows;
    size_t count;
};

/** How much a cost with this mean counts towards an estimate of a run's drift. */
double drift_weight(double mean, double per_sample);
void drift_fit(struct noise_model *model, const struct heavy_rows *heavy);
void shift_fit(struct noise_model *model, const struct heavy_rows *heavy);

void jitter_assume(struct noise_model *model, double jitter);
/** From the spread of each side's runs. */
void jitter_fit(struct noise_model *model, const struct heavy_rows *heavy);
/** With one run a side: how far the typical function moved, if more than was assumed. */
void jitter_fit_unrepeated(struct noise_model *model, const struct heavy_rows *heavy);
/** The probability of each of the model's levels of jitter, given this cost's runs. */
void jitter_posterior(const struct noise_model *model, const struct summary *summary,
                      double posterior[JITTER_LEVELS]);
