// The memory that unwinding one sample may read: its copy of the stack, or the thread's own while
// that stands still. What a running thread holds now would give wrong callers, so it is never read.
#pragma once

#include "process/process_memory.h"
#include "unwind/sample.h"

enum { STACK_WINDOW_BYTES = 16 << 10 };

struct stack_memory {
    const struct raw_sample *sample;
    const char *bytes; // The copy, or `window`.
    uint64_t start, length;
    char window[STACK_WINDOW_BYTES];
};

void stack_memory_init(struct stack_memory *memory, const struct raw_sample *sample);
bool stack_memory_move_window(struct stack_memory *memory, uint64_t runtime_addr);

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t runtime_addr,
                                     uint64_t *value)
{
    uint64_t offset = runtime_addr - memory->start;
    if (offset >= memory->length || memory->length - offset < sizeof *value) {
        if (!stack_memory_move_window(memory, runtime_addr))
            return false;
        offset = runtime_addr - memory->start;
    }
    memcpy(value, memory->bytes + offset, sizeof *value);
    return true;
}

/** Says why an address could not be read, and does what it can to make it readable next time. */
enum stack_end stack_memory_diagnose(struct stack_memory *memory, uint64_t runtime_addr);
