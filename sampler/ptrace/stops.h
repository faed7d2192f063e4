// What the tracer does at each kind of ptrace stop, and how it then resumes or detaches the thread.
#pragma once

#include "ptrace/breakpoints.h"
#include "ptrace/ticks.h"

struct stop_handler {
    struct tracee_table tracees;
    struct ticker ticker;
    struct breakpoints breakpoints;
    int64_t threads_started, unkept_deadlines;
    bool saw_ignored_signal;
    bool detaches_in_order; // Threads are being detached one by one.
    bool has_deadlines;     // Some tracee's `restart` may have one.
};

/** `status` is the signal, with the ptrace event in the byte above it. */
void stops_handle(struct stop_handler *handler, pid_t tid, int status);
/** The thread has ended, or is no longer traced. */
void stops_forget(struct stop_handler *handler, struct tracee *tracee);
/**
 * A signal for a whole process wakes one thread, and another may take it first. The first would
 * then leave its broken call with no stop, so call this as soon as such a signal is known of.
 */
void stops_catch_woken_threads(struct stop_handler *handler, pid_t pid, int signal);
/** Interrupts each restarted call whose time is up. */
void stops_enforce_deadlines(struct stop_handler *handler);
/** Whether the thread would come to harm if the tracer were to vanish now. */
bool stops_needs_tracer(const struct tracee *tracee);
