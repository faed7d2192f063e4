#include "capture/row_builder.h"

#include <stdio.h>

#include "fireside/base/units.h"
#include "fireside/profile/names.h"

#define REGION_DELAY_NS (200 * NS_PER_MS)
#define NAMING_AGE_NS (100 * NS_PER_MS)
#define NAMING_WAIT_NS (5 * NS_PER_MS)

struct known_thread {
    struct task_identity task;
    thread_id row; // 0 until something refers to it.
    uint32_t last_sample;
    int64_t inherited_name_ns; // When it started with its parent's name, if it still has that.
};

static void declare_clock(struct row_builder *rows)
{
    struct builder *builder = rows->builder;
    builder->profile->has_times = true;
    rows->time = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    rows->samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    builder->profile->metrics[rows->time].counts = rows->samples;
}

void row_builder_init(struct row_builder *rows, const struct recording_options *options,
                      struct recording_status *status)
{
    struct builder *builder = rows->builder = builder_create();
    rows->symbolizer = symbolizer_create(
        builder, (struct symbolizer_options){ .debuginfod = options->debuginfod });
    rows->status = status;
    rows->interval_ns = options->interval_ns;
    rows->counts_cpu_time = options->mode == MODE_CPU;
    declare_clock(rows);
}

void row_builder_restart(struct row_builder *rows)
{
    builder_destroy(rows->builder);
    rows->builder = builder_create();
    symbolizer_restart(rows->symbolizer, rows->builder);
    declare_clock(rows);
    rows->kernel_stack = 0;
    rows->threads.count = rows->regions.count = rows->unsampled.count = rows->self_ticks.count = 0;
    map_deinit(&rows->thread_of_tid);
    memset(rows->cut_ticks, 0, sizeof rows->cut_ticks);
}

void row_builder_deinit(struct row_builder *rows)
{
    symbolizer_destroy(rows->symbolizer);
    builder_destroy(rows->builder);
    vec_deinit(&rows->threads);
    vec_deinit(&rows->regions);
    vec_deinit(&rows->unsampled);
    vec_deinit(&rows->self_ticks);
    map_deinit(&rows->seen_ns_of_pid);
    map_deinit(&rows->thread_of_tid);

    map_deinit(&rows->unwritten_calls);
}

static struct known_thread *note_thread(struct row_builder *rows, const struct task_identity *task)
{
    uint64_t *index = map_slot(&rows->thread_of_tid, (uint64_t)task->tid);
    if (!*index) {
        vec_push(&rows->threads, (struct known_thread){ 0 });
        *index = rows->threads.count;
    }
    struct known_thread *thread = &rows->threads.at[*index - 1];
    if (memcmp(&thread->task, task, sizeof *task) != 0)
        *thread = (struct known_thread){ .task = *task };
    return thread;
}

static thread_id row_of(struct row_builder *rows, struct known_thread *thread)
{
    const struct task_identity *task = &thread->task;
    if (!thread->row) {
        process_id process =
            builder_process(rows->builder, task->pid, slice_of(task->process_name.text));
        thread->row =
            builder_thread(rows->builder, process, task->tid, slice_of(task->thread_name.text));
    }
    return thread->row;
}

/** A thread that names itself as it starts keeps its row, unless that has been written already. */
static void add_thread(struct row_builder *rows, const struct observation *seen)
{
    const uint64_t *index = map_find(&rows->thread_of_tid, (uint64_t)seen->task.tid);
    struct known_thread before = index ? rows->threads.at[*index - 1] : (struct known_thread){ 0 };
    struct known_thread *thread = note_thread(rows, &seen->task);
    bool is_rename = before.task.pid == seen->task.pid &&
                     strcmp(before.task.process_name.text, seen->task.process_name.text) == 0;
    if (!is_rename) {
        thread->inherited_name_ns = rows->newest_thread_ns = seen->time_ns;
    } else if (before.row >= rows->written_threads && before.row &&
               seen->time_ns - before.inherited_name_ns < NAMING_AGE_NS) {
        string_id name = builder_string(rows->builder, slice_of(seen->task.thread_name.text));
        rows->builder->profile->threads.name[before.row] = name;
        thread->row = before.row;
    }
    if (rows->threads.count == 1) // Reports take the first process for the target.
        row_of(rows, thread);
}

bool row_builder_awaits_name(const struct row_builder *rows, int64_t now_ns)
{
    return now_ns - rows->newest_thread_ns < NAMING_WAIT_NS;
}

