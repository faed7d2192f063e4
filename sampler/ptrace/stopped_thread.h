// A thread in a ptrace stop, and the means to make it call the kernel on the tracer's behalf.
#pragma once

#include "ptrace/system_calls.h"

struct stopped_thread {
    struct thread_call in; // Whoever changes its registers keeps this the same as them.
    struct registers registers;
};

// On failure the thread has been killed, and its end will be reported next.

/** `is_at_call` and `last` are as for cpu_read_thread. */
bool stopped_thread_read(pid_t pid, pid_t tid, bool is_at_call,
                         const struct syscall_registers *last, struct stopped_thread *out);

/** A bit for each blocked signal, from bit 0 for signal 1. */
uint64_t signal_mask_read(pid_t tid);
void signal_mask_write(pid_t tid, uint64_t mask);
bool write_thread_memory(pid_t tid, uint64_t runtime_addr, const void *bytes, size_t length);

/**
 * Has the thread make a call, and waits for it. `return_addr` follows any system call instruction.
 * It must not be stopped on the way into a call, or inside one. Afterwards it has its registers
 * back, but must be interrupted before it is resumed, so that the kernel looks at them again.
 */
bool stopped_thread_inject(const struct stopped_thread *thread,
                           const struct syscall_registers *call, uint64_t return_addr);
/** Has it run one instruction, and waits. Returns the signal if that faults, and otherwise 0. */
int stopped_thread_step(pid_t tid);
