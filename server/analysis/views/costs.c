#include "analysis/views/costs.h"

#include "fireside/profile/header.h"

bool costs_have_exact_edges(const struct selection *selection)
{
    return selection->is_plain && header_flag(selection->profile, "estimated");
}

static void start_rows(cost_rows *rows, uint32_t count)
{
    rows->count = 0;
    vec_resize(rows, count);
    for (subject_id s = 0; s < count; s++)
        rows->at[s].subject = s;
}

/** The inclusive cost in a row of a table's weights. */
static struct cost inclusive_cost(const struct selection *selection, int64_t *const *weights,
                                  uint32_t row)
{
    metric_id counts = profile_counts_metric(selection->profile, selection->metric);
    return (struct cost){ .total = weights[selection->metric][row],
                          .total_samples = counts == METRIC_NONE ? 0 : weights[counts][row] };
}

static void apply_tallies(const struct source *source, cost_rows *rows)
{
    enum { SEVERAL = UINT32_MAX };
    const struct selection *selection = source->selection;
    const struct tally_table *tallies = &selection->profile->tallies;
    AUTO(free) struct cost *exact = NEW_ARRAY(struct cost, rows->count);
    for (uint32_t i = 0; i < tallies->count; i++) {
        subject_id subject = source_function(source, tallies->function[i]);
        if (selection->is_plain || rows->at[subject].cost.total)
            rows->at[subject].calls += tallies->calls[i];
        cost_add(&exact[subject], inclusive_cost(selection, tallies->weight, i));
    }
    if (!costs_have_exact_edges(selection))
        return;
    // Functions that share a subject may call each other, so their totals do not add up.
    AUTO(free) function_id *sole = NEW_ARRAY(function_id, rows->count);
    for (function_id f = 1; f < selection->profile->functions.count; f++) {
        subject_id subject = source_function(source, f);
        sole[subject] = sole[subject] ? SEVERAL : f;
    }
    for (subject_id s = 1; s < rows->count; s++) {
        struct cost *cost = &rows->at[s].cost;
        if (sole[s] == SEVERAL || !exact[s].total)
            continue;
        cost->total = MAX(cost->self, MIN(exact[s].total, selection->unfiltered_total));
        if (exact[s].total_samples)
            cost->total_samples = MAX(cost->self_samples, exact[s].total_samples);
    }
}

void costs_by_subject(const struct source *source, uint32_t subject_count, cost_rows *out)
{
    const struct selection *selection = source->selection;
    AUTO(free) node_id *counted_until = NEW_ARRAY(node_id, subject_count);
    start_rows(out, subject_count);
    for (node_id n = 0; (n = selection_next_weighted(selection, n)) < selection->tree.count; n++) {
        subject_id subject = source_subject(source, n);
        cost_add_node(&out->at[subject].cost, selection, n, &counted_until[subject]);
    }
    if (selection->profile->tallies.count && selection_keeps_all(selection))
        apply_tallies(source, out);
}

void costs_present(const struct source *source, uint32_t subject_count, cost_rows *out)
{
    const struct selection *selection = source->selection;
    if (selection->profile->tallies.count) {
        costs_by_subject(source, subject_count, out);
        return;
    }
    const bool *has_cost = selection_has_cost(selection);
    start_rows(out, subject_count);
    for (subject_id s = 0; s < selection->subjects.count; s++)
        out->at[source_function(source, s)].cost.total |= has_cost[s];
}

const char *const row_order_names[ROW_ORDER_COUNT] = { "self",        "total",        "calls",
                                                       "selfPerCall", "totalPerCall", "name",
                                                       "module" };

static double order_value(struct row_key row, enum row_order order)
{
    double weight = order == ROWS_BY_SELF || order == ROWS_BY_SELF_PER_CALL ? row.self : row.total;
    if (order == ROWS_BY_SELF || order == ROWS_BY_TOTAL)
        return weight;
    return order == ROWS_BY_CALLS ? row.calls : row.calls > 0 ? weight / row.calls : -1;
}

int row_compare(struct row_key a, struct row_key b, enum row_order order)
{
    int first = order == ROWS_BY_NAME ? strcasecmp(a.subject->name, b.subject->name)
                : order == ROWS_BY_MODULE
                    ? strcmp(path_basename(a.subject->module), path_basename(b.subject->module))
                    : COMPARE(order_value(b, order), order_value(a, order));
    if (first)
        return first;
    if (a.self != b.self || a.total != b.total)
        return COMPARE(b.self, a.self) ?: COMPARE(b.total, a.total);
    return strcmp(a.subject->name, b.subject->name) ?: COMPARE(a.subject, b.subject);
}

struct ranking {
    const struct subjects *subjects;
    enum row_order order;
};

static struct row_key key_of(const struct cost_row *row, const struct ranking *ranking)
{
    return (struct row_key){ &ranking->subjects->at[row->subject], (double)row->cost.self,
                             (double)row->cost.total, (double)row->calls };
}

