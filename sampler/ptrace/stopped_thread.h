// A thread in a ptrace stop, and the means to make it call the kernel on the tracer's behalf.
#pragma once

#include "ptrace/system_calls.h"

struct stopped_thread {
    struct thread_call in; // Whoever changes its registers keeps this the same as them.
    struct registers registers;
};

/** All of its general registers, whatever the processor. */
struct saved_registers {
    uint64_t words[64];
    size_t bytes;
};

// On failure the thread has been killed, and its end will be reported next.

bool stopped_thread_read(pid_t pid, pid_t tid, struct stopped_thread *out);
bool registers_save(pid_t tid, struct saved_registers *out);
bool registers_restore(pid_t tid, const struct saved_registers *saved);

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
