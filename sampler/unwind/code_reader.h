// Learns from machine code what no table says. Hand-written assembly, musl and the C runtime's
// start-up functions have no unwind rules, but what they do on their way to returning is exact.
#pragma once

#include "process/mapping_table.h"
#include "unwind/rule.h"
#include "unwind/stack_memory.h"

/**
 * Follows the code from the instruction at `runtime_addr` to a return, and gives the rule that it
 * implies, or RULE_NONE. `after_call` says that the address is a return address.
 */
struct rule rule_from_code(const struct mapping *mapping, pid_t tid, uint64_t runtime_addr,
                           bool after_call);

/** Fills as much of `out` as it can with the code at an address in that mapping. */
struct slice read_code(const struct mapping *mapping, pid_t tid, uint64_t runtime_addr, char *out,
                       size_t length);
/** Whether the value points just past a call instruction. */
bool is_return_address(struct mapping_list mappings, pid_t tid, uint64_t value);
/** The same, of the word at `slot` on the stack. */
bool holds_return_address(struct mapping_list mappings, struct stack_memory *memory, uint64_t slot);
