#include "perf/decoder.h"

#include "capture/stack_reader.h"
#include "fireside/base/units.h"
#include "perf/branch_samples.h"
#include "perf/event_weights.h"
#include "perf/fast_clock.h"
#include "perf/kernel_time.h"

#define RECOUNT_INTERVAL_NS (100 * NS_PER_MS)
#define SETTLED_AGE_NS (20 * NS_PER_MS)

struct perf_process {
    struct task_name name;
    size_t thread_count;
    int64_t lost_when_scanned;
    bool lacks_command;
};

struct perf_thread {
    struct thread_clock clock; // First, so that a pointer to it is one to the thread.
    struct task_identity task;
    struct perf_process *process;
    bool is_in_exec; // It has yet to be seen in its new program.
    int64_t started_ns;
    pid_t origin; // The nearest thread that it descends from and that was not brief itself.
    int64_t passes_fast_clock_ns; // From when on what it starts has the fast clock, or 0.
    /**
     * For each kind, the `first_tid` of the counters that it is sampled by. A thread that started
     * during attachment may have both inherited counters and its own.
     */
    VEC(pid_t) sampled_by;
};

struct perf_decoder {
    const struct capture_plan *plan;
    struct perf_counters *counters;
    struct stack_reader stacks;
    struct kernel_time kernel;
    struct event_weights weights;
    struct fast_clock fast;
    struct map threads, processes; // By id, to pointers.
    struct task_identity target;
    int64_t ticks, kernel_ticks, cut_stack_bytes;
    int64_t lost_records, lost_samples, recounted_at_ns;
};

static void *find(const struct map *map, pid_t id)
{
    const uint64_t *value = map_find(map, (uint64_t)id);
    return value ? (void *)(uintptr_t)*value : NULL;
}

static void report_plain(struct perf_decoder *decoder, enum observation_kind kind,
                         const struct perf_thread *thread, int64_t time_ns)
{
    struct observation seen = { .kind = kind, .task = thread->task, .time_ns = time_ns };
    seen.count = kind == OBSERVED_KERNEL_TICKS;
    observer_report(decoder->plan->observer, &seen, (struct unwound_stack){ 0 });
}

static void report_kernel_tick(void *context, struct thread_clock *clock, int64_t time_ns)
{
    struct perf_decoder *decoder = context;
    if (!fast_clock_keeps_tick(&decoder->fast, clock->period_ns))
        return;
    decoder->kernel_ticks++;
    report_plain(decoder, OBSERVED_KERNEL_TICKS, (struct perf_thread *)clock, time_ns);
}

static bool takes_ticks(const struct perf_decoder *decoder)
{
    return decoder->plan->clock == ENGINE_PERF;
}

static struct perf_process *add_process(struct perf_decoder *decoder, pid_t pid,
                                        struct task_name name)
{
    struct perf_process *process = NEW(struct perf_process);
    *process = (struct perf_process){ .name = name, .lost_when_scanned = decoder->lost_records };
    *map_slot(&decoder->processes, (uint64_t)pid) = (uintptr_t)process;
    return process;
}

/** A process whose start was not seen is read from /proc. */
static struct perf_thread *add_thread(struct perf_decoder *decoder, pid_t pid, pid_t tid,
                                      struct task_name name)
{
    struct perf_thread *thread = NEW(struct perf_thread);
    thread->process = find(&decoder->processes, pid);
    if (!thread->process) {
        thread->process = add_process(decoder, pid, procfs_task_name(pid));
        mapping_table_scan(decoder->stacks.processes, pid);
        if (takes_ticks(decoder) && decoder->lost_records)
            process_log_fork(decoder->plan->processes, pid, procfs_stat(pid).parent,
                             thread->process->name, clock_now_ns());
    }
    thread->process->thread_count++;
    thread->task = (struct task_identity){ pid, tid, thread->process->name, name };
    *map_slot(&decoder->threads, (uint64_t)tid) = (uintptr_t)thread;
    return thread;
}

static struct perf_thread *thread_of(struct perf_decoder *decoder, pid_t pid, pid_t tid)
{
    struct perf_thread *thread = find(&decoder->threads, tid);
    return thread ? thread : add_thread(decoder, pid, tid, procfs_task_name(tid));
}

static void free_thread(struct perf_thread *thread)
{
    if (--thread->process->thread_count == 0)
        free(thread->process);
    vec_deinit(&thread->sampled_by);
    free(thread);
}

