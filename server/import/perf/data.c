// perf.data, as `perf record` writes it to a file or a pipe. Its records are replayed in order, so
// that each sample meets the threads and mappings that were there at its time.
#include "fireside/profile/branch_log.h"
#include "import/foreign.h"
#include "import/frame_text.h"
#include "import/perf/data_chain.h"
#include "import/perf/data_records.h"
#include "import/perf/metrics.h"
#include "import/perf/unused.h"

enum { WORD = 8 };

struct task {
    pid_t pid, tid;
    char *name;    // Null if it is not known.
    thread_id row; // 0 until it is sampled under this name.
    int64_t switched_out_ns;
    stack_id switch_stack; // Of a sample that was taken as it last left the CPU.
};

struct perf_data {
    struct import *import;
    struct data_header header;
    // Null until the first record, since a pipe describes its machine first.
    struct saved_processes *processes;
    struct perf_events metrics;
    size_t last_event; // Its index plus 1. Most samples are of the same one as the sample before.
    struct perf_event last_metrics;
    struct perf_unused unused;
    VEC(struct task) tasks;
    struct map task_of_tid, process_of_pid; // To an index plus 1, and to a row.
    struct map counter_values;              // By id: the last that was read.
    address_chain chain;
    VEC(struct branch_record) taken;
    struct branch_log branches;
    VEC(struct wait {
        struct sample_row sample;
        int64_t ns;
    }) waits;
    uint64_t lost_records, lost_samples;
    int64_t latest_ns; // Of the samples so far.
};

static struct task *task_of(struct perf_data *data, pid_t pid, pid_t tid)
{
    uint64_t *slot = map_slot(&data->task_of_tid, (uint32_t)tid);
    if (!*slot) {
        vec_push(&data->tasks,
                 (struct task){ pid, tid, .name = tid ? NULL : mem_strdup("swapper") });
        *slot = data->tasks.count;
    }
    return &data->tasks.at[*slot - 1];
}

static void rename_task(struct perf_data *data, pid_t pid, pid_t tid, const char *name)
{
    char *copy = name ? mem_strdup(name) : NULL;
    struct task *task = task_of(data, pid, tid);
    free(task->name);
    task->name = copy;
    task->pid = pid;
    task->row = 0;
}

static thread_id thread_of(struct perf_data *data, pid_t pid, pid_t tid)
{
    struct builder *builder = data->import->builder;
    struct task *task = task_of(data, pid, tid);
    if (task->row)
        return task->row;
    AUTO(free) char *name = task->name ? mem_strdup(task->name) : mem_format(":%d", tid);
    const char *main_name = task_of(data, pid, pid)->name;
    uint64_t *process = map_slot(&data->process_of_pid, (uint32_t)pid);
    if (!*process)
        *process = builder_process(builder, pid, slice_of(main_name ?: name));
    else if (pid == tid) // A process bears the latest name of its main thread.
        builder->profile->processes.name[*process] = builder_string(builder, slice_of(name));
    return task_of(data, pid, tid)->row =
               builder_thread(builder, (process_id)*process, tid, slice_of(name));
}

static struct perf_event metrics_of(struct perf_data *data, struct data_event *event,
                                    int64_t period)
{
    size_t number = (size_t)(event - data->header.events.at) + 1;
    bool may_be_first_change =
        data->metrics.first_period >= 0 && period != data->metrics.first_period;
    if (number != data->last_event || may_be_first_change) {
        struct perf_heading heading = { .event = slice_of(data_event_name(&data->header, event)),
                                        .period = period,
                                        .has_period = true };
        data->last_metrics = perf_events_find(&data->metrics, &heading);
        data->last_event = number;
    }
    return data->last_metrics;
}

