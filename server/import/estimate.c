#include "import/estimate.h"

#include "import/call_order.h"

// Each metric adds rows, and makes them wider, so more metrics get fewer contexts.
enum { CONTEXT_BUDGET = 400000 };
#define LIGHTEST_PATH 1e-7

struct context {
    stack_id callers;
    double weight; // Its mean share.
    size_t shares; // Where its share of each metric starts, in `context_shares`.
};

struct function_estimate {
    uint32_t place;
    size_t first_context, context_count; // Heaviest first.
};

struct estimator {
    const struct call_graph *graph;
    metric_id metric_count;
    struct row_groups callers, sites;
    struct function_estimate *functions;
    // These have a cell for each metric in each row.
    double *arc_shares; // Of the callee's cost.
    double *costs;      // Of each function, with its callees'.
    double totals[PROFILE_MAX_METRICS];
    double lightest; // The weight below which a path gets no context of its own.
    VEC(struct context) contexts;
    VEC(double) context_shares;
    VEC(uint32_t) sample_of_stack; // Plus 1.
};

static double *arc_shares(const struct estimator *estimator, uint32_t arc)
{
    return estimator->arc_shares + (size_t)arc * estimator->metric_count;
}

static double *costs_of(const struct estimator *estimator, function_id function)
{
    return estimator->costs + (size_t)function * estimator->metric_count;
}

static bool is_forward(const struct estimator *estimator, uint32_t row)
{
    const struct call_arc *arc = &estimator->graph->arcs.at[row];
    return !arc->is_recursive &&
           estimator->functions[arc->caller].place < estimator->functions[arc->callee].place;
}

/** The calls' cost tells how a function's cost is shared; failing that, their number does. */
static void share_among_callers(struct estimator *estimator, function_id function, metric_id metric)
{
    enum { BY_COST, BY_CALLS, EVENLY };
    const struct call_graph *graph = estimator->graph;
    double sum = 0;
    for (int way = graph->splits_by_calls ? BY_CALLS : BY_COST; way <= EVENLY && sum == 0; way++) {
        vec_each (arc, &estimator->callers.of[function]) {
            int64_t weights[] = { cost_at(&graph->inclusive[metric], *arc),
                                  graph->arcs.at[*arc].calls, 1 };
            sum += arc_shares(estimator, *arc)[metric] =
                is_forward(estimator, *arc) ? (double)weights[way] : 0;
        }
    }
    vec_each (arc, &estimator->callers.of[function]) {
        double *share = &arc_shares(estimator, *arc)[metric];
        *share = sum > 0 ? *share / sum : 0;
        costs_of(estimator, graph->arcs.at[*arc].caller)[metric] +=
            *share * costs_of(estimator, function)[metric];
    }
}

/** The mean, over the metrics, of the part of the whole profile that passes through the arc. */
static double arc_weight(const struct estimator *estimator, uint32_t arc)
{
    const double *costs = costs_of(estimator, estimator->graph->arcs.at[arc].callee);
    double sum = 0;
    for (metric_id m = 0; m < estimator->metric_count; m++)
        if (estimator->totals[m] > 0)
            sum += arc_shares(estimator, arc)[m] * costs[m] / estimator->totals[m];
    return sum / estimator->metric_count;
}

static void weigh_graph(struct estimator *estimator, const function_id *order, uint32_t count)
{
    const struct call_graph *graph = estimator->graph;
    for (uint32_t place = 0; place < count; place++)
        estimator->functions[order[place]].place = place;
    for (metric_id m = 0; m < estimator->metric_count; m++) {
        for (uint32_t site = 1; site < graph->sites.count; site++) {
            double cost = (double)cost_at(&graph->self[m], site);
            costs_of(estimator, graph->sites.at[site].function)[m] += cost;
            estimator->totals[m] += cost;
        }
        for (uint32_t place = count; place--;)
            share_among_callers(estimator, order[place], m);
    }
    // The paths through an arc share its weight, so at most weight / lightest of them are kept.
    double sum = 0;
    for (uint32_t arc = 1; arc < graph->arcs.count; arc++)
        sum += arc_weight(estimator, arc);
    estimator->lightest = MAX(LIGHTEST_PATH, sum * (estimator->metric_count + 1) / CONTEXT_BUDGET);
}

/** Adds a context, and returns the place for its shares. */
static double *add_context(struct estimator *estimator, stack_id callers)
{
    size_t shares = estimator->context_shares.count;
    vec_push(&estimator->contexts, (struct context){ callers, 0, shares });
    vec_resize(&estimator->context_shares, shares + estimator->metric_count);
    return estimator->context_shares.at + shares;
}

static double share_of(const struct estimator *estimator, size_t context, metric_id metric)
{
    return estimator->context_shares.at[estimator->contexts.at[context].shares + metric];
}

