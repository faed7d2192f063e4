#include "analysis/views/activity.h"

#include "analysis/heap.h"
#include "fireside/base/units.h"

#define LONGEST_PAUSE_NS (40 * NS_PER_MS) // Within one occurrence, as when a thread loses its CPU.

/**
 * Sums weights over steps. A sample may cover any number of whole steps, as a long sleep does, so
 * those are noted only where they begin and end.
 */
struct step_sums {
    double *steps;
    uint32_t count;
    struct change_of_rate {
        double rate;
        int32_t samples; // Where none is left, neither is any rounding error.
    } * changes;
};

static void add_stretch(struct step_sums *sums, double from, double to, double weight)
{
    uint32_t first = (uint32_t)MIN(MAX(from, 0), sums->count - 1);
    if (to <= from) {
        sums->steps[first] += weight;
        return;
    }
    double rate = weight / (to - from);
    uint32_t last = (uint32_t)MIN(to, sums->count - 1);
    sums->steps[first] += rate * (MIN(to, first + 1) - MAX(from, first));
    if (last > first)
        sums->steps[last] += rate * (MIN(to, last + 1) - last);
    if (last <= first + 1)
        return;
    sums->changes = sums->changes ?: NEW_ARRAY(struct change_of_rate, sums->count);
    sums->changes[first + 1].rate += rate;
    sums->changes[first + 1].samples++;
    sums->changes[last].rate -= rate;
    sums->changes[last].samples--;
}

static void step_sums_finish(struct step_sums *sums)
{
    struct change_of_rate now = { 0 };
    for (uint32_t step = 0; sums->changes && step < sums->count; step++) {
        now.samples += sums->changes[step].samples;
        now.rate = now.samples ? MAX(now.rate + sums->changes[step].rate, 0) : 0;
        sums->steps[step] += now.rate;
    }
    free(sums->changes);
}

struct tally {
    const bool *is_marked;      // For each of the profile's stacks. Null counts every sample.
    struct step_sums *together; // Or null.
    struct step_sums *by_thread;
    thread_id first, end;
};

static void add_samples(const struct selection *selection, struct time_window window,
                        struct tally tally)
{
    const struct sample_table *samples = &selection->profile->samples;
    struct sample_clock clock = sample_clock_for(selection);
    double steps_per_ns = window.steps / (double)(window.end - window.start);
    bool is_heap = profile_metric_is_heap(selection->profile, selection->metric);
    for (uint32_t i = 0; i < samples->count; i++) {
        int64_t start = samples->time[i];
        int64_t stop =
            is_heap ? heap_step_end(selection->profile, start) : start + sample_duration(clock, i);
        if (!selection_keeps(selection, i) || stop <= window.start || start >= window.end ||
            (tally.is_marked && !tally.is_marked[selection->kept_stacks[i]]))
            continue;
        double from = (double)(start - window.start) * steps_per_ns;
        double to = (double)(stop - window.start) * steps_per_ns;
        double weight = (double)samples->weight[selection->metric][i];
        thread_id thread = samples->thread[i];
        if (tally.together)
            add_stretch(tally.together, from, to, weight);
        if (thread >= tally.first && thread < tally.end)
            add_stretch(&tally.by_thread[thread - tally.first], from, to, weight);
    }
    if (tally.together)
        step_sums_finish(tally.together);
    for (thread_id t = tally.first; t < tally.end; t++)
        step_sums_finish(&tally.by_thread[t - tally.first]);
}

static struct step_sums step_sums_over(double *steps, struct time_window window)
{
    return (struct step_sums){ .steps = steps, .count = window.steps };
}

void activity_by_thread(const struct selection *selection, struct time_window window,
                        thread_id first, thread_id end, double *by_thread, double *together)
{
    size_t count = by_thread ? end - first : 0;
    AUTO(free) struct step_sums *lanes = NEW_ARRAY(struct step_sums, count);
    for (size_t lane = 0; lane < count; lane++)
        lanes[lane] = step_sums_over(by_thread + lane * window.steps, window);
    struct step_sums all = step_sums_over(together, window);
    add_samples(
        selection, window,
        (struct tally){ NULL, together ? &all : NULL, lanes, first, first + (thread_id)count });
}

/** For each node, the outermost marked one at or above it, or 0. The caller frees them. */
static node_id *outermost_marked(const struct call_tree *tree, const uint8_t *marks)
{
    node_id *above = NEW_ARRAY(node_id, tree->count);
    for (node_id n = 1; n < tree->count; n++)
        above[n] = above[tree->parent[n]] ?: marks[tree->function[n]] ? n : 0;
    return above;
}