static void report_tail(struct perf_decoder *decoder, struct perf_thread *thread, int64_t time_ns)
{
    struct observation tail = { OBSERVED_UNSAMPLED, .task = thread->task, .time_ns = time_ns };
    tail.duration_ns = kernel_time_exit(&decoder->kernel, &thread->clock, time_ns);
    if (tail.duration_ns)
        observer_report(decoder->plan->observer, &tail, (struct unwound_stack){ 0 });
}

static void consider_fast_clock(struct perf_decoder *decoder, const struct perf_thread *ended)
{
    struct perf_thread *origin = find(&decoder->threads, ended->origin);
    if (!fast_clock_note_exit(&decoder->fast, ended->clock.runtime_ns) || !origin ||
        origin->passes_fast_clock_ns)
        return;
    origin->passes_fast_clock_ns =
        fast_clock_start(&decoder->fast, origin->task.tid) ? clock_now_ns() : INT64_MAX;
}

static void forget_fast_clock(struct perf_decoder *decoder)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&decoder->threads, &cursor, &entry);) {
        struct perf_thread *thread = (void *)(uintptr_t)entry.value;
        thread->passes_fast_clock_ns = thread->clock.period_ns = 0;
        if (thread->sampled_by.count > COUNTER_FAST_CLOCK)
            thread->sampled_by.at[COUNTER_FAST_CLOCK] = 0;
    }
    for (size_t i = 0; i < decoder->kernel.timeslices.count; i++)
        kernel_time_reset_cpu(&decoder->kernel, i);
}

static void read_exit(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct perf_thread *thread = find(&decoder->threads, record->task.tid);
    if (!thread)
        return;
    bool ends_process = thread->process->thread_count == 1;
    report_tail(decoder, thread, record->time_ns);
    consider_fast_clock(decoder, thread);
    if (ends_process && takes_ticks(decoder))
        process_log_end(decoder->plan->processes, thread->task.pid, record->time_ns);
    map_remove(&decoder->threads, (uint64_t)record->task.tid);
    if (ends_process) {
        map_remove(&decoder->processes, (uint64_t)thread->task.pid);
        mapping_table_forget(decoder->stacks.processes, thread->task.pid);
    }
    free_thread(thread);
}

static void read_fork(struct perf_decoder *decoder, const struct perf_record *record)
{
    if (find(&decoder->threads, record->task.tid))
        return;
    // For a thread the record's parent is that of the process, so ask who was running.
    const struct perf_thread *parent = thread_of(decoder, record->pid, record->tid);
    if (!find(&decoder->processes, record->task.pid)) {
        add_process(decoder, record->task.pid, parent->process->name);
        mapping_table_fork(decoder->stacks.processes, record->pid, record->task.pid);
        if (takes_ticks(decoder))
            process_log_fork(decoder->plan->processes, record->task.pid, record->pid,
                             parent->process->name, record->time_ns);
    }
    struct perf_thread *child =
        add_thread(decoder, record->task.pid, record->task.tid, parent->task.thread_name);
    child->started_ns = record->time_ns;
    child->origin = parent->origin && record->time_ns - parent->started_ns < SETTLED_AGE_NS
                        ? parent->origin
                        : record->tid;
    if (parent->passes_fast_clock_ns && record->time_ns > parent->passes_fast_clock_ns) {
        child->passes_fast_clock_ns = record->time_ns;
        child->clock.period_ns = decoder->kernel.period_ns / FAST_CLOCK_FACTOR;
    }
    report_plain(decoder, OBSERVED_THREAD, child, record->time_ns);
}

static void read_comm(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct task_name name = task_name_of(slice_of(record->task.name));
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (is_exec && !find(&decoder->processes, record->task.pid))
        add_process(decoder, record->task.pid, name);
    struct perf_thread *thread = thread_of(decoder, record->task.pid, record->task.tid);
    thread->task.thread_name = name;
    if (is_exec) {
        thread->task.process_name = thread->process->name = name;
        thread->sampled_by.count = 0;
        thread->is_in_exec = true;
        mapping_table_forget(decoder->stacks.processes, record->task.pid);
        if (takes_ticks(decoder)) { // The first exec is what starts the clock.
            kernel_time_enter(&decoder->kernel, record->cpu, &thread->clock, record->time_ns);
            thread->process->lacks_command = !process_log_exec(
                decoder->plan->processes, record->task.pid, name, record->time_ns);
        }
    }
    if (record->task.tid == decoder->plan->pid)
        decoder->target = thread->task;
    report_plain(decoder, OBSERVED_THREAD, thread, record->time_ns);
}

