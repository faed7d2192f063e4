// Tells a change from noise. It is pure arithmetic, and knows nothing of profiles; the method is in
// docs/comparing.md. A model is fitted once to the self costs of all functions, and then judges any
// one cost (a function, a box, a line) without regard to which others are judged.
#pragma once

#include "analysis/diff/noise.h"

/** `rows` holds `count` costs that do not overlap and add up to the whole run. */
void noise_model_fit(const struct design *design, const struct reading *rows, size_t count,
                     struct noise_model *out);
void noise_model_deinit(struct noise_model *model);
DEFINE_AUTO_IN_PLACE(struct noise_model, noise_model_deinit)

enum verdict { VERDICT_FASTER = -1, VERDICT_NOISE, VERDICT_SLOWER };

struct change {
    double base, new;     // Means per run.
    double low, high;     // Bounds on new - base; NAN if the noise is unknown.
    enum verdict verdict; // Noise exactly when the bounds include zero, or are unknown.
};

static inline double change_amount(const struct change *change)
{
    return change->new - change->base;
}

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
