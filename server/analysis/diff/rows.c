#include "analysis/diff/rows.h"

#include "analysis/views/costs.h"

void rows_of_functions(const struct comparison *comparison, const subject_list *functions,
                       change_rows *out)
{
    vec_each (subject, functions) {
        const struct change *cost = comparison->functions[*subject].cost;
        vec_push(out, (struct change_row){ *subject, { cost[COST_SELF], cost[COST_TOTAL] } });
    }
}

/** Files one run's rows in `costs`, which has a cost for each subject and run. */
static void gather(const struct comparison *comparison, size_t run, const cost_rows *rows,
                   struct cost *costs)
{
    vec_each (row, rows)
        costs[row->subject * comparison->run_count + run] = row->cost;
}

static void judge_gathered(const struct comparison *comparison, const struct cost *costs,
                           uint32_t subject_count, change_rows *out)
{
    for (subject_id s = 1; s < subject_count; s++) {
        const struct cost *runs = costs + s * comparison->run_count;
        bool has_cost = false;
        for (size_t run = 0; run < comparison->run_count; run++)
            has_cost |= runs[run].total > 0;
        if (!has_cost)
            continue;
        struct change_row row = { .subject = s };
        for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
            row.cost[kind] = comparison_judge(comparison, runs, kind, comparison->family[kind]);
        vec_push(out, row);
    }
}

void rows_of_groups(const struct comparison *comparison, enum grouping grouping,
                    struct subjects *groups, change_rows *out)
{
    AUTO(free) subject_id *group_of =
        subjects_group(comparison_subjects(comparison), grouping, groups);
    AUTO(free) struct cost *costs = NEW_ARRAY(struct cost, groups->count * comparison->run_count);
    AUTO(vec_deinit) cost_rows rows = { 0 };
    for (size_t run = 0; run < comparison->run_count; run++) {
        const struct source *source = &comparison->sources[run];
        uint32_t count = source->selection->subjects.count;
        AUTO(free) subject_id *own_groups = NEW_ARRAY(subject_id, count);
        for (subject_id s = 0; s < count; s++)
            own_groups[s] = group_of[source->subject_of[s]];
        costs_by_subject(&(struct source){ source->selection, own_groups, 0 }, groups->count,
                         &rows);
        gather(comparison, run, &rows, costs);
    }
    judge_gathered(comparison, costs, groups->count, out);
}

void rows_of_neighbours(const struct comparison *comparison, const uint8_t *marks,
                        change_rows *callers, change_rows *callees)
{
    uint32_t count = comparison_subjects(comparison)->count;
    AUTO(free) struct cost *above = NEW_ARRAY(struct cost, count * comparison->run_count);
    AUTO(free) struct cost *below = NEW_ARRAY(struct cost, count * comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        AUTO(neighbours_deinit) struct neighbours neighbours = { 0 };
        neighbours_find(&comparison->sources[run], comparison_subjects(comparison), marks,
                        &neighbours);
        gather(comparison, run, &neighbours.callers, above);
        gather(comparison, run, &neighbours.callees, below);
    }
    judge_gathered(comparison, above, count, callers);
    judge_gathered(comparison, below, count, callees);
    rows_rank(callers, COST_TOTAL);
    rows_rank(callees, COST_TOTAL);
}

struct cost *runs_of_marked(const struct comparison *comparison, const uint8_t *marks)
{
    struct cost *costs = NEW_ARRAY(struct cost, comparison->run_count);
    for (size_t run = 0; run < comparison->run_count; run++)
        costs[run] = costs_of_marked(&comparison->sources[run], marks);
    return costs;
}

static int by_change(const void *left, const void *right, void *context)
{
    const struct change_row *first = left, *second = right;
    enum cost_kind kind = *(const enum cost_kind *)context;
    return change_compare(&first->cost[kind], &second->cost[kind])
               ?: COMPARE(first->subject, second->subject);
}

void rows_rank(change_rows *rows, enum cost_kind kind)
{
    if (rows->count)
        qsort_r(rows->at, rows->count, sizeof *rows->at, by_change, &kind);
}
