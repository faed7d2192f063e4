#include "heap/reader.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "heap/answers.h"
#include "heap/obstacles.h"

// Times are rounded down to a step, so that rows add up. Steps lengthen as the run does.
#define SHORTEST_STEP_NS (2 * NS_PER_MS)
#define LONGEST_STEP_NS NS_PER_SECOND
enum { STEPS_IN_RUN = 100 };
#define CHECK_INTERVAL_NS (10 * NS_PER_MS)
#define ROWS_INTERVAL_NS (500 * NS_PER_MS)

struct heap_process {
    pid_t pid;
    int pidfd; // Or -1.
    size_t index;
    struct heap_channel *channel;
    uint32_t read, written; // The channel's, which the process could overwrite.
    bool has_ended;
    struct task_name name;
    struct heap_account account;
    struct map thread_of_tid; // To its number plus one.
};

static void send_rows(struct heap_reader *reader)
{
    heap_rows_send(reader->rows, reader->ledger.rows.at, reader->ledger.rows.count);
    heap_ledger_clear_rows(&reader->ledger);
}

static void end_step(struct heap_reader *reader)
{
    if (reader->has_started)
        heap_rows_send_memory(reader->rows, reader->step_ns, reader->ledger.recent_high,
                              reader->resident_bytes);
    reader->ledger.recent_high = reader->ledger.live_bytes;
}

static void advance_to(struct heap_reader *reader, int64_t time_ns)
{
    if (time_ns < reader->step_end_ns)
        return;
    int64_t resident_bytes = 0;
    vec_each (process, &reader->processes)
        resident_bytes += (*process)->has_ended ? 0 : procfs_resident_bytes((*process)->pid);
    reader->resident_bytes = resident_bytes ?: reader->resident_bytes; // It is gone as it exits.
    end_step(reader);
    int64_t length_ns =
        MIN(MAX((time_ns - reader->first_ns) / STEPS_IN_RUN, SHORTEST_STEP_NS), LONGEST_STEP_NS);
    reader->step_ns = time_ns - (time_ns - reader->step_end_ns) % length_ns;
    reader->step_end_ns = reader->step_ns + length_ns;
    if (time_ns >= reader->next_rows_ns) {
        reader->next_rows_ns = time_ns + ROWS_INTERVAL_NS;
        send_rows(reader);
    }
}

static void announce_heap(struct heap_reader *reader)
{
    if (!reader->has_started)
        heap_rows_send_start(reader->rows);
    reader->has_started = true;
}

static void start_process(struct heap_reader *reader, struct heap_process *process)
{
    process->name = procfs_task_name(process->pid);
    *map_slot(&reader->started_ns, (uint64_t)process->pid) = (uint64_t)clock_now_ns();
    mapping_table_forget(reader->stacks.processes, process->pid);
    uint64_t *own = map_slot(&reader->has_own_allocator, procfs_executable_id(process->pid));
    *own = *own ?: 1U + heap_warn_of_own_allocator(reader->rows->observer, process->pid);
    if (*own == 1)
        announce_heap(reader);
}

static uint32_t thread_of(struct heap_reader *reader, struct heap_process *process,
                          const struct heap_event *event)
{
    uint64_t *number = map_slot(&process->thread_of_tid, (uint32_t)event->tid);
    if (*number && event->kind != HEAP_THREAD)
        return (uint32_t)*number - 1;
    *number = *number ?: ++reader->thread_count;
    struct task_identity task = { process->pid, event->tid, process->name, process->name };
    if (event->kind == HEAP_THREAD)
        task.thread_name = task_name_of((struct slice){ event->name, strnlen(event->name, 15) });
    heap_rows_send_thread(reader->rows, (uint32_t)*number - 1, &task);
    return (uint32_t)*number - 1;
}

static uint32_t stack_of(struct heap_reader *reader, const struct heap_event *event)
{
    uint64_t hash = event->block.stack, *number = map_slot(&reader->number_of_stack, hash);
    if (!*number) {
        *number = reader->number_of_stack.count;
        heap_rows_send_stack(reader->rows, reader->frames, event->frame_count, event->is_cut);
    }
    if (event->frame_count)
        atomic_store_explicit(&reader->shared->known_stacks[hash % HEAP_KNOWN_STACKS], hash,
                              memory_order_relaxed);
    return (uint32_t)*number - 1;
}

