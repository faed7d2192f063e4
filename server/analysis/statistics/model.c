// Fits the noise model: the size of a sample, then drift, then jitter, then the sides' shift.
#include "analysis/statistics/fitting.h"

#include <math.h>

#include "analysis/statistics/statistics.h"
#include "fireside/base/vec.h"

enum { MOST_HEAVY_ROWS = 1000 };

struct summary summary_of(const struct noise_model *model, const struct reading *row)
{
    const struct design *design = &model->design;
    struct summary summary = { 0 };
    double samples[SIDE_COUNT] = { 0 };
    for (size_t run = 0; run < design_run_count(design); run++) {
        enum side side = design_side(design, run);
        summary.mean[side] += row[run].value / model->drift[run] / (double)design->runs[side];
        samples[side] += row[run].samples / (double)design->runs[side];
    }
    for (size_t run = 0; run < design_run_count(design); run++) {
        enum side side = design_side(design, run);
        summary.squares[side] += square(row[run].value / model->drift[run] - summary.mean[side]);
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        double own = samples[side] > 0 ? summary.mean[side] / samples[side] : 0;
        summary.per_sample[side] = fmax(model->per_sample[side], own);
    }
    return summary;
}

struct summary summary_at_slowdown(struct summary summary, double slowdown)
{
    summary.mean[SIDE_NEW] /= slowdown;
    summary.per_sample[SIDE_NEW] /= slowdown;
    summary.squares[SIDE_NEW] /= square(slowdown);
    return summary;
}

struct difference_variance summary_variance(const struct design *design,
                                            const struct summary *summary)
{
    // A side that happens to have few samples would understate its own variance, so the variance
    // under "no change" is used where that is larger.
    double pooled = 0;
    for (int side = 0; side < SIDE_COUNT; side++)
        pooled +=
            summary->mean[side] * (double)design->runs[side] / (double)design_run_count(design);
    struct difference_variance own = { 0 }, unchanged = { 0 };
    for (int side = 0; side < SIDE_COUNT; side++) {
        double runs = (double)design->runs[side];
        own.sampling += summary->per_sample[side] * summary->mean[side] / runs;
        own.scale += square(summary->mean[side]) / runs;
        unchanged.sampling += summary->per_sample[side] * pooled / runs;
        unchanged.scale += square(pooled) / runs;
    }
    return (struct difference_variance){ fmax(own.sampling, unchanged.sampling),
                                         fmax(own.scale, unchanged.scale) };
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of(double *values, size_t count)
{
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct weighed_row {
    double weight;
    size_t row;
};

static int by_weight(const void *a, const void *b)
{
    const struct weighed_row *left = a, *right = b;
    int order = COMPARE(right->weight, left->weight);
    return order ? order : COMPARE(left->row, right->row);
}

static struct heavy_rows heavy_rows_choose(const struct design *design, const struct readings *rows)
{
    AUTO(vec_deinit) VEC(struct weighed_row) weighed = { 0 };
    for (size_t i = 0; i < rows->row_count; i++) {
        AUTO(free) struct reading *row = readings_row(rows, i);
        struct change means = change_unjudged(design, row);
        if (means.base + means.new > 0)
            vec_push(&weighed, (struct weighed_row){ means.base + means.new, i });
    }
    vec_sort(&weighed, by_weight);
    struct heavy_rows heavy = { .count = MIN(weighed.count, (size_t)MOST_HEAVY_ROWS) };
    heavy.rows = NEW_ARRAY(struct reading *, heavy.count);
    for (size_t i = 0; i < heavy.count; i++)
        heavy.rows[i] = readings_row(rows, weighed.at[i].row);
    return heavy;
}

static void heavy_rows_deinit(struct heavy_rows *heavy)
{
    for (size_t i = 0; i < heavy->count; i++)
        free(heavy->rows[i]);
    free(heavy->rows);
}

static void measure_totals(struct noise_model *model, const struct readings *rows)
{
    const struct design *design = &model->design;
    struct reading sums[SIDE_COUNT] = { 0 };
    vec_each (kept, &rows->kept) {
        struct reading *sum = &sums[design_side(design, kept->run)];
        sum->value += kept->reading.value;
        sum->samples += kept->reading.samples;
    }
    model->base_total = sums[SIDE_BASE].value / (double)design->runs[SIDE_BASE];
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct reading *sum = sums[side].samples > 0 ? &sums[side] : &sums[!side];
        model->per_sample[side] = sum->samples > 0 ? sum->value / sum->samples : 0;
    }
}

/**
 * A count's variance equals its mean, so in light functions variance / mean is the value of one
 * sample. That serves where a format hides it, or where "samples" are plainly periods.
 */
static void infer_per_sample(struct noise_model *model, const struct heavy_rows *heavy)
{
    AUTO(vec_deinit) VEC(double) ratios = { 0 };
    for (size_t i = heavy->count / 2; i < heavy->count; i++) {
        struct summary summary = summary_of(model, heavy->rows[i]);
        double squares = 0, expected = 0;
        for (int side = 0; side < SIDE_COUNT; side++) {
            squares += summary.squares[side];
            expected += summary.mean[side] * (double)(model->design.runs[side] - 1);
        }
        if (expected > 0)
            vec_push(&ratios, squares / expected);
    }
    double inferred = median_of(ratios.at, ratios.count);
    for (int side = 0; side < SIDE_COUNT; side++)
        if (inferred > 10 * model->per_sample[side])
            model->per_sample[side] = inferred;
}

void noise_model_fit(const struct design *design, const struct readings *rows,
                     struct noise_model *out)
{
    *out = (struct noise_model){ .design = *design, .shift = 1 };
    out->drift = NEW_ARRAY(double, design_run_count(design));
    for (size_t run = 0; run < design_run_count(design); run++)
        out->drift[run] = 1;
    measure_totals(out, rows);

    struct heavy_rows heavy = heavy_rows_choose(design, rows);
    if (design_is_repeated(design)) {
        drift_fit(out, &heavy);
        infer_per_sample(out, &heavy);
        drift_fit(out, &heavy);
        jitter_fit(out, &heavy);
        shift_fit(out, &heavy);
    } else if (design->noise == NOISE_SAMPLED) {
        jitter_assume(out, ASSUMED_JITTER);
        shift_fit(out, &heavy);
        jitter_fit_unrepeated(out, &heavy);
        shift_fit(out, &heavy);
    }
    heavy_rows_deinit(&heavy);
}

void noise_model_deinit(struct noise_model *model)
{
    free(TAKE(model->drift));
}
