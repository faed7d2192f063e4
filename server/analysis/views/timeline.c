#include "analysis/views/timeline.h"

#include <inttypes.h>

#include "analysis/classify.h"
#include "analysis/filter.h"
#include "fireside/base/map.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/** The median gap between a thread's samples, among the first few thousand. */
static int64_t usual_gap(const struct sample_table *samples)
{
    AUTO(map_deinit) struct map latest = { 0 };
    AUTO(vec_deinit) VEC(int64_t) gaps = { 0 };
    for (uint32_t i = 0; i < MIN(samples->count, 4096); i++) {
        uint64_t *row = map_slot(&latest, samples->thread[i]);
        if (*row && samples->time[i] > samples->time[*row - 1])
            vec_push(&gaps, samples->time[i] - samples->time[*row - 1]);
        *row = i + 1;
    }
    vec_sort(&gaps, by_value);
    return gaps.count ? gaps.at[gaps.count / 2] : NS_PER_MS;
}

char *profile_thread_label(const struct profile *profile, thread_id thread)
{
    const char *name = profile_text(profile, profile->threads.name[thread]);
    int64_t tid = profile->threads.tid[thread];
    if (*name && tid)
        return mem_format("%s (%" PRId64 ")", name, tid);
    return *name ? mem_strdup(name) : mem_format("%" PRId64, tid);
}

int64_t profile_interval_ns(const struct profile *profile)
{
    int64_t interval = header_integer(profile, "interval_ns");
    int64_t rate = header_integer(profile, "rate_hz");
    return interval > 0 ? interval : rate > 0 ? NS_PER_SECOND / rate : 0;
}

static bool is_time(const struct profile *profile, metric_id metric)
{
    return strcmp(profile_metric_unit(profile, metric), UNIT_NANOSECONDS) == 0;
}

struct sample_clock sample_clock_of(const struct profile *profile)
{
    int64_t stated = MIN(header_integer(profile, "interval_ns"), PROFILE_MAX_VALUE);
    struct sample_clock clock = { NULL, stated > 0 ? stated : usual_gap(&profile->samples) };
    metric_id named = profile_find_metric(profile, "time");
    if (is_time(profile, profile->default_metric))
        clock.durations = profile->samples.weight[profile->default_metric];
    else if (named != METRIC_NONE && is_time(profile, named))
        clock.durations = profile->samples.weight[named];
    return clock;
}

struct sample_clock sample_clock_for(const struct selection *selection)
{
    struct sample_clock clock = sample_clock_of(selection->profile);
    if (is_time(selection->profile, selection->metric))
        clock.durations = selection->profile->samples.weight[selection->metric];
    return clock;
}

int64_t timeline_duration(const struct profile *profile)
{
    struct sample_clock clock = sample_clock_of(profile);
    // Memory is known to the end, though the program may have slept through it.
    int64_t end = profile->memory.count ? profile->memory.time[profile->memory.count - 1] + 1 : 0;
    for (uint32_t i = 0; profile->has_times && i < profile->samples.count; i++)
        end = MAX(end, profile->samples.time[i] + sample_duration(clock, i));
    for (uint32_t i = 0; i < profile->spans.count; i++)
        end = MAX(end, profile->spans.start[i] + profile->spans.duration[i]);
    return end;
}

/** A sample or a span, on its way into a chart. */
struct moment {
    int64_t start, end;
    uint32_t row;
};
typedef VEC(struct moment) moments;

/** Of two that start together, the one that holds the other comes first. */
static int by_start(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->row, b->row);
}

static void put_in_order(moments *all)
{
    for (size_t i = 1; i < all->count; i++)
        if (by_start(&all->at[i - 1], &all->at[i]) > 0) {
            vec_sort(all, by_start);
            return;
        }
}

static int64_t step_of(struct time_window window)
{
    return MAX((window.end - window.start) / window.steps, 1);
}

/** Whether the sample is a lone "[kernel]", whose callers are not known. */
static bool lacks_callers(const struct selection *selection, uint32_t row)
{
    node_id node = selection_node(selection, row);
    return !selection->tree.parent[node] &&
           selection->subjects.at[selection->tree.function[node]].kind == KIND_KERNEL;
}