static void apply(struct heap_reader *reader, struct heap_process *process,
                  const struct heap_event *event)
{
    struct heap_origin origin = { .time_ns = reader->step_ns };
    switch (event->kind) {
    case HEAP_START:
        start_process(reader, process);
        return;
    case HEAP_QUESTION:
        heap_answer(&reader->stacks, process->pid, event, process->channel);
        return;
    case HEAP_THREAD:
        process->account.latest.thread = thread_of(reader, process, event);
        return;
    case HEAP_ALLOCATE:
        announce_heap(reader);
        origin.stack = stack_of(reader, event);
        origin.thread = thread_of(reader, process, event);
        break;
    default:
        break;
    }
    if (reader->thread_count)
        heap_ledger_apply(&reader->ledger, &process->account, event, origin);
}

static void copy_words(const struct heap_process *process, uint32_t at, void *out, uint32_t count)
{
    const uint64_t *ring = process->channel->ring;
    uint32_t start = at % HEAP_RING_WORDS, first = MIN(count, HEAP_RING_WORDS - start);
    memcpy(out, ring + start, first * sizeof *ring);
    if (first < count)
        memcpy((uint64_t *)out + first, ring, (count - first) * sizeof *ring);
}

static int64_t next_time_ns(const struct heap_process *process)
{
    size_t word = process->read + offsetof(struct heap_event, time_ns) / sizeof(uint64_t);
    return (int64_t)process->channel->ring[word % HEAP_RING_WORDS];
}

/** Reads one event, and then those up to `until_ns`. A process's clock may differ from ours. */
static void read_events(struct heap_reader *reader, struct heap_process *process, int64_t until_ns,
                        int64_t now_ns)
{
    do {
        struct heap_event event;
        copy_words(process, process->read, &event, HEAP_EVENT_WORDS);
        uint32_t words = HEAP_EVENT_WORDS + event.frame_count,
                 left = process->written - process->read;
        if (event.frame_count > HEAP_MAX_FRAMES || words > left || left > HEAP_RING_WORDS) {
            observer_warn(reader->rows->observer,
                          "%s wrote over the memory in which its heap is recorded, so its figures "
                          "are incomplete",
                          process->name.text);
            process->read = process->written;
            break;
        }
        copy_words(process, process->read + HEAP_EVENT_WORDS, reader->frames, event.frame_count);
        process->read += words;
        advance_to(reader, MIN(event.time_ns, now_ns));
        apply(reader, process, &event);
    } while (process->read != process->written && next_time_ns(process) <= until_ns);
    process->channel->read = process->read;
    if (process->channel->is_waiting)
        futex_wake(&process->channel->read);
}

/** Where pages are larger than its alignment, to give them back would wipe its neighbours too. */
static bool wipe(struct heap_sampler *sampler)
{
    if ((size_t)getpagesize() <= _Alignof(struct heap_sampler))
        return madvise(sampler, sizeof *sampler, MADV_REMOVE) == 0;
    memset(sampler, 0, sizeof *sampler);
    return true;
}

/** The memory of a process that has ended is emptied for the next. */
static void close_process(struct heap_reader *reader, struct heap_process *process)
{
    struct heap_shared *shared = reader->shared;
    AUTO(vec_deinit) VEC(size_t) samplers = { 0 };
    for (size_t i = 0; i < HEAP_MAX_SAMPLERS; i++)
        if (shared->sampler_channel[i] == (int)process->index + 1)
            vec_push(&samplers, i);
    vec_each (i, &samplers)
        apply(reader, process,
              &(struct heap_event){ HEAP_LEVEL, .level = shared->samplers[*i].level });
    heap_ledger_close(&reader->ledger, &process->account, shared->samplers);
    if (process->has_ended) {
        vec_each (i, &samplers)
            if (wipe(&shared->samplers[*i]))
                shared->sampler_channel[*i] = 0;
        process->channel->written = process->channel->read = 0;
        process->channel->is_waiting = false;
        shared->channel_pid[process->index] = 0;
        reader->is_followed[process->index] = false;
        mapping_table_forget(reader->stacks.processes, process->pid);
    }
    map_deinit(&process->thread_of_tid);
    close_auto(&process->pidfd);
    free(process);
}

