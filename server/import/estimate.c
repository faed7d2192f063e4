#include "import/estimate.h"

#include "import/call_order.h"

// Each metric adds rows, and makes them wider, so more metrics get fewer contexts.
enum { CONTEXT_BUDGET = 400000 };
#define LIGHTEST_PATH 1e-7

struct context {
    stack_id callers;
    // Its place in an ideal flame graph, by which the contexts that share most callers are
    // neighbours.
    double left, width;
    size_t shares; // Where its cells start: one for each metric, then one for their mean.
};

struct function_estimate {
    uint32_t place;
    size_t first_context, context_count;  // From left to right.
    double calls_weight, followed_weight; // Of all its arcs, and of those followed so far.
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
    VEC(double) context_shares;    // Once a function has all its contexts, these are running sums.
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
            int64_t weights[] = { cost_column_get(&graph->inclusive[metric], *arc),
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
            double cost = (double)cost_column_get(&graph->self[m], site);
            costs_of(estimator, graph->sites.at[site].function)[m] += cost;
            estimator->totals[m] += cost;
        }
        for (uint32_t place = count; place--;)
            share_among_callers(estimator, order[place], m);
    }
    // The paths through an arc share its weight, so at most weight / lightest of them are kept.
    double sum = 0;
    for (uint32_t arc = 1; arc < graph->arcs.count; arc++) {
        double weight = arc_weight(estimator, arc);
        estimator->functions[graph->arcs.at[arc].caller].calls_weight += weight;
        sum += weight;
    }
    estimator->lightest = MAX(LIGHTEST_PATH, sum * (estimator->metric_count + 1) / CONTEXT_BUDGET);
}

/** Adds a context, and returns the place for its shares. */
static double *add_context(struct estimator *estimator, struct context context)
{
    context.shares = estimator->context_shares.count;
    vec_push(&estimator->contexts, context);
    vec_resize(&estimator->context_shares, context.shares + estimator->metric_count + 1);
    return estimator->context_shares.at + context.shares;
}

/** The sum of the shares of a function's first `count` contexts, in a metric or in their mean. */
static double share_before(const struct estimator *estimator,
                           const struct function_estimate *function, size_t count, metric_id column)
{
    if (!count)
        return 0;
    size_t shares = estimator->contexts.at[function->first_context + count - 1].shares;
    return estimator->context_shares.at[shares + column];
}

/** The first context, from `start` on, at which the mean share adds up to `sum`; else the last. */
static size_t context_reaching(const struct estimator *estimator,
                               const struct function_estimate *function, size_t start, double sum)
{
    for (size_t last = function->context_count - 1; start < last;) {
        size_t middle = start + (last - start) / 2;
        if (share_before(estimator, function, middle + 1, estimator->metric_count) >= sum)
            last = middle;
        else
            start = middle + 1;
    }
    return start;
}

/** Neighbouring contexts of a caller, which make one context of its callee. */
struct run {
    size_t end, chosen;
};

/**
 * The contexts from `start` that together have a share of `least`. One that has it alone stands for
 * the run; otherwise one is drawn by weight, so that no path gains at the cost of the others.
 */
static struct run take_run(const struct estimator *estimator,
                           const struct function_estimate *caller, size_t start, double least)
{
    metric_id mean = estimator->metric_count;
    double low = share_before(estimator, caller, start, mean);
    size_t last = context_reaching(estimator, caller, start, low + least);
    double high = share_before(estimator, caller, last + 1, mean);
    if (high - share_before(estimator, caller, last, mean) >= least)
        return (struct run){ last + 1, last };
    double draw = (double)hash_u64(estimator->contexts.count) / (double)UINT64_MAX;
    return (struct run){ last + 1,
                         context_reaching(estimator, caller, start, low + draw * (high - low)) };
}