bool row_builder_has_rows(const struct row_builder *rows, const struct task_identity *task)
{
    const uint64_t *index = map_find(&rows->thread_of_tid, (uint64_t)task->tid);
    const struct known_thread *thread = index ? &rows->threads.at[*index - 1] : NULL;
    return thread && thread->row &&
           strcmp(thread->task.process_name.text, task->process_name.text) == 0;
}

int64_t row_builder_time(const struct row_builder *rows, int64_t time_ns)
{
    int64_t end_ns = rows->end_ns;
    return MAX((end_ns ? MIN(time_ns, end_ns) : time_ns) - rows->start_ns, 0);
}

static bool is_tick(const struct observation *seen)
{
    return seen->kind == OBSERVED_TICKS || seen->kind == OBSERVED_KERNEL_TICKS;
}

static uint32_t add_sample(struct row_builder *rows, const struct observation *seen, stack_id stack)
{
    struct known_thread *thread = note_thread(rows, &seen->task);
    struct sample_row row = { stack, row_of(rows, thread), row_builder_time(rows, seen->time_ns),
                              seen->waiting };
    const struct sample_table *samples = &rows->builder->profile->samples;
    uint32_t last = thread->last_sample;
    bool may_share = !is_tick(seen) && !rows->regions.count;
    if (may_share && last < samples->count && samples->thread[last] == row.thread &&
        samples->stack[last] == stack && samples->waiting[last] == row.waiting &&
        row.time - samples->time[last] < rows->interval_ns)
        return last;
    return thread->last_sample = builder_sample(rows->builder, row);
}

uint32_t row_builder_weigh(struct row_builder *rows, const struct observation *seen, stack_id stack,
                           metric_id metric, int64_t weight)
{
    uint32_t sample = add_sample(rows, seen, stack);
    rows->builder->profile->samples.weight[metric][sample] += weight;
    return sample;
}

bool row_builder_has_seen(const struct row_builder *rows, pid_t tid)
{
    return map_find(&rows->thread_of_tid, (uint64_t)tid);
}

stack_id row_builder_stack(struct row_builder *rows, const struct observation *seen)
{
    return symbolizer_stack(rows->symbolizer, seen->payload, seen->frame_count,
                            seen->end != STACK_WHOLE);
}

frame_id row_builder_kernel_frame(struct row_builder *rows, const char *name, const char *module)
{
    struct builder *builder = rows->builder;
    struct function_row function = { .name = builder_string(builder, slice_of(name)),
                                     .module = builder_module(builder, slice_of(module), SLICE("")),
                                     .flags = FUNCTION_KERNEL };
    return builder_frame(builder,
                         (struct frame_row){ .function = builder_function(builder, function) });
}

static function_id leaf_function(const struct profile *profile, stack_id stack)
{
    function_id function = profile->frames.function[profile->stacks.frame[stack]];
    return profile->functions.flags[function] & FUNCTION_SYNTHETIC ? 0 : function;
}

static bool leaf_has(const struct profile *profile, stack_id stack, unsigned flag)
{
    return profile->functions.flags[profile->frames.function[profile->stacks.frame[stack]]] & flag;
}

/** Where a report charges a stack, once it has folded Python's interpreter away. */
static stack_id without_interpreter(const struct profile *profile, stack_id stack)
{
    stack_id first = stack;
    for (; stack && leaf_has(profile, stack, FUNCTION_INTERPRETER);
         stack = profile->stacks.parent[stack])
        first = stack;
    for (stack_id up = stack; up && first != stack; up = profile->stacks.parent[up])
        if (leaf_has(profile, up, FUNCTION_PYTHON))
            return stack;
    return first;
}

static void weigh_ticks(struct row_builder *rows, const struct observation *seen, stack_id stack)
{
    uint32_t sample = row_builder_weigh(rows, seen, stack, rows->samples, seen->count);
    rows->builder->profile->samples.weight[rows->time][sample] += seen->count * rows->interval_ns;
}

static void add_weight(struct row_builder *rows, const struct observation *seen)
{
    struct profile *profile = rows->builder->profile;
    metric_id metric = (metric_id)seen->number, counts = profile->metrics[metric].counts;
    uint32_t sample =
        row_builder_weigh(rows, seen, row_builder_stack(rows, seen), metric, seen->count);
    if (counts != METRIC_NONE)
        profile->samples.weight[counts][sample]++;
}

