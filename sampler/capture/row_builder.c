#include "capture/row_builder.h"

#include "fireside/base/units.h"

#define REGION_DELAY_NS (200 * NS_PER_MS)

struct known_thread {
    struct task_identity task;
    thread_id row; // 0 until something refers to it.
    uint32_t last_sample;
};

void row_builder_init(struct row_builder *rows, const struct recording_options *options,
                      struct recording_status *status)
{
    struct builder *builder = rows->builder = builder_create();
    rows->symbolizer = symbolizer_create(
        builder, (struct symbolizer_options){ .debuginfod = options->debuginfod });
    rows->status = status;
    rows->interval_ns = options->interval_ns;
    builder->profile->has_times = true;
    rows->time = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    rows->samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    builder->profile->metrics[rows->time].counts = rows->samples;
}

void row_builder_deinit(struct row_builder *rows)
{
    symbolizer_destroy(rows->symbolizer);
    builder_destroy(rows->builder);
    vec_deinit(&rows->threads);
    vec_deinit(&rows->regions);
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

static int64_t since_start(const struct row_builder *rows, int64_t time_ns)
{
    return MAX(time_ns - rows->start_ns, 0);
}

static uint32_t add_sample(struct row_builder *rows, const struct observation *seen, stack_id stack)
{
    struct known_thread *thread = note_thread(rows, &seen->task);
    struct sample_row row = { stack, row_of(rows, thread), since_start(rows, seen->time_ns),
                              seen->waiting };
    const struct sample_table *samples = &rows->builder->profile->samples;
    uint32_t last = thread->last_sample;
    bool may_share =
        seen->kind != OBSERVED_TICKS && seen->kind != OBSERVED_KERNEL_TICKS && !rows->regions.count;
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

static void add_ticks(struct row_builder *rows, const struct observation *seen)
{
    struct builder *builder = rows->builder;
    bool is_kernel = seen->kind == OBSERVED_KERNEL_TICKS;
    if (is_kernel && !rows->kernel_stack)
        rows->kernel_stack =
            builder_stack(builder, 0, row_builder_kernel_frame(rows, "[kernel]", ""));
    stack_id stack = is_kernel ? rows->kernel_stack : row_builder_stack(rows, seen);
    uint32_t sample = row_builder_weigh(rows, seen, stack, rows->samples, seen->count);
    builder->profile->samples.weight[rows->time][sample] += seen->count * rows->interval_ns;

    struct recording_status *status = rows->status;
    status->samples += seen->count;
    status->kernel_samples += is_kernel ? seen->count : 0;
    status->cut_samples += seen->end != STACK_WHOLE ? seen->count : 0;
    status->too_deep_samples += seen->end == STACK_CUT_TOO_DEEP ? seen->count : 0;
}

void row_builder_count_calls(struct row_builder *rows, function_id caller, function_id callee,
                             int64_t count)
{
    *map_slot(&rows->unwritten_calls, (uint64_t)caller << 32 | callee) += (uint64_t)count;
    rows->status->calls += count;
}

static function_id leaf_function(const struct profile *profile, stack_id stack)
{
    function_id function = profile->frames.function[profile->stacks.frame[stack]];
    return profile->functions.flags[function] & FUNCTION_SYNTHETIC ? 0 : function;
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

void row_builder_add(struct row_builder *rows, const struct observation *seen)
{
    if (seen->count && rows->filter &&
        !rows->filter(rows->filter_context, seen->task.tid, seen->time_ns)) {
        if (seen->kind == OBSERVED_TICKS || seen->kind == OBSERVED_KERNEL_TICKS)
            rows->status->samples_outside_regions += seen->count;
        return;
    }
    switch (seen->kind) {
    case OBSERVED_TICKS:
    case OBSERVED_KERNEL_TICKS:
        add_ticks(rows, seen);
        break;
    case OBSERVED_WEIGHT:
        row_builder_weigh(rows, seen, row_builder_stack(rows, seen), (metric_id)seen->number,
                          seen->count);
        break;
    case OBSERVED_CALLS:
        add_calls(rows, seen);
        break;
    case OBSERVED_CUSTOM:
        seen->add_rows(rows, seen);
        break;
    case OBSERVED_THREAD: {
        struct known_thread *thread = note_thread(rows, &seen->task);
        if (rows->threads.count == 1) // Reports take the first process for the target.
            row_of(rows, thread);
        break;
    }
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
    int64_t start = since_start(rows, region->start_ns);
    builder_span(rows->builder,
                 (struct span_row){ .name = region->name,
                                    .thread = row_of(rows, thread),
                                    .start = start,
                                    .duration = MAX(since_start(rows, region->end_ns) - start, 0),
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
