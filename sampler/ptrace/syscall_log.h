// Follows each thread through its system calls, and reports them. As strace counts them, a call is
// one that returned or that a signal broke; one that a stop of ours restarted is still one call.
#pragma once

#include "ptrace/tracee.h"

/** The tracee's `call` has the registers. */
void syscall_log_entry(struct tracee_table *table, struct tracee *tracee, int64_t number);
/** It is asleep, on the stack that it has, in a call that began before it could be watched. */
void syscall_log_found_waiting(struct tracee *tracee, int64_t number);
void syscall_log_exit(struct tracee_table *table, struct tracee *tracee, int64_t result);
/** A signal is being delivered. */
void syscall_log_signal(struct tracee_table *table, struct tracee *tracee);
/** Reports a call whose exit will not be seen, as far as it has got. */
void syscall_log_finish(struct tracee_table *table, struct tracee *tracee);
