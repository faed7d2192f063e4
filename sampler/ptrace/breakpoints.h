// Counts the calls of named functions with the CPU's breakpoints. A program's libraries are in
// place only when it reaches its entry point, so the tracer holds it there while the names are
// looked up. perf then does the counting where it is allowed, and the tracer does where it is not.
#pragma once

#include "ptrace/tracee.h"

struct wanted_function {
    bool was_found;
    struct error *absence; // Why the likeliest program did not have it.
};

/** Set the first field and zero the rest. */
struct breakpoints {
    const struct capture_plan *plan;

    VEC(struct wanted_function) wanted;
    bool has_seen_program;
    size_t
        processes_left; // To look in, of those that were running, before a name counts as unknown.
};

void breakpoints_deinit(struct breakpoints *breakpoints);
DEFINE_AUTO_IN_PLACE(struct breakpoints, breakpoints_deinit)

/** Looks the functions up. Those that perf does not take are appended for the tracer to set. */
MUST_USE struct error *breakpoints_install(struct breakpoints *breakpoints, pid_t pid,
                                           address_list *for_tracer);
/** An error if some function was in none of the programs that ran. */
MUST_USE struct error *breakpoints_check_found(struct breakpoints *breakpoints);

// These take a tracee in a ptrace stop.

void breakpoints_await_entry(struct tracee *tracee);
/** Sets those that the thread's process has, if it lacks them. `thread` is as in sigtrap.h. */
void breakpoints_update(struct breakpoints *breakpoints, struct tracee *tracee,
                        const struct stopped_thread *thread);
void breakpoints_clear(struct tracee *tracee);
/** Takes it past the one that it has hit. Returns a signal that this raised, or 0. */
int breakpoints_step_past(struct tracee *tracee);
/** It has stopped at one of them. */
void breakpoints_hit(struct breakpoints *breakpoints, struct tracee_table *table,
                     struct tracee *tracee, const struct stopped_thread *thread);
