#include "analysis/selection.h"

#include <math.h>

#include "analysis/classify.h"
#include "analysis/filter.h"
#include "analysis/heap.h"
#include "analysis/idle.h"
#include "analysis/scope.h"
#include "analysis/search.h"
#include "fireside/base/sink.h"

static struct error *choose_metric(const struct profile *profile, const char *name, metric_id *out)
{
    *out = name ? profile_find_metric(profile, name) : profile->default_metric;
    if (*out != METRIC_NONE)
        return NULL;
    AUTO(sink_deinit) struct sink names = { 0 };
    for (metric_id m = 0; m < profile->metric_count; m++)
        sink_printf(&names, "%s%s", m ? ", " : "", profile_metric_name(profile, m));
    return error_new(ERROR_USAGE, "this profile has no metric '%s'; it has %.*s", name,
                     SLICE_ARGS(sink_contents(&names)));
}

/** Idleness is judged on the stacks as recorded, wherever it stands among the transforms. */
static void filter_samples(struct selection *selection, const struct query *query)
{
    const struct profile *profile = selection->profile;
    const struct sample_table *samples = &profile->samples;
    AUTO(filter_deinit) struct filter filter;
    filter_init(&filter, profile, query, &selection->notices);
    bool no_idle = query_hides_idle(query);
    AUTO(free) uint8_t *idle = no_idle || query->state ? idleness_of_stacks(profile) : NULL;
    AUTO(free) bool *takes_lock = no_idle ? stacks_taking_locks(profile) : NULL;
    selection->kept_stacks = mem_alloc(samples->count, sizeof(stack_id));
    for (uint32_t i = 0; i < samples->count; i++) {
        bool waits = idle && (samples->waiting[i] || idle[samples->stack[i]]);
        bool is_kept = filter_keeps(&filter, samples->thread[i], samples->time[i]) &&
                       query->state != (waits ? STATE_RUNNING : STATE_WAITING);
        if (is_kept && waits && no_idle && !takes_lock[samples->stack[i]]) {
            selection->idle_hidden += samples->weight[selection->metric][i];
            is_kept = false;
        }
        selection->kept_stacks[i] = is_kept ? samples->stack[i] : NODE_NONE;
    }
}

static uint8_t *filter_spans(const struct profile *profile, const struct query *query)
{
    AUTO(filter_deinit) struct filter filter;
    filter_init(&filter, profile, query, NULL);
    uint8_t *keeps = mem_alloc(profile->spans.count, 1);
    for (uint32_t i = 0; i < profile->spans.count; i++)
        keeps[i] = filter_keeps(&filter, profile->spans.thread[i], profile->spans.start[i]);
    return keeps;
}

static struct error *mark_library(const struct selection *selection, const char *name,
                                  uint8_t *marks)
{
    const struct subjects *subjects = &selection->subjects;
    subject_id first = selection->profile->functions.count + 1;
    // Exactly, or else by the start of its name: "libc" is libc.so.6 and not libcurl.so.4.
    for (int is_exact = true; is_exact >= 0; is_exact--) {
        for (subject_id s = first; s < subjects->count; s++) {
            struct slice rest = slice_of(subjects->at[s].name);
            marks[s] = strcmp(subjects->at[s].module, name) == 0 ||
                       (slice_take_prefix(&rest, name) &&
                        (!rest.length || (!is_exact && strchr(".-", *rest.at))));
        }
        if (memchr(marks, true, subjects->count))
            return NULL;
    }
    return error_new(ERROR_NOT_FOUND, "this profile has no module '%s'", name);
}

static struct error *mark_paths(const struct subjects *subjects, const char *text, uint8_t *marks)
{
    AUTO(free) uint8_t *found = NEW_ARRAY(uint8_t, subjects->count);
    AUTO(error_free) struct error *invalid = search_paths(subjects, text, found);
    if (invalid || !memchr(found, true, subjects->count))
        return error_new(ERROR_NOT_FOUND, "this profile has no file or module that matches '%s'",
                         text);
    for (subject_id s = 0; s < subjects->count; s++)
        marks[s] |= found[s];
    return NULL;
}

