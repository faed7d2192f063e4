// Tells a change from noise. It is pure arithmetic, and knows nothing of profiles; the method is in
// docs/comparing.md. A model is fitted once to the self costs of all functions, and then judges any
// one cost (a function, a box, a line) without regard to which others are judged.
#pragma once

#include "analysis/statistics/readings.h"

/** The rows are costs that do not overlap and add up to the whole run. */
void noise_model_fit(const struct design *design, const struct readings *rows,
                     struct noise_model *out);
void noise_model_deinit(struct noise_model *model);
DEFINE_AUTO_IN_PLACE(struct noise_model, noise_model_deinit)

/** "slower", "faster" or "noise". */
const char *verdict_name(enum verdict verdict);
/** The order of every list of changes: those beyond noise, then the rest, the largest first. */
int change_compare(const struct change *a, const struct change *b);
/** Just the means, with unknown bounds. */
struct change change_unjudged(const struct design *design, const struct reading *row);
/**
 * Judges one of a family of costs. `family` is the sum of base + new over all its members, which
 * share one chance of a false alarm in proportion to their size.
 */
struct change change_judge(const struct noise_model *model, const struct reading *row,
                           double family);
/** Judges the runs' totals, from which no drift can be taken out. */
struct change change_judge_whole(const struct noise_model *model, const struct reading *row);

/** How to judge a figure of a whole run. */
struct total_test {
    double alpha;        // The chance of a false alarm.
    double least_change; // A smaller one is noise, as is one under the design's minimum effect.
    double sampling;     // The variance that sampling adds to the logarithm of new / base.
    bool is_exact;       // One run a side has no noise.
};

/** Judges such a figure, which must have a positive mean on each side. */
struct change change_judge_total(const struct design *design, const struct reading *row,
                                 struct total_test test);

/** What paired runs like these can find, nine times in ten. */
struct sensitivity {
    double smallest;    // The smallest change, as a fraction of the base.
    size_t runs_needed; // On each side, to find the change that was asked for.
};
struct sensitivity sensitivity_of(const struct design *design, const struct reading *row,
                                  double alpha, double change);
