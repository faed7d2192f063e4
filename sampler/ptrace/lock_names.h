// Tells contention from an idle wait, and names the lock. Both need functions' names, which only
// the writer thread knows.
#pragma once

#include "capture/row_builder.h"
#include "capture/stack_reader.h"
#include "ptrace/futex.h"

/** A thread's wait, which is all that is needed to say what lock it is for, if any. */
struct lock_wait {
    struct task_identity task;
    struct futex_wait futex;
    code_address variable; // The futex's place in a binary's data, or 0.
    bool has_had_owner;    // A recorded thread has been seen to own the lock that was guessed.
    frame_list frames;
    enum stack_end end;
};

/** A zeroed one is ready. */
struct lock_names {
    struct map root_of_lock, variable_of_name, call_of_stack;
};

void lock_names_deinit(struct lock_names *names);

// `stack` is that of the wait's frames.

/** LOCK_NONE for a wait that is no contention, or cannot be shown to be. */
enum lock_kind lock_names_kind(struct lock_names *names, const struct profile *profile,
                               const struct lock_wait *wait, stack_id stack);
/** The stack whose one frame stands for the lock. */
stack_id lock_names_root(struct lock_names *names, struct row_builder *rows,
                         const struct lock_wait *wait, stack_id stack);
/** The stack up to the function that asked for the lock, above the libraries that take it. */
stack_id lock_caller(const struct profile *profile, stack_id stack);

struct slice stack_leaf_name(const struct profile *profile, stack_id stack);
/** Adds a frame that is not code. */
stack_id stack_push_label(struct builder *builder, stack_id stack, const char *name);
