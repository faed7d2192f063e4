// Turns a raw sample, live or saved, into a list of addresses in binaries. A stack is right
// or is marked as cut: nothing is guessed. One thread at a time, the one that owns the processes.
#pragma once

#include "process/mapping_table.h"
#include "unwind/rule.h"
#include "unwind/sample.h"

struct unwound_stack {
    const code_address *frames; // Leaf first. A caller's lies within its call instruction.
    size_t count;
    enum stack_end end;
    const uint64_t *stack_pointers; // Of each frame. Its locals lie between that and its caller's.
};

struct unwinder;

/** The table must outlive it. */
ALLOCATES struct unwinder *unwinder_create(struct mapping_table *processes);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_AUTO(struct unwinder, unwinder_destroy)

/** The frames are valid until the next call. With no registers there are none, and it is cut. */
struct unwound_stack unwinder_unwind(struct unwinder *unwinder, const struct raw_sample *sample);
/** What its binary's tables say of a frame that has been unwound. Valid until the next sample. */
const struct rule *unwinder_rule(const struct unwinder *unwinder, code_address frame);
