#include "instrument/region_reader.h"

#include "fireside.h"
#include "fireside/base/units.h"
#include "instrument/remote_marks.h"
#include "instrument/shared_file.h"

enum { MAX_NESTING = 4096 };
#define HISTORY_NS (30 * NS_PER_SECOND)

struct interval {
    int64_t start_ns, end_ns;
};

struct marked_thread {
    VEC(struct fireside_v1_mark) open; // Outermost first.
    uint64_t open_too_deep;            // Those past MAX_NESTING are only counted.
    VEC(struct interval) history;      // Of its outermost regions, in order.
};

struct region_reader {
    region_listener *listener;
    void *context;
    struct remote_marks *remote; // Of running processes; a command's marks come through the file.
    struct shared_file file;
    uint64_t next_ticket;
    VEC(uint64_t) unfinished; // Tickets whose writers had not finished when we looked.
    struct map threads;       // By tid.
    int64_t lost, stray_ends;
    bool saw_any;
};

struct error *region_reader_create(region_listener *listener, void *context,
                                   struct region_reader **out)
{
    AUTO(region_reader_destroy) struct region_reader *reader = NEW(struct region_reader);
    reader->listener = listener;
    reader->context = context;
    TRY(shared_file_init(&reader->file, "fireside-regions", sizeof(struct fireside_v1_ring)));
    ((struct fireside_v1_ring *)reader->file.bytes)->magic = FIRESIDE_V1_MAGIC;
    *out = TAKE(reader);
    return NULL;
}

struct error *region_reader_attach(region_listener *listener, void *context,
                                   struct process_log *processes, struct region_reader **out)
{
    AUTO(region_reader_destroy) struct region_reader *reader = NEW(struct region_reader);
    reader->listener = listener;
    reader->context = context;
    TRY(remote_marks_start(processes, &reader->remote));
    *out = TAKE(reader);
    return NULL;
}

void region_reader_detach(struct region_reader *reader)
{
    if (reader->remote)
        remote_marks_stop(reader->remote);
}

static bool next_thread(const struct region_reader *reader, size_t *cursor,
                        struct marked_thread **thread)
{
    struct map_entry entry = { 0 };
    bool found = map_next(&reader->threads, cursor, &entry);
    *thread = (struct marked_thread *)(uintptr_t)entry.value;
    return found;
}

void region_reader_destroy(struct region_reader *reader)
{
    struct marked_thread *thread;
    for (size_t cursor = 0; next_thread(reader, &cursor, &thread);) {
        vec_deinit(&thread->open);
        vec_deinit(&thread->history);
        free(thread);
    }
    map_deinit(&reader->threads);
    vec_deinit(&reader->unfinished);
    shared_file_deinit(&reader->file);
    if (reader->remote)
        remote_marks_destroy(reader->remote);
    free(reader);
}

void region_reader_environment(const struct region_reader *reader, string_list *settings)
{
    vec_push(settings, mem_format(FIRESIDE_V1_VARIABLE "=%s", reader->file.path));
}

