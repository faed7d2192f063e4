// All that recording needs to know about the processor. cpu_x86_64.c fills it in, and cpu_other.c
// stands in everywhere else. To add a processor, write cpu_NAME.c and extend the test below.
#pragma once

#include <sys/types.h>

#include "fireside/base/slice.h"

#ifdef __x86_64__
#define CPU_IS_SUPPORTED 1
#else
#define CPU_IS_SUPPORTED 0
#endif

enum { CPU_MAX_REGISTERS = 33, CPU_MAX_BREAKPOINTS = 16 };

/** By DWARF register number. Bit n of `known` says that value[n] is. */
struct registers {
    uint64_t known;
    uint64_t value[CPU_MAX_REGISTERS];
};

struct cpu_description {
    bool can_record;
    uint64_t perf_register_mask;  // For sample_regs_user.
    unsigned breakpoint_count;    // Hardware breakpoints per thread.
    unsigned breakpoint_length;   // For bp_len.
    unsigned pc, sp, fp;          // DWARF register numbers.
    unsigned register_count;      // Those that unwinding follows.
    uint64_t preserved_registers; // A bit for each that a call leaves as it was.
    unsigned call_alignment;      // Of the stack pointer, in bytes.
    unsigned elf_machine;
    int capstone_architecture, capstone_mode;
};

extern const struct cpu_description cpu;

/** From a sample's PERF_SAMPLE_REGS_USER. False if there are none, or the task is 32-bit. */
bool cpu_registers_from_perf(uint64_t abi, const uint64_t *values, struct registers *out);
/** From the two that /proc/PID/task/TID/syscall gives for a sleeping thread. */
void cpu_registers_from_sp_pc(uint64_t sp, uint64_t pc, struct registers *out);

/** The system call that a stopped thread is entering, leaving or was interrupted in. */
struct syscall_registers {
    int64_t number; // Negative if it stopped elsewhere.
    uint64_t arguments[6];
    int64_t result; // -errno on failure.
};

// These take a thread in a ptrace stop. On failure they return false and leave errno set.

/** Either result may be null. For a 32-bit task no register is known. */
bool cpu_read_thread(pid_t tid, struct registers *registers, struct syscall_registers *call);
/** Sets the arguments and the result, as a restart with another time-out needs. */
bool cpu_write_syscall(pid_t tid, const struct syscall_registers *call);
/** Has it next make that call, by the system call instruction that ends at `return_addr`. */
bool cpu_rewind_syscall(pid_t tid, const struct syscall_registers *call, uint64_t return_addr);
/** Replaces its hardware breakpoints. A hit is a SIGTRAP with TRAP_HWBKPT; resuming steps past. */
bool cpu_set_breakpoints(pid_t tid, const uint64_t *runtime_addrs, size_t count);

/** "getppid", or null for a number that this build does not know. */
const char *cpu_syscall_name(int64_t number);

// These read machine code, where a binary's tables leave something unsaid.

/** How far above the stack pointer the return address is, at `offset` in a PLT section. */
unsigned cpu_plt_frame_bytes(struct slice section, uint64_t offset);
/** The GOT slot through which the PLT stub at `elf_addr` jumps, or 0 if no stub starts there. */
uint64_t cpu_plt_slot(struct slice code, uint64_t elf_addr);
/** Where the function `code` goes, if all it does is jump there; otherwise 0. */
uint64_t cpu_jump_target(struct slice code, uint64_t elf_addr);
/**
 * For code that keeps frame pointers: how far above the stack pointer the return address is, if the
 * instruction that starts `code` is entering or leaving its frame; otherwise -1.
 */
int cpu_frameless_bytes(struct slice code);
/** Where in `code` the bytes of a system call instruction end, or 0. */
size_t cpu_find_syscall(struct slice code);
/** Whether `code` ends with a call instruction. */
bool cpu_ends_with_call(struct slice code);
/** Where the direct call that ends `code`, and returns to `next`, goes; otherwise 0. */
uint64_t cpu_call_target(struct slice code, uint64_t next);
/** Whether `offset` is in the tail of libc's clone, which has no rules because two threads run it.
 */
bool cpu_is_clone_tail(struct slice code, size_t offset);
/** In that tail: whether this is the new thread. */
bool cpu_is_clone_child(const struct registers *registers);

enum effect_kind {
    EFFECT_UNKNOWN, // It cannot be followed.
    EFFECT_NONE,
    EFFECT_CALL, // To `value`, which is 0 if it is indirect.
    EFFECT_RETURN,
    EFFECT_JUMP,   // To `value`.
    EFFECT_BRANCH, // To `value`, or onwards.
    EFFECT_POP,    // Into `target`.
    EFFECT_LEAVE,  // The stack pointer becomes the frame pointer, which is then popped.
    EFFECT_COPY,   // `target` becomes `source` plus `value`.
    EFFECT_WRITE,  // `target` becomes something else.
};

/** What an instruction does that matters to finding its function's return address. */
struct effect {
    enum effect_kind kind;
    unsigned target, source;
    int64_t value;
};

struct cs_insn;

/** From an instruction that capstone has decoded with CS_OPT_DETAIL on. */
struct effect cpu_instruction_effect(const struct cs_insn *instruction);
