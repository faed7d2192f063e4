// Turns the tracer's reports of futex waits into rows, and its cycles into the header's deadlocks.
#pragma once

#include "ptrace/lock_names.h"

/** Whom the waiting is blamed on. */
struct blame {
    enum { BLAME_HOLDER, BLAME_HANDOVER, BLAME_READERS, BLAME_UNKNOWN, BLAME_UNRECORDED } kind;
    struct task_identity task; // A waiter's, unless there is a holder.
    bool is_asleep;
    frame_list frames; // The holder's; for a handover, those that the last holder was seen with.
    enum stack_end end;
};

/** The writer thread's own. A zeroed one is ready, and it must outlive that thread. */
struct lock_rows {
    struct lock_names names;
    struct map joined_stacks;
    int64_t unjudged_ticks;
};

void lock_rows_declare_metrics(struct row_builder *rows);
void lock_rows_deinit(struct lock_rows *locks);

// These copy what they are given.

/** `ticks` of waiting, from `time_ns` on. If no owner can be read, they count as held too. */
void lock_report_wait(struct observer *observer, struct lock_rows *locks,
                      const struct lock_wait *wait, int64_t time_ns, int64_t ticks);
/** The ticks of all that waited for a lock whose kind was guessed. `wait` is any one of them. */
void lock_report_blame(struct observer *observer, struct lock_rows *locks,
                       const struct lock_wait *wait, const struct blame *blame, int64_t time_ns,
                       int64_t ticks);
/** Each of these waits for a lock that the next one holds, and the last for the first's. */
void lock_report_deadlock(struct observer *observer, struct lock_rows *locks,
                          const struct lock_wait *const *cycle, size_t count, int64_t time_ns);
