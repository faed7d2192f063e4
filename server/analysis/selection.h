// A profile under a query: a call tree and its weights, from which every view is derived. A
// selection never changes, so any number of threads may read it.
#pragma once

#include "analysis/transform.h"

struct selection {
    struct profile *profile; // Retained.
    struct subjects subjects;
    struct call_tree tree;
    metric_id metric;
    bool is_plain;        // The query filtered and reshaped nothing.
    bool begins_too_late; // Its range is after every sample.

    // Read these two through selection_node.
    stack_id *kept_stacks;  // For each sample; NODE_NONE if a filter left it out.
    node_id *node_of_stack; // Null if the tree is the profile's own.
    bool drops_stacks;      // Some of those are NODE_NONE.
    uint8_t *keeps_span;    // Whether each span starts in the threads, range and region asked for.
    // Running sums of self weight over the nodes; read them with the functions below.
    int64_t *weight_before;
    int64_t *samples_before;    // Null if the number of samples behind the metric is unknown.
    double *variance_before;    // Null unless the metric's samples give their errors.
    double unfiltered_variance; // Infinite if the unfiltered total is itself an estimate.

    int64_t unfiltered_total; // The metric's total in the whole profile.
    int64_t idle_hidden;      // What TRANSFORM_HIDE_IDLE removed.
    string_list notices;      // Parts of the query that name nothing in this profile.
    char *filters;            // The query in words (scope.h); null if it is plain.

    _Atomic(bool *) has_cost; // For each subject; found when selection_has_cost is first called.
    atomic_uint references;
};

/**
 * An unknown metric, or a filter that needs what the profile lacks, is ERROR_USAGE. A name that is
 * not in the profile is a notice, so that an old link still opens and a diff's side may lack a
 * function: such a focus, thread or region selects nothing, and other transforms do nothing.
 */
MUST_USE struct error *selection_create(const struct profile *profile, const struct query *query,
                                        struct selection **out);
/**
 * The same, sooner, for a query that filters no samples. `whole` is a plain selection in its
 * metric.
 */
struct selection *selection_reshape(const struct selection *whole, const struct query *query);
/** As selection_create, through the profile's cache if it has one. */
MUST_USE struct error *selection_get(const struct profile *profile, const struct query *query,
                                     struct selection **out);
/** Its filters and the share of the run that they keep, to free; null if it is plain. */
char *selection_scope(const struct selection *selection);
/** About how much memory it holds. */
size_t selection_bytes(const struct selection *selection);
void selection_release(struct selection *selection);
DEFINE_AUTO(struct selection, selection_release)

/** For each subject, whether any node of it weighs something. */
const bool *selection_has_cost(const struct selection *selection);

/** Where a sample ends in the tree, or NODE_NONE if it is left out. */
static inline node_id selection_node(const struct selection *selection, uint32_t sample)
{
    stack_id stack = selection->kept_stacks[sample];
    return selection->node_of_stack && stack != NODE_NONE ? selection->node_of_stack[stack] : stack;
}

/** Whether it has a node. That is mostly known without a look at the tree, which is slow. */
static inline bool selection_keeps(const struct selection *selection, uint32_t sample)
{
    return (selection->drops_stacks ? selection_node(selection, sample)
                                    : selection->kept_stacks[sample]) != NODE_NONE;
}

static inline int64_t selection_self(const struct selection *selection, node_id node)
{
    return selection->weight_before[node + 1] - selection->weight_before[node];
}

/** With node 0, the total of the whole selection. */
static inline int64_t selection_total(const struct selection *selection, node_id node)
{
    return selection->weight_before[selection->tree.end[node]] - selection->weight_before[node];
}

/** Whether no weight was filtered out, so that counts over the whole run still apply. */
static inline bool selection_keeps_all(const struct selection *selection)
{
    return selection_total(selection, 0) == selection->unfiltered_total;
}

/** Weights in the selection's metric, and the samples behind them (0 if unknown). */
struct cost {
    int64_t self, total, self_samples, total_samples;
    float self_variance, total_variance; // Sums over samples; read them through selection_variance.
};

/** That of a part of the selection. It is as well known as the rest of the profile is, if the
 * profile's total is exact. */
double selection_variance(const struct selection *selection, int64_t weight, double summed);
/** Half the width of its 95% interval, in weights. */
int64_t selection_margin(const struct selection *selection, int64_t weight, double summed);
/** Why a range is empty, or why one of a sampled heap may mislead, with no full stop; or null. */
const char *selection_caveat(const struct selection *selection);

static inline struct cost selection_cost(const struct selection *selection, node_id node)
{
    const int64_t *before = selection->samples_before;
    const double *variance = selection->variance_before;
    return (struct cost){
        .self = selection_self(selection, node),
        .total = selection_total(selection, node),
        .self_samples = before ? before[node + 1] - before[node] : 0,
        .total_samples = before ? before[selection->tree.end[node]] - before[node] : 0,
        .self_variance = variance ? (float)(variance[node + 1] - variance[node]) : 0,
        .total_variance =
            variance ? (float)(variance[selection->tree.end[node]] - variance[node]) : 0,
    };
}

static inline void cost_add(struct cost *sum, struct cost part)
{
    sum->self += part.self;
    sum->total += part.total;
    sum->self_samples += part.self_samples;
    sum->total_samples += part.total_samples;
    sum->self_variance += part.self_variance;
    sum->total_variance += part.total_variance;
}

/**
 * Adds a node's cost to a sum over nodes met in preorder. Its total counts only if no ancestor's
 * did, which `*counted_until`, 0 at first, keeps track of.
 */
static inline void cost_add_node(struct cost *sum, const struct selection *selection, node_id node,
                                 node_id *counted_until)
{
    struct cost cost = selection_cost(selection, node);
    if (node < *counted_until)
        cost = (struct cost){ cost.self, .self_samples = cost.self_samples,
                              .self_variance = cost.self_variance };
    else
        *counted_until = selection->tree.end[node];
    cost_add(sum, cost);
}

/** The first node from `node` on whose subtree weighs something, or the number of nodes. */
static inline node_id selection_next_weighted(const struct selection *selection, node_id node)
{
    while (node < selection->tree.count && !selection_total(selection, node))
        node = selection->tree.end[node];
    return node;
}

/** A selection whose functions are renumbered: grouped by file, say, or matched for a diff. */
struct source {
    const struct selection *selection;
    const subject_id *subject_of; // For each of the selection's subjects; null keeps the numbers.
    double scale;                 // What a unit of weight counts for in a graph's widths; 0 is 1.
};

static inline subject_id source_function(const struct source *source, subject_id function)
{
    return source->subject_of ? source->subject_of[function] : function;
}

static inline subject_id source_subject(const struct source *source, node_id node)
{
    return source_function(source, source->selection->tree.function[node]);
}

/** The first node from `node` up to `end` whose subject is marked, or `end`. */
static inline node_id source_next_marked(const struct source *source, const uint8_t *marks,
                                         node_id node, node_id end)
{
    const subject_id *function = source->selection->tree.function, *subject_of = source->subject_of;
    while (!subject_of && node < end && !marks[function[node]])
        node++;
    while (subject_of && node < end && !marks[subject_of[function[node]]])
        node++;
    return node;
}

/** Whether it has frames of Python's interpreter. */
bool profile_has_interpreter(const struct profile *profile);
/** Whether a selection in that metric folds those away by default. */
bool metric_folds_interpreter(const struct profile *profile, metric_id metric);
