#include "analysis/diff/compare.h"

#include "analysis/diff/caveats.h"
#include "analysis/diff/moved.h"
#include "analysis/diff/netting.h"
#include "analysis/diff/ranges.h"
#include "analysis/diff/renames.h"
#include "analysis/diff/reshape.h"
#include "analysis/scope.h"
#include "analysis/views/costs.h"
#include "fireside/profile/header.h"

/** Each level of renamed functions that call each other takes a pass over the stacks. */
enum { MOST_RENAMED_LEVELS = 16 };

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
    for (size_t run = 0; run < comparison->run_count; run++) {
        AUTO(query_deinit) struct query query = { 0 };
        query_for_run(comparison, request->query, request->runs[run], run, &query);
        struct selection *selection = NULL;
        TRY(selection_get(request->runs[run], &query, &selection));
        comparison->sources[run].selection = selection;
    }
    matching_create(comparison->sources, comparison->run_count, design->runs[SIDE_BASE],
                    &comparison->matching);
    share_notices(comparison);
    return NULL;
}

static double run_total(const struct comparison *comparison, size_t run)
{
    return (double)selection_total(comparison->sources[run].selection, 0) *
           comparison->metric.runs[run].factor;
}

static void scale_runs(struct comparison *comparison, const struct design *design)
{
    double base_total = 0;
    for (size_t run = 0; run < design->runs[SIDE_BASE]; run++)
        base_total += run_total(comparison, run) / (double)design->runs[SIDE_BASE];
    for (size_t run = 0; run < comparison->run_count; run++) {
        double total = run_total(comparison, run), factor = comparison->metric.runs[run].factor;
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
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        readings_reset(&comparison->readings[kind], count, comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        costs_by_subject(&comparison->sources[run], count, &rows);
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
            for (subject_id s = 0; s < count; s++)
                readings_set(&comparison->readings[kind], s, run,
                             comparison_reading(comparison, run, rows.at[s].cost, kind));
    }
}

static void size_families(struct comparison *comparison)
{
    const struct design *design = &comparison->model.design;
    for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
        for (subject_id s = kind == COST_TOTAL; s < comparison_subjects(comparison)->count; s++) {
            AUTO(free) struct reading *row = readings_row(&comparison->readings[kind], s);
            struct change means = change_unjudged(design, row);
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
    for (subject_id s = 0; s < count; s++) {
        struct function_change *function = &comparison->functions[s];
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
            AUTO(free) struct reading *row = readings_row(&comparison->readings[kind], s);
            function->cost[kind] = change_judge(&comparison->model, row, comparison->family[kind]);
        }
        function->presence = presence_of(&function->cost[COST_TOTAL]);
    }
    AUTO(free) struct reading *totals = readings_row(&comparison->readings[COST_TOTAL], 0);
    comparison->whole = comparison->functions[0].cost[COST_TOTAL] =
        change_judge_whole(&comparison->model, totals);
    comparison_find_moves(comparison);
    comparison_net_by_caller(comparison);
}

/** Samples may have been filtered as they were recorded, too. */
static void describe_scope(struct comparison *comparison, const struct comparison_request *request)
{
    comparison->scope = scope_filters(request->query, NULL);
    bool only_regions = false;
    for (size_t run = 0; run < comparison->run_count; run++) {
        only_regions |= header_flag(request->runs[run], "only_regions");
        comparison->is_part |=
            only_regions || !selection_keeps_all(comparison->sources[run].selection);
    }
    AUTO(free) char *filters = only_regions ? TAKE(comparison->scope) : NULL;
    if (only_regions)
        comparison->scope = mem_format("only regions%s%s", filters ? "; " : "", filters ?: "");
}

static void judge_measures(struct comparison *comparison, const struct comparison_request *request)
{
    const struct design *design = &comparison->model.design;
    measures_judge(design, request->runs, &comparison->measures, &comparison->caveats);
    const char *region = request->query->region;
    vec_each (measure, &comparison->measures) {
        bool is_asked_for = measure->kind == MEASURE_REGION &&
                            (region ? strcmp(measure_region(measure), region) == 0
                                    : header_flag(request->runs[0], "only_regions") &&
                                          query_is_plain(request->query));
        measure->counts = !design->by_share && (!comparison->is_part || is_asked_for);
    }
    enum time_kind time = comparison->metric.time;
    const struct measure *cover =
        measures_find(&comparison->measures, time == THREAD_TIME ? MEASURE_ELAPSED : MEASURE_CPU);
    comparison->whole_is_covered = time >= CPU_TIME && cover && cover->counts;
}

struct error *comparison_create(const struct comparison_request *request, struct comparison **out)
{
    struct design design = { .runs = { request->run_counts[0], request->run_counts[1] },
                             .by_share = request->by_share,
                             .min_effect = request->min_effect };
    design.is_paired = runs_are_paired(&design, request->runs);
    AUTO(comparison_release) struct comparison *comparison = NEW(struct comparison);
    comparison->references = 1;
    comparison->run_count = design_run_count(&design);
    comparison->sources = NEW_ARRAY(struct source, comparison->run_count);
    comparison->factors = NEW_ARRAY(double, comparison->run_count);
    TRY(diff_metric_choose(&design, request->runs, request->query->metric, &comparison->caveats,
                           &comparison->metric));
    if (request->swap_columns && comparison->run_count == 2 &&
        request->runs[0] == request->runs[1]) {
        struct run_metric first = comparison->metric.runs[0];
        comparison->metric.runs[0] = comparison->metric.runs[1];
        comparison->metric.runs[1] = first;
    }
    enum noise_kind *noise = &comparison->metric.noise;
    comparison->weights_are_samples =
        request->weights == WEIGHTS_SAMPLES && *noise != NOISE_SAMPLED;
    if (request->weights != WEIGHTS_AS_DECLARED)
        *noise = request->weights == WEIGHTS_EXACT ? NOISE_EXACT : NOISE_SAMPLED;
    design.noise = *noise;
    TRY(select_runs(comparison, &design, request));
    scale_runs(comparison, &design);

    // The noise is that of the stacks as recorded, so that a focus does not alter a verdict.
    read_costs(comparison);
    comparison->model.design = design;
    comparison->functions =
        NEW_ARRAY(struct function_change, comparison_subjects(comparison)->count);
    for (int level = 0; level < MOST_RENAMED_LEVELS && comparison_join_renames(comparison); level++)
        read_costs(comparison);
    noise_model_fit(&design, &comparison->readings[COST_SELF], &comparison->model);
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
    describe_scope(comparison, request);
    judge_measures(comparison, request);
    caveats_of_runs(&design, request->runs, &comparison->caveats);
    comparison->first_clause = ranges_first_clause(&design, request->runs);
    *out = TAKE(comparison);
    return NULL;
}
