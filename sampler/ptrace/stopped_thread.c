#include "ptrace/stopped_thread.h"

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "process/procfs.h"

bool stopped_thread_read(pid_t pid, pid_t tid, struct stopped_thread *out)
{
    out->in.pid = pid;
    out->in.tid = tid;
    return cpu_read_thread(tid, &out->registers, &out->in.call);
}

bool registers_save(pid_t tid, struct saved_registers *out)
{
    struct iovec room = { out->words, sizeof out->words };
    bool is_saved = ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &room) == 0;
    out->bytes = room.iov_len;
    return is_saved;
}

bool registers_restore(pid_t tid, const struct saved_registers *saved)
{
    struct iovec room = { (void *)saved->words, saved->bytes };
    return ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &room) == 0;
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
    if (!registers_save(tid, &saved) || !cpu_rewind_syscall(tid, call, return_addr))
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
    cpu_read_thread(tid, NULL, &made);
    signal_mask_write(tid, mask);
    return registers_restore(tid, &saved) && syscall_stops == 2 && made.result == 0;
}