/** The first of the thread's intervals that ends after that time, or their count. */
static size_t first_ending_after(const struct marked_thread *thread, int64_t time_ns)
{
    size_t low = 0, high = thread->history.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (thread->history.at[middle].end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void remember(struct marked_thread *thread, struct interval interval)
{
    size_t count = thread->history.count;
    if (count && count == thread->history.capacity) {
        size_t stale = first_ending_after(thread, interval.end_ns - HISTORY_NS);
        if (stale > count / 2) {
            thread->history.count -= stale;
            memmove(thread->history.at, thread->history.at + stale,
                    (count - stale) * sizeof interval);
        }
    }
    vec_push(&thread->history, interval);
}

static void end_region(struct region_reader *reader, struct marked_thread *thread, int64_t end_ns)
{
    const struct fireside_v1_mark *begin = &vec_pop(&thread->open);
    struct region region = { begin->pid,
                             begin->tid,
                             begin->time_ns,
                             MAX(end_ns, begin->time_ns),
                             { begin->name, strnlen(begin->name, sizeof begin->name) } };
    if (!thread->open.count)
        remember(thread, (struct interval){ region.start_ns, region.end_ns });
    reader->listener(reader->context, &region);
}

static void apply(struct region_reader *reader, const struct fireside_v1_mark *mark)
{
    uint64_t *slot = map_slot(&reader->threads, (uint32_t)mark->tid);
    if (!*slot)
        *slot = (uintptr_t)NEW(struct marked_thread);
    struct marked_thread *thread = (struct marked_thread *)(uintptr_t)*slot;
    bool begins = mark->name[0];
    reader->saw_any |= begins;
    if (begins && thread->open.count < MAX_NESTING)
        vec_push(&thread->open, *mark);
    else if (begins)
        thread->open_too_deep++;
    else if (thread->open_too_deep)
        thread->open_too_deep--;
    else if (thread->open.count)
        end_region(reader, thread, mark->time_ns);
    else
        reader->stray_ends++;
}

/** Whose marks they were is unknown, so no open region can be trusted to meet its own end. */
static void lose(struct region_reader *reader, uint64_t count)
{
    reader->lost += (int64_t)MIN(count, INT32_MAX);
    struct marked_thread *thread;
    for (size_t cursor = 0; next_thread(reader, &cursor, &thread);)
        thread->open.count = thread->open_too_deep = 0;
}

static uint64_t tickets_taken(const struct region_reader *reader)
{
    return __atomic_load_n(&((struct fireside_v1_ring *)reader->file.bytes)->tickets,
                           __ATOMIC_ACQUIRE);
}

/** False if its writer has not finished. Writers never wait, so it may have been overwritten. */
static bool read_mark(struct region_reader *reader, uint64_t ticket)
{
    const struct fireside_v1_ring *ring = reader->file.bytes;
    const struct fireside_v1_mark *shared = &ring->marks[ticket % FIRESIDE_V1_MARKS];
    bool finished = __atomic_load_n(&shared->ticket, __ATOMIC_ACQUIRE) == ticket + 1;
    struct fireside_v1_mark mark = *shared;
    if (tickets_taken(reader) - ticket > FIRESIDE_V1_MARKS) {
        lose(reader, 1);
        return true;
    }
    if (finished && mark.time_ns >= 0)
        apply(reader, &mark);
    return finished;
}

static void end_process(struct region_reader *reader, pid_t pid, int64_t end_ns)
{
    struct marked_thread *thread;
    for (size_t cursor = 0; next_thread(reader, &cursor, &thread);)
        while (thread->open.count && thread->open.at[0].pid == pid)
            end_region(reader, thread, end_ns);
}

static void drain_remote(struct region_reader *reader, int64_t until_ns)
{
    AUTO(vec_deinit) remote_mark_list marks = { 0 };
    remote_marks_take(reader->remote, until_ns, &marks);
    vec_each (each, &marks) {
        if (each->lost)
            lose(reader, each->lost);
        else if (each->ends_process)
            end_process(reader, each->mark.pid, each->mark.time_ns);
        else
            apply(reader, &each->mark);
    }
}

/** Reads at least the marks that were made before that time. */
static void drain_until(struct region_reader *reader, int64_t until_ns)
{
    if (reader->remote) {
        drain_remote(reader, until_ns);
        return;
    }
    // A thread finishes one mark before it takes its next ticket, so reading the count first and
    // the stragglers second keeps each thread's marks in order.
    uint64_t taken = tickets_taken(reader);
    size_t kept = 0;
    vec_each (ticket, &reader->unfinished)
        if (!read_mark(reader, *ticket))
            reader->unfinished.at[kept++] = *ticket;
    reader->unfinished.count = kept;

    if (taken - reader->next_ticket > FIRESIDE_V1_MARKS) {
        uint64_t resume = taken - MIN(taken, FIRESIDE_V1_MARKS / 2);
        lose(reader, resume - reader->next_ticket);
        reader->next_ticket = resume;
    }
    for (; reader->next_ticket != taken; reader->next_ticket++)
        if (!read_mark(reader, reader->next_ticket))
            vec_push(&reader->unfinished, reader->next_ticket);
}

void region_reader_drain(struct region_reader *reader)
{
    drain_until(reader, 0);
}

void region_reader_finish(struct region_reader *reader, int64_t end_ns, struct profile *profile)
{
    drain_until(reader, end_ns);
    int64_t unended = 0;
    AUTO(free) char *example = NULL;
    struct marked_thread *thread;
    for (size_t cursor = 0; next_thread(reader, &cursor, &thread);) {
        unended += (int64_t)(thread->open.count + thread->open_too_deep);
        if (thread->open.count && !example)
            example = mem_strndup(vec_last(&thread->open).name, sizeof thread->open.at->name - 1);
        while (thread->open.count)
            end_region(reader, thread, end_ns);
    }
    // An attachment begins and ends in the middle of regions.
    if (example && !reader->remote)
        header_warn(profile,
                    "Unbalanced regions: %s had no fireside_region_end() (\"%s\", for one), and "
                    "last until the recording ends.",
                    format_count(unended).text, example);
    if (reader->lost)
        header_warn(profile,
                    "%s region marks came too fast to record, so some regions are missing; mark "
                    "larger blocks.",
                    format_count(reader->lost).text);
    else if (reader->stray_ends && !reader->remote)
        header_warn(
            profile,
            "Unbalanced regions: fireside_region_end() was ignored %s time%s, as its thread "
            "had no region open.",
            format_count(reader->stray_ends).text, reader->stray_ends == 1 ? "" : "s");
}

static bool is_covered(const struct marked_thread *thread, int64_t time_ns)
{
    size_t i = first_ending_after(thread, time_ns);
    return (i < thread->history.count && thread->history.at[i].start_ns <= time_ns) ||
           (thread->open.count && thread->open.at[0].time_ns <= time_ns);
}

bool region_reader_covers(struct region_reader *reader, pid_t tid, int64_t time_ns)
{
    drain_until(reader, time_ns);
    const uint64_t *slot = map_find(&reader->threads, (uint32_t)tid);
    return slot && is_covered((const struct marked_thread *)(uintptr_t)*slot, time_ns);
}

bool region_reader_covers_any(struct region_reader *reader, int64_t time_ns)
{
    struct marked_thread *thread;
    for (size_t cursor = 0; next_thread(reader, &cursor, &thread);)
        if (is_covered(thread, time_ns))
            return true;
    return false;
}

bool region_reader_saw_any(struct region_reader *reader)
{
    region_reader_drain(reader);
    return reader->saw_any;
}