static void read_mapping(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct mapping_event event = { .start = record->task.start,
                                   .length = record->task.length,
                                   .file_offset = record->task.file_offset,
                                   .inode = record->task.inode,
                                   .path = record->task.name,
                                   .age_ns = clock_now_ns() - record->time_ns };
    struct perf_process *process = find(&decoder->processes, record->task.pid);
    if (process && process->lacks_command) // Its arguments are in place before its libraries are.
        process->lacks_command =
            !process_log_read_command(decoder->plan->processes, record->task.pid);
    mapping_table_map(decoder->stacks.processes, record->task.pid, &event);
}

static void read_switch(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct perf_thread *thread = find(&decoder->threads, record->tid);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        kernel_time_leave(&decoder->kernel, record->cpu, record->time_ns);
    else if (thread)
        kernel_time_enter(&decoder->kernel, record->cpu, &thread->clock, record->time_ns);
}

static bool is_duplicate(struct perf_thread *thread, const struct perf_counter *counter)
{
    if (counter->kind >= thread->sampled_by.count)
        vec_resize(&thread->sampled_by, counter->kind + 1);
    pid_t *first_tid = &thread->sampled_by.at[counter->kind];
    if (!*first_tid)
        *first_tid = counter->first_tid;
    return *first_tid != counter->first_tid;
}

static struct unwound_stack unwind(struct perf_decoder *decoder, struct perf_thread *thread,
                                   const struct perf_record *record)
{
    if (thread->process->lost_when_scanned !=
        decoder->lost_records) { // A mapping may be among them.
        thread->process->lost_when_scanned = decoder->lost_records;
        if (!procfs_has_ended(record->pid))
            mapping_table_scan(decoder->stacks.processes, record->pid);
    }
    struct raw_sample sample = { .pid = record->pid,
                                 .tid = record->tid,
                                 .stack = record->sample.stack.at,
                                 .stack_bytes = record->sample.stack.length,
                                 .stack_requested = record->sample.stack_room };
    if (!cpu_registers_from_perf(record->sample.register_abi,
                                 (const void *)record->sample.registers.at, &sample.registers))
        sample.registers.known = 0;
    struct slice chain = record->sample.callchain;
    struct unwound_stack stack = stack_reader_read(
        &decoder->stacks, &sample, (const void *)chain.at, chain.length / sizeof(uint64_t));
    if (stack.end == STACK_CUT_TOO_DEEP)
        decoder->cut_stack_bytes = MAX(decoder->cut_stack_bytes, (int64_t)sample.stack_requested);
    bool is_all_kernel =
        stack.count && code_address_binary(stack.frames[stack.count - 1]) == BINARY_KERNEL;
    thread->is_in_exec &= is_all_kernel;
    if (is_all_kernel && (thread->is_in_exec || !record->sample.register_abi))
        stack.end = STACK_WHOLE; // There is no program below it.
    return stack;
}

static void read_sample(struct perf_decoder *decoder, const struct perf_record *record)
{
    struct perf_counter counter;
    if (record->tid <= 0 || !perf_counters_find(decoder->counters, record->id, &counter))
        return; // The thread is so far into its exit that it has no id.
    struct perf_thread *thread = thread_of(decoder, record->pid, record->tid);
    if (is_duplicate(thread, &counter))
        return;
    if (counter.kind == COUNTER_BRANCHES) {
        branch_sample_report(&decoder->stacks, thread->task, record,
                             decoder->counters->plan->branches);
        return;
    }
    struct observation seen = { .task = thread->task, .time_ns = record->time_ns, .count = 1 };
    bool is_fast = counter.kind == COUNTER_FAST_CLOCK;
    if (is_fast || counter.kind == COUNTER_CLOCK) {
        if (is_fast != (thread->clock.period_ns != 0)) // Each thread goes by one of the two.
            return;
        kernel_time_sample(&decoder->kernel, record->cpu, &thread->clock, record->time_ns);
        if (!fast_clock_keeps_tick(&decoder->fast, is_fast))
            return;
        seen.kind = OBSERVED_TICKS;
        decoder->ticks++;
    } else {
        event_weights_weigh(&decoder->weights, &counter, &seen);
    }
    struct unwound_stack stack = unwind(decoder, thread, record);
    if (!counter.outlives_exec || (stack.count && stack.frames[0] == counter.address))
        observer_report(decoder->plan->observer, &seen, stack);
}

/**
 * The kernel counts lost records of every kind, and context switches may far outnumber samples. The
 * counters lose nothing, so they tell how many samples can be missing.
 */
