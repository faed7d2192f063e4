// Hides a stop from a system call that it broke into. The tracer avoids such stops, but a thread
// can enter a call just as one is asked for, and a traced thread is woken even by a signal that it
// ignores. A call that failed with EINTR starts again, and the tracer keeps its deadline. One that
// did part of its work is followed by calls that do the rest, and returns the sum of their results.
#pragma once

#include "ptrace/stopped_thread.h"

/** A zeroed one has nothing to do. In any other phase, resume the thread with PTRACE_SYSCALL. */
struct restart {
    enum { RESTART_NONE, RESTART_AWAITED, RESTART_IN_CALL } phase;
    bool does_remainder;           // Otherwise the whole call starts again.
    int64_t since_ns, deadline_ns; // The deadline is 0 if it has none; then interrupt the call.
    int64_t late_ns;               // How far past that the kernel alone would let it wait.
    int64_t unkept_deadlines;      // How many of the thread's time-outs could not be read.

    // Private.
    struct syscall_registers original; // Its result is what has been done so far.
    struct saved_registers saved;
    struct call_remainder remainder;
};

/** When the call began to wait, as far as the tracer knows. */
struct wait_start {
    int64_t time_ns;
    bool is_certain; // Otherwise that may have been the wait of an earlier call at the same place.
};

/** At a stop on the way out of a call that a stop or an ignored signal may have broken. */
bool restart_repair(struct restart *restart, struct stopped_thread *thread,
                    struct wait_start start);
void restart_at_entry(struct restart *restart);
/** If a remainder follows, `does_remainder` is set; otherwise the thread has its final result. */
void restart_at_exit(struct restart *restart, struct stopped_thread *thread, bool was_disturbed,
                     struct wait_start start);
/** A signal that the program would notice has come, so the call returns as it did at first. */
void restart_cancel(struct restart *restart, struct stopped_thread *thread);
/** Whether the call would go wrong if the tracer were to leave now. */
bool restart_needs_tracer(const struct restart *restart);
