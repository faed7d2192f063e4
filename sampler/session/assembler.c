#include "session/assembler.h"

#include <inttypes.h>

#include "fireside/base/units.h"

#define REGION_DELAY_NS (200 * NS_PER_MS)

struct known_thread {
    struct task_identity task;
    thread_id row; // 0 until something refers to it.
    uint32_t last_sample;
};

void assembler_init(struct assembler *assembler, const struct recording_options *options,
                    const struct capture_plan *plan, struct recording_status *status)
{
    struct builder *builder = assembler->builder = builder_create();
    assembler->symbolizer =
        symbolizer_create(builder, (struct symbolizer_options){ options->debuginfod });
    assembler->status = status;
    assembler->interval_ns = plan->interval_ns;
    builder->profile->has_times = true;
    assembler->time = builder_metric(builder, SLICE("time"), UNIT_NANOSECONDS, BASIS_SCALED);
    assembler->samples = builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    builder->profile->metrics[assembler->time].counts = assembler->samples;
    assembler->first_event = builder->profile->metric_count;
    vec_each (event, &plan->events)
        builder_metric(builder, slice_of(event->name), UNIT_COUNT,
                       event->period == 1 ? BASIS_EXACT : BASIS_SCALED);
    if (plan->counted_functions->count)
        assembler->calls = builder_metric(builder, SLICE("calls"), UNIT_COUNT, BASIS_EXACT);
    if (plan->syscalls) {
        assembler->syscalls = builder_metric(builder, SLICE("syscalls"), UNIT_COUNT, BASIS_EXACT);
        assembler->syscall_time =
            builder_metric(builder, SLICE("syscall-time"), UNIT_NANOSECONDS, BASIS_SCALED);
    }
}

void assembler_deinit(struct assembler *assembler)
{
    symbolizer_destroy(assembler->symbolizer);
    builder_destroy(assembler->builder);
    vec_deinit(&assembler->threads);
    vec_deinit(&assembler->regions);
    map_deinit(&assembler->thread_of_tid);
    map_deinit(&assembler->syscall_frames);
    map_deinit(&assembler->unwritten_calls);
}

static struct known_thread *note_thread(struct assembler *assembler,
                                        const struct task_identity *task)
{
    uint64_t *place = map_slot(&assembler->thread_of_tid, (uint64_t)task->tid);
    if (!*place) {
        vec_push(&assembler->threads, (struct known_thread){ 0 });
        *place = assembler->threads.count;
    }
    struct known_thread *thread = &assembler->threads.at[*place - 1];
    if (memcmp(&thread->task, task, sizeof *task) != 0)
        *thread = (struct known_thread){ .task = *task };
    return thread;
}

static thread_id row_of(struct assembler *assembler, struct known_thread *thread)
{
    const struct task_identity *task = &thread->task;
    if (!thread->row) {
        process_id process =
            builder_process(assembler->builder, task->pid, slice_of(task->process_name.text));
        thread->row = builder_thread(assembler->builder, process, task->tid,
                                     slice_of(task->thread_name.text));
    }
    return thread->row;
}

static int64_t since_start(const struct assembler *assembler, int64_t time_ns)
{
    return MAX(time_ns - assembler->start_ns, 0);
}

/** The sample's row. A burst on one stack within one interval shares a row. */
static uint32_t add_sample(struct assembler *assembler, const struct observation *seen,
                           stack_id stack)
{
    struct known_thread *thread = note_thread(assembler, &seen->task);
    struct sample_row row = { stack, row_of(assembler, thread),
                              since_start(assembler, seen->time_ns), seen->waiting };
    const struct sample_table *samples = &assembler->builder->profile->samples;
    uint32_t last = thread->last_sample;
    bool may_share = seen->kind != OBSERVED_TICKS && seen->kind != OBSERVED_KERNEL_TICKS &&
                     !assembler->regions.count;
    if (may_share && last < samples->count && samples->thread[last] == row.thread &&
        samples->stack[last] == stack && samples->waiting[last] == row.waiting &&
        row.time - samples->time[last] < assembler->interval_ns)
        return last;
    return thread->last_sample = builder_sample(assembler->builder, row);
}

