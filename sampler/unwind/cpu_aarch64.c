// The registers of an aarch64 thread, as perf and ptrace show them. cpu_aarch64_code.c has the
// rest.
//
// The tracer is written for a kernel that shows a stopped thread's system call whole. This one does
// not. The result replaces the first argument. Before a stop for a signal or an interrupt it
// forgets the call's number, and moves the thread back to the instruction of a call that will start
// again. At a stop for a call, x7 says whether it is the entry or the exit. All that is undone
// here.
#include "unwind/cpu.h"

#if defined(__aarch64__)

#include <elf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

// DWARF's numbering, which is also the order of perf, of ptrace and of a signal's frame.
enum { DIRECTION = 7, NUMBER = 8, FIRST_PRESERVED = 19, FP = 29, LR, SP, PC, COUNT };
enum { INSTRUCTION_BYTES = 4 };

#define BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (BIT(COUNT) - 1)
#define SVC UINT32_C(0xd4000001)
#define BRANCH_TYPE (BIT(10) | BIT(11)) // In PSTATE: what the next instruction must be, under BTI.

const struct cpu_description cpu = {
    .can_record = true,
    .perf_register_mask = ALL_REGISTERS,
    .breakpoint_count = 4, // Most have six, and the tracer keeps one for the entry point.
    .breakpoint_length = INSTRUCTION_BYTES,
    .pc = PC,
    .sp = SP,
    .fp = FP,
    .link_register = LR,
    .register_count = COUNT,
    .preserved_registers = BIT(LR) - BIT(FIRST_PRESERVED),
    .call_alignment = 16,
    .instruction_alignment = INSTRUCTION_BYTES,
    .signal_registers_offset = 312, // siginfo, the head of ucontext, and the fault's address.
    .forgets_calls = true,
    .repeats_breakpoints = true,
    .elf_machine = EM_AARCH64,
};

bool cpu_registers_from_perf(uint64_t abi, const uint64_t *values, struct registers *out)
{
    out->known = 0;
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    memcpy(out->value, values, COUNT * sizeof *values);
    out->known = ALL_REGISTERS;
    return true;
}

void cpu_registers_from_sp_pc(uint64_t sp, uint64_t pc, struct registers *out)
{
    *out = (struct registers){ .known = BIT(SP) | BIT(PC), .value = { [SP] = sp, [PC] = pc } };
}

/** How many bytes the kernel gave, or 0. */
static size_t get_set(pid_t tid, long kind, void *out, size_t bytes)
{
    struct iovec room = { out, bytes };
    return ptrace(PTRACE_GETREGSET, tid, kind, &room) == 0 ? room.iov_len : 0;
}

static bool put_set(pid_t tid, long kind, const void *values, size_t bytes)
{
    return ptrace(PTRACE_SETREGSET, tid, kind, &(struct iovec){ (void *)values, bytes }) == 0;
}

