#include "analysis/diff/comparison.h"

#include <math.h>

#include "analysis/costs.h"
#include "analysis/diff/moved.h"
#include "analysis/diff/names.h"
#include "analysis/diff/reshape.h"
#include "fireside/base/suggestions.h"
#include "fireside/profile/header.h"

struct reading comparison_reading(const struct comparison *comparison, size_t run, struct cost cost,
                                  enum cost_kind kind)
{
    double weight = (double)(kind == COST_SELF ? cost.self : cost.total);
    double samples = (double)(kind == COST_SELF ? cost.self_samples : cost.total_samples);
    if (comparison->weights_are_samples)
        samples = weight * comparison->measure.runs[run].factor;
    return (struct reading){ weight * comparison->factors[run],
                             comparison->measure.noise == NOISE_SAMPLED ? samples : 0 };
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

struct error *comparison_resolve(const struct comparison *comparison, const char *reference,
                                 bool lenient, uint8_t *marks)
{
    const struct subjects *subjects = comparison_subjects(comparison);
    AUTO(free) char *normalised = name_normalise(slice_of(reference));
    AUTO(error_free) struct error *inexact = subjects_resolve(subjects, normalised, false, marks);
    AUTO(error_free) struct error *missing =
        inexact ? subjects_resolve(subjects, reference, lenient, marks) : NULL;
    if (!missing)
        return NULL;
    struct suggestions suggestions = { .typed = reference };
    for (subject_id s = 1; s < subjects->count; s++)
        suggestions_offer(&suggestions, subjects->at[s].name);
    AUTO(free) char *hint = suggestions_hint(&suggestions);
    return error_new(ERROR_NOT_FOUND, "neither side has a function '%s'%s", reference, hint);
}

static void apply_weights(struct comparison *comparison, enum weights weights)
{
    struct measure *measure = &comparison->measure;
    comparison->weights_are_samples = weights == WEIGHTS_SAMPLES && measure->noise != NOISE_SAMPLED;
    if (weights != WEIGHTS_AS_DECLARED)
        measure->noise = weights == WEIGHTS_EXACT ? NOISE_EXACT : NOISE_SAMPLED;
}

/** A thread or region is missing only if every run lacks it. */
static void share_notices(struct comparison *comparison)
{
    vec_each (notice, &comparison->sources[0].selection->notices) {
        size_t runs_with = 0;
        for (size_t run = 0; run < comparison->run_count; run++)
            vec_each (other, &comparison->sources[run].selection->notices)
                runs_with += strcmp(*notice, *other) == 0;
        if (runs_with >= comparison->run_count)
            vec_push(&comparison->notices, mem_strdup(*notice));
    }
}

static struct error *select_runs(struct comparison *comparison, const struct design *design,
                                 const struct comparison_request *request)
{
    AUTO(free) const struct subjects **tables = mem_alloc(comparison->run_count, sizeof *tables);
    for (size_t run = 0; run < comparison->run_count; run++) {
        AUTO(query_deinit) struct query query = { 0 };
        query_for_run(comparison, request->query, request->runs[run], run, &query);
        struct selection *selection = NULL;
        TRY(selection_get(request->runs[run], &query, &selection));
        comparison->sources[run].selection = selection;
        tables[run] = &selection->subjects;
    }
    matching_create(design, tables, &comparison->matching);
    for (size_t run = 0; run < comparison->run_count; run++)
        comparison->sources[run].subject_of = comparison->matching.subject_of[run];
    share_notices(comparison);
    return NULL;
}

static double run_total(const struct comparison *comparison, size_t run)
{
    return (double)selection_total(comparison->sources[run].selection, 0) *
           comparison->measure.runs[run].factor;
}

static void scale_runs(struct comparison *comparison, const struct design *design)
{
    double base_total = 0;
    for (size_t run = 0; run < design->runs[SIDE_BASE]; run++)
        base_total += run_total(comparison, run) / (double)design->runs[SIDE_BASE];
    for (size_t run = 0; run < comparison->run_count; run++) {
        double total = run_total(comparison, run), factor = comparison->measure.runs[run].factor;
        if (design->by_share && total > 0 && base_total > 0)
            factor *= base_total / total;
        comparison->factors[run] = factor;
        comparison->sources[run].scale = factor / (double)design->runs[design_side(design, run)];
    }
}

static void read_costs(struct comparison *comparison)
{
    uint32_t count = comparison_subjects(comparison)->count;
    AUTO(vec_deinit) cost_rows rows = { 0 };
    for (size_t run = 0; run < comparison->run_count; run++) {
        costs_by_subject(&comparison->sources[run], count, &rows);
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
            if (!comparison->readings[kind])
                comparison->readings[kind] =
                    NEW_ARRAY(struct reading, count * comparison->run_count);
            for (subject_id s = 0; s < count; s++)
                comparison->readings[kind][s * comparison->run_count + run] =
                    comparison_reading(comparison, run, rows.at[s].cost, kind);
        }
    }
}

static void size_families(struct comparison *comparison)
{
    const struct design *design = &comparison->model.design;
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        for (subject_id s = kind == COST_TOTAL; s < comparison_subjects(comparison)->count; s++) {
            struct change means = change_unjudged(design, comparison_row(comparison, s, kind));
            comparison->family[kind] += means.base + means.new;
        }
    // Boxes differ from functions only in that recursion counts at every level.
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        double weight = 0;
        for (node_id n = 1; n < source->selection->tree.count; n++)
            weight += (double)selection_total(source->selection, n);
        comparison->box_family += weight * source->scale;
    }
}