static void recount_lost_samples(struct perf_decoder *decoder)
{
    int64_t missing = event_weights_missing(&decoder->weights);
    if (decoder->plan->clock == ENGINE_PERF) {
        int64_t cpu_ns = (int64_t)perf_counters_total(decoder->counters, COUNTER_CLOCK, 0).count;
        int64_t due = cpu_ns / decoder->plan->options->interval_ns;
        int64_t ticks = MAX(due - decoder->ticks - decoder->kernel_ticks, 0);
        decoder->plan->observer->lost_ticks = MIN(decoder->lost_records, ticks);
        missing += ticks;
    }
    int64_t lost = MIN(decoder->lost_records, missing);
    decoder->plan->observer->lost_samples += lost - decoder->lost_samples;
    decoder->lost_samples = lost;
}

static void read_loss(struct perf_decoder *decoder, const struct perf_record *record)
{
    decoder->lost_records += (int64_t)record->lost;
    kernel_time_reset_cpu(&decoder->kernel, record->cpu);
    if (record->time_ns - decoder->recounted_at_ns > RECOUNT_INTERVAL_NS) {
        decoder->recounted_at_ns = record->time_ns;
        recount_lost_samples(decoder);
    }
}

void perf_decoder_read(struct perf_decoder *decoder, const struct perf_record *record)
{
    if (fast_clock_stop_if_idle(&decoder->fast, record->time_ns))
        forget_fast_clock(decoder);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(decoder, record);
        break;
    case PERF_RECORD_SWITCH:
        read_switch(decoder, record);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(decoder, record);
        break;
    case PERF_RECORD_COMM:
        read_comm(decoder, record);
        break;
    case PERF_RECORD_FORK:
        read_fork(decoder, record);
        break;
    case PERF_RECORD_EXIT:
        read_exit(decoder, record);
        break;
    case PERF_RECORD_LOST:
        read_loss(decoder, record);
        break;
    case PERF_RECORD_THROTTLE:
        observer_warn(decoder->plan->observer, "the kernel throttled sampling; lower --rate, or "
                                               "raise kernel.perf_event_max_sample_rate");
        decoder->plan->observer->gap_cause = "the kernel throttled sampling";
        kernel_time_reset_cpu(&decoder->kernel, record->cpu);
        break;
    default:
        break;
    }
}

struct perf_decoder *perf_decoder_create(struct perf_counters *counters)
{
    const struct capture_plan *plan = counters->plan->capture;
    struct perf_decoder *decoder = NEW(struct perf_decoder);
    decoder->plan = plan;
    decoder->counters = counters;
    decoder->kernel =
        (struct kernel_time){ .period_ns = plan->options->interval_ns,
                              .listener =
                                  counters->plan->includes_kernel ? NULL : report_kernel_tick,
                              .context = decoder };
    stack_reader_init(&decoder->stacks, plan->observer);
    event_weights_init(&decoder->weights, counters);
    fast_clock_init(&decoder->fast, counters);
    AUTO(vec_deinit) pid_list tids = { 0 };
    for (size_t i = 0; !plan->is_launched && i < plan->pids.count; i++) {
        procfs_list_threads(plan->pids.at[i], &tids);
        vec_each (tid, &tids) // A main thread that has ended will have no record of it.
            if (*tid != plan->pids.at[i] || procfs_stat(*tid).state != 'Z')
                thread_of(decoder, plan->pids.at[i], *tid);
    }
    struct task_name name = procfs_task_name(plan->pid);
    decoder->target = (struct task_identity){ plan->pid, plan->pid, name, name };
    return decoder;
}

void perf_decoder_finish(struct perf_decoder *decoder, int64_t end_ns)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&decoder->threads, &cursor, &entry);)
        report_tail(decoder, (void *)(uintptr_t)entry.value, end_ns);
    decoder->plan->observer->cut_stack_bytes = decoder->cut_stack_bytes;
    event_weights_finish(&decoder->weights, decoder->target, end_ns, decoder->lost_records > 0);
    if (decoder->lost_records)
        recount_lost_samples(decoder);
}

void perf_decoder_destroy(struct perf_decoder *decoder)
{
    struct map_entry entry;
    for (size_t cursor = 0; map_next(&decoder->threads, &cursor, &entry);)
        free_thread((void *)(uintptr_t)entry.value);
    map_deinit(&decoder->threads);
    map_deinit(&decoder->processes);
    event_weights_deinit(&decoder->weights);
    kernel_time_deinit(&decoder->kernel);
    stack_reader_deinit(&decoder->stacks);
    free(decoder);
}
