// Hides a ptrace stop from the system call that it broke into. Left alone, some calls would fail
// with EINTR, and a long write would come back short. Such a call is made to start again, with what
// is left of its time-out or its bytes, and its registers are put back when it returns.
#pragma once

#include "unwind/cpu.h"

/** A zeroed one has nothing to do. In any other phase, resume the thread with PTRACE_SYSCALL. */
struct restart {
    enum { RESTART_NONE, RESTART_AWAITED, RESTART_IN_CALL } phase;
    struct syscall_registers original;
    uint64_t sp, pc;
    int64_t since_ns;   // When the first attempt began.
    int64_t done_bytes; // What the first attempt moved.
};

/** A thread in a ptrace stop. These functions keep `call` the same as its registers. */
struct stopped_thread {
    pid_t tid;
    struct registers registers;
    struct syscall_registers call;
};

/** At a stop that is not for a system call. `since_ns` is when it last went to sleep. */
void restart_at_stop(struct restart *restart, struct stopped_thread *thread, bool is_signal,
                     int64_t since_ns);
void restart_at_entry(struct restart *restart, struct stopped_thread *thread);
void restart_at_exit(struct restart *restart, struct stopped_thread *thread, int64_t since_ns);
/** Takes back any change that only a tracer could see through, before the thread is detached. */
void restart_cancel(struct restart *restart, struct stopped_thread *thread);

/** Whether the call moved only some of its bytes, and could be made to move the rest. */
bool call_came_back_short(pid_t tid, const struct syscall_registers *call);
/** Whether a result is one of the kernel's own codes for "start this call again". */
bool result_asks_for_restart(int64_t result);
/** Whether a thread asleep in this call can be stopped, and never know. */
bool call_can_be_interrupted(const struct syscall_registers *call, bool start_is_known);
