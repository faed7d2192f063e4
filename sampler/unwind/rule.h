// How to get from the registers at one address to those of its caller, in a form that takes a few
// loads to apply. The frame address is the caller's stack pointer: DWARF's CFA.
#pragma once

#include "unwind/cpu.h"

enum rule_kind {
    RULE_NONE,          // The tables say nothing of this address.
    RULE_OFFSETS,       // The fields of the rule say it all.
    RULE_OUTERMOST,     // Nothing called this function.
    RULE_EXPRESSION,    // Only libunwind can apply it, as for signal frames and realigned stacks.
    RULE_OTHER_STACK,   // The function switches stacks.
    RULE_CONTEXT_START, // Just before a function that makecontext gives a new stack to return to.
    RULE_CLONE_TAIL,    // Outermost in the new thread, and a frameless leaf in the old.
};

enum { RULE_MAX_SAVED = 11, WORD_BYTES = 8 };

struct rule {
    uint8_t kind;
    bool interrupted : 1;         // The caller made no call, so its address is exact.
    bool clobbers : 1;            // Preserved registers that are not in `saved` are lost.
    bool keeps_fp : 1;            // All but the frame pointer, that is.
    bool returns_by_register : 1; // As in vfork, and in leaves where there is a link register.
    uint8_t base;                 // The frame address is this register plus `offset`.
    union {
        int8_t return_word; // In words from the frame address, as is `saved[].word`.
        uint8_t return_register;
    };
    int32_t offset;
    uint8_t saved_count;
    struct {
        uint8_t number;
        int8_t word;
    } saved[RULE_MAX_SAVED];
};

/** For a function that saved nothing, with its return address `bytes` above the stack pointer. */
static inline struct rule rule_above_sp(int32_t bytes)
{
    return (struct rule){ .kind = RULE_OFFSETS,
                          .base = (uint8_t)cpu.sp,
                          .offset = bytes + WORD_BYTES,
                          .return_word = -1 };
}

/** Notes that a register, or the return address if it is cpu.pc, is `bytes` from the frame address.
 */
static inline bool rule_add_saved(struct rule *rule, unsigned number, int64_t bytes)
{
    int8_t word = (int8_t)(bytes / WORD_BYTES);
    if (word * WORD_BYTES != bytes || rule->saved_count == RULE_MAX_SAVED)
        return false;
    if (number == cpu.pc) {
        rule->return_word = word;
    } else {
        rule->saved[rule->saved_count].number = (uint8_t)number;
        rule->saved[rule->saved_count++].word = word;
    }
    return true;
}

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}
