// Turns a cost's runs into bounds and a verdict, under a fitted model.
#include <math.h>

#include "analysis/diff/distribution.h"
#include "analysis/diff/fitting.h"
#include "analysis/diff/statistics.h"

/** Keeps the bounds finite when a few wild runs say next to nothing. */
#define WIDEST_RATIO 1e6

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
    return (struct change){
        .base = sums[SIDE_BASE] / (double)design->runs[SIDE_BASE],
        .new = sums[SIDE_NEW] / (double)design->runs[SIDE_NEW],
        .low = NAN,
        .high = NAN,
    };
}

/** Widens the bounds to take in centre ± margin, and gives the verdict that follows from them. */
static void include(struct change *change, double centre, double margin)
{
    change->low = fmin(change->low, centre - margin);
    change->high = fmax(change->high, centre + margin);
    change->verdict = change->low > 0    ? VERDICT_SLOWER
                      : change->high < 0 ? VERDICT_FASTER
                                         : VERDICT_NOISE;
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

    include(&change, summary.mean[SIDE_NEW] / model->shift - summary.mean[SIDE_BASE], margin);
    // Taking out drift must not invent a change: what was measured stays within the bounds.
    include(&change, change_amount(&change), model->shift_is_real ? margin : 0);
    return change;
}

struct log_ratio {
    double centre, margin;
};

/** A t-test on the logarithms of the totals, which tames one slow run. */
static struct log_ratio whole_log_ratio(const struct noise_model *model, const struct reading *row,
                                        const double mean[SIDE_COUNT])
{
    const struct design *design = &model->design;
    double centre[SIDE_COUNT] = { 0 }, squares = 0, seen[SIDE_COUNT] = { 0 };
    for (size_t run = 0; run < design_run_count(design); run++) {
        enum side side = design_side(design, run);
        double value = log(fmax(row[run].value / mean[side], LEAST_SLOWDOWN));
        double step = value - centre[side]; // Welford's running mean and squares.
        centre[side] += step / ++seen[side];
        squares += step * (value - centre[side]);
    }
    size_t degrees = design_run_count(design) - SIDE_COUNT;
    double spread = degrees                          ? squares / (double)degrees
                    : design->noise == NOISE_SAMPLED ? square(ASSUMED_DRIFT)
                                                     : 0;
    double between = 0, sampling = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        between += spread / seen[side];
        sampling += model->per_sample[side] / mean[side] / seen[side];
    }
    // Several runs show their sampling noise themselves, unless they agree by luck.
    double normal = student_critical(WHOLE_ALPHA, 0);
    double margin = degrees ? fmax(student_critical(WHOLE_ALPHA, degrees) * sqrt(between),
                                   normal * sqrt(sampling))
                            : normal * sqrt(between + sampling);
    return (struct log_ratio){ centre[SIDE_NEW] - centre[SIDE_BASE],
                               fmin(margin, log(WIDEST_RATIO)) };
}

struct change change_judge_whole(const struct noise_model *model, const struct reading *row)
{
    const struct design *design = &model->design;
    struct change change = change_unjudged(design, row);
    if (!design_knows_noise(design) || change.base <= 0 || change.new <= 0)
        return change_judge(model, row, change.base + change.new);

    // Each side's logarithms are taken against its own mean, so the centre is what skew adds.
    struct log_ratio ratio = whole_log_ratio(model, row, (double[]){ change.base, change.new });
    include(&change, change.new *exp(ratio.centre - ratio.margin) - change.base, 0);
    include(&change, change.new *exp(ratio.centre + ratio.margin) - change.base, 0);
    include(&change, change_amount(&change), design->min_effect * change.base);
    return change;
}