static int in_order(const void *a, const void *b, void *ranking)
{
    return row_compare(key_of(a, ranking), key_of(b, ranking), ((struct ranking *)ranking)->order);
}

void costs_rank(cost_rows *rows, const struct subjects *subjects, enum row_order order)
{
    size_t kept = 0;
    vec_each (row, rows)
        if (row->subject && (row->cost.total || row->calls))
            rows->at[kept++] = *row;
    rows->count = kept;
    if (rows->count)
        qsort_r(rows->at, rows->count, sizeof *rows->at, in_order,
                &(struct ranking){ subjects, order });
}

struct cost costs_of_marked(const struct source *source, const uint8_t *marks)
{
    const struct selection *selection = source->selection;
    struct cost cost = { 0 };
    node_id counted_until = 0;
    for (node_id n = 1; n < selection->tree.count; n++)
        if (marks[source_subject(source, n)])
            cost_add_node(&cost, selection, n, &counted_until);
    return cost;
}

struct cost costs_total_of_marked(const struct source *source, const uint8_t *marks)
{
    const struct selection *selection = source->selection;
    struct cost cost = { 0 };
    node_id count = selection->tree.count;
    for (node_id n = 1; (n = source_next_marked(source, marks, n, count)) < count;
         n = selection->tree.end[n])
        cost_add(&cost, selection_cost(selection, n));
    return (struct cost){ .total = cost.total, .total_samples = cost.total_samples };
}

void costs_add_counted_edge(const struct selection *selection, uint32_t row, struct cost *cost,
                            int64_t *calls)
{
    const struct edge_table *edges = &selection->profile->edges;
    if (selection->is_plain || cost->total)
        *calls += edges->calls[row];
    if (costs_have_exact_edges(selection))
        cost_add(cost, inclusive_cost(selection, edges->weight, row));
}

static void add_edges(const struct source *source, const uint8_t *marks, struct neighbours *out)
{
    const struct selection *selection = source->selection;
    const struct edge_table *edges = &selection->profile->edges;
    for (uint32_t i = 0; i < edges->count; i++) {
        subject_id caller = source_function(source, edges->caller[i]);
        subject_id callee = source_function(source, edges->callee[i]);
        struct cost_row *ends[] = { marks[callee] ? &out->callers.at[caller] : NULL,
                                    marks[caller] ? &out->callees.at[callee] : NULL };
        for (size_t end = 0; end < COUNT_OF(ends); end++)
            if (ends[end])
                costs_add_counted_edge(selection, i, &ends[end]->cost, &ends[end]->calls);
    }
}

static void add_sampled_edges(const struct source *source, const uint8_t *marks,
                              struct neighbours *out)
{
    const struct selection *selection = source->selection;
    const struct call_tree *tree = &selection->tree;
    AUTO(free) node_id *caller_until = NEW_ARRAY(node_id, out->callers.count);
    AUTO(free) node_id *callee_until = NEW_ARRAY(node_id, out->callees.count);
    for (node_id n = 1; n < tree->count; n++) {
        if (!marks[source_subject(source, n)])
            continue;
        subject_id caller = source_subject(source, tree->parent[n]);
        cost_add_node(&out->callers.at[caller].cost, selection, n, &caller_until[caller]);
    }
    for (node_id n = 1; n < tree->count; n++) {
        if (!tree->parent[n] || !marks[source_subject(source, tree->parent[n])])
            continue;
        subject_id callee = source_subject(source, n);
        cost_add_node(&out->callees.at[callee].cost, selection, n, &callee_until[callee]);
    }
}

void neighbours_find(const struct source *source, const struct subjects *subjects,
                     const uint8_t *marks, struct neighbours *out)
{
    cost_rows *lists[] = { &out->callers, &out->callees };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        start_rows(lists[i], subjects->count);
    if (!costs_have_exact_edges(source->selection) || !source->selection->profile->edges.count)
        add_sampled_edges(source, marks, out);
    if (selection_keeps_all(source->selection))
        add_edges(source, marks, out);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        costs_rank(lists[i], subjects, ROWS_BY_TOTAL);
}

void neighbours_deinit(struct neighbours *neighbours)
{
    vec_deinit(&neighbours->callers);
    vec_deinit(&neighbours->callees);
}

int64_t *self_by_subject(const struct source *source, uint32_t subject_count, metric_id metric)
{
    const struct selection *selection = source->selection;
    const struct sample_table *samples = &selection->profile->samples;
    int64_t *self = NEW_ARRAY(int64_t, subject_count);
    for (uint32_t i = 0; i < samples->count; i++)
        if (selection_node(selection, i) != NODE_NONE)
            self[source_subject(source, selection_node(selection, i))] +=
                samples->weight[metric][i];
    return self;
}
