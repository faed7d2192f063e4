// `record --locks`. Each tick that wall mode gives to a thread asleep on a futex is also a tick of
// waiting for a lock, and is blamed on the stack that the lock's owner has at that tick. No thread
// is stopped that wall mode would not stop. Only the tracer's thread may call these, and all but
// the first accept a null watch.
#pragma once

#include "ptrace/tracee.h"

/** The reader of the observations must have finished before it is destroyed. */
ALLOCATES struct lock_watch *lock_watch_create(struct tracee_table *tracees);
void lock_watch_destroy(struct lock_watch *watch);

/** The thread has run, and is now asleep in this call; or for null, is awake or has ended. */
void lock_watch_note_call(struct lock_watch *watch, const struct tracee *tracee,
                          const struct syscall_registers *call);
/** It has waited for that many more ticks, on the stack that it has now. */
void lock_watch_note_waiting(struct lock_watch *watch, const struct tracee *tracee, int64_t ticks);
/** It is stopped, and its stack has just been read. */
void lock_watch_note_sample(struct lock_watch *watch, const struct tracee *stopped);

/** Whether the stack that a tracee was last seen with is still its own. */
typedef bool stack_check(const struct tracee *tracee);
/** Call it once every thread has been looked at. */
void lock_watch_end_tick(struct lock_watch *watch, stack_check *has_present_stack);
/** Reports all that is left. */
void lock_watch_finish(struct lock_watch *watch);
