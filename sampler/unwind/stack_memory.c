#include "unwind/stack_memory.h"

void stack_memory_init(struct stack_memory *memory, const struct raw_sample *sample)
{
    memory->sample = sample;
    memory->bytes = sample->stack;
    memory->start = sample->registers.value[cpu.sp];
    memory->length = sample->stack ? sample->stack_bytes : 0;
}

bool stack_memory_move_window(struct stack_memory *memory, uint64_t runtime_addr)
{
    if (!memory->sample->live)
        return false;
    memory->bytes = memory->window;
    memory->start = runtime_addr;
    memory->length = read_process_memory(memory->sample->tid, runtime_addr, memory->window,
                                         sizeof memory->window);
    return memory->length >= sizeof(uint64_t);
}

enum stack_end stack_memory_diagnose(struct stack_memory *memory, uint64_t runtime_addr)
{
    const struct raw_sample *sample = memory->sample;
    if (sample->live || runtime_addr < memory->start)
        return STACK_CUT_UNREADABLE;
    if (runtime_addr - memory->start > sample->stack_requested - sizeof(uint64_t))
        return STACK_CUT_TOO_DEEP;
    // The kernel's copy stops at a page that was never touched, as in a large unused buffer.
    // Reading such pages maps them, so that later copies go past.
    uint64_t end = memory->start + sample->stack_requested;
    for (uint64_t at = memory->start + memory->length; at < end; at += sizeof memory->window)
        if (!read_process_memory(sample->tid, at, memory->window, sizeof memory->window))
            break;
    return STACK_CUT_UNREADABLE;
}
