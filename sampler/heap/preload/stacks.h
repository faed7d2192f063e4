// Walks this thread's stack. The library reads no unwind tables: it asks the recorder about each
// return address that is new to it, and replays the rule that the recorder's unwinder found.
#pragma once

#include "heap/preload/channel.h"

#pragma GCC visibility push(hidden)

/**
 * Moves to the frame's caller, and gives the place on the stack of the new return address; or 0 if
 * there is no rule to replay. It takes the process's lock if it has to ask.
 */
uint64_t stack_step(struct heap_caller *frame);
/** With the lock held: puts the whole stack in the process's `frames`, and gives their count. */
size_t stack_read(struct heap_caller frame, bool *is_cut);
/** After a library has been unloaded, since another may come to have its addresses. */
void stack_forget_rules(void);

#pragma GCC visibility pop
