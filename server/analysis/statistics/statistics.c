// Turns a cost's runs into bounds and a verdict, under a fitted model.
#include <math.h>

#include "analysis/statistics/distribution.h"
#include "analysis/statistics/fitting.h"
#include "analysis/statistics/statistics.h"

/** Scaling runs to one total leaves errors of less than this. */
#define ROUNDING 1e-12
#define MOST_OF_RUN 0.5

const char *verdict_name(enum verdict verdict)
{
    return verdict == VERDICT_SLOWER ? "slower" : verdict == VERDICT_FASTER ? "faster" : "noise";
}

int change_compare(const struct change *a, const struct change *b)
{
    if (!a->verdict != !b->verdict)
        return a->verdict ? -1 : 1;
    return COMPARE(fabs(change_amount(b)), fabs(change_amount(a))) ?: COMPARE(b->base, a->base);
}

struct change change_unjudged(const struct design *design, const struct reading *row)
{
    double sums[SIDE_COUNT] = { 0 };
    for (size_t run = 0; run < design_run_count(design); run++)
        sums[design_side(design, run)] += row[run].value;
    struct change change = {
        .base = sums[SIDE_BASE] / (double)design->runs[SIDE_BASE],
        .new = sums[SIDE_NEW] / (double)design->runs[SIDE_NEW],
        .low = NAN,
        .high = NAN,
    };
    if (design->by_share && fabs(change_amount(&change)) < ROUNDING * change.base)
        change.new = change.base;
    return change;
}

/** How far noise may move the difference of the means, with all but probability `alpha`. */
static double noise_margin(const struct noise_model *model, const struct summary *summary,
                           double alpha)
{
    double posterior[JITTER_LEVELS];
    jitter_posterior(model, summary, posterior);
    struct summary level = summary_at_slowdown(*summary, model->shift);
    struct difference_variance variance = summary_variance(&model->design, &level);
    double shift_error = model->shift_variance * level.mean[SIDE_BASE] * level.mean[SIDE_NEW];

    struct normal_part parts[JITTER_LEVELS];
    size_t count = 0;
    double least = fmin(level.mean[SIDE_BASE], level.mean[SIDE_NEW]);
    double per_sample = fmax(level.per_sample[SIDE_BASE], level.per_sample[SIDE_NEW]);
    for (size_t i = 0; i < model->jitter_count; i++) {
        if (posterior[i] < alpha / 100)
            continue;
        double sampling = sampling_part(&model->levels[i], least, per_sample) * variance.sampling;
        double jitter = square(model->levels[i].jitter) * variance.scale;
        parts[count++] =
            (struct normal_part){ posterior[i], sqrt(sampling + jitter + shift_error) };
    }
    return mixture_critical(alpha, parts, count);
}

/** That of a side's mean, from what its readings say of themselves. */
static double stated_variance(const struct design *design, const struct reading *row,
                              enum side side)
{
    double sum = 0;
    for (size_t run = 0; run < design_run_count(design); run++)
        sum += design_side(design, run) == side ? row[run].variance : 0;
    return sum / square((double)design->runs[side]);
}

static struct change judge_as_total(const struct noise_model *model, const struct reading *row,
                                    double alpha)
{
    const struct design *design = &model->design;
    struct change means = change_unjudged(design, row);
    struct total_test test = {
        .alpha = alpha,
        .sampling = model->per_sample[SIDE_BASE] / means.base / (double)design->runs[SIDE_BASE] +
                    model->per_sample[SIDE_NEW] / means.new / (double)design->runs[SIDE_NEW] +
                    stated_variance(design, row, SIDE_BASE) / square(means.base) +
                    stated_variance(design, row, SIDE_NEW) / square(means.new),
        .is_exact = design->noise != NOISE_SAMPLED,
    };
    return change_judge_total(design, row, test);
}

struct change change_judge(const struct noise_model *model, const struct reading *row,
                           double family)
{
    const struct design *design = &model->design;
    struct change change = change_unjudged(design, row);
    if (!design_knows_noise(design))
        return change;

    double margin = design->min_effect * change.base;
    if (design->noise == NOISE_EXACT)
        margin = fmax(margin, EXACT_FLOOR * design->min_effect * model->base_total);
    struct summary summary = summary_of(model, row);
    double size = change.base + change.new;
    if (model->jitter_count && size > 0)
        margin = fmax(margin, noise_margin(model, &summary, FAMILY_ALPHA * fmin(1, size / family)));
    double stated =
        stated_variance(design, row, SIDE_BASE) + stated_variance(design, row, SIDE_NEW);
    if (stated > 0)
        margin =
            fmax(margin, student_critical(FAMILY_ALPHA * fmin(1, size / family), 0) * sqrt(stated));

    double amount = change_amount(&change),
           without_drift = summary.mean[SIDE_NEW] / model->shift - summary.mean[SIDE_BASE];
    if (design->by_share) {
        bool is_always_all = fmin(change.base, change.new) >= (1 - ROUNDING) * model->base_total;
        change_include(&change, amount, is_always_all ? 0 : margin);
        // When one function grows, every other's share falls, though it has not changed.
        if (without_drift * copysign(1, amount) <= margin)
            change_include(&change, 0, 0);
        change.high = fmin(change.high, fmax(model->base_total - change.base, fmax(amount, 0)));
        return change;
    }
    change_include(&change, without_drift, margin);
    // Taking out drift must not invent a change: what was measured stays within the bounds.
    change_include(&change, amount, model->shift_is_real ? margin : 0);

    // A cost that is most of the run has no others to tell its drift by, so it is also judged as a
    // total is.
    if (design_is_repeated(design) && change.new > 0 &&
        change.base > MOST_OF_RUN * model->base_total) {
        struct change alone = judge_as_total(model, row, FAMILY_ALPHA * fmin(1, size / family) / 2);
        if (alone.high - alone.low < (change.high - change.low) / 2)
            return alone;
    }
    return change;
}

struct change change_judge_whole(const struct noise_model *model, const struct reading *row)
{
    const struct design *design = &model->design;
    struct change means = change_unjudged(design, row);
    if (!design_knows_noise(design) || design->by_share || means.base <= 0 || means.new <= 0)
        return change_judge(model, row, means.base + means.new);
    return judge_as_total(model, row, WHOLE_ALPHA);
}
