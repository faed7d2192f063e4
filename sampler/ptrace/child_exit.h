// A traced child's parent hears of its exit only when the tracer reaps it. The kernel drops a
// SIGCHLD that the program ignores, unless the thread that forked is traced: then it wakes that
// thread, or any other if that one is stopped or has a signal to see to. Whichever thread looks
// first takes the signal, so the one that woke can leave a broken call without a stop. The tracer
// therefore reaps at a moment when the thread that forked will be the one to wake, and can bear it.
#pragma once

#include "ptrace/tracee.h"

/** A zeroed one holds nothing. */
struct held_child {
    pid_t pid;
    pid_t resumes_first; // A thread that is nearly always stopped: resume it, and reap at once.
    int64_t since_ns, parent_runtime_ns;
};

/** If not, it has seen to it that the moment will come: ask again soon. */
bool child_may_be_reaped(struct held_child *held, struct tracee_table *table,
                         const struct traced_process *child);
