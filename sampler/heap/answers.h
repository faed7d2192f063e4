// Answers the library's questions about its stack: our unwinder walks the thread while it waits,
// and each frame goes back with the rule by which the library can step over it next time.
#pragma once

#include "capture/stack_reader.h"
#include "heap/protocol.h"

/** Fills in the channel's answer. Where the stack may not be read, that is one frame at a time. */
void heap_answer(struct stack_reader *stacks, pid_t pid, const struct heap_event *question,
                 struct heap_channel *channel);