/** The middle one, unless it lacks callers and so would cut through every box around it. */
static uint32_t typical_row(const struct selection *selection, const struct moment *run,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t row = run[(count / 2 + i) % count].row;
        if (!lacks_callers(selection, row))
            return row;
    }
    return run[count / 2].row;
}

/** Lets one sample stand for all that start within a step, and closes gaps due to jitter. */
static void thin_samples(const struct selection *selection, moments *all, int64_t step,
                         int64_t jitter)
{
    size_t kept = 0;
    for (size_t i = 0, next; i < all->count; i = next) {
        struct moment run = all->at[i];
        for (next = i + 1; next < all->count && all->at[next].start - run.start < step &&
                           all->at[next].end - all->at[next].start < step;
             next++)
            run.end = MAX(run.end, all->at[next].end);
        if (all->at[i].end - run.start < step)
            run.row = typical_row(selection, &all->at[i], next - i);
        if (next < all->count && all->at[next].start - run.end <= MAX(step / 2, jitter))
            run.end = all->at[next].start;
        if (run.end > run.start)
            all->at[kept++] = run;
    }
    all->count = kept;
}

/** Gathers a thread's samples in a window. Returns the longest gap that is only jitter. */
static int64_t gather_samples(const struct selection *selection, thread_id thread,
                              struct time_window window, moments *out)
{
    const struct sample_table *samples = &selection->profile->samples;
    struct sample_clock clock = sample_clock_for(selection);
    for (uint32_t i = 0; i < samples->count; i++) {
        if (samples->thread[i] != thread || !selection_keeps(selection, i))
            continue;
        struct moment moment = { samples->time[i], samples->time[i] + sample_duration(clock, i),
                                 i };
        if (samples->weight[selection->metric][i] && moment.end > window.start &&
            moment.start < window.end)
            vec_push(out, moment);
    }
    put_in_order(out);
    bool is_sampled = profile_counts_metric(selection->profile, selection->metric) != METRIC_NONE;
    return is_sampled ? clock.interval / 2 : 0;
}

void timeline_states(const struct selection *selection, thread_id thread, struct time_window window,
                     chart_states *out)
{
    AUTO(vec_deinit) moments all = { 0 };
    int64_t jitter = gather_samples(selection, thread, window, &all), step = step_of(window);
    size_t latest_after[2] = { 0 }; // For each state: the index of its last stretch, plus one.
    bool waited = false;
    vec_each (moment, &all) {
        bool waits = sample_waits(selection, moment->row);
        struct chart_state *before = latest_after[waits] ? &out->at[latest_after[waits] - 1] : NULL;
        if (before && moment->start - before->end <= MAX(step / 2, waits == waited ? jitter : 0)) {
            int64_t gap = moment->start - before->end;
            before->gaps_ns += gap > jitter || waits != waited ? MAX(gap, 0) : 0;
            before->end = MAX(before->end, moment->end);
        } else {
            vec_push(out, (struct chart_state){ moment->start, moment->end, waits, 0 });
            latest_after[waits] = out->count;
        }
        waited = waits;
    }
}

/** How many of a stack's outermost frames to leave out. The stack starts at its leaf. */
static size_t start_up_frames(const struct selection *selection, const node_id *stack, size_t count)
{
    const struct subject *subjects = selection->subjects.at;
    size_t skipped = 0;
    for (; skipped + 1 < count; skipped++) {
        const node_id *frame = &stack[count - 1 - skipped];
        const struct subject *own = &subjects[selection->tree.function[frame[0]]];
        const struct subject *callee = &subjects[selection->tree.function[frame[-1]]];
        // Rust's `main` is a stub that calls more of its runtime.
        bool is_stub = skipped && strcmp(own->name, "main") == 0 &&
                       subject_start_up(callee) == START_UP_RUNTIME;
        if (!is_stub && subject_start_up(own) != (skipped ? START_UP_RUNTIME : START_UP_ENTRY))
            break;
    }
    return skipped > 1 ? skipped : 0;
}