/** Whether there are any. A process whose id comes again has called exec. */
static bool follow_new_processes(struct heap_reader *reader)
{
    size_t count = reader->processes.count;
    for (size_t i = 0; i < HEAP_MAX_CHANNELS; i++) {
        pid_t pid = atomic_load_explicit(&reader->shared->channel_pid[i], memory_order_acquire);
        if (pid <= 0 || reader->is_followed[i])
            continue;
        reader->is_followed[i] = true;
        vec_each (earlier, &reader->processes)
            (*earlier)->has_ended |= (*earlier)->pid == pid;
        struct heap_process *process = NEW(struct heap_process);
        *process = (struct heap_process){ pid, (int)syscall(SYS_pidfd_open, pid, 0), i,
                                          .channel = &reader->shared->channels[i] };
        vec_push(&reader->processes, process);
    }
    return reader->processes.count > count;
}

static void notice_ends(struct heap_reader *reader)
{
    struct pollfd ends[HEAP_MAX_CHANNELS];
    for (size_t i = 0; i < reader->processes.count; i++)
        ends[i] = (struct pollfd){ reader->processes.at[i]->pidfd, POLLIN, 0 };
    poll(ends, reader->processes.count, 0);
    for (size_t i = 0; i < reader->processes.count; i++) {
        struct heap_process *process = reader->processes.at[i];
        process->has_ended |= process->pidfd < 0 ? procfs_has_ended(process->pid) : ends[i].revents;
    }
}

/** Reads from the process with the earliest event, until it is another's turn. False if none has
 * any. */
static bool take_turn(struct heap_reader *reader, int64_t now_ns)
{
    struct heap_process *first = NULL;
    int64_t second_ns = INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < reader->processes.count; i++) {
        struct heap_process *process = reader->processes.at[i];
        bool is_empty = process->read == process->written;
        if (is_empty && process->has_ended) {
            close_process(reader, process);
            continue;
        }
        reader->processes.at[kept++] = process;
        if (is_empty)
            continue;
        if (first)
            second_ns = MIN(second_ns, MAX(next_time_ns(first), next_time_ns(process)));
        if (!first || next_time_ns(process) < next_time_ns(first))
            first = process;
    }
    reader->processes.count = kept;
    if (first)
        read_events(reader, first, second_ns, now_ns);
    return first;
}

static void read_all(struct heap_reader *reader, bool is_last)
{
    // An end is noticed before the last of its events is looked for, and before any of a process
    // that came after it, so that the two heaps are not taken to have been live together.
    int64_t before_ns = clock_now_ns();
    if (follow_new_processes(reader) || before_ns >= reader->next_check_ns || is_last) {
        reader->next_check_ns = before_ns + CHECK_INTERVAL_NS;
        notice_ends(reader);
    }
    vec_each (process, &reader->processes)
        (*process)->written = (*process)->channel->written;
    int64_t now_ns = clock_now_ns();
    while (take_turn(reader, now_ns))
        continue;
    if (reader->processes.count)
        advance_to(reader, before_ns);
}

void heap_reader_run(struct heap_reader *reader)
{
    stack_reader_init(&reader->stacks, reader->rows->observer);
    reader->first_ns = reader->step_ns = reader->step_end_ns = clock_now_ns();
    for (bool is_last = false; !is_last;) {
        unsigned rung = reader->shared->doorbell;
        is_last = reader->should_stop;
        read_all(reader, is_last);
        int64_t to_step_end_ns = reader->step_end_ns - clock_now_ns();
        if (!is_last)
            futex_wait(&reader->shared->doorbell, rung,
                       reader->processes.count ? MIN(MAX(to_step_end_ns, 0), CHECK_INTERVAL_NS)
                                               : CHECK_INTERVAL_NS);
    }
    vec_each (process, &reader->processes)
        close_process(reader, *process);
    reader->processes.count = 0;
    end_step(reader);
    heap_ledger_finish(&reader->ledger);
    send_rows(reader);
    stack_reader_deinit(&reader->stacks);
}

void heap_reader_deinit(struct heap_reader *reader)
{
    heap_ledger_deinit(&reader->ledger);
    vec_deinit(&reader->processes);
    map_deinit(&reader->started_ns);
    map_deinit(&reader->number_of_stack);
    map_deinit(&reader->has_own_allocator);
}
