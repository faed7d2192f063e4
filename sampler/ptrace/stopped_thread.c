#include "ptrace/stopped_thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "process/procfs.h"

bool stopped_thread_read(pid_t pid, pid_t tid, bool is_at_call,
                         const struct syscall_registers *last, struct stopped_thread *out)
{
    out->in.pid = pid;
    out->in.tid = tid;
    return cpu_read_thread(tid, is_at_call, last, &out->registers, &out->in.call);
}

uint64_t signal_mask_read(pid_t tid)
{
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, tid, sizeof mask, &mask);
    return mask;
}

void signal_mask_write(pid_t tid, uint64_t mask)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

bool write_thread_memory(pid_t tid, uint64_t runtime_addr, const void *bytes, size_t length)
{
    struct iovec here = { (void *)bytes, length },
                 there = { (void *)(uintptr_t)runtime_addr, length };
    return process_vm_writev(tid, &here, 1, &there, 1, 0) == (ssize_t)length;
}

/** The stop's signal and event, or 0. A blocking wait could hang on a main thread that is killed.
 */
static int await_next_stop(pid_t tid)
{
    for (;; sched_yield()) {
        siginfo_t info = { 0 };
        if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) != 0)
            return 0;
        if (info.si_pid)
            return info.si_status;
        char state = procfs_stat(tid).state;
        if (!state || state == 'Z' || state == 'X')
            return 0;
    }
}

bool stopped_thread_inject(const struct stopped_thread *thread,
                           const struct syscall_registers *call, uint64_t return_addr)
{
    pid_t tid = thread->in.tid;
    struct saved_registers saved;
    uint64_t mask = signal_mask_read(tid);
    if (!cpu_save_registers(tid, &thread->in.call, &saved) ||
        !cpu_rewind_syscall(tid, call, return_addr))
        return false;
    signal_mask_write(tid, UINT64_MAX);
    int signal = 0, syscall_stops = 0;
    while (syscall_stops < 2 && ptrace(PTRACE_SYSCALL, tid, NULL, (long)signal) == 0) {
        int stop = await_next_stop(tid);
        if (!stop || stop == SIGSEGV || stop == SIGSYS)
            break;
        syscall_stops += stop == (SIGTRAP | 0x80);
        signal = stop == SIGSTOP ? SIGSTOP : 0; // It cannot be blocked.
    }
    struct syscall_registers made = { .result = -1 };
    cpu_read_thread(tid, true, call, NULL, &made);
    signal_mask_write(tid, mask);
    return cpu_restore_registers(tid, &saved) && syscall_stops == 2 && made.result == 0;
}

int stopped_thread_step(pid_t tid)
{
    // The kernel resets the handler of a signal that it forces on a thread that has it blocked.
    uint64_t forced =
        signal_bit(SIGTRAP) | signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL);
    uint64_t mask = signal_mask_read(tid);
    signal_mask_write(tid, mask | ~forced);
    int stop = 0;
    do {
        long signal = stop == SIGSTOP ? SIGSTOP : 0; // It cannot be blocked.
        stop = ptrace(PTRACE_SINGLESTEP, tid, NULL, signal) == 0 ? await_next_stop(tid) : 0;
    } while (stop == SIGSTOP || stop >> 8);
    signal_mask_write(tid, mask);
    return stop == SIGTRAP ? 0 : stop;
}