/** The call that the kernel has the thread in, or -1. */
static int get_number(pid_t tid)
{
    int number = -1;
    get_set(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
    return number;
}

static bool put_number(pid_t tid, int number)
{
    return put_set(tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
}

static bool get_registers(pid_t tid, struct user_regs_struct *out)
{
    return get_set(tid, NT_PRSTATUS, out, sizeof *out) == sizeof *out;
}

/** Leaves it outside any call, so that the kernel restarts nothing itself. */
static bool put_registers_outside_call(pid_t tid, const struct user_regs_struct *r)
{
    return put_number(tid, -1) && put_set(tid, NT_PRSTATUS, r, sizeof *r);
}

static bool is_syscall_instruction(pid_t tid, uint64_t runtime_addr)
{
    uint64_t within = runtime_addr % sizeof(long);
    uint64_t word = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, runtime_addr - within, NULL);
    return (uint32_t)(word >> within * 8) == SVC;
}

/**
 * The kernel keeps it, but reports it only at an entry or a seccomp stop, which it tells by the
 * stop's siginfo. /proc needs the call's number put back, and on recent kernels that overwrites it.
 */
static bool read_first_argument(pid_t tid, uint64_t *out)
{
    siginfo_t real,
        seccomp = { .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
    struct __ptrace_syscall_info info = { 0 };
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp) != 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    *out = info.seccomp.args[0];
    return info.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/** Finds the call that a thread has just left, once the kernel has forgotten it. */
static void recall_finished_call(pid_t tid, const struct user_regs_struct *r,
                                 const struct syscall_registers *last,
                                 struct syscall_registers *call)
{
    if (last)
        *call = *last;
    else if ((int)r->regs[NUMBER] >= 0 && read_first_argument(tid, &call->arguments[0]))
        call->number = (int)r->regs[NUMBER];
    call->result = (int64_t)r->regs[0];
}

/** Also moves `r->pc` to where the call returns. */
static void read_call(pid_t tid, bool is_at_call, const struct syscall_registers *last,
                      struct user_regs_struct *r, struct syscall_registers *call)
{
    *call = (struct syscall_registers){ .number = get_number(tid), .result = -ENOSYS };
    memcpy(call->arguments, r->regs, sizeof call->arguments);
    if (is_at_call && r->regs[DIRECTION]) {
        call->result = (int64_t)r->regs[0];
        if (last)
            call->arguments[0] = last->arguments[0];
        else if (call->number >= 0 && !read_first_argument(tid, &call->arguments[0]))
            call->number = -1;
    } else if (call->number == SYS_rt_sigreturn) {
        r->pc -= INSTRUCTION_BYTES; // It does not return, and what follows is other code.
    } else if (is_at_call || call->number >= 0) {
        return;
    } else if (!is_syscall_instruction(tid, r->pc)) {
        if (is_syscall_instruction(tid, r->pc - INSTRUCTION_BYTES))
            recall_finished_call(tid, r, last, call);
    } else if (r->regs[NUMBER] != SYS_rt_sigreturn) {
        call->number = (int)r->regs[NUMBER];
        call->result = -ERESTARTSYS;
        r->pc += INSTRUCTION_BYTES;
    }
}

bool cpu_read_thread(pid_t tid, bool is_at_call, const struct syscall_registers *last,
                     struct registers *registers, struct syscall_registers *call)
{
    struct user_regs_struct r;
    size_t bytes = get_set(tid, NT_PRSTATUS, &r, sizeof r);
    if (!bytes)
        return false;
    bool native = bytes == sizeof r;
    if (call && native)
        read_call(tid, is_at_call, last, &r, call);
    else if (call)
        *call = (struct syscall_registers){ .number = -1 };
    if (registers) {
        *registers = (struct registers){ .known = native ? ALL_REGISTERS : 0 };
        memcpy(registers->value, &r, native ? COUNT * sizeof(uint64_t) : 0);
    }
    return true;
}

/** Does for a result what the kernel does on the way out of the call that returns to `r->pc`. */
static void apply_result(struct user_regs_struct *r, const struct syscall_registers *call)
{
    bool restarts = result_asks_for_restart(call->result);
    r->regs[0] = restarts ? call->arguments[0] : (uint64_t)call->result;
    r->pc -= restarts ? INSTRUCTION_BYTES : 0;
    if (call->result == -ERESTART_RESTARTBLOCK)
        r->regs[NUMBER] = SYS_restart_syscall;
}

bool cpu_write_result(pid_t tid, const struct syscall_registers *call)
{
    struct user_regs_struct r;
    if (!get_registers(tid, &r))
        return false;
    if (get_number(tid) >= 0) {
        r.regs[0] = (uint64_t)call->result;
    } else {
        r.pc += is_syscall_instruction(tid, r.pc) ? INSTRUCTION_BYTES : 0;
        apply_result(&r, call);
    }
    return put_set(tid, NT_PRSTATUS, &r, sizeof r);
}

bool cpu_rewind_syscall(pid_t tid, const struct syscall_registers *call, uint64_t return_addr)
{
    struct user_regs_struct r;
    if (!get_registers(tid, &r))
        return false;
    memcpy(r.regs, call->arguments, sizeof call->arguments);
    r.regs[NUMBER] = (uint64_t)call->number;
    r.pc = return_addr - INSTRUCTION_BYTES;
    r.pstate &= ~BRANCH_TYPE;
    return put_registers_outside_call(tid, &r);
}

bool cpu_save_registers(pid_t tid, const struct syscall_registers *call,
                        struct saved_registers *out)
{
    struct user_regs_struct r;
    if (!get_registers(tid, &r))
        return false;
    if (get_number(tid) >= 0) // By the time they are put back, the kernel will have forgotten it.
        apply_result(&r, call);
    memcpy(out->words, &r, sizeof r);
    return true;
}

bool cpu_restore_registers(pid_t tid, const struct saved_registers *saved)
{
    struct user_regs_struct now, r;
    if (!get_registers(tid, &now))
        return false;
    memcpy(&r, saved->words, sizeof r);
    r.regs[DIRECTION] = now.regs[DIRECTION]; // What was saved may not be the program's.
    return put_registers_outside_call(tid, &r);
}

bool cpu_set_breakpoints(pid_t tid, const uint64_t *runtime_addrs, size_t count)
{
    enum { ENABLED = 1, IN_USER_MODE = 2 << 1, FOUR_BYTES = 0xf << 5 };
    struct {
        uint32_t info, padding;
        struct {
            uint64_t address;
            uint32_t control, padding;
        } slots[CPU_MAX_BREAKPOINTS];
    } state = { 0 };
    if (!get_set(tid, NT_ARM_HW_BREAK, &state, sizeof state))
        return false;
    // To write a slot, even as disabled, takes it from perf.
    size_t used = 0;
    for (; used < count || (used < cpu.breakpoint_count && state.slots[used].address); used++) {
        if (used < count)
            state.slots[used].address = runtime_addrs[used];
        state.slots[used].control = FOUR_BYTES | IN_USER_MODE | (used < count ? ENABLED : 0);
    }
    return !used || put_set(tid, NT_ARM_HW_BREAK, &state,
                            (size_t)((char *)&state.slots[used] - (char *)&state));
}

size_t cpu_find_syscall(struct slice code)
{
    for (size_t end = INSTRUCTION_BYTES; end <= code.length; end += INSTRUCTION_BYTES)
        if (memcmp(code.at + end - INSTRUCTION_BYTES, &(uint32_t){ SVC }, INSTRUCTION_BYTES) == 0)
            return end;
    return 0;
}

bool cpu_is_clone_child(const struct registers *registers)
{
    return registers->known & BIT(0) && registers->value[0] == 0;
}

#endif
