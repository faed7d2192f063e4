#include "ptrace/sigtrap.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "process/process_memory.h"

enum { RED_ZONE_BYTES = 128, VDSO_BYTES = 8192, HANDLER_IGNORE = 1 };

/** The kernel's struct sigaction. */
struct action {
    uint64_t handler, flags, restorer, mask;
};

/** Where a system call instruction ends. Until a call has been seen, the vdso's will do. */
static uint64_t find_syscall_return(struct traced_process *process, pid_t tid)
{
    if (!process->syscall_return_addr) {
        char code[VDSO_BYTES];
        uint64_t start = procfs_auxiliary_value(tid, AT_SYSINFO_EHDR);
        size_t end = cpu_find_syscall(
            (struct slice){ code, read_process_memory(tid, start, code, sizeof code) });
        process->syscall_return_addr = end ? start + end : 0;
    }
    return process->syscall_return_addr;
}

/** Has the thread read or set its action for SIGTRAP, through a few bytes of its unused stack. */
static bool exchange_action(struct tracee *tracee, const struct stopped_thread *thread,
                            struct action *action, bool sets)
{
    pid_t tid = tracee->task.tid;
    struct action before;
    uint64_t room = thread->registers.value[cpu.sp] - RED_ZONE_BYTES - sizeof before;
    uint64_t return_addr = find_syscall_return(tracee->process, tid);
    if (!return_addr || !thread->registers.known ||
        read_process_memory(tid, room, &before, sizeof before) != sizeof before)
        return false;
    struct syscall_registers call = { SYS_rt_sigaction,
                                      .arguments = { SIGTRAP, sets ? room : 0, sets ? 0 : room,
                                                     sizeof action->mask } };
    write_thread_memory(tid, room, action, sizeof *action);
    bool is_done = stopped_thread_inject(thread, &call, return_addr);
    read_process_memory(tid, room, action, sizeof *action);
    write_thread_memory(tid, room, &before, sizeof before);
    tracee->is_interrupted = false;
    tracee_interrupt(tracee);
    return is_done;
}

bool sigtrap_learn(struct tracee *tracee, const struct stopped_thread *thread)
{
    struct traced_process *process = tracee->process;
    tracee->blocks_trap = signal_mask_read(tracee->task.tid) & signal_bit(SIGTRAP);
    if (process->knows_trap_handler)
        return true;
    struct signal_sets signals = procfs_signals(tracee->task.tid);
    struct action action = { .handler =
                                 signals.ignored & signal_bit(SIGTRAP) ? HANDLER_IGNORE : 0 };
    if (signals.caught & signal_bit(SIGTRAP)) {
        if (!thread)
            return false;
        exchange_action(tracee, thread, &action, false);
    }
    process->trap_handler = action.handler;
    return process->knows_trap_handler = true;
}

void sigtrap_note_call_exit(struct tracee *tracee, const struct stopped_thread *thread)
{
    const struct syscall_registers *call = &thread->in.call;
    if (call->number == SYS_rt_sigaction) {
        tracee->process->syscall_return_addr = thread->registers.value[cpu.pc];
        tracee->process->knows_trap_handler &=
            (int)call->arguments[0] != SIGTRAP || !call->arguments[1];
    }
    sigtrap_learn(tracee, thread);
}

void sigtrap_note_delivery(struct tracee *tracee, int signal)
{
    tracee->enters_handler = true;
    tracee->process->knows_trap_handler &= signal != SIGTRAP; // It may have SA_RESETHAND.
    tracee_interrupt(tracee); // The stop comes before the handler's first instruction.
}

void sigtrap_note_pause(struct tracee *tracee, const struct stopped_thread *thread)
{
    // At any other, a breakpoint may have been hit just before, and have changed both already.
    if (tracee->enters_handler)
        sigtrap_learn(tracee, thread);
    tracee->enters_handler = false;
}

bool sigtrap_is_breakpoint(const struct tracee *tracee, const struct stopped_thread *thread,
                           int *signal)
{
    siginfo_t info;
    if (*signal != SIGTRAP || !tracee->has_breakpoints ||
        ptrace(PTRACE_GETSIGINFO, tracee->task.tid, NULL, &info) != 0)
        return false;
    if (info.si_code == TRAP_HWBKPT) {
        *signal = 0;
        return true;
    }
    // One that was sent while it was blocked has taken the place of the breakpoint's, unless
    // a call such as sigsuspend has let it in.
    return tracee->blocks_trap && info.si_code <= 0 && thread->in.call.number < 0;
}

bool sigtrap_restore(struct tracee *tracee, const struct stopped_thread *thread)
{
    pid_t tid = tracee->task.tid;
    uint64_t handler = tracee->process->trap_handler;
    if (tracee->blocks_trap)
        signal_mask_write(tid, signal_mask_read(tid) | signal_bit(SIGTRAP));
    if (!handler || (!tracee->blocks_trap && handler != HANDLER_IGNORE))
        return true;
    struct action action = { 0 }; // Only its handler has been changed.
    if (!exchange_action(tracee, thread, &action, false))
        return false;
    action.handler = handler;
    return exchange_action(tracee, thread, &action, true);
}