/** Marks what is to be folded away. Each "only" keeps the files of the others too. */
static struct error *mark_other_files(const struct subjects *subjects, const struct query *query,
                                      const struct transform *transform, uint8_t *marks)
{
    struct error *missing = NULL;
    vec_each (other, &query->transforms) {
        if (other->kind == TRANSFORM_ONLY_MY_CODE)
            for (subject_id s = 1; s < subjects->count; s++)
                marks[s] |= subject_is_own(&subjects->at[s]);
        else if (other == transform)
            missing = mark_paths(subjects, other->target, marks);
        else if (other->kind == TRANSFORM_ONLY_FILE)
            error_free(mark_paths(subjects, other->target, marks));
    }
    if (!memchr(marks, true, subjects->count))
        return missing
                   ?: error_new(ERROR_NOT_FOUND, "nothing in this profile looks like your code");
    for (subject_id s = 1; s < subjects->count; s++)
        marks[s] = !marks[s] && subjects->at[s].kind != KIND_SYNTHETIC;
    return missing;
}

static struct error *mark_targets(const struct selection *selection, const struct query *query,
                                  const struct transform *transform, uint8_t *marks)
{
    if (transform->kind == TRANSFORM_COLLAPSE_LIBRARY)
        return mark_library(selection, transform->target, marks);
    if (transform->kind == TRANSFORM_HIDE_FILE)
        return mark_paths(&selection->subjects, transform->target, marks);
    if (transform->kind == TRANSFORM_ONLY_FILE || transform->kind == TRANSFORM_ONLY_MY_CODE)
        return mark_other_files(&selection->subjects, query, transform, marks);
    if (*transform->target)
        return subjects_resolve(&selection->subjects, transform->target, query->lenient_names,
                                marks);
    memset(marks, true, selection->subjects.count);
    return NULL;
}

/** Takes `went`, which gives each node of the present tree its place in the new one. */
static void replace_tree(struct selection *selection, struct call_tree tree, node_id *went)
{
    unsigned drops = 0;
    for (node_id n = 0, count = selection->tree.count; n < count; n++)
        drops |= went[n] == NODE_NONE;
    selection->drops_stacks |= drops;
    node_id *nodes = selection->node_of_stack;
    if (nodes) {
        call_tree_deinit(&selection->tree);
        for (stack_id s = 0; s < selection->profile->stacks.count; s++)
            nodes[s] = nodes[s] == NODE_NONE ? NODE_NONE : went[nodes[s]];
        free(went);
    }
    selection->node_of_stack = nodes ?: went;
    selection->tree = tree;
}

static void apply(struct selection *selection, const struct query *query,
                  const struct transform *transform)
{
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    AUTO(error_free) struct error *missing = mark_targets(selection, query, transform, marks);
    if (missing)
        vec_push(&selection->notices, TAKE(missing->message));
    struct call_tree tree;
    node_id *went =
        transform_tree(selection->profile, &selection->tree, transform->kind, marks, &tree);
    replace_tree(selection, tree, went);
}

/** It comes before every transform, but spares a function that one of them names. */
static void fold_interpreter(struct selection *selection, const struct query *query)
{
    const struct function_table *functions = &selection->profile->functions;
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, selection->subjects.count);
    vec_each (transform, &query->transforms)
        if (transform->kind == TRANSFORM_FOCUS || transform->kind == TRANSFORM_DROP)
            error_free(subjects_resolve(&selection->subjects, transform->target, false, marks));
    for (function_id f = 0; f < functions->count; f++)
        marks[f] = !marks[f] && functions->flags[f] & FUNCTION_INTERPRETER;
    struct call_tree tree;
    node_id *went = transform_fold_interpreter(selection->profile, &selection->tree, marks, &tree);
    replace_tree(selection, tree, went);
}

