// Stands in on processors that cannot record, so that everything else builds there.
#include "unwind/rule.h"

#ifdef CPU_IS_OTHER

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

const struct cpu_description cpu = { .can_record = false, .instruction_alignment = 1 };

static bool unsupported(void)
{
    errno = ENOSYS;
    return false;
}

bool cpu_registers_from_perf(uint64_t abi, const uint64_t *values, struct registers *out)
{
    out->known = 0;
    return false;
}

void cpu_registers_from_sp_pc(uint64_t sp, uint64_t pc, struct registers *out)
{
    out->known = 0;
}

bool cpu_read_thread(pid_t tid, bool is_at_call, const struct syscall_registers *last,
                     struct registers *registers, struct syscall_registers *call)
{
    return unsupported();
}

bool cpu_write_result(pid_t tid, const struct syscall_registers *call)
{
    return unsupported();
}

bool cpu_rewind_syscall(pid_t tid, const struct syscall_registers *call, uint64_t return_addr)
{
    return unsupported();
}

size_t cpu_find_syscall(struct slice code)
{
    return 0;
}

bool cpu_set_breakpoints(pid_t tid, const uint64_t *runtime_addrs, size_t count)
{
    return unsupported();
}

bool cpu_save_registers(pid_t tid, const struct syscall_registers *call,
                        struct saved_registers *out)
{
    return unsupported();
}

bool cpu_restore_registers(pid_t tid, const struct saved_registers *saved)
{
    return unsupported();
}

unsigned cpu_plt_frame_bytes(struct slice section, uint64_t offset)
{
    return 0;
}

uint64_t cpu_plt_slot(struct slice code, uint64_t elf_addr)
{
    return 0;
}

uint64_t cpu_jump_target(struct slice code, uint64_t elf_addr)
{
    return 0;
}

int cpu_frameless_bytes(struct slice code)
{
    return -1;
}

bool cpu_ends_with_call(struct slice code)
{
    return false;
}

uint64_t cpu_call_target(struct slice code, uint64_t next)
{
    return 0;
}

bool cpu_is_clone_tail(struct slice code, size_t offset)
{
    return false;
}

bool cpu_is_clone_child(const struct registers *registers)
{
    return false;
}

bool cpu_is_signal_return(struct slice code, size_t offset)
{
    return false;
}

size_t cpu_bytes_since_write(struct slice code, unsigned number)
{
    return 0;
}

void cpu_go_rule(int32_t frame_bytes, bool is_injected, struct rule *out)
{
    *out = (struct rule){ .kind = RULE_NONE };
}

bool cpu_open_disassembler(size_t *capstone)
{
    return false;
}

struct effect cpu_instruction_effect(const struct cs_insn *instruction)
{
    return (struct effect){ .kind = EFFECT_UNKNOWN };
}

#endif