static void add_weight(struct assembler *assembler, uint32_t sample, metric_id metric,
                       int64_t weight)
{
    assembler->builder->profile->samples.weight[metric][sample] += weight;
}

static stack_id named_stack(struct assembler *assembler, const struct observation *seen)
{
    return symbolizer_stack(assembler->symbolizer, seen->payload, seen->frame_count,
                            seen->end != STACK_WHOLE);
}

static frame_id kernel_frame(struct builder *builder, const char *name, const char *module)
{
    struct function_row function = { .name = builder_string(builder, slice_of(name)),
                                     .module = builder_module(builder, slice_of(module), SLICE("")),
                                     .flags = FUNCTION_KERNEL };
    return builder_frame(builder,
                         (struct frame_row){ .function = builder_function(builder, function) });
}

static void add_ticks(struct assembler *assembler, const struct observation *seen)
{
    struct builder *builder = assembler->builder;
    bool is_kernel = seen->kind == OBSERVED_KERNEL_TICKS;
    if (is_kernel && !assembler->kernel_stack)
        assembler->kernel_stack = builder_stack(builder, 0, kernel_frame(builder, "[kernel]", ""));
    uint32_t sample = add_sample(
        assembler, seen, is_kernel ? assembler->kernel_stack : named_stack(assembler, seen));
    add_weight(assembler, sample, assembler->samples, seen->count);
    add_weight(assembler, sample, assembler->time, seen->count * assembler->interval_ns);

    struct recording_status *status = assembler->status;
    status->samples += seen->count;
    status->kernel_samples += is_kernel ? seen->count : 0;
    status->cut_samples += seen->end != STACK_WHOLE ? seen->count : 0;
    status->too_deep_samples += seen->end == STACK_CUT_TOO_DEEP ? seen->count : 0;
}

static frame_id syscall_frame(struct assembler *assembler, int64_t number)
{
    uint64_t *frame = map_slot(&assembler->syscall_frames, (uint64_t)number);
    if (!*frame) {
        AUTO(free) char *numbered = mem_format("syscall_%" PRId64, number);
        const char *name = number < 0 ? "[unknown call]" : cpu_syscall_name(number);
        *frame = kernel_frame(assembler->builder, name ? name : numbered, "[syscall]");
    }
    return (frame_id)*frame;
}

static string_id error_name(struct builder *builder, int number)
{
    if (!number)
        return 0;
    AUTO(free) char *numbered = strerrorname_np(number) ? NULL : mem_format("errno %d", number);
    return builder_string(builder, slice_of(numbered ? numbered : strerrorname_np(number)));
}

static void add_syscall(struct assembler *assembler, const struct observation *seen)
{
    struct builder *builder = assembler->builder;
    const struct profile *profile = builder->profile;
    frame_id leaf = syscall_frame(assembler, seen->number);
    uint32_t sample =
        add_sample(assembler, seen, builder_stack(builder, named_stack(assembler, seen), leaf));
    add_weight(assembler, sample, assembler->syscalls, 1);
    add_weight(assembler, sample, assembler->syscall_time, seen->duration_ns);
    builder_span(builder,
                 (struct span_row){ .name = profile->functions.name[profile->frames.function[leaf]],
                                    .thread = profile->samples.thread[sample],
                                    .start = since_start(assembler, seen->time_ns),
                                    .duration = seen->duration_ns,
                                    .kind = SPAN_SYSCALL,
                                    .error = error_name(builder, seen->error_number) });
    assembler->status->syscalls++;
}

static function_id leaf_function(const struct profile *profile, stack_id stack)
{
    function_id function = profile->frames.function[profile->stacks.frame[stack]];
    return profile->functions.flags[function] & FUNCTION_SYNTHETIC ? 0 : function;
}