static void follow_arc(struct estimator *estimator, uint32_t row)
{
    const struct call_graph *graph = estimator->graph;
    const struct call_arc *arc = &graph->arcs.at[row];
    struct function_estimate *caller = &estimator->functions[arc->caller];
    double weight = arc_weight(estimator, row);
    if (weight <= 0)
        return;
    for (size_t start = 0; start < caller->context_count;) {
        struct run run = take_run(estimator, caller, start, estimator->lightest / weight);
        struct context above = estimator->contexts.at[caller->first_context + run.chosen];
        struct context below = {
            .callers =
                builder_stack(graph->builder, above.callers, graph->sites.at[arc->site].frame),
            .left = above.left + above.width * (caller->followed_weight / caller->calls_weight),
            .width = above.width * (weight / caller->calls_weight),
        };
        double *shares = add_context(estimator, below);
        for (metric_id m = 0; m < estimator->metric_count; m++)
            shares[m] =
                arc_shares(estimator, row)[m] * (share_before(estimator, caller, run.end, m) -
                                                 share_before(estimator, caller, start, m));
        start = run.end;
    }
    caller->followed_weight += weight;
}

static int compare_contexts(const void *left, const void *right)
{
    const struct context *a = left, *b = right;
    return COMPARE(a->left, b->left) ?: COMPARE(a->shares, b->shares);
}

static void find_contexts(struct estimator *estimator, function_id id)
{
    struct function_estimate *function = &estimator->functions[id];
    metric_id metric_count = estimator->metric_count;
    function->first_context = estimator->contexts.count;
    vec_each (arc, &estimator->callers.of[id])
        follow_arc(estimator, *arc);
    if (estimator->contexts.count == function->first_context) {
        double *shares =
            add_context(estimator, (struct context){ .left = function->place, .width = 1 });
        for (metric_id m = 0; m < metric_count; m++)
            shares[m] = 1;
    }
    function->context_count = estimator->contexts.count - function->first_context;
    struct context *contexts = estimator->contexts.at + function->first_context;
    qsort(contexts, function->context_count, sizeof *contexts, compare_contexts);
    for (size_t i = 0; i < function->context_count; i++) {
        double *shares = estimator->context_shares.at + contexts[i].shares;
        for (metric_id m = 0; m < metric_count; m++) {
            shares[m] += share_before(estimator, function, i, m);
            shares[metric_count] += shares[m] / metric_count;
        }
    }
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
static void distribute_self_cost(struct estimator *estimator, function_id function,
                                 metric_id metric)
{
    const cost_column *costs = &estimator->graph->self[metric];
    int64_t self = 0, dealt = 0, boundary = 0;
    vec_each (site, &estimator->sites.of[function])
        self += cost_column_get(costs, *site);
    const struct function_estimate *estimate = &estimator->functions[function];
    size_t used = 0;
    vec_each (site, &estimator->sites.of[function]) {
        for (int64_t site_end = dealt + cost_column_get(costs, *site); dealt < site_end;) {
            while (boundary <= dealt) {
                long double covered = share_before(estimator, estimate, ++used, metric);
                boundary = used == estimate->context_count || covered >= 1
                               ? self
                               : (int64_t)(covered * self + 0.5L);
            }
            int64_t piece = MIN(boundary, site_end) - dealt;
            add_cost(estimator, estimate->first_context + used - 1, *site, metric, piece);
            dealt += piece;
        }
    }
}

static void add_samples_in_order(const struct call_graph *graph, const function_id *order)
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
            distribute_self_cost(&estimator, order[place], metric);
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

struct error *estimate_stacks(struct call_graph *graph)
{
    TRY(call_graph_finish(graph));
    struct profile *profile = graph->builder->profile;
    header_set_flag(profile, "estimated");
    graph->is_in_cycle = NEW_ARRAY(bool, profile->functions.count);
    AUTO(free) function_id *order = call_order(graph, graph->is_in_cycle);
    add_samples_in_order(graph, order);
    return NULL;
}
