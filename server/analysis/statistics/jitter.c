// Estimates how much each function varies by itself. A few runs say little about one function, so
// the distribution of jitter over all functions is fitted first and serves as each one's prior
// (empirical Bayes). It has no fixed shape: one erratic function among steady ones is believed.
#include <math.h>

#include "analysis/statistics/fitting.h"
#include "fireside/base/vec.h"

enum { FITTED_ROWS = 200, FITTING_STEPS = 100, LEAST_FUNCTIONS = 7 };

// The levels run from 0.3% to about 180%.
#define LEAST_JITTER 0.003
#define LEVEL_RATIO 1.4
/** That of the levels with less than the usual sampling noise. */
#define STEADY_JITTER 0.02
/** What is expected of any program counts for this many functions. */
#define EXPECTATION_WEIGHT 2.0
/** If most functions moved by more than this between two runs, the code changed. */
#define MOST_INFERRED_JITTER 0.25

static void normalise(double *weights, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i];
    for (size_t i = 0; i < count; i++)
        weights[i] /= sum;
}

/** The likelihood of the runs' spread at each level, up to a common factor. */
static void spread_likelihood(const struct noise_model *model, const struct summary *summary,
                              double likelihood[JITTER_LEVELS])
{
    double logs[JITTER_LEVELS] = { 0 }, most = -INFINITY;
    for (int side = 0; side < SIDE_COUNT; side++) {
        double mean = summary->mean[side], degrees = (double)(model->design.runs[side] - 1);
        if (mean <= 0 || degrees == 0)
            continue;
        // A heavy cost pulls the drift towards itself, which hides its spread. So it is measured
        // against the drift of the others, which has an error of its own.
        double own = drift_weight(mean, summary->per_sample[side]);
        double others = fmax(model->drift_precision - own, 1e-3 * own);
        double squares = summary->squares[side] * square(1 + own / others);
        for (size_t level = 0; level < model->jitter_count; level++) {
            const struct jitter_level *supposed = &model->levels[level];
            double per_sample = summary->per_sample[side];
            double variance =
                sampling_part(supposed, mean, per_sample) * per_sample * mean +
                square(mean) * (square(supposed->jitter) + supposed->sampling / others);
            logs[level] -= (degrees * log(variance) + squares / variance) / 2;
        }
    }
    for (size_t level = 0; level < model->jitter_count; level++)
        most = fmax(most, logs[level]);
    for (size_t level = 0; level < model->jitter_count; level++)
        likelihood[level] = exp(logs[level] - most);
}

static void apply_prior(const struct noise_model *model, double likelihood[JITTER_LEVELS])
{
    for (size_t level = 0; level < model->jitter_count; level++)
        likelihood[level] *= model->jitter_prior[level];
    normalise(likelihood, model->jitter_count);
}

void jitter_posterior(const struct noise_model *model, const struct summary *summary,
                      double posterior[JITTER_LEVELS])
{
    spread_likelihood(model, summary, posterior);
    apply_prior(model, posterior);
}

void jitter_assume(struct noise_model *model, double jitter)
{
    model->jitter_count = 1;
    model->levels[0] = (struct jitter_level){ jitter, 1 };
    model->typical_jitter = jitter;
    model->jitter_prior[0] = 1;
}

/** Most functions jitter by a few percent, and very few by more than half. */
static void set_levels(struct noise_model *model)
{
    static const double steady[] = { 0.12, 0.2, 0.35, 0.6 };
    size_t count = 0;
    for (; count < COUNT_OF(steady); count++)
        model->levels[count] = (struct jitter_level){ STEADY_JITTER, steady[count] };
    for (int step = 0; count < JITTER_LEVELS; step++)
        model->levels[count++] = (struct jitter_level){ LEAST_JITTER * pow(LEVEL_RATIO, step), 1 };
    model->jitter_count = count;
    for (size_t level = 0; level < count; level++)
        model->jitter_prior[level] =
            1 / (1 + pow(model->levels[level].jitter / (2 * ASSUMED_JITTER), 3));
    normalise(model->jitter_prior, JITTER_LEVELS);
}

struct level_weights {
    double at[JITTER_LEVELS];
};

void jitter_fit(struct noise_model *model, const struct heavy_rows *heavy)
{
    set_levels(model);
    size_t count = MIN(heavy->count, (size_t)FITTED_ROWS);
    AUTO(free) struct level_weights *likelihoods = NEW_ARRAY(struct level_weights, count);
    for (size_t i = 0; i < count; i++) {
        struct summary summary = summary_of(model, heavy->rows[i]);
        spread_likelihood(model, &summary, likelihoods[i].at);
    }
    struct level_weights expected;
    for (size_t level = 0; level < JITTER_LEVELS; level++)
        expected.at[level] = EXPECTATION_WEIGHT * model->jitter_prior[level];

    // Expectation-maximisation: the prior becomes the mean of the posteriors that it gives.
    for (int step = 0; step < FITTING_STEPS; step++) {
        struct level_weights sum = expected;
        for (size_t i = 0; i < count; i++) {
            struct level_weights posterior = likelihoods[i];
            apply_prior(model, posterior.at);
            for (size_t level = 0; level < JITTER_LEVELS; level++)
                sum.at[level] += posterior.at[level];
        }
        normalise(sum.at, JITTER_LEVELS);
        memcpy(model->jitter_prior, sum.at, sizeof sum.at);
    }

    double below = 0;
    for (size_t level = 0; level < JITTER_LEVELS && below < 0.5; level++) {
        below += model->jitter_prior[level];
        model->typical_jitter = model->levels[level].jitter;
    }
}

void jitter_fit_unrepeated(struct noise_model *model, const struct heavy_rows *heavy)
{
    // Each well-sampled function gives the jitter that would make its move a median one.
    const double median_square_of_normal = 0.455, enough_samples = 25;
    AUTO(vec_deinit) VEC(double) implied = { 0 };
    for (size_t i = 0; i < heavy->count; i++) {
        struct summary summary =
            summary_at_slowdown(summary_of(model, heavy->rows[i]), model->shift);
        if (summary.mean[SIDE_BASE] < enough_samples * summary.per_sample[SIDE_BASE] ||
            summary.mean[SIDE_NEW] < enough_samples * summary.per_sample[SIDE_NEW])
            continue;
        struct difference_variance parts = summary_variance(&model->design, &summary);
        double moved = square(summary.mean[SIDE_NEW] - summary.mean[SIDE_BASE]);
        vec_push(&implied, (moved / median_square_of_normal - parts.sampling) / parts.scale);
    }
    // A shift that was left in would pass for jitter.
    if (implied.count < LEAST_FUNCTIONS || model->shift_is_real)
        return;
    double typical = sqrt(fmax(0, median_of(implied.at, implied.count)));
    jitter_assume(model, fmin(fmax(typical, ASSUMED_JITTER), MOST_INFERRED_JITTER));
}