static void judge_functions(struct comparison *comparison)
{
    uint32_t count = comparison_subjects(comparison)->count;
    comparison->functions = NEW_ARRAY(struct function_change, count);
    for (subject_id s = 0; s < count; s++) {
        struct function_change *function = &comparison->functions[s];
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
            function->cost[kind] = change_judge(
                &comparison->model, comparison_row(comparison, s, kind), comparison->family[kind]);
        function->presence = presence_of(&function->cost[COST_TOTAL]);
    }
    comparison->whole = comparison->functions[0].cost[COST_TOTAL] =
        change_judge_whole(&comparison->model, comparison_row(comparison, 0, COST_TOTAL));
    comparison_find_moves(comparison);
}

static void add_caveats(struct comparison *comparison)
{
    size_t empty = 0, estimated = 0, lossy = 0;
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct selection *selection = comparison->sources[run].selection;
        empty += selection->unfiltered_total == 0;
        estimated += header_flag(selection->profile, "estimated");
        lossy += header_integer(selection->profile, "lost_samples") > 0;
    }
    if (empty)
        vec_push(&comparison->caveats,
                 mem_format("%zu of the runs %s no samples.", empty, empty == 1 ? "has" : "have"));
    if (lossy)
        vec_push(&comparison->caveats, mem_format("%zu of the runs lost samples.", lossy));
    if (estimated)
        vec_push(&comparison->caveats, mem_strdup("Stacks are estimated from a call graph; each "
                                                  "function's own cost is as recorded."));
}

struct error *comparison_create(const struct comparison_request *request, struct comparison **out)
{
    struct design design = { .runs = { request->run_counts[0], request->run_counts[1] },
                             .by_share = request->by_share,
                             .min_effect = request->min_effect };
    AUTO(comparison_release) struct comparison *comparison = NEW(struct comparison);
    comparison->references = 1;
    comparison->run_count = design_run_count(&design);
    comparison->sources = NEW_ARRAY(struct source, comparison->run_count);
    comparison->factors = NEW_ARRAY(double, comparison->run_count);
    TRY(measure_choose(&design, request->runs, request->query->metric, &comparison->caveats,
                       &comparison->measure));
    if (request->swap_columns && comparison->run_count == 2 &&
        request->runs[0] == request->runs[1]) {
        struct run_metric first = comparison->measure.runs[0];
        comparison->measure.runs[0] = comparison->measure.runs[1];
        comparison->measure.runs[1] = first;
    }
    apply_weights(comparison, request->weights);
    design.noise = comparison->measure.noise;
    TRY(select_runs(comparison, &design, request));
    scale_runs(comparison, &design);

    // The noise is that of the stacks as recorded, so that a focus does not alter a verdict.
    read_costs(comparison);
    noise_model_fit(&design, comparison->readings[COST_SELF],
                    comparison_subjects(comparison)->count, &comparison->model);
    size_families(comparison);
    AUTO(free) struct source *recorded =
        mem_copy(comparison->sources, comparison->run_count, sizeof *recorded);
    TRY(comparison_reshape(comparison, request->query));
    bool is_reshaped = false;
    for (size_t run = 0; run < comparison->run_count; run++)
        is_reshaped |= recorded[run].selection != comparison->sources[run].selection;
    if (is_reshaped)
        read_costs(comparison);

    judge_functions(comparison);
    add_caveats(comparison);
    *out = TAKE(comparison);
    return NULL;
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
        free(comparison->readings[kind]);
    free(comparison->sources);
    free(comparison->factors);
    free(comparison->functions);
    measure_deinit(&comparison->measure);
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
    return function->moved_with ? VERDICT_NOISE : function->cost[kind].verdict;
}

struct ranking {
    const struct comparison *comparison;
    enum cost_kind kind;
};

/** 2 for a change, 1 for cost that only moved, 0 for noise. */
static int standing(const struct ranking *ranking, subject_id subject)
{
    const struct function_change *function = &ranking->comparison->functions[subject];
    return function->cost[ranking->kind].verdict == VERDICT_NOISE ? 0
           : function->moved_with                                 ? 1
                                                                  : 2;
}

static int by_standing(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    subject_id a = *(const subject_id *)left, b = *(const subject_id *)right;
    if (standing(ranking, a) != standing(ranking, b))
        return COMPARE(standing(ranking, b), standing(ranking, a));
    const struct change *first = &ranking->comparison->functions[a].cost[ranking->kind];
    const struct change *second = &ranking->comparison->functions[b].cost[ranking->kind];
    int order = COMPARE(fabs(change_amount(second)), fabs(change_amount(first)));
    if (!order)
        order = COMPARE(second->base, first->base);
    return order ? order : COMPARE(a, b);
}

void comparison_rank(const struct comparison *comparison, enum cost_kind kind, subject_list *out)
{
    for (subject_id s = 1; s < comparison_subjects(comparison)->count; s++)
        if (comparison->functions[s].presence != PRESENCE_NEITHER)
            vec_push(out, s);
    if (out->count)
        qsort_r(out->at, out->count, sizeof *out->at, by_standing,
                &(struct ranking){ comparison, kind });
}
