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
    RULE_SIGNAL_RETURN, // The kernel's signal frame is at the stack pointer, and no table says so.
};

enum { RULE_MAX_SAVED = 11, RULE_MAX_WORD = 1 << 23, WORD_BYTES = 8 };

struct rule {
    uint8_t kind;
    bool interrupted : 1;         // The caller made no call, so its address is exact.
    bool clobbers : 1;            // Preserved registers that are not in `saved` are lost.
    bool keeps_fp : 1;            // All but the frame pointer, that is.
    bool returns_by_register : 1; // As in vfork, and in leaves where there is a link register.
    bool saves_below_sp : 1;      // Such a slot is in use, and has not been popped.
    bool loses_sp : 1;            // The frame address is only the lowest that it can be.
    uint8_t base;                 // The frame address is this register plus `offset`.
    uint8_t return_register, saved_count;
    int32_t offset;
    int32_t return_word; // In words from the frame address, as is `saved[].word`.
    struct {
        unsigned number : 8;
        signed word : 24;
    } saved[RULE_MAX_SAVED];
};

/** What a call puts on the stack. */
static inline int32_t call_bytes(void)
{
    return cpu.link_register ? 0 : WORD_BYTES;
}

/** For a function that saved nothing, and has moved the stack pointer by `bytes` since the call. */
static inline struct rule rule_above_sp(int32_t bytes)
{
    return (struct rule){ .kind = RULE_OFFSETS,
                          .base = (uint8_t)cpu.sp,
                          .offset = bytes + call_bytes(),
                          .returns_by_register = cpu.link_register,
                          .return_register = (uint8_t)cpu.link_register,
                          .return_word = -1 };
}

/** Notes that a register, or the return address if it is cpu.pc, is `bytes` from the frame address.
 */
static inline bool rule_add_saved(struct rule *rule, unsigned number, int64_t bytes)
{
    int64_t word = bytes / WORD_BYTES;
    if (bytes % WORD_BYTES || word < -RULE_MAX_WORD || word >= RULE_MAX_WORD)
        return false;
    if (number == cpu.pc) {
        rule->returns_by_register = false;
        rule->return_word = (int32_t)word;
    } else if (rule->saved_count == RULE_MAX_SAVED) {
        return false;
    } else {
        rule->saved[rule->saved_count].number = (uint8_t)number;
        rule->saved[rule->saved_count++].word = (int)word;
    }
    return true;
}

/** For a function whose frame pointer points to its caller's, which the return address follows. */
static inline struct rule rule_by_frame_pointer(void)
{
    struct rule rule = {
        .kind = RULE_OFFSETS,
        .clobbers = true,
        // A function that saves its own return address may do so anywhere in its frame.
        .loses_sp = cpu.link_register,
        .base = (uint8_t)cpu.fp,
        .offset = 2 * WORD_BYTES,
        .return_word = -1
    };
    rule_add_saved(&rule, cpu.fp, -2 * WORD_BYTES);
    return rule;
}

static inline uint64_t register_bit(unsigned number)
{
    return UINT64_C(1) << number;
}