static void add_ticks(struct row_builder *rows, const struct observation *seen)
{
    struct builder *builder = rows->builder;
    bool is_kernel = seen->kind == OBSERVED_KERNEL_TICKS;
    if (is_kernel && !rows->kernel_stack)
        rows->kernel_stack =
            builder_stack(builder, 0, row_builder_kernel_frame(rows, "[kernel]", ""));
    stack_id stack = is_kernel ? rows->kernel_stack : row_builder_stack(rows, seen);
    weigh_ticks(rows, seen, stack);
    function_id leaf =
        is_kernel ? 0
                  : leaf_function(builder->profile, without_interpreter(builder->profile, stack));
    vec_resize(&rows->self_ticks, MAX(rows->self_ticks.count, leaf + 1));
    rows->self_ticks.at[leaf] += seen->count;
    rows->cut_ticks[seen->end] += seen->count;

    struct recording_status *status = rows->status;
    status->samples += seen->count;
    status->kernel_samples += is_kernel ? seen->count : 0;
    status->cut_samples += seen->end != STACK_WHOLE ? seen->count : 0;
    status->too_deep_samples += seen->end == STACK_CUT_TOO_DEEP ? seen->count : 0;
}

stack_id row_builder_unsampled_stack(struct row_builder *rows)
{
    struct builder *builder = rows->builder;
    struct function_row function = { .name = builder_string(builder, SLICE("[unsampled]")),
                                     .flags = FUNCTION_SYNTHETIC };
    frame_id frame = builder_frame(
        builder, (struct frame_row){ .function = builder_function(builder, function) });
    return builder_stack(builder, 0, frame);
}

/** Time with no known moment is spread evenly, since in one piece it would read as a spike. */
void row_builder_add_unsampled(struct row_builder *rows, const struct unsampled_time *part,
                               int64_t ticks)
{
    enum { MOST_PIECES = 4096 };
    stack_id stack = row_builder_unsampled_stack(rows);
    int64_t pieces = part->span_ns > 0 ? MIN(ticks, MOST_PIECES) : 1;
    // A sample's time is where its weight starts.
    int64_t span_ns = MAX(part->span_ns, ticks * rows->interval_ns);
    for (int64_t i = 0; i < pieces; i++) {
        struct observation seen = { OBSERVED_TICKS, .task = part->task,
                                    .time_ns = part->time_ns - span_ns + span_ns / pieces * i,
                                    .count = ticks * (i + 1) / pieces - ticks * i / pieces };
        weigh_ticks(rows, &seen, stack);
    }
    rows->status->unsampled_ticks += ticks;
}

/** Parts of an interval add up over many threads, and go to the one that completes it. */
static void note_unsampled(struct row_builder *rows, const struct observation *seen)
{
    rows->unsampled_carry_ns += seen->duration_ns;
    int64_t whole_ns = rows->unsampled_carry_ns / rows->interval_ns * rows->interval_ns;
    if (whole_ns <= 0 || seen->duration_ns <= 0)
        return;
    rows->unsampled_carry_ns -= whole_ns;
    vec_push(&rows->unsampled,
             (struct unsampled_time){ seen->task, seen->time_ns, .duration_ns = whole_ns });
}

/** Those that would read alike, such as overloads, get their parameters. */
static void name_heaviest(const struct profile *profile, const function_id *functions,
                          struct heavy_function *out, size_t count)
{
    AUTO(string_list_deinit) string_list names = { 0 };
    for (size_t i = 0; i < count; i++)
        vec_push(&names, name_shorten(profile_function_name(profile, functions[i])));
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0;
        vec_each (name, &names)
            alike += strcmp(*name, names.at[i]) == 0;
        AUTO(free) char *longer =
            alike > 1 ? name_shorten_signature(profile_function_signature(profile, functions[i]))
                      : NULL;
        snprintf(out[i].name, sizeof out[i].name, "%s", longer ?: names.at[i]);
    }
}

void row_builder_find_heaviest(const struct row_builder *rows, struct heavy_function *out,
                               size_t count)
{
    memset(out, 0, count * sizeof *out);
    AUTO(free) bool *is_listed = NEW_ARRAY(bool, rows->self_ticks.count + 1);
    AUTO(free) function_id *best = NEW_ARRAY(function_id, count);
    size_t found = 0;
    for (; found < count; found++) {
        for (function_id function = 1; function < rows->self_ticks.count; function++) {
            if (!is_listed[function] && rows->self_ticks.at[function] > out[found].samples) {
                out[found].samples = rows->self_ticks.at[function];
                best[found] = function;
            }
        }
        if (!best[found])
            break;
        is_listed[best[found]] = true;
    }
    name_heaviest(rows->builder->profile, best, out, found);
}