static void add_calls(struct assembler *assembler, const struct observation *seen)
{
    const struct profile *profile = assembler->builder->profile;
    stack_id stack = named_stack(assembler, seen);
    // A function's first instruction may belong to something that was inlined into it.
    while (profile->frames.inlined[profile->stacks.frame[stack]])
        stack = profile->stacks.parent[stack];
    add_weight(assembler, add_sample(assembler, seen, stack), assembler->calls, seen->count);
    uint64_t caller = leaf_function(profile, profile->stacks.parent[stack]);
    *map_slot(&assembler->unwritten_calls, caller << 32 | leaf_function(profile, stack)) +=
        (uint64_t)seen->count;
    assembler->status->calls += seen->count;
}

static void add_warning(struct profile *profile, const char *text)
{
    for (size_t i = 0; header_warning(profile, i); i++)
        if (strcmp(header_warning(profile, i), text) == 0)
            return;
    header_warn(profile, "%s", text);
}

void assembler_add(struct assembler *assembler, const struct observation *seen)
{
    if (seen->count && assembler->filter &&
        !region_reader_covers(assembler->filter, seen->task.tid, seen->time_ns)) {
        if (seen->kind == OBSERVED_TICKS || seen->kind == OBSERVED_KERNEL_TICKS)
            assembler->status->samples_outside_regions += seen->count;
        return;
    }
    switch (seen->kind) {
    case OBSERVED_TICKS:
    case OBSERVED_KERNEL_TICKS:
        add_ticks(assembler, seen);
        break;
    case OBSERVED_EVENTS:
        add_weight(assembler, add_sample(assembler, seen, named_stack(assembler, seen)),
                   assembler->first_event + (metric_id)seen->number, seen->count);
        break;
    case OBSERVED_CALLS:
        add_calls(assembler, seen);
        break;
    case OBSERVED_SYSCALL:
        add_syscall(assembler, seen);
        break;
    case OBSERVED_THREAD: {
        struct known_thread *thread = note_thread(assembler, &seen->task);
        if (assembler->threads.count == 1) // Reports take the first process for the target.
            row_of(assembler, thread);
        break;
    }
    case OBSERVED_BINARY:
        symbolizer_add_binary(assembler->symbolizer, (const void *)seen->payload,
                              (int)seen->number);
        break;
    case OBSERVED_WARNING:
        add_warning(assembler->builder->profile, (const char *)seen->payload);
        break;
    }
}

void assembler_add_region(void *context, const struct region *region)
{
    struct assembler *assembler = context;
    vec_push(&assembler->regions,
             (struct pending_region){ region->pid, region->tid, region->start_ns, region->end_ns,
                                      builder_string(assembler->builder, region->name) });
}

static void add_region_span(struct assembler *assembler, const struct pending_region *region)
{
    const uint64_t *place = map_find(&assembler->thread_of_tid, (uint64_t)region->tid);
    struct known_thread *thread =
        place ? &assembler->threads.at[*place - 1]
              : note_thread(assembler,
                            &(struct task_identity){ .pid = region->pid, .tid = region->tid });
    int64_t start = since_start(assembler, region->start_ns);
    builder_span(
        assembler->builder,
        (struct span_row){ .name = region->name,
                           .thread = row_of(assembler, thread),
                           .start = start,
                           .duration = MAX(since_start(assembler, region->end_ns) - start, 0),
                           .kind = SPAN_REGION });
}

void assembler_settle(struct assembler *assembler, bool is_last)
{
    int64_t settled_ns = is_last ? INT64_MAX : clock_now_ns() - REGION_DELAY_NS;
    size_t kept = 0;
    vec_each (region, &assembler->regions) {
        if (region->end_ns <= settled_ns)
            add_region_span(assembler, region);
        else
            assembler->regions.at[kept++] = *region;
    }
    assembler->regions.count = kept;

    struct map_entry calls;
    for (size_t cursor = 0; map_next(&assembler->unwritten_calls, &cursor, &calls);) {
        function_id caller = calls.key >> 32, callee = (function_id)calls.key;
        if (!callee)
            continue;
        builder_tally(assembler->builder, callee, (int64_t)calls.value);
        builder_edge(assembler->builder, caller, callee, (int64_t)calls.value);
    }
    map_deinit(&assembler->unwritten_calls);
}
