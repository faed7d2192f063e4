// What the sources see, on its way to the thread that names it and writes it down. Reporting never
// waits for that thread, and any thread may report.
#pragma once

#include <stdatomic.h>
#include <sys/resource.h>

#include "capture/queue.h"

#include "process/procfs.h"
#include "unwind/unwind.h"

struct task_identity {
    pid_t pid, tid;
    struct task_name process_name, thread_name;
};

enum observation_kind {
    OBSERVED_TICKS,        // `count` ticks of the clock.
    OBSERVED_KERNEL_TICKS, // The same, in the kernel, where no stack could be had.
    OBSERVED_UNSAMPLED,    // A thread's `duration_ns` since its last sample, less if it was rounded
                           // up.
    OBSERVED_WEIGHT,       // `count` of the metric `number`.
    OBSERVED_CALLS,        // `count` calls of the stack's leaf.
    OBSERVED_CUSTOM,       // Something else, which `add_rows` understands.
    OBSERVED_THREAD,       // A thread started or changed its name.
    OBSERVED_BINARY,       // The payload is a binary_info, and `number` a descriptor to take.
    OBSERVED_WARNING,      // The payload is its text.
};

struct row_builder;

struct observation {
    enum observation_kind kind;
    void (*add_rows)(struct row_builder *rows, const struct observation *seen);
    struct task_identity task;
    int64_t time_ns; // CLOCK_MONOTONIC.
    int64_t count, number;
    int64_t duration_ns;
    int error_number; // Of a system call that failed.
    bool waiting;
    enum stack_end end;
    size_t frame_count;
    code_address payload[]; // The frames, leaf first.
};

struct observer {
    struct queue queue; // Of struct observation.
    atomic_llong lost_samples;
    atomic_llong lost_ticks;         // The part of those that was worked out from perf's clock.
    _Atomic(struct error *) failure; // What should end the recording, for the reader to take.
    bool wants_python;               // Frames, wherever a thread is stopped.

    atomic_bool target_will_be_ended; // Set before the sources stop.

    // What the sources have to say, which may be read once they have stopped.
    bool has_wait_status; // One has reaped the target.
    int wait_status;
    struct rusage usage;
    atomic_bool lingers;     // One must stay attached for a while, and does so until its `deinit`.
    const char *gap_cause;   // Why some CPU time had no samples, and the cure.
    int64_t cut_stack_bytes; // How much was copied of the stacks that were too deep.
    bool has_small_rings;    // For want of locked memory.

    pthread_mutex_t binaries_lock;
    VEC(uint64_t) binary_keys; // What tells each binary from the others, from BINARY_FIRST on.
};

void observer_init(struct observer *observer);
void observer_deinit(struct observer *observer);

/** The observation's `end` and frames are taken from `stack`. */
void observer_report(struct observer *observer, const struct observation *observation,
                     struct unwound_stack stack);
/** For an observation whose payload is not a stack. */
void observer_report_bytes(struct observer *observer, const struct observation *observation,
                           const void *payload, size_t bytes);
/** The reader drops a warning that it has had before. */
PRINTF_LIKE(2) void observer_warn(struct observer *observer, const char *format, ...);
/** Takes the error. Only the first is kept. */
void observer_fail(struct observer *observer, struct error *error);
/** The number by which the reader knows a binary. It is told of one that is new. */
binary_id observer_add_binary(struct observer *observer, const struct binary_info *notice, int fd);