bool profile_has_interpreter(const struct profile *profile)
{
    for (function_id f = 1; f < profile->functions.count; f++)
        if (profile->functions.flags[f] & FUNCTION_INTERPRETER)
            return true;
    return false;
}

bool metric_folds_interpreter(const struct profile *profile, metric_id metric)
{
    // The heap's stacks have no Python frames to stand for the interpreter's.
    return profile_has_interpreter(profile) && !profile_metric_is_heap(profile, metric);
}

/** Samples lie all over a large tree, so the sums of the whole profile, if given, are far quicker.
 */
static int64_t *running_sums(const struct selection *selection, metric_id metric,
                             const int64_t *whole_before)
{
    const struct sample_table *samples = &selection->profile->samples;
    int64_t *before = NEW_ARRAY(int64_t, selection->tree.count + (size_t)1);
    for (uint32_t i = 0; !whole_before && i < samples->count; i++) {
        node_id node = selection_node(selection, i);
        if (node != NODE_NONE)
            before[node + 1] += samples->weight[metric][i];
    }
    for (stack_id s = 0; whole_before && s < selection->profile->stacks.count; s++) {
        node_id node = selection->node_of_stack ? selection->node_of_stack[s] : s;
        if (node != NODE_NONE)
            before[node + 1] += whole_before[s + 1] - whole_before[s];
    }
    int64_t sum = 0;
    for (node_id n = 1; n <= selection->tree.count; n++)
        before[n] = sum += before[n];
    return before;
}

static void sum_variances(struct selection *selection, bool total_is_exact)
{
    const struct sample_table *samples = &selection->profile->samples;
    double *before = NEW_ARRAY(double, selection->tree.count + (size_t)1);
    selection->variance_before = before;
    selection->unfiltered_variance = total_is_exact ? 0 : INFINITY;
    for (uint32_t i = 0; i < samples->count; i++) {
        double error = (double)samples->weight[selection->metric][i] * samples->error[i] / 100;
        selection->unfiltered_variance += error * error;
        node_id node = selection_node(selection, i);
        if (node != NODE_NONE)
            before[node + 1] += error * error;
    }
    for (node_id n = 1; n <= selection->tree.count; n++)
        before[n] += before[n - 1];
}

double selection_variance(const struct selection *selection, int64_t weight, double summed)
{
    double of_rest = selection->unfiltered_variance - summed;
    return weight == selection->unfiltered_total && isfinite(of_rest)
               ? 0
               : fmax(fmin(summed, of_rest), 0);
}

int64_t selection_margin(const struct selection *selection, int64_t weight, double summed)
{
    return (int64_t)fmin(round(1.96 * sqrt(selection_variance(selection, weight, summed))), 0x1p61);
}

const char *selection_caveat(const struct selection *selection)
{
    if (selection->begins_too_late)
        return "The range begins after the last sample";
    struct cost all = selection_cost(selection, 0);
    if (!selection->profile->lender || !selection->variance_before ||
        2 * selection_margin(selection, all.total, all.total_variance) < all.total)
        return NULL;
    return "Few of the sampled blocks were live at the end of this range, so a slow leak may be "
           "missing. Widen the range, or record with --heap=exact";
}

