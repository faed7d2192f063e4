// Rules for code that was compiled at run time. It has no tables, so it is unwound by frame
// pointer, but only in a process that is known to keep one: anywhere else that would be a guess.
#pragma once

#include "process/mapping_table.h"
#include "unwind/rule.h"
#include "unwind/stack_memory.h"

enum jit_method {
    JIT_BY_FRAME_POINTER = 1,
    JIT_BY_CODE = 2, // CPython keeps none, but its code is plain enough to follow to a return.
};

/** What has been found out about each binary. A zeroed one is empty. */
struct jit_methods {
    struct map of_binary, next_check_ns;
};

void jit_methods_deinit(struct jit_methods *cache);

/** The sum of the methods that are right for code in `mapping` that has no rule. */
unsigned jit_unwinding_methods(struct jit_methods *cache, struct mapping_list mappings,
                               const struct mapping *mapping);

/** `interrupted` means that the code stopped at any instruction, perhaps outside its frame. */
struct rule jit_rule(struct mapping_list mappings, const struct mapping *mapping,
                     struct stack_memory *memory, const struct registers *registers,
                     bool interrupted);