void timeline_chart(const struct selection *selection, thread_id thread, struct time_window window,
                    uint32_t max_depth, bool folds_start_up, chart_boxes *out)
{
    const struct profile *profile = selection->profile;
    const struct call_tree *tree = &selection->tree;
    AUTO(vec_deinit) moments all = { 0 };
    int64_t jitter = gather_samples(selection, thread, window, &all);
    thin_samples(selection, &all, step_of(window), jitter);

    AUTO(vec_deinit) VEC(node_id) stack = { 0 };
    AUTO(vec_deinit) VEC(size_t) open = { 0 }; // The previous sample's box at each depth.
    vec_each (moment, &all) {
        for (node_id n = selection_node(selection, moment->row); n; n = tree->parent[n])
            vec_push(&stack, n);
        size_t skipped = folds_start_up ? start_up_frames(selection, stack.at, stack.count) : 0;
        stack.count -= skipped;
        uint32_t depth = 0;
        for (; stack.count && (!max_depth || depth < max_depth); depth++) {
            node_id node = vec_pop(&stack);
            struct chart_box box = { moment->start,
                                     moment->end,
                                     depth,
                                     tree->function[node],
                                     profile->frames.inlined[tree->frame[node]],
                                     profile->samples.waiting[moment->row],
                                     skipped && !depth };
            struct chart_box *before = depth < open.count ? &out->at[open.at[depth]] : NULL;
            if (before && before->subject == box.subject && before->end == box.start) {
                before->end = box.end;
                before->waiting &= box.waiting;
                continue;
            }
            open.count = depth;
            vec_push(&open, out->count);
            vec_push(out, box);
        }
        open.count = depth;
        stack.count = 0;
    }
}

void timeline_spans(const struct profile *profile, thread_id thread, struct time_window window,
                    chart_spans *out)
{
    const struct span_table *spans = &profile->spans;
    AUTO(vec_deinit) moments all = { 0 };
    for (uint32_t i = 0; i < spans->count; i++) {
        struct moment moment = { spans->start[i], spans->start[i] + spans->duration[i], i };
        if (spans->thread[i] == thread && moment.end >= window.start && moment.start < window.end)
            vec_push(&all, moment);
    }
    put_in_order(&all);

    int64_t step = step_of(window);
    size_t first = out->count;
    uint32_t region_rows = 0;
    AUTO(vec_deinit) VEC(int64_t) open_until = { 0 };
    AUTO(map_deinit) struct map latest = { 0 }; // The last span put out, by depth.
    vec_each (moment, &all) {
        uint32_t depth = UINT32_MAX; // For a system call, until the regions' depth is known.
        if (spans->kind[moment->row] == SPAN_REGION) {
            while (open_until.count && vec_last(&open_until) <= moment->start)
                open_until.count--;
            depth = (uint32_t)open_until.count;
            region_rows = MAX(region_rows, depth + 1);
            vec_push(&open_until, moment->end);
        }
        uint64_t *row_after = map_slot(&latest, depth);
        struct chart_span *before = *row_after ? &out->at[*row_after - 1] : NULL;
        if (before && moment->end - before->start < 2 * MIN(step, PROFILE_MAX_VALUE)) {
            before->end = MAX(before->end, moment->end);
            before->count++;
        } else {
            vec_push(out, (struct chart_span){ moment->start, moment->end, moment->row, 1, depth });
            *row_after = out->count;
        }
    }
    for (size_t i = first; i < out->count; i++)
        out->at[i].depth = MIN(out->at[i].depth, region_rows);
}

static int longest_first(const void *left, const void *right)
{
    const struct span_summary *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : COMPARE(a->name, b->name);
}

void spans_summarise(const struct profile *profile, const struct query *query, enum span_kind kind,
                     span_summaries *out)
{
    const struct span_table *spans = &profile->spans;
    AUTO(filter_deinit) struct filter filter;
    filter_init(&filter, profile, query, NULL);
    AUTO(map_deinit) struct map row_of_name = { 0 };
    for (uint32_t i = 0; i < spans->count; i++) {
        if (spans->kind[i] != kind || !filter_keeps(&filter, spans->thread[i], spans->start[i]))
            continue;
        uint64_t *row = map_slot(&row_of_name, spans->name[i]);
        if (!*row) {
            vec_push(out, (struct span_summary){ .name = spans->name[i], .min_ns = INT64_MAX });
            *row = out->count;
        }
        struct span_summary *summary = &out->at[*row - 1];
        summary->count++;
        summary->errors += spans->error[i] != 0;
        summary->total_ns += spans->duration[i];
        summary->min_ns = MIN(summary->min_ns, spans->duration[i]);
        summary->max_ns = MAX(summary->max_ns, spans->duration[i]);
    }
    vec_sort(out, longest_first);
}
