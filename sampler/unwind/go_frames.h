// Go's runtime does much of its work on a system stack, from which no table leads back to the
// goroutine. Its frame pointers do, and Go always keeps them.
#pragma once

#include "binary/go_table.h"
#include "process/mapping_table.h"
#include "unwind/rule.h"
#include "unwind/stack_memory.h"

struct rule go_rule(const struct go_table *table, const struct go_function *function,
                    uint64_t elf_addr);

/** A frame of a function that has switched stacks. */
struct go_switch {
    const struct go_table *table;
    const struct mapping *mapping;
    const struct registers *registers;
    uint64_t elf_addr;
    uint64_t callee; // An address in the function that it called, or 0 if that is not Go's.
};

typedef VEC(uint64_t) go_callers;

/** Appends the address in the binary of each of its callers, innermost first. */
enum stack_end go_follow_switch(const struct go_switch *from, struct stack_memory *memory,
                                go_callers *out);
