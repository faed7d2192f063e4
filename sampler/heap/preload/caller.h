// How the heap library finds its caller, and reads the stack.
#pragma once

#include "heap/protocol.h"
#include "unwind/cpu.h"

/**
 * The caller of the function that this is written in. Asking for the frame's address gives it a
 * frame record, which on x86-64 and aarch64 alike starts with the caller's frame pointer.
 */
#define CALLER()                                                                                   \
    ((struct heap_caller){ cpu_plain_return_addr((uintptr_t)__builtin_return_address(0)),          \
                           CPU_CALLER_SP(), *(const uint64_t *)__builtin_frame_address(0) })

static inline uint64_t stack_word(uint64_t runtime_addr)
{
    return *(const uint64_t *)runtime_addr;
}