static void follow_arc(struct estimator *estimator, uint32_t row)
{
    const struct call_graph *graph = estimator->graph;
    const struct call_arc *arc = &graph->arcs.at[row];
    double weight = arc_weight(estimator, row);
    if (weight <= 0)
        return;
    struct function_estimate caller = estimator->functions[arc->caller];
    size_t first = caller.first_context, end = first + 1;
    while (end < first + caller.context_count &&
           estimator->contexts.at[end].weight * weight >= estimator->lightest)
        end++;
    double left[PROFILE_MAX_METRICS];
    for (metric_id m = 0; m < estimator->metric_count; m++)
        left[m] = 1;
    for (size_t context = end; context-- > first;) {
        stack_id callers = builder_stack(graph->builder, estimator->contexts.at[context].callers,
                                         graph->sites.at[arc->site].frame);
        double *shares = add_context(estimator, callers);
        for (metric_id m = 0; m < estimator->metric_count; m++) {
            double share = context == first ? MAX(left[m], 0) : share_of(estimator, context, m);
            left[m] -= share;
            shares[m] = share * arc_shares(estimator, row)[m];
        }
    }
}

static int compare_contexts(const void *left, const void *right)
{
    const struct context *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(a->shares, b->shares);
}

static void find_contexts(struct estimator *estimator, function_id function)
{
    size_t first = estimator->contexts.count;
    vec_each (arc, &estimator->callers.of[function])
        follow_arc(estimator, *arc);
    if (estimator->contexts.count == first) {
        double *shares = add_context(estimator, 0);
        for (metric_id m = 0; m < estimator->metric_count; m++)
            shares[m] = 1;
    }
    size_t count = estimator->contexts.count - first;
    for (size_t context = first; context < first + count; context++)
        for (metric_id m = 0; m < estimator->metric_count; m++)
            estimator->contexts.at[context].weight +=
                share_of(estimator, context, m) / estimator->metric_count;
    qsort(estimator->contexts.at + first, count, sizeof(struct context), compare_contexts);
    estimator->functions[function].first_context = first;
    estimator->functions[function].context_count = count;
}

static void add_cost(struct estimator *estimator, size_t context, uint32_t site, metric_id metric,
                     int64_t cost)
{
    const struct call_graph *graph = estimator->graph;
    stack_id stack = builder_stack(graph->builder, estimator->contexts.at[context].callers,
                                   graph->sites.at[site].frame);
    if (stack >= estimator->sample_of_stack.count)
        vec_resize(&estimator->sample_of_stack, stack + 1);
    uint32_t *sample = &estimator->sample_of_stack.at[stack];
    if (!*sample)
        *sample =
            1 + builder_sample(graph->builder,
                               (struct sample_row){ .stack = stack, .thread = graph->thread });
    graph->builder->profile->samples.weight[metric][*sample - 1] += cost;
}

/**
 * Lays the sites' costs end to end, and cuts that line where the contexts' shares end. Both keep
 * their sums, in fewer pieces than there are sites and contexts together.
 */
static void deal_self_cost(struct estimator *estimator, function_id function, metric_id metric)
{
    const cost_column *costs = &estimator->graph->self[metric];
    int64_t self = 0, dealt = 0, boundary = 0;
    vec_each (site, &estimator->sites.of[function])
        self += cost_at(costs, *site);
    size_t next = estimator->functions[function].first_context;
    size_t end = next + estimator->functions[function].context_count;
    long double covered = 0;
    vec_each (site, &estimator->sites.of[function]) {
        for (int64_t site_end = dealt + cost_at(costs, *site); dealt < site_end;) {
            while (boundary <= dealt) {
                covered += share_of(estimator, next++, metric);
                boundary = next == end || covered >= 1 ? self : (int64_t)(covered * self + 0.5L);
            }
            int64_t piece = MIN(boundary, site_end) - dealt;
            add_cost(estimator, next - 1, *site, metric, piece);
            dealt += piece;
        }
    }
}

void estimate_stacks(const struct call_graph *graph, const function_id *order)
{
    const struct profile *profile = graph->builder->profile;
    uint32_t count = profile->functions.count;
    if (!profile->metric_count)
        return;
    struct estimator estimator = {
        .graph = graph,
        .metric_count = profile->metric_count,
        .callers = arcs_by_callee(graph),
        .sites = sites_by_function(graph),
        .functions = NEW_ARRAY(struct function_estimate, count),
        .arc_shares = NEW_ARRAY(double, graph->arcs.count * profile->metric_count),
        .costs = NEW_ARRAY(double, (size_t)count * profile->metric_count),
    };
    weigh_graph(&estimator, order, count);
    for (uint32_t place = 0; place < count; place++) {
        find_contexts(&estimator, order[place]);
        for (metric_id metric = 0; metric < profile->metric_count; metric++)
            deal_self_cost(&estimator, order[place], metric);
    }
    row_groups_deinit(&estimator.callers);
    row_groups_deinit(&estimator.sites);
    free(estimator.functions);
    free(estimator.arc_shares);
    free(estimator.costs);
    vec_deinit(&estimator.contexts);
    vec_deinit(&estimator.context_shares);
    vec_deinit(&estimator.sample_of_stack);
}
