// Estimates how much faster or slower each run was as a whole. Totals would not do: one heavy
// function that slows down would make all the others look faster.
#include <math.h>

#include "analysis/statistics/distribution.h"
#include "analysis/statistics/fitting.h"
#include "fireside/base/vec.h"

enum { REFINEMENTS = 4, SHIFT_CANDIDATES = 24 };

/** A cost this many deviations from the common shift has changed by itself, and has no say in it.
 */
#define OUTLIER 3.0
/** The chance that drift alone moves a side further than the most that is ever taken out. */
#define SHIFT_LIMIT_ALPHA 0.002
/** "No shift" counts for this many functions, so that a lone function cannot outvote it. */
#define NO_SHIFT_VOTES 1.5
/** Runs never seem steadier than this, however well a few of them agree. */
#define LEAST_DRIFT 0.002
/** A run with few samples says little about its slowdown, which is then held within about this
 * of 1. */
#define PLAUSIBLE_DRIFT 0.3
/** No more than this factor between the sides is ever put down to drift. */
#define MOST_SHIFT 2.0

double drift_weight(double mean, double per_sample)
{
    return mean > 0 ? 1 / (per_sample / mean + square(ASSUMED_JITTER)) : 0;
}

/** A mean of each cost's ratio to its side's mean, in which wild ratios count less (Huber's). */
static double run_slowdown(const struct noise_model *model, const struct heavy_rows *heavy,
                           const struct summary *summaries, size_t run)
{
    enum side side = design_side(&model->design, run);
    double slowdown = model->drift[run];
    for (int step = 0; step < REFINEMENTS; step++) {
        double weights = 1 / square(PLAUSIBLE_DRIFT), sum = weights;
        for (size_t i = 0; i < heavy->count; i++) {
            double mean = summaries[i].mean[side];
            if (mean <= 0)
                continue;
            double ratio = heavy->rows[i][run].value / mean;
            double weight = drift_weight(mean, summaries[i].per_sample[side]);
            weight /= fmax(1, fabs(ratio / slowdown - 1) * sqrt(weight) / 2);
            sum += weight * ratio;
            weights += weight;
        }
        slowdown =
            fmax(sum / weights, LEAST_SLOWDOWN); // What is left of an empty run shows as spread.
    }
    return slowdown;
}

/** The caller frees them. */
static struct summary *summarise(const struct noise_model *model, const struct heavy_rows *heavy)
{
    struct summary *summaries = NEW_ARRAY(struct summary, heavy->count);
    for (size_t i = 0; i < heavy->count; i++)
        summaries[i] = summary_of(model, heavy->rows[i]);
    return summaries;
}

void drift_fit(struct noise_model *model, const struct heavy_rows *heavy)
{
    const struct design *design = &model->design;
    AUTO(free) struct summary *summaries = summarise(model, heavy);
    double mean_slowdown[SIDE_COUNT] = { 0 }, precision[SIDE_COUNT] = { 0 };
    for (size_t run = 0; run < design_run_count(design); run++) {
        enum side side = design_side(design, run);
        model->drift[run] = run_slowdown(model, heavy, summaries, run);
        mean_slowdown[side] += model->drift[run] / (double)design->runs[side];
    }
    for (size_t run = 0; run < design_run_count(design); run++)
        model->drift[run] /= mean_slowdown[design_side(design, run)];
    for (size_t i = 0; i < heavy->count; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            precision[side] += drift_weight(summaries[i].mean[side], summaries[i].per_sample[side]);
    model->drift_precision = fmax(precision[SIDE_BASE], precision[SIDE_NEW]);
}

/** How far apart, in logarithms, drift may put the sides with all but this probability. */
static double drift_reach(const struct noise_model *model, double alpha)
{
    const struct design *design = &model->design;
    size_t degrees = design_run_count(design) - SIDE_COUNT;
    double squares = 0;
    for (size_t run = 0; run < design_run_count(design); run++)
        squares += square(log(model->drift[run]));
    double deviation = degrees            ? fmax(sqrt(squares / (double)degrees), LEAST_DRIFT)
                       : design->by_share ? LEAST_DRIFT
                                          : ASSUMED_DRIFT;
    return student_critical(alpha, degrees) * deviation *
           sqrt(1 / (double)design->runs[SIDE_BASE] + 1 / (double)design->runs[SIDE_NEW]);
}

struct shift_search {
    const struct noise_model *model;
    const struct summary *summaries;
    size_t count;
    double prior_deviation; // Of the shift's logarithm.
};

struct shift_trial {
    double misfit;
    double better, precision; // The logarithm that the agreeing costs point to, and 1 / variance.
};

static struct shift_trial try_shift(const struct shift_search *search, double log_shift)
{
    double prior_misfit = square(log_shift / search->prior_deviation), slowdown = exp(log_shift);
    struct shift_trial trial = { .misfit = NO_SHIFT_VOTES * fmin(prior_misfit, square(OUTLIER)) };
    if (prior_misfit < square(OUTLIER))
        trial.precision = 1 / square(search->prior_deviation);
    double pull = -log_shift * trial.precision;
    for (size_t i = 0; i < search->count; i++) {
        struct summary summary = summary_at_slowdown(search->summaries[i], slowdown);
        struct difference_variance parts = summary_variance(&search->model->design, &summary);
        double variance = parts.sampling + square(search->model->typical_jitter) * parts.scale;
        double difference = summary.mean[SIDE_NEW] - summary.mean[SIDE_BASE];
        double mean = (summary.mean[SIDE_NEW] + summary.mean[SIDE_BASE]) / 2;
        double misfit = square(difference) / variance;
        trial.misfit += fmin(misfit, square(OUTLIER));
        if (misfit < square(OUTLIER)) {
            pull += difference * mean / variance;
            trial.precision += square(mean) / variance;
        }
    }
    trial.better = log_shift + (trial.precision > 0 ? pull / trial.precision : 0);
    return trial;
}

/** The shift that most costs agree on: none at all, or that of one of the heaviest. */
static double best_candidate(const struct shift_search *search)
{
    double best = 0, least_misfit = try_shift(search, 0).misfit;
    for (size_t i = 0; i < MIN(search->count, (size_t)SHIFT_CANDIDATES); i++) {
        const double *mean = search->summaries[i].mean;
        if (mean[SIDE_BASE] <= 0 || mean[SIDE_NEW] <= 0)
            continue;
        double candidate = log(mean[SIDE_NEW] / mean[SIDE_BASE]);
        double misfit = try_shift(search, candidate).misfit;
        if (misfit < least_misfit) {
            least_misfit = misfit;
            best = candidate;
        }
    }
    return best;
}

void shift_fit(struct noise_model *model, const struct heavy_rows *heavy)
{
    AUTO(free) struct summary *summaries = summarise(model, heavy);
    double limit = fmin(drift_reach(model, SHIFT_LIMIT_ALPHA), log(MOST_SHIFT));
    struct shift_search search = { model, summaries, heavy->count, limit / OUTLIER };
    struct shift_trial trial = { .better = best_candidate(&search) };
    for (int step = 0; step < REFINEMENTS; step++)
        trial = try_shift(&search, trial.better);

    // A shift beyond the reach of drift is a change in every function, and is left in. Shares have
    // no such limit: all the others shift when one function grows.
    bool by_share = model->design.by_share;
    model->shift = exp(by_share ? trial.better : fmax(-limit, fmin(trial.better, limit)));
    model->shift_variance = trial.precision > 0 ? 1 / trial.precision : 0;
    model->shift_is_real = !by_share && fabs(trial.better) > drift_reach(model, WHOLE_ALPHA);
}