/** For each of the profile's stacks, whether its node has a marked one at or above it. */
static bool *marked_stacks(const struct selection *selection, const uint8_t *marks)
{
    const struct call_tree *tree = &selection->tree;
    struct source source = { .selection = selection };
    AUTO(free) bool *of_node = NEW_ARRAY(bool, tree->count);
    for (node_id n = 1; (n = source_next_marked(&source, marks, n, tree->count)) < tree->count;
         n = tree->end[n])
        memset(of_node + n, true, tree->end[n] - n);
    const node_id *nodes = selection->node_of_stack;
    if (!nodes)
        return TAKE(of_node);
    bool *of_stack = mem_alloc(selection->profile->stacks.count, sizeof *of_stack);
    for (stack_id s = 0; s < selection->profile->stacks.count; s++)
        of_stack[s] = nodes[s] != NODE_NONE && of_node[nodes[s]];
    return of_stack;
}

void activity_of_marked(const struct selection *selection, struct time_window window,
                        const uint8_t *marks, double *steps)
{
    // Samples look it up at random, so it is a byte for each stack, and not a walk up the tree.
    AUTO(free) bool *is_marked = marked_stacks(selection, marks);
    struct step_sums sums = step_sums_over(steps, window);
    add_samples(selection, window, (struct tally){ .is_marked = is_marked, .together = &sums });
}

struct thread_activity *activity_of_threads(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct sample_table *samples = &profile->samples;
    struct sample_clock clock = sample_clock_for(selection);
    struct thread_activity *threads = NEW_ARRAY(struct thread_activity, profile->threads.count);
    for (uint32_t i = 0; i < samples->count; i++) {
        int64_t weight = samples->weight[selection->metric][i], time = samples->time[i];
        if (!selection_keeps(selection, i) || !weight)
            continue;
        struct thread_activity *thread = &threads[samples->thread[i]];
        thread->start = thread->total ? MIN(thread->start, time) : time;
        thread->end = MAX(thread->end, time + sample_duration(clock, i));
        thread->total += weight;
        thread->running += sample_waits(selection, i) ? 0 : weight;
    }
    return threads;
}

struct seeking {
    struct occurrence from, next, first; // `first` is where going round leads.
    int direction;
};

static int in_order(const struct seeking *seeking, struct occurrence a, struct occurrence b)
{
    return seeking->direction * (COMPARE(a.start, b.start) ?: COMPARE(a.thread, b.thread));
}

static void consider(struct seeking *seeking, struct occurrence run)
{
    if (!run.subject)
        return;
    if (!seeking->first.subject || in_order(seeking, run, seeking->first) < 0)
        seeking->first = run;
    if (in_order(seeking, run, seeking->from) > 0 &&
        (!seeking->next.subject || in_order(seeking, run, seeking->next) < 0))
        seeking->next = run;
}

struct occurrence activity_next_occurrence(const struct selection *selection, const uint8_t *marks,
                                           int64_t time, thread_id thread, bool is_backward)
{
    const struct sample_table *samples = &selection->profile->samples;
    const struct call_tree *tree = &selection->tree;
    struct sample_clock clock = sample_clock_for(selection);
    uint32_t thread_count = selection->profile->threads.count;
    AUTO(free) node_id *above = outermost_marked(tree, marks);
    AUTO(free) struct occurrence *runs = NEW_ARRAY(struct occurrence, thread_count);
    struct seeking seeking = { .from = { .start = time, .thread = thread },
                               .direction = is_backward ? -1 : 1 };
    // Until the end, an occurrence's `depth` holds its node.
    for (uint32_t i = 0; i < samples->count; i++) {
        if (!selection_keeps(selection, i) || !samples->weight[selection->metric][i])
            continue;
        node_id node = above[selection_node(selection, i)];
        struct occurrence *run = &runs[samples->thread[i]];
        if (run->subject != tree->function[node] || samples->time[i] < run->start ||
            samples->time[i] - run->end > LONGEST_PAUSE_NS) {
            consider(&seeking, *run);
            *run = (struct occurrence){ samples->time[i], 0, samples->thread[i],
                                        tree->function[node], node };
        }
        run->end = MAX(run->end, samples->time[i] + sample_duration(clock, i));
    }
    for (thread_id t = 0; t < thread_count; t++)
        consider(&seeking, runs[t]);
    struct occurrence found = seeking.next.subject ? seeking.next : seeking.first;
    node_id node = found.depth;
    for (found.depth = 0; tree->parent[node]; node = tree->parent[node])
        found.depth++;
    return found;
}
