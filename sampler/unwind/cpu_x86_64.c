// Everything that is specific to x86-64.
#include "unwind/rule.h"

#if defined(__x86_64__)

#include <asm/perf_regs.h>
#include <capstone.h>
#include <elf.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "fireside/base/cursor.h"

// DWARF's numbering.
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP, COUNT };
enum { USER_CODE_SEGMENT_64 = 0x33, DEBUG_CONTROL = 7 };

#define BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (BIT(COUNT) - 1)

const struct cpu_description cpu = {
    .can_record = true,
    // AX to IP, and R8 to R15.
    .perf_register_mask = (BIT(PERF_REG_X86_IP + 1) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8,
    .breakpoint_count = 4,
    .breakpoint_length = sizeof(long),
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .register_count = COUNT,
    .preserved_registers = BIT(RBX) | BIT(RBP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15),
    .call_alignment = 16,
    .instruction_alignment = 1,
    .elf_machine = EM_X86_64,
};

bool cpu_registers_from_perf(uint64_t abi, const uint64_t *values, struct registers *out)
{
    static const uint8_t order[COUNT] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                          R8,  R9,  R10, R11, R12, R13, R14, R15 };
    out->known = 0;
    if (abi != PERF_SAMPLE_REGS_ABI_64)
        return false;
    for (size_t i = 0; i < COUNT; i++)
        out->value[order[i]] = values[i];
    out->known = ALL_REGISTERS;
    return true;
}

void cpu_registers_from_sp_pc(uint64_t sp, uint64_t pc, struct registers *out)
{
    *out = (struct registers){ .known = BIT(RSP) | BIT(RIP), .value = { [RSP] = sp, [RIP] = pc } };
}

bool cpu_read_thread(pid_t tid, __attribute__((unused)) bool is_at_call,
                     __attribute__((unused)) const struct syscall_registers *last,
                     struct registers *registers, struct syscall_registers *call)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    bool native = r.cs == USER_CODE_SEGMENT_64;
    if (registers)
        *registers = (struct registers){
            .known = native ? ALL_REGISTERS : 0,
            .value = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                       r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
        };
    if (call)
        *call = (struct syscall_registers){
            .number = native ? (int64_t)r.orig_rax : -1,
            .arguments = { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9 },
            .result = (int64_t)r.rax,
        };
    return true;
}

static void set_arguments(struct user_regs_struct *r, const struct syscall_registers *call)
{
    unsigned long long *arguments[] = { &r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9 };
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        *arguments[i] = call->arguments[i];
}

bool cpu_write_result(pid_t tid, const struct syscall_registers *call)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    r.rax = (uint64_t)call->result;
    return ptrace(PTRACE_SETREGS, tid, NULL, &r) == 0;
}

bool cpu_save_registers(pid_t tid, __attribute__((unused)) const struct syscall_registers *call,
                        struct saved_registers *out)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, out->words) == 0;
}

bool cpu_restore_registers(pid_t tid, const struct saved_registers *saved)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, saved->words) == 0;
}

#define SYSCALL "\x0f\x05"

bool cpu_rewind_syscall(pid_t tid, const struct syscall_registers *call, uint64_t return_addr)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) != 0)
        return false;
    set_arguments(&r, call);
    r.rax = (uint64_t)call->number;
    r.orig_rax = (uint64_t)-1; // So that the kernel restarts nothing itself.
    r.rip = return_addr - strlen(SYSCALL);
    return ptrace(PTRACE_SETREGS, tid, NULL, &r) == 0;
}

size_t cpu_find_syscall(struct slice code)
{
    const char *found = slice_find(code, SYSCALL);
    return found ? (size_t)(found - code.at) + strlen(SYSCALL) : 0;
}

static bool set_debug_register(pid_t tid, size_t number, uint64_t value)
{
    size_t offset = offsetof(struct user, u_debugreg) + number * sizeof(uint64_t);
    return ptrace(PTRACE_POKEUSER, tid, (void *)offset, (void *)value) == 0;
}