void row_builder_count_calls(struct row_builder *rows, function_id caller, function_id callee,
                             int64_t count)
{
    *map_slot(&rows->unwritten_calls, (uint64_t)caller << 32 | callee) += (uint64_t)count;
    rows->status->calls += count;
}

static void add_calls(struct row_builder *rows, const struct observation *seen)
{
    const struct profile *profile = rows->builder->profile;
    stack_id stack = row_builder_stack(rows, seen);
    // A function's first instruction may belong to something that was inlined into it.
    while (profile->frames.inlined[profile->stacks.frame[stack]])
        stack = profile->stacks.parent[stack];
    row_builder_weigh(rows, seen, stack, rows->calls, seen->count);
    row_builder_count_calls(rows, leaf_function(profile, profile->stacks.parent[stack]),
                            leaf_function(profile, stack), seen->count);
}

static void add_warning(struct profile *profile, const char *text)
{
    for (size_t i = 0; header_warning(profile, i); i++)
        if (strcmp(header_warning(profile, i), text) == 0)
            return;
    header_warn(profile, "%s", text);
}

bool row_builder_admit(struct row_builder *rows, const struct observation *seen)
{
    // Sources start before the kernel's account is opened, and stop after it is closed.
    if (is_tick(seen) && rows->counts_cpu_time &&
        row_builder_time(rows, seen->time_ns) != seen->time_ns - rows->start_ns)
        return false;
    if (is_tick(seen) || seen->kind == OBSERVED_UNSAMPLED)
        *map_slot(&rows->seen_ns_of_pid, (uint64_t)seen->task.pid) +=
            (uint64_t)(seen->count * rows->interval_ns + seen->duration_ns);
    return true;
}

void row_builder_add(struct row_builder *rows, const struct observation *seen)
{
    if (seen->count && rows->filter && !rows->filter(rows->filter_context, seen)) {
        rows->status->samples_outside_regions += is_tick(seen) ? seen->count : 0;
        return;
    }
    switch (seen->kind) {
    case OBSERVED_TICKS:
    case OBSERVED_KERNEL_TICKS:
        add_ticks(rows, seen);
        break;
    case OBSERVED_UNSAMPLED:
        note_unsampled(rows, seen);
        break;
    case OBSERVED_WEIGHT:
        add_weight(rows, seen);
        break;
    case OBSERVED_CALLS:
        add_calls(rows, seen);
        break;
    case OBSERVED_CUSTOM:
        seen->add_rows(rows, seen);
        break;
    case OBSERVED_THREAD:
        add_thread(rows, seen);
        break;
    case OBSERVED_BINARY:
        symbolizer_add_binary(rows->symbolizer, (const void *)seen->payload, (int)seen->number);
        break;
    case OBSERVED_WARNING:
        add_warning(rows->builder->profile, (const char *)seen->payload);
        break;
    }
}

static void add_region_span(struct row_builder *rows, const struct pending_region *region)
{
    const uint64_t *index = map_find(&rows->thread_of_tid, (uint64_t)region->tid);
    struct known_thread *thread =
        index
            ? &rows->threads.at[*index - 1]
            : note_thread(rows, &(struct task_identity){ .pid = region->pid, .tid = region->tid });
    int64_t start = row_builder_time(rows, region->start_ns);
    builder_span(
        rows->builder,
        (struct span_row){ .name = region->name,
                           .thread = row_of(rows, thread),
                           .start = start,
                           .duration = MAX(row_builder_time(rows, region->end_ns) - start, 0),
                           .kind = SPAN_REGION });
}

void row_builder_flush(struct row_builder *rows, bool is_last)
{
    int64_t settled_ns = is_last ? INT64_MAX : clock_now_ns() - REGION_DELAY_NS;
    size_t kept = 0;
    vec_each (region, &rows->regions) {
        if (region->end_ns <= settled_ns)
            add_region_span(rows, region);
        else
            rows->regions.at[kept++] = *region;
    }
    rows->regions.count = kept;
    rows->written_threads = rows->builder->profile->threads.count;

    struct map_entry calls;
    for (size_t cursor = 0; map_next(&rows->unwritten_calls, &cursor, &calls);) {
        function_id caller = calls.key >> 32, callee = (function_id)calls.key;
        if (!callee)
            continue;
        builder_tally(rows->builder, callee, (int64_t)calls.value);
        builder_edge(rows->builder, caller, callee, (int64_t)calls.value);
    }
    map_deinit(&rows->unwritten_calls);
}