static void add_sample(struct perf_data *data, struct data_event *event, struct sample_row sample,
                       uint64_t period)
{
    struct builder *builder = data->import->builder;
    int64_t weight = (int64_t)MIN(period, (uint64_t)PROFILE_MAX_VALUE);
    struct perf_event metrics = metrics_of(data, event, weight);
    uint32_t row = builder_weighted_sample(builder, sample, metrics.records, 1);
    if (metrics.periods != METRIC_NONE)
        builder->profile->samples.weight[metrics.periods][row] = weight;
}

/** With ":S", the leader's sample carries its whole group's counts, which weigh by their growth. */
static void add_group_samples(struct perf_data *data, const struct perf_event_attr *attributes,
                              const struct perf_record *record, struct sample_row sample)
{
    enum { FORMAT_LOST = 1 << 4 };
    struct cursor cursor = data_cursor(&data->header, record->sample.counters);
    uint64_t format = attributes->read_format;
    size_t time_bytes =
        WORD * (size_t)__builtin_popcountll(
                   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool is_group = format & PERF_FORMAT_GROUP;
    for (cursor.rest = slice_skip(cursor.rest, is_group ? WORD + time_bytes : 0);
         cursor.rest.length;) {
        uint64_t value = cursor_unsigned(&cursor, WORD);
        cursor.rest = slice_skip(cursor.rest, is_group ? 0 : time_bytes);
        uint64_t id = cursor_unsigned(&cursor, WORD);
        cursor.rest = slice_skip(cursor.rest, format & FORMAT_LOST ? WORD : 0);
        uint64_t *last =
            map_slot(&data->counter_values,
                     hash_combine(id, attributes->inherit ? (uint32_t)record->tid : 0));
        struct data_event *member = data_event_with_id(&data->header, id);
        if (member && value > *last)
            add_sample(data, member, sample, value - *last);
        *last = value;
    }
}

static void read_branches(struct perf_data *data, const struct perf_event_attr *attributes,
                          const struct perf_record *record)
{
    struct cursor cursor = data_cursor(&data->header, record->sample.branches);
    data->taken.count = 0;
    while (cursor.rest.length) {
        uint64_t from = cursor_unsigned(&cursor, WORD), to = cursor_unsigned(&cursor, WORD);
        uint64_t flags = data_bit_fields(&data->header, cursor_unsigned(&cursor, WORD));
        if (!from && !to) // The CPU's buffer was not yet full.
            continue;
        struct branch_record taken = { .from = saved_processes_frame(data->processes, record->pid,
                                                                     from),
                                       .is_mispredicted = flags & 1 };
        taken.to = saved_processes_frame(data->processes, record->pid, to);
        vec_push(&data->taken, taken);
        data->branches.has_mispredictions |= (flags & 3) != 0;
    }
    data->branches.is_filtered |= !(attributes->branch_sample_type & PERF_SAMPLE_BRANCH_ANY);
    branch_log_add_records(&data->branches, data->taken.at, data->taken.count);
}

static bool is_switch_event(struct perf_data *data, struct data_event *event)
{
    if (event->attributes.type == PERF_TYPE_TRACEPOINT)
        return strcmp(data_event_name(&data->header, event), "sched:sched_switch") == 0;
    return event->attributes.type == PERF_TYPE_SOFTWARE &&
           event->attributes.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}

static void read_sample(struct perf_data *data, struct data_event *event,
                        const struct perf_record *record)
{
    const struct perf_event_attr *attributes = &event->attributes;
    bool has_user_frames = data_chain_read(&data->header, attributes, record, &data->chain);
    bool has_copy = attributes->sample_type & PERF_SAMPLE_STACK_USER && !has_user_frames;
    if (record->time_ns >= 0) // The sums of --off-cpu have no real time.
        data->latest_ns = MIN(record->time_ns, PROFILE_MAX_VALUE);
    struct sample_row sample = {
        .stack = has_copy
                     ? saved_processes_unwind(data->processes, record, attributes->sample_regs_user,
                                              data->chain.at, data->chain.count)
                     : saved_processes_stack(data->processes, record->pid, data->chain.at,
                                             data->chain.count),
        .thread = attributes->sample_type & PERF_SAMPLE_TID
                      ? thread_of(data, record->pid, record->tid)
                      : 0,
        .time = data->latest_ns,
    };
    data->import->builder->profile->has_times |= record->time_ns > 0;
    if (record->sample.counters.length && attributes->read_format & PERF_FORMAT_ID)
        add_group_samples(data, attributes, record, sample);
    else
        add_sample(data, event, sample,
                   attributes->sample_type & PERF_SAMPLE_PERIOD ? record->sample.period
                                                                : attributes->sample_period);
    if (record->sample.branches.length &&
        !(attributes->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
        read_branches(data, attributes, record);
    if (is_switch_event(data, event))
        task_of(data, record->pid, record->tid)->switch_stack = sample.stack;
}

/** The time from a switch out to the next switch in. It has a stack only if the switch was sampled.
 */
static void read_switch(struct perf_data *data, const struct perf_record *record)
{
    if (record->tid <= 0 || record->time_ns <= 0 || record->time_ns > PROFILE_MAX_VALUE)
        return;
    struct task *task = task_of(data, record->pid, record->tid);
    int64_t since_ns = task->switched_out_ns;
    stack_id stack = task->switch_stack;
    task->switched_out_ns = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? record->time_ns : 0;
    if (task->switched_out_ns || !since_ns || since_ns > record->time_ns)
        return;
    task->switch_stack = 0;
    struct sample_row sample = { stack, thread_of(data, record->pid, record->tid), since_ns, true };
    vec_push(&data->waits, (struct wait){ sample, record->time_ns - since_ns });
}

/** They come last, so that "samples" stays the first metric. */
static void add_waits(struct perf_data *data)
{
    struct builder *builder = data->import->builder;
    if (!data->waits.count)
        return;
    metric_id metric = builder_metric(builder, SLICE("off-cpu"), UNIT_NANOSECONDS, BASIS_SCALED);
    builder->profile->has_times = true;
    vec_each (wait, &data->waits) {
        if (!wait->sample.stack)
            wait->sample.stack =
                builder_stack(builder, 0, frame_text_label(builder, SLICE("[off cpu]")));
        builder_weighted_sample(builder, wait->sample, metric, wait->ns);
    }
}

static void read_mapping(struct perf_data *data, const struct perf_record *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    struct slice path = slice_of(record->task.name);
    if (slice_starts_with(path, "[kernel.kallsyms]"))
        path = SLICE("[kernel.kallsyms]");
    AUTO(free) char *build_id = record->task.build_id.length
                                    ? build_id_to_hex(record->task.build_id)
                                    : mem_strdup(data_build_id(&data->header, path));
    struct saved_mapping mapping = { record->task.start,       record->task.length,
                                     record->task.file_offset, record->task.inode,
                                     record->task.name,        build_id };
    saved_processes_map(data->processes,
                        mode == PERF_RECORD_MISC_KERNEL ? SAVED_KERNEL_PID : record->task.pid,
                        &mapping);
}

/** A BPF program or a trampoline that the kernel made. */
static void read_kernel_symbol(struct perf_data *data, struct slice bytes)
{
    struct cursor body =
        data_cursor(&data->header, slice_skip(bytes, sizeof(struct perf_event_header)));
    struct saved_mapping mapping = { .start = cursor_unsigned(&body, WORD), .build_id = "" };
    mapping.length = cursor_unsigned(&body, 4);
    cursor_unsigned(&body, 2);
    bool is_removed = cursor_unsigned(&body, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    mapping.path = bytes_string(body.rest, 0);
    if (!is_removed && *mapping.path)
        saved_processes_map(data->processes, SAVED_KERNEL_PID, &mapping);
}

static void read_fork(struct perf_data *data, const struct perf_record *record)
{
    const char *name = task_of(data, record->task.parent_pid, record->task.parent_tid)->name;
    rename_task(data, record->task.pid, record->task.tid, name);
    // perf makes up a fork for each process that was already there, whose mappings follow.
    if (record->task.pid == record->task.tid && record->task.pid != record->task.parent_pid)
        saved_processes_start(data->processes,
                              record->misc & PERF_RECORD_MISC_FORK_EXEC ? 0
                                                                        : record->task.parent_pid,
                              record->task.pid);
}

static void read_record(void *context, struct data_event *event, const struct perf_record *record,
                        struct slice bytes)
{
    struct perf_data *data = context;
    if (!data->processes) {
        struct saved_machine machine = { data->header.host ?: "", data->header.release ?: "",
                                         data->header.architecture ?: "", data->import->modified,
                                         data->import->options->opens_programs };
        data->processes = saved_processes_create(data->import->builder, machine);
    }
    perf_unused_note(&data->unused, &event->attributes, record);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(data, event, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(data, record);
        break;
    case PERF_RECORD_KSYMBOL:
        read_kernel_symbol(data, bytes);
        break;
    case PERF_RECORD_COMM:
        rename_task(data, record->task.pid, record->task.tid, record->task.name);
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            saved_processes_start(data->processes, 0, record->task.pid);
        break;
    case PERF_RECORD_FORK:
        read_fork(data, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        read_switch(data, record);
        break;
    case PERF_RECORD_LOST:
        data->lost_records += record->lost;
        break;
    case PERF_RECORD_LOST_SAMPLES: // The top bit marks those that a filter dropped on purpose.
        data->lost_samples += record->misc >> 15 ? 0 : record->lost;
        break;
    default:
        break;
    }
}

static void perf_data_deinit(struct perf_data *data)
{
    data_header_deinit(&data->header);
    if (data->processes)
        saved_processes_destroy(data->processes);
    vec_each (task, &data->tasks)
        free(task->name);
    vec_deinit(&data->tasks);
    map_deinit(&data->task_of_tid);
    map_deinit(&data->process_of_pid);
    map_deinit(&data->counter_values);
    vec_deinit(&data->chain);
    vec_deinit(&data->taken);
    vec_deinit(&data->waits);
    branch_log_deinit(&data->branches);
}
DEFINE_AUTO_IN_PLACE(struct perf_data, perf_data_deinit)

static struct error *perf_data_read(struct import *import)
{
    struct builder *builder = import->builder;
    AUTO(perf_data_deinit) struct perf_data data = { .import = import,
                                                     .header.import = import,
                                                     .metrics.builder = builder };
    TRY(data_header_read(&data.header));
    if (data.header.is_in_parts)
        return error_new(ERROR_BAD_INPUT, FOREIGN_PERF_FOLDER);
    TRY(data_records_read(&data.header, read_record, &data));
    perf_events_finish(&data.metrics);
    add_waits(&data);
    // Since Linux 6.0 perf reports the same losses both ways.
    uint64_t lost = MIN(MAX(data.lost_records, data.lost_samples), (uint64_t)PROFILE_MAX_VALUE);
    if (lost)
        header_set_integer(builder->profile, "lost_samples", (int64_t)lost);
    perf_unused_warn(&data.unused, builder->profile);
    branch_log_finish(&data.branches, builder);
    if (data.processes)
        saved_processes_finish(data.processes);
    frames_split_inlined_jit(builder);
    builder_rebase_times(builder);
    return NULL;
}

static enum confidence perf_data_sniff(struct slice head)
{
    return slice_starts_with(head, "PERFILE2") || slice_starts_with(head, "2ELIFREP")
               ? CONFIDENCE_SIGNATURE
               : CONFIDENCE_NONE;
}

const struct importer perf_data_importer = {
    .name = "perf-data",
    .summary = "the perf.data that 'perf record' writes, to a file or a pipe",
    .sniff = perf_data_sniff,
    .read = perf_data_read,
    .needs_programs = true,
};
