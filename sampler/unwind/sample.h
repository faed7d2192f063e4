// What unwinding starts from, and the ways in which it can end.
#pragma once

#include "unwind/cpu.h"

struct raw_sample {
    pid_t pid, tid;
    struct registers registers;
    const void *stack;      // A copy of the memory from the stack pointer up, or null.
    size_t stack_bytes;     // How much of it is valid: perf's dyn_size.
    size_t stack_requested; // How much was asked for: perf's size.
    /**
     * The thread is stopped or asleep, so its memory is read as it is needed, and the process's
     * mappings are checked against /proc. Such a process needs no mapping events.
     */
    bool live;
    bool is_at_call; // The program counter is a return address.
    // What the kernel found by frame pointer, from the program counter on. It is trusted only in
    // Go.
    const uint64_t *frame_pointer_chain;
    size_t chain_count;
};

/** Why unwinding ended. */
enum stack_end {
    STACK_WHOLE,
    STACK_CUT_TOO_DEEP,    // Past the end of a full copy. A stopped thread would give all of it.
    STACK_CUT_UNREADABLE,  // The copy ended early, or the callers are on another stack.
    STACK_CUT_NO_REGISTER, // It needs a register that the sample lacks. Stop the thread and retry.
    STACK_CUT_NO_RULE,     // Code with no unwind information, or in no known mapping.
    STACK_END_COUNT,
};
