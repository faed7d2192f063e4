#include "ptrace/lock_rows.h"

#include "capture/row_builder.h"

enum { MAX_DEADLOCKS = 20, UNJUDGED_TICKS_TO_WARN_OF = 100, CONTENDED_WORD = 2 };

/** A report is the `struct lock_rows *`, then parts: each a header and its frames. */
struct part {
    struct lock_wait wait; // Its list of frames is not to be used; nor is the blame's.
    struct blame blame;
    size_t frame_count;
    code_address frames[];
};

struct message {
    struct lock_rows *locks;
    struct part first;
};

static const char *const metric_names[][2] = {
    { METRIC_LOCK_WAIT, METRIC_LOCK_WAIT " samples" },
    { METRIC_LOCK_HELD, METRIC_LOCK_HELD " samples" },
};

void lock_rows_declare_metrics(struct row_builder *rows)
{
    struct builder *builder = rows->builder;
    metric_id times[COUNT_OF(metric_names)];
    for (size_t i = 0; i < COUNT_OF(times); i++)
        times[i] =
            builder_metric(builder, slice_of(metric_names[i][0]), UNIT_NANOSECONDS, BASIS_SCALED);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        builder->profile->metrics[times[i]].counts =
            builder_metric(builder, slice_of(metric_names[i][1]), UNIT_SAMPLES, BASIS_COUNTED);
}

void lock_rows_deinit(struct lock_rows *locks)
{
    lock_names_deinit(&locks->names);
    map_deinit(&locks->joined_stacks);
}

static const struct part *next_part(const struct part *part)
{
    return (const struct part *)(part->frames + part->frame_count);
}

static stack_id stack_of(struct row_builder *rows, const struct part *part, enum stack_end end)
{
    return symbolizer_stack(rows->symbolizer, part->frames, part->frame_count, end != STACK_WHOLE);
}

/** The frames of `stack`, below `root`. */
static stack_id join(struct lock_rows *locks, struct builder *builder, stack_id root,
                     stack_id stack)
{
    uint64_t *joined = map_slot(&locks->joined_stacks, (uint64_t)root << 32 | stack);
    if (*joined)
        return (stack_id)*joined;
    AUTO(vec_deinit) VEC(frame_id) frames = { 0 };
    for (; stack; stack = builder->profile->stacks.parent[stack])
        vec_push(&frames, builder->profile->stacks.frame[stack]);
    while (frames.count)
        root = builder_stack(builder, root, vec_pop(&frames));
    return (stack_id)(*joined = root);
}

static void weigh(struct row_builder *rows, const struct observation *seen, const char *name,
                  stack_id stack)
{
    struct profile *profile = rows->builder->profile;
    metric_id metric = profile_find_metric(profile, name);
    uint32_t row = row_builder_weigh(rows, seen, stack, metric, seen->count * rows->interval_ns);
    profile->samples.weight[profile->metrics[metric].counts][row] += seen->count;
}

static stack_id blame_label(struct builder *builder, stack_id root, unsigned kind)
{
    static const char *const labels[] = {
        [BLAME_HANDOVER] = LOCK_HANDOVER_FRAME,
        [BLAME_READERS] = "[held by readers]",
        [BLAME_UNKNOWN] = "[holder unknown]",
        [BLAME_UNRECORDED] = "[holder has ended or was not recorded]",
    };
    return stack_push_label(builder, root, labels[kind]);
}

/** A contended lock's word is 2, but so is that of a condition variable that was signalled twice.
 */
