// The runs of a comparison, and the model of their noise, as data.
#pragma once

#include "fireside/base/memory.h"

enum side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

/** What one run measured of one thing. A row is one for each run: the base's, then the new. */
struct reading {
    double value;
    double samples;  // Behind the value; 0 if there were none or it is not known.
    double variance; // Of the value, where the recorder has worked that out itself; otherwise 0.
};

enum noise_kind {
    NOISE_SAMPLED, // The number of samples is known.
    NOISE_EXACT,   // Counted in full, or but for each reading's `variance`.
    NOISE_HIDDEN,  // Sampled, but nothing says how many times.
};

struct design {
    size_t runs[SIDE_COUNT]; // At least one each.
    enum noise_kind noise;
    bool by_share;     // The runs were scaled to one total, so the total says nothing.
    bool is_paired;    // The sides have as many runs, and took turns.
    double min_effect; // A change under this fraction of a cost is never reported.
};

#define DEFAULT_MIN_EFFECT 0.02
/** With exact counts, a change must also exceed this fraction of the minimum effect on the whole.
 */
#define EXACT_FLOOR 0.1

static inline size_t design_run_count(const struct design *design)
{
    return design->runs[SIDE_BASE] + design->runs[SIDE_NEW];
}

static inline enum side design_side(const struct design *design, size_t run)
{
    return run < design->runs[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
}

/** Whether some side has several runs, so that they show how much runs differ. */
static inline bool design_is_repeated(const struct design *design)
{
    return design_run_count(design) > SIDE_COUNT;
}

static inline bool design_knows_noise(const struct design *design)
{
    return design->noise != NOISE_HIDDEN || design_is_repeated(design);
}

enum { JITTER_LEVELS = 24 };

/** One answer to how much a cost varies by itself from run to run. */
struct jitter_level {
    double jitter; // Its relative deviation, beyond sampling and drift.
    // The part of a random count's variance that sampling adds. A steady clock counts one long
    // stretch of work almost exactly, so this may be well under 1.
    double sampling;
};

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

struct noise_model {
    struct design design;
    double base_total;
    double per_sample[SIDE_COUNT]; // The value of one sample.

    // Drift slows or speeds a whole run.
    double *drift;          // Each run's slowdown, against the mean of its side.
    double drift_precision; // 1 / the variance of one such estimate.
    double shift; // The new side's slowdown against the base, as far as drift explains it.
    double shift_variance;
    bool shift_is_real; // The sides differ in slowdown by more than their runs do.

    struct jitter_level levels[JITTER_LEVELS];
    double jitter_prior[JITTER_LEVELS]; // How common each level is among the functions.
    size_t jitter_count;
    double typical_jitter;
};
