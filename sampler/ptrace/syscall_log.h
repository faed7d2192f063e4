// Follows each thread through its system calls, and reports them. As strace counts them, a call is
// one that returned or that a signal broke; one that a stop of ours restarted is still one call.
#pragma once

#include "ptrace/tracee.h"

void syscall_log_entry(struct tracee_table *table, struct tracee *tracee, int64_t number,
                       const struct registers *registers);
void syscall_log_exit(struct tracee_table *table, struct tracee *tracee, int64_t result);
/** A signal is being delivered. */
void syscall_log_signal(struct tracee_table *table, struct tracee *tracee);
/** The recording is ending. A call that is still waiting is reported as far as it has got. */
void syscall_log_finish(struct tracee_table *table, struct tracee *tracee);