static void note_unjudged(struct lock_rows *locks, struct profile *profile,
                          const struct observation *seen, const struct lock_wait *wait,
                          stack_id stack)
{
    if (slice_is(stack_leaf_name(profile, stack), "syscall"))
        stack = profile->stacks.parent[stack];
    function_id function = profile->frames.function[profile->stacks.frame[stack]];
    const char *path =
        profile_text(profile, profile->modules.path[profile->functions.module[function]]);
    if (wait->futex.value != CONTENDED_WORD || locks->unjudged_ticks >= UNJUDGED_TICKS_TO_WARN_OF ||
        !(profile->functions.flags[function] & FUNCTION_UNKNOWN) ||
        slice_starts_with(slice_of(path_basename(path)), "libc."))
        return;
    locks->unjudged_ticks += seen->count;
    if (locks->unjudged_ticks >= UNJUDGED_TICKS_TO_WARN_OF)
        header_warn(profile,
                    "some waits in %s are left out of the lock metrics: without its function "
                    "names, a lock cannot be told from an idle wait; record it unstripped",
                    path_basename(path));
}

static void add_wait(struct row_builder *rows, const struct observation *seen)
{
    const struct message *message = (const void *)seen->payload;
    const struct lock_wait *wait = &message->first.wait;
    struct lock_rows *locks = message->locks;
    struct builder *builder = rows->builder;
    stack_id stack = stack_of(rows, &message->first, wait->end);
    enum lock_kind kind = lock_names_kind(&locks->names, builder->profile, wait, stack);
    if (!kind) {
        note_unjudged(locks, builder->profile, seen, wait, stack);
        return;
    }
    stack_id root = lock_names_root(&locks->names, rows, wait, stack);
    weigh(rows, seen, METRIC_LOCK_WAIT, join(locks, builder, root, stack));
    rows->status->lock_wait_ns += seen->count * rows->interval_ns;
    bool has_readers = kind == LOCK_RWLOCK && futex_awaits_readers(&wait->futex);
    if (kind != wait->futex.guess)
        weigh(rows, seen, METRIC_LOCK_HELD,
              blame_label(builder, root, has_readers ? BLAME_READERS : BLAME_UNKNOWN));
}

static void add_blame(struct row_builder *rows, const struct observation *seen)
{
    const struct message *message = (const void *)seen->payload;
    const struct lock_wait *wait = &message->first.wait;
    const struct part *holder = next_part(&message->first);
    struct lock_rows *locks = message->locks;
    struct builder *builder = rows->builder;
    stack_id waiter = stack_of(rows, &message->first, wait->end);
    if (lock_names_kind(&locks->names, builder->profile, wait, waiter) != wait->futex.guess)
        return;
    stack_id root = lock_names_root(&locks->names, rows, wait, waiter);
    if (holder->blame.kind != BLAME_HOLDER)
        root = blame_label(builder, root, holder->blame.kind);
    weigh(rows, seen, METRIC_LOCK_HELD,
          join(locks, builder, root, stack_of(rows, holder, holder->blame.end)));
}

static json_t *describe_member(struct lock_rows *locks, struct row_builder *rows,
                               const struct part *member, const struct part *previous)
{
    const struct lock_wait *wait = &member->wait, *other = &previous->wait;
    stack_id stack = stack_of(rows, member, wait->end);
    stack_id caller = lock_caller(rows->builder->profile, stack);
    stack_id wanted = lock_names_root(&locks->names, rows, wait, stack);
    stack_id held =
        lock_names_root(&locks->names, rows, other, stack_of(rows, previous, other->end));
    const struct profile *profile = rows->builder->profile;
    struct slice holds, waits_for;
    lock_of_frame_name(stack_leaf_name(profile, held), &holds);
    lock_of_frame_name(stack_leaf_name(profile, wanted), &waits_for);
    frame_id frame = profile->stacks.frame[caller];
    return json_pack("{s:i,s:i,s:o,s:o,s:o,s:o,s:o,s:i}", "pid", wait->task.pid, "tid",
                     wait->task.tid, "thread", json_text(slice_of(wait->task.thread_name.text)),
                     "holds", json_text(holds), "waits_for", json_text(waits_for), "function",
                     json_text(stack_leaf_name(profile, caller)), "file",
                     json_text(profile_slice(profile, profile->frames.file[frame])), "line",
                     (int)profile->frames.line[frame]);
}

