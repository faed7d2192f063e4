// Fits the noise model: the size of a sample, then drift, then jitter, then the sides' shift.
#include "analysis/diff/model.h"

#include <math.h>

#include "fireside/base/vec.h"

enum { PANEL_SIZE = 1000 };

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
        summary.grain[side] = fmax(model->grain[side], own);
    }
    return summary;
}

struct summary summary_at_pace(struct summary summary, double pace)
{
    summary.mean[SIDE_NEW] /= pace;
    summary.grain[SIDE_NEW] /= pace;
    summary.squares[SIDE_NEW] /= square(pace);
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
        own.sampling += summary->grain[side] * summary->mean[side] / runs;
        own.scale += square(summary->mean[side]) / runs;
        unchanged.sampling += summary->grain[side] * pooled / runs;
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
    const struct reading *row;
};

static int by_weight(const void *a, const void *b)
{
    const struct weighed_row *left = a, *right = b;
    int order = COMPARE(right->weight, left->weight);
    return order ? order : COMPARE(left->row, right->row);
}

/** The caller frees `rows`. */
static struct panel panel_choose(const struct design *design, const struct reading *rows,
                                 size_t count)
{
    AUTO(vec_deinit) VEC(struct weighed_row) weighed = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct reading *row = rows + i * design_run_count(design);
        struct change means = change_unjudged(design, row);
        if (means.base + means.new > 0)
            vec_push(&weighed, (struct weighed_row){ means.base + means.new, row });
    }
    vec_sort(&weighed, by_weight);
    struct panel panel = { .count = MIN(weighed.count, (size_t)PANEL_SIZE) };
    panel.rows = NEW_ARRAY(const struct reading *, panel.count);
    for (size_t i = 0; i < panel.count; i++)
        panel.rows[i] = weighed.at[i].row;
    return panel;
}

static void measure_totals(struct noise_model *model, const struct reading *rows, size_t count)
{
    const struct design *design = &model->design;
    struct reading sums[SIDE_COUNT] = { 0 };
    for (size_t i = 0; i < count * design_run_count(design); i++) {
        struct reading *sum = &sums[design_side(design, i % design_run_count(design))];
        sum->value += rows[i].value;
        sum->samples += rows[i].samples;
    }
    model->base_total = sums[SIDE_BASE].value / (double)design->runs[SIDE_BASE];
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct reading *sum = sums[side].samples > 0 ? &sums[side] : &sums[!side];
        model->grain[side] = sum->samples > 0 ? sum->value / sum->samples : 0;
    }
}

/**
 * A count's variance equals its mean, so in light functions variance / mean is the value of one
 * sample. That serves where a format hides it, or where "samples" are plainly periods.
 */
static void infer_grain(struct noise_model *model, const struct panel *panel)
{
    AUTO(vec_deinit) VEC(double) ratios = { 0 };
    for (size_t i = panel->count / 2; i < panel->count; i++) {
        struct summary summary = summary_of(model, panel->rows[i]);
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
        if (inferred > 10 * model->grain[side])
            model->grain[side] = inferred;
}

void noise_model_fit(const struct design *design, const struct reading *rows, size_t count,
                     struct noise_model *out)
{
    *out = (struct noise_model){ .design = *design, .shift = 1 };
    out->drift = NEW_ARRAY(double, design_run_count(design));
    for (size_t run = 0; run < design_run_count(design); run++)
        out->drift[run] = 1;
    measure_totals(out, rows, count);

    struct panel panel = panel_choose(design, rows, count);
    if (design_is_repeated(design)) {
        drift_fit(out, &panel);
        infer_grain(out, &panel);
        drift_fit(out, &panel);
        jitter_fit(out, &panel);
        shift_fit(out, &panel);
    } else if (design->noise == NOISE_SAMPLED) {
        jitter_assume(out, ASSUMED_JITTER);
        shift_fit(out, &panel);
        jitter_fit_unrepeated(out, &panel);
        shift_fit(out, &panel);
    }
    free(panel.rows);
}

void noise_model_deinit(struct noise_model *model)
{
    free(TAKE(model->drift));
}
