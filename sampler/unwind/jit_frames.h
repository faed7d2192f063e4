// Rules for code that was compiled at run time. It has no tables, so it is unwound by frame
// pointer, but only in a process that is known to keep one: anywhere else that would be a guess.
#pragma once

#include "process/mapping_table.h"
#include "unwind/rule.h"
#include "unwind/stack_memory.h"

/** What has been found out about each binary. A zeroed one is empty. */
struct frame_pointer_cache {
    struct map next_check_ns; // By binary; 0 once it is known to keep frame pointers.
};

void frame_pointer_cache_deinit(struct frame_pointer_cache *cache);

/** Whether code in `mapping` that has no rule keeps frame pointers. */
bool jit_keeps_frame_pointers(struct frame_pointer_cache *cache, struct mapping_list mappings,
                              const struct mapping *mapping);

/** `interrupted` means that the code stopped at any instruction, perhaps outside its frame. */
struct rule jit_rule(struct mapping_list mappings, const struct mapping *mapping,
                     struct stack_memory *memory, const struct registers *registers,
                     bool interrupted);