static void add_deadlock(struct row_builder *rows, const struct observation *seen)
{
    const struct message *message = (const void *)seen->payload;
    struct profile *profile = rows->builder->profile;
    const struct part *member = &message->first, *previous = member;
    for (int64_t i = 0; i < seen->number; i++, member = next_part(member)) {
        previous = member;
        stack_id stack = stack_of(rows, member, member->wait.end);
        if (lock_names_kind(&message->locks->names, profile, &member->wait, stack) !=
            member->wait.futex.guess)
            return;
    }
    if (++rows->status->deadlocks > MAX_DEADLOCKS) {
        if (rows->status->deadlocks == MAX_DEADLOCKS + 1)
            header_warn(profile, "only the first %d deadlocks are listed", MAX_DEADLOCKS);
        return;
    }
    json_t *threads = json_array();
    AUTO(sink_deinit) struct sink sentence = { 0 };
    member = &message->first;
    for (int64_t i = 0; i < seen->number; i++, previous = member, member = next_part(member)) {
        json_t *thread = describe_member(message->locks, rows, member, previous);
        json_array_append_new(threads, thread);
        sink_printf(&sentence, "%s thread %d (%s) holds %s and waits for %s in %s", i ? ";" : "",
                    member->wait.task.tid, member->wait.task.thread_name.text,
                    json_string_value(json_object_get(thread, "holds")),
                    json_string_value(json_object_get(thread, "waits_for")),
                    json_string_value(json_object_get(thread, "function")));
    }
    header_warn(profile, "deadlock:%.*s", SLICE_ARGS(sink_contents(&sentence)));
    if (!json_object_get(profile->header, "deadlocks"))
        json_object_set_new(profile->header, "deadlocks", json_array());
    json_array_append_new(json_object_get(profile->header, "deadlocks"),
                          json_pack("{s:I,s:o}", "time_ns",
                                    (json_int_t)row_builder_time(rows, seen->time_ns), "threads",
                                    threads));
}

// The rest runs on the tracer's thread.

static void write_part(struct sink *message, struct part part, const frame_list *frames)
{
    part.frame_count = frames->count;
    sink_slice(message, (struct slice){ (const char *)&part, sizeof part });
    if (frames->count)
        sink_slice(message,
                   (struct slice){ (const char *)frames->at, frames->count * sizeof *frames->at });
}

static void send(struct observer *observer, struct lock_rows *locks, struct observation seen,
                 const struct lock_wait *const *waits, size_t count, const struct blame *blame)
{
    AUTO(sink_deinit) struct sink message = { 0 };
    sink_slice(&message, (struct slice){ (const char *)&locks, offsetof(struct message, first) });
    for (size_t i = 0; i < count; i++)
        write_part(&message, (struct part){ .wait = *waits[i] }, &waits[i]->frames);
    if (blame)
        write_part(&message, (struct part){ .blame = *blame }, &blame->frames);
    seen.kind = OBSERVED_CUSTOM;
    seen.number = (int64_t)count;
    observer_report_bytes(observer, &seen, message.buffer, message.length);
}

void lock_report_wait(struct observer *observer, struct lock_rows *locks,
                      const struct lock_wait *wait, int64_t time_ns, int64_t ticks)
{
    struct observation seen = { .add_rows = add_wait,
                                .task = wait->task,
                                .time_ns = time_ns,
                                .count = ticks,
                                .waiting = true };
    send(observer, locks, seen, &wait, 1, NULL);
}

void lock_report_blame(struct observer *observer, struct lock_rows *locks,
                       const struct lock_wait *wait, const struct blame *blame, int64_t time_ns,
                       int64_t ticks)
{
    struct observation seen = { .add_rows = add_blame,
                                .task = blame->task,
                                .time_ns = time_ns,
                                .count = ticks,
                                .waiting = blame->is_asleep };
    send(observer, locks, seen, &wait, 1, blame);
}

void lock_report_deadlock(struct observer *observer, struct lock_rows *locks,
                          const struct lock_wait *const *cycle, size_t count, int64_t time_ns)
{
    send(observer, locks, (struct observation){ .add_rows = add_deadlock, .time_ns = time_ns },
         cycle, count, NULL);
}