/** `whole` is as for selection_reshape, or null. */
static struct selection *create(const struct profile *profile, const struct query *query,
                                metric_id metric, const struct selection *whole,
                                bool total_is_exact)
{
    bool folds_interpreter =
        !query_shows_interpreter(query) && metric_folds_interpreter(profile, metric);
    const struct stack_table *stacks = &profile->stacks;
    struct selection *selection = NEW(struct selection);
    *selection = (struct selection){
        .profile = profile_retain(profile),
        .tree = { stacks->count, stacks->parent, stacks->end, stacks->frame, stacks->function },
        .metric = metric,
        .is_plain = query_is_plain(query) && !folds_interpreter,
        .kept_stacks = profile->samples.stack,
        .keeps_span = filter_spans(profile, query),
        .unfiltered_total = whole ? whole->unfiltered_total : profile_metric_total(profile, metric),
        .filters = scope_filters(query, profile),
        .references = 1,
    };
    subjects_of_profile(&selection->subjects, profile);
    if (query_filters_samples(query))
        filter_samples(selection, query);
    if (folds_interpreter)
        fold_interpreter(selection, query);
    vec_each (transform, &query->transforms)
        if (transform->kind != TRANSFORM_HIDE_IDLE && transform->kind != TRANSFORM_SHOW_INTERPRETER)
            apply(selection, query, transform);

    metric_id counts = profile_counts_metric(profile, metric);
    selection->weight_before = running_sums(selection, metric, whole ? whole->weight_before : NULL);
    if (counts != METRIC_NONE)
        selection->samples_before =
            counts == metric
                ? selection->weight_before
                : running_sums(selection, counts, whole ? whole->samples_before : NULL);
    if (profile_metric_has_errors(profile, metric))
        sum_variances(selection, total_is_exact);
    return selection;
}

static bool is_after_every_sample(const struct profile *profile, int64_t time_ns)
{
    for (uint32_t i = profile->samples.count; i-- > 0;)
        if (profile->samples.time[i] >= time_ns)
            return false;
    return profile->samples.count > 0;
}

struct error *selection_create(const struct profile *profile, const struct query *query,
                               struct selection **out)
{
    metric_id metric;
    TRY(choose_metric(profile, query->metric, &metric));
    if (query->has_range && !profile->has_times)
        return error_new(ERROR_USAGE, "this profile has no times, so a range cannot filter it");

    AUTO(profile_release) struct profile *live =
        query->has_range && heap_range_means_live(profile, metric)
            ? heap_live_at(profile, query->range_end_ns)
            : NULL;
    *out = create(live ?: profile, query, metric, NULL, !live);
    (*out)->begins_too_late =
        query->has_range && is_after_every_sample(profile, query->range_start_ns);
    return NULL;
}

struct selection *selection_reshape(const struct selection *whole, const struct query *query)
{
    return create(whole->profile, query, whole->metric, whole, true);
}

const bool *selection_has_cost(const struct selection *selection)
{
    bool *known = selection->has_cost;
    if (known)
        return known;
    const struct call_tree *tree = &selection->tree;
    AUTO(free) bool *found = NEW_ARRAY(bool, selection->subjects.count);
    for (node_id n = 0; n < tree->count; n++)
        if (!found[tree->function[n]] &&
            !(found[tree->function[n]] = selection_total(selection, n)))
            n = tree->end[n] - 1;
    _Atomic(bool *) *slot = (_Atomic(bool *) *)&selection->has_cost;
    return atomic_compare_exchange_strong(slot, &known, found) ? TAKE(found) : known;
}

char *selection_scope(const struct selection *selection)
{
    return scope_sentence(selection->filters, selection->profile, selection->metric,
                          selection_total(selection, 0), selection->unfiltered_total);
}

void selection_release(struct selection *selection)
{
    if (!selection || atomic_fetch_sub(&selection->references, 1) > 1)
        return;
    if (selection->samples_before != selection->weight_before)
        free(selection->samples_before);
    free(selection->weight_before);
    free(selection->variance_before);
    free(selection->keeps_span);
    free(selection->filters);
    free(selection->has_cost);
    if (selection->kept_stacks != selection->profile->samples.stack)
        free(selection->kept_stacks);
    if (selection->node_of_stack)
        call_tree_deinit(&selection->tree);
    free(selection->node_of_stack);
    string_list_deinit(&selection->notices);
    subjects_deinit(&selection->subjects);
    profile_release(selection->profile);
    free(selection);
}
