#include "analysis/diff/comparison.h"

#include <math.h>

struct reading comparison_reading(const struct comparison *comparison, size_t run, struct cost cost,
                                  enum cost_kind kind)
{
    double weight = (double)(kind == COST_SELF ? cost.self : cost.total);
    double samples = (double)(kind == COST_SELF ? cost.self_samples : cost.total_samples);
    if (comparison->weights_are_samples)
        samples = weight * comparison->metric.runs[run].factor;
    double factor = comparison->factors[run];
    double variance =
        selection_variance(comparison->sources[run].selection, (int64_t)weight,
                           kind == COST_SELF ? cost.self_variance : cost.total_variance);
    return (struct reading){ weight * factor,
                             comparison->metric.noise == NOISE_SAMPLED ? samples : 0,
                             variance * factor * factor };
}

struct change comparison_judge(const struct comparison *comparison, const struct cost *costs,
                               enum cost_kind kind, double family)
{
    AUTO(free) struct reading *row = mem_alloc(comparison->run_count, sizeof *row);
    for (size_t run = 0; run < comparison->run_count; run++)
        row[run] = comparison_reading(comparison, run, costs[run], kind);
    return change_judge(&comparison->model, row, family);
}

enum presence presence_of(const struct change *total)
{
    return (total->base > 0 ? PRESENCE_REMOVED : 0) | (total->new > 0 ? PRESENCE_ADDED : 0);
}

const char *presence_name(enum presence presence)
{
    return presence == PRESENCE_ADDED ? "added" : presence == PRESENCE_REMOVED ? "removed" : "both";
}

struct comparison *comparison_retain(struct comparison *comparison)
{
    atomic_fetch_add(&comparison->references, 1);
    return comparison;
}

void comparison_release(struct comparison *comparison)
{
    if (!comparison || atomic_fetch_sub(&comparison->references, 1) > 1)
        return;
    for (size_t run = 0; run < comparison->run_count; run++)
        selection_release((struct selection *)comparison->sources[run].selection);
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        readings_deinit(&comparison->readings[kind]);
    free(comparison->sources);
    free(comparison->factors);
    free(comparison->functions);
    diff_metric_deinit(&comparison->metric);
    measures_deinit(&comparison->measures);
    free(comparison->scope);
    free(comparison->first_clause);
    matching_deinit(&comparison->matching);
    noise_model_deinit(&comparison->model);
    string_list_deinit(&comparison->notices);
    string_list_deinit(&comparison->caveats);
    free(comparison);
}

enum verdict comparison_net_verdict(const struct comparison *comparison, subject_id subject,
                                    enum cost_kind kind)
{
    const struct function_change *function = &comparison->functions[subject];
    const struct change *change = &function->cost[kind];
    double moved = function->moved[kind], size = fabs(change_amount(change));
    if (!change->verdict || moved <= 0)
        return change->verdict;
    // The other end has noise too: if it is as large, the margin grows by a half.
    double margin = size - fabs(change->verdict == VERDICT_SLOWER ? change->low : change->high);
    margin = fmax(margin * (1 + moved / size / 2), comparison->model.design.min_effect * moved);
    return size - moved > margin ? change->verdict : VERDICT_NOISE;
}

struct ranking {
    const struct comparison *comparison;
    enum cost_kind kind;
};

static int by_change(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct comparison *comparison = ranking->comparison;
    subject_id a = *(const subject_id *)left, b = *(const subject_id *)right;
    enum cost_kind kind = ranking->kind;
    if (!comparison_net_verdict(comparison, a, kind) !=
        !comparison_net_verdict(comparison, b, kind))
        return comparison_net_verdict(comparison, a, kind) ? -1 : 1;
    const struct function_change *first = &comparison->functions[a],
                                 *second = &comparison->functions[b];
    if (!first->cost[kind].verdict && !second->cost[kind].verdict &&
        !first->renamed_from != !second->renamed_from)
        return first->renamed_from ? -1 : 1;
    return change_compare(&first->cost[kind], &second->cost[kind]) ?: COMPARE(a, b);
}

void comparison_rank(const struct comparison *comparison, enum cost_kind kind, subject_list *out)
{
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++)
        if (comparison->functions[s].presence != PRESENCE_NEITHER)
            vec_push(out, s);
    if (out->count)
        qsort_r(out->at, out->count, sizeof *out->at, by_change,
                &(struct ranking){ comparison, kind });
}