bool cpu_set_breakpoints(pid_t tid, const uint64_t *runtime_addrs, size_t count)
{
    uint64_t control = 0;
    for (size_t i = 0; i < count; i++) {
        if (!set_debug_register(tid, i, runtime_addrs[i]))
            return false;
        control |= BIT(2 * i); // Enabled; type and length 0 mean "on execution".
    }
    return set_debug_register(tid, DEBUG_CONTROL, control);
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"
#define JUMP "\xe9"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"

unsigned cpu_plt_frame_bytes(struct slice section, uint64_t offset)
{
    // To bind lazily a stub pushes its number and jumps to the header, which pushes another word.
    if (offset < 16 && slice_starts_with(section, PUSH_SLOT))
        return offset == 0 ? 8 : 16;
    struct slice code = slice_skip(section, offset);
    slice_take_prefix(&code, BND);
    return slice_starts_with(code, JUMP) ? 8 : 0;
}

/** The target of a leading instruction that is `opcode` and a 32-bit distance, or 0. */
static uint64_t relative_target(struct slice code, uint64_t elf_addr, const char *opcode)
{
    struct slice rest = code;
    slice_take_prefix(&rest, ENDBR64);
    slice_take_prefix(&rest, BND);
    if (!slice_take_prefix(&rest, opcode) || rest.length < 4)
        return 0;
    uint64_t next = elf_addr + (uint64_t)(rest.at - code.at) + 4;
    return next + (uint64_t)(int32_t)bytes_unsigned(rest, 0, 4);
}

uint64_t cpu_plt_slot(struct slice code, uint64_t elf_addr)
{
    return relative_target(code, elf_addr, JUMP_THROUGH_SLOT);
}

uint64_t cpu_jump_target(struct slice code, uint64_t elf_addr)
{
    return relative_target(code, elf_addr, JUMP);
}

int cpu_frameless_bytes(struct slice code)
{
    slice_take_prefix(&code, ENDBR64);
    bool pushed = !slice_take_prefix(&code, "\x55"); // push rbp
    if (slice_starts_with(code, "\x48\x89\xe5") || slice_starts_with(code, "\x48\x8b\xec"))
        return pushed ? 8 : 0; // mov rbp, rsp
    bool returns = slice_starts_with(code, "\xc3") || slice_starts_with(code, "\xc2");
    return pushed && returns ? 0 : -1;
}

bool cpu_ends_with_call(struct slice code)
{
    const uint8_t *end = (const uint8_t *)slice_end(code);
    if (code.length >= 5 && end[-5] == 0xe8)
        return true;
    // An indirect call is ff /2, and then an operand of up to six bytes.
    for (size_t length = 2; length <= MIN(code.length, 7); length++)
        if (*(end - length) == 0xff && (*(end - length + 1) & 0x38) == 0x10)
            return true;
    return false;
}

uint64_t cpu_call_target(struct slice code, uint64_t next)
{
    if (code.length < 5 || code.at[code.length - 5] != '\xe8')
        return 0;
    return next + (uint64_t)(int32_t)bytes_unsigned(code, code.length - 4, 4);
}

bool cpu_is_clone_tail(struct slice code, size_t offset)
{
    enum { LENGTH = 10 }; // syscall; test rax, rax; jl error; jz child; ret
    for (size_t back = 0; back < LENGTH && back <= offset; back++) {
        struct slice tail = slice_skip(code, offset - back);
        if (slice_take_prefix(&tail, "\x0f\x05\x48\x85\xc0\x7c") &&
            slice_starts_with(slice_skip(tail, 1), "\x74\x01\xc3"))
            return true;
    }
    return false;
}

bool cpu_is_clone_child(const struct registers *registers)
{
    return registers->known & BIT(RAX) && registers->value[RAX] == 0;
}

/** libc's has a table. */
bool cpu_is_signal_return(__attribute__((unused)) struct slice code,
                          __attribute__((unused)) size_t offset)
{
    return false;
}

/** Instructions of varying length cannot be read backwards. */
size_t cpu_bytes_since_write(__attribute__((unused)) struct slice code,
                             __attribute__((unused)) unsigned number)
{
    return 0;
}

void cpu_go_rule(int32_t frame_bytes, __attribute__((unused)) bool is_injected, struct rule *out)
{
    *out = rule_above_sp(frame_bytes);
    out->clobbers = frame_bytes > 0;
    if (frame_bytes > 0)
        rule_add_saved(out, RBP, -2 * WORD_BYTES);
}

bool cpu_open_disassembler(size_t *capstone)
{
    if (cs_open(CS_ARCH_X86, CS_MODE_64, capstone) != CS_ERR_OK)
        return false;
    cs_option(*capstone, CS_OPT_DETAIL, CS_OPT_ON);
    return true;
}

/** The stack pointer or preserved register that this is, or is part of; otherwise RAX. */
static unsigned followed_register(x86_reg name)
{
    static const uint8_t numbers[X86_REG_ENDING] = {
#define PARTS(number, a, b, c)                                                                     \
    [X86_REG_##number] = (number), [X86_REG_##a] = (number), [X86_REG_##b] = (number),             \
    [X86_REG_##c] = (number)
        PARTS(RBX, EBX, BX, BL),      [X86_REG_BH] = RBX,           PARTS(RBP, EBP, BP, BPL),
        PARTS(RSP, ESP, SP, SPL),     PARTS(R12, R12D, R12W, R12B), PARTS(R13, R13D, R13W, R13B),
        PARTS(R14, R14D, R14W, R14B), PARTS(R15, R15D, R15W, R15B),
    };
    return name < X86_REG_ENDING ? numbers[name] : RAX;
}

static unsigned register_of(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? followed_register(operand->reg) : RAX;
}

/** For an instruction whose first operand, `target`, is a register that matters. */
static struct effect effect_of_write(unsigned id, unsigned target, const cs_x86_op *source)
{
    if ((id == X86_INS_ADD || id == X86_INS_SUB) && source->type == X86_OP_IMM)
        return (struct effect){ EFFECT_COPY, target, target,
                                .value = id == X86_INS_ADD ? source->imm : -source->imm };
    if (id == X86_INS_MOV && register_of(source) != RAX)
        return (struct effect){ EFFECT_COPY, target, register_of(source), .value = 0 };
    if (id == X86_INS_LEA && !source->mem.index && followed_register(source->mem.base) != RAX)
        return (struct effect){ EFFECT_COPY, target, followed_register(source->mem.base),
                                .value = source->mem.disp };
    return (struct effect){ .kind = EFFECT_WRITE, .target = target };
}

struct effect cpu_instruction_effect(const cs_insn *instruction)
{
    const cs_detail *detail = instruction->detail;
    const cs_x86_op *first = &detail->x86.operands[0], *second = first + 1;
    unsigned id = instruction->id, target = register_of(first);
    int64_t address = first->type == X86_OP_IMM ? first->imm : 0;
    if (id == X86_INS_CALL)
        return (struct effect){ EFFECT_CALL, .value = address };
    if (memchr(detail->groups, X86_GRP_BRANCH_RELATIVE, detail->groups_count) &&
        id != X86_INS_XBEGIN)
        return (struct effect){ id == X86_INS_JMP ? EFFECT_JUMP : EFFECT_BRANCH, .value = address };
    switch (id) {
    case X86_INS_JMP: // Through the GOT it is a tail call.
        return (struct effect){ .kind = first->type == X86_OP_MEM && first->mem.base == X86_REG_RIP
                                            ? EFFECT_RETURN
                                            : EFFECT_UNKNOWN };
    case X86_INS_RET:
        return (struct effect){ .kind = detail->x86.op_count ? EFFECT_UNKNOWN : EFFECT_RETURN };
    case X86_INS_PUSH:
    case X86_INS_PUSHFQ:
        return (struct effect){ EFFECT_COPY, RSP, RSP, .value = -8 };
    case X86_INS_POP:
    case X86_INS_POPFQ:
        return (struct effect){ EFFECT_POP, .target = target };
    case X86_INS_LEAVE:
        return (struct effect){ .kind = EFFECT_LEAVE };
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
    case X86_INS_ENTER:
    case X86_INS_RETF:
    case X86_INS_IRETQ:
        return (struct effect){ .kind = EFFECT_UNKNOWN };
    default:
        if (id == X86_INS_XCHG && register_of(second) != RAX)
            return (struct effect){ .kind = EFFECT_UNKNOWN };
        return target == RAX || id == X86_INS_CMP || id == X86_INS_TEST
                   ? (struct effect){ .kind = EFFECT_NONE }
                   : effect_of_write(id, target, second);
    }
}

#endif
