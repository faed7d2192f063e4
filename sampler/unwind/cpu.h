// All that recording needs to know about the processor. Files named for x86_64 and aarch64 fill
// it in, and those named other stand in everywhere else. To add a processor, write its files and
// extend the test below.
#pragma once

#include <sys/types.h>

#include "fireside/base/slice.h"

#if defined(__x86_64__)
#include "unwind/inline_x86_64.h"
#elif defined(__aarch64__)
#include "unwind/inline_aarch64.h"
#else
#include "unwind/inline_other.h"
#endif

enum { CPU_MAX_REGISTERS = 33, CPU_MAX_BREAKPOINTS = 16, NO_REGISTER = 63 };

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
    unsigned link_register;       // Where a call leaves its return address; 0 if that is the stack.
    unsigned register_count;      // Those that unwinding follows.
    uint64_t preserved_registers; // A bit for each that a call leaves as it was.
    unsigned call_alignment;      // Of the stack pointer, in bytes.
    unsigned instruction_alignment;
    unsigned signal_registers_offset; // In the frame of a signal return that has no table.
    bool forgets_calls; // At a signal's stop, the kernel no longer says which call was broken.
    bool repeats_breakpoints; // A traced thread must be stepped past one that it has hit.
    unsigned elf_machine;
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

// The kernel's own results for "start this call again". After ERESTARTNOHAND it does so unless a
// signal handler runs, in which case the call fails with EINTR.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

static inline bool result_asks_for_restart(int64_t result)
{
    return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

struct saved_registers {
    uint64_t words[40];
};

// These take a thread in a ptrace stop. On failure they return false and leave errno set.

/**
 * `is_at_call` says that it stopped to enter or leave a call. `last` is the call that it last
 * entered or left, or null unless it has been watched ever since. Either result may be null. For a
 * 32-bit task no register is known.
 */
bool cpu_read_thread(pid_t tid, bool is_at_call, const struct syscall_registers *last,
                     struct registers *registers, struct syscall_registers *call);
/** Changes the result of the call that it is leaving, which may be to one that restarts it. */
bool cpu_write_result(pid_t tid, const struct syscall_registers *call);
/** All that cpu_rewind_syscall changes. `call` is what cpu_read_thread gave. */
bool cpu_save_registers(pid_t tid, const struct syscall_registers *call,
                        struct saved_registers *out);
bool cpu_restore_registers(pid_t tid, const struct saved_registers *saved);
/** Has it next make that call, by the system call instruction that ends at `return_addr`. */
bool cpu_rewind_syscall(pid_t tid, const struct syscall_registers *call, uint64_t return_addr);
/** Replaces its hardware breakpoints. A hit is a SIGTRAP with TRAP_HWBKPT. */
bool cpu_set_breakpoints(pid_t tid, const uint64_t *runtime_addrs, size_t count);

/** "getppid", or null for a number that this build does not know. */
const char *cpu_syscall_name(int64_t number);

// These read machine code, where a binary's tables leave something unsaid.

/** How far the stack pointer has moved since the call, at `offset` in a PLT section. */
unsigned cpu_plt_frame_bytes(struct slice section, uint64_t offset);
/** The GOT slot through which the PLT stub at `elf_addr` jumps, or 0 if no stub starts there. */
uint64_t cpu_plt_slot(struct slice code, uint64_t elf_addr);
/** Where the function `code` goes, if all it does is jump there; otherwise 0. */
uint64_t cpu_jump_target(struct slice code, uint64_t elf_addr);
/**
 * For code that keeps frame pointers: how far the stack pointer has moved since the call, if the
 * instruction that starts `code` is entering or leaving its frame; otherwise -1.
 */
int cpu_frameless_bytes(struct slice code);
/** Where in `code` the bytes of a system call instruction end, or 0. */
size_t cpu_find_syscall(struct slice code);
/** Whether `code` ends with a call instruction. */
bool cpu_ends_with_call(struct slice code);
/** Where the direct call that ends `code`, and returns to `next`, goes; otherwise 0. */
uint64_t cpu_call_target(struct slice code, uint64_t next);
/** Whether `offset` is in the tail of libc's clone, which two threads run. */
bool cpu_is_clone_tail(struct slice code, size_t offset);
/** In that tail: whether this is the new thread. */
bool cpu_is_clone_child(const struct registers *registers);

/** Whether `offset` is in the code that a signal handler returns to, if that has no table. */
bool cpu_is_signal_return(struct slice code, size_t offset);
/** How far from its end straight-line `code` last wrote the register; 0 if that is not known. */
size_t cpu_bytes_since_write(struct slice code, unsigned number);

struct rule;

/** For a frame of Go's. An injected call is one that a signal handler has faked. */
void cpu_go_rule(int32_t frame_bytes, bool is_injected, struct rule *out);

enum effect_kind {
    EFFECT_UNKNOWN, // It cannot be followed.
    EFFECT_NONE,
    EFFECT_CALL,   // To `value`, which is 0 if it is indirect.
    EFFECT_RETURN, // To `source`, where there is a link register.
    EFFECT_JUMP,   // To `value`.
    EFFECT_BRANCH, // To `value`, or onwards.
    EFFECT_POP,    // Into `target`.
    EFFECT_LEAVE,  // The stack pointer becomes the frame pointer, which is then popped.
    EFFECT_COPY,   // `target` becomes `source` plus `value`.
    EFFECT_WRITE,  // `target` becomes something else.
    EFFECT_LOAD,   // `target` and `second`, from `source` plus `value`; `source` gains `advance`.
    EFFECT_STORE,  // The reverse. In both, a register may be NO_REGISTER.
};

/** What an instruction does that matters to finding its function's return address. */
struct effect {
    enum effect_kind kind;
    unsigned target, source;
    int64_t value;
    unsigned second;
    int64_t advance;
};

struct cs_insn;

/** Opens a capstone handle. An instruction with the id 0 is one that it could not decode. */
bool cpu_open_disassembler(size_t *capstone);
/** From an instruction that such a handle has read. */
struct effect cpu_instruction_effect(const struct cs_insn *instruction);
