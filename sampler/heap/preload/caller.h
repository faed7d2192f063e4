// All that the heap library needs to know about the processor.
#pragma once

#include "heap/protocol.h"

static inline uint64_t plain_return_addr(uint64_t stored)
{
#ifdef __aarch64__
    return stored & ((UINT64_C(1) << 48) - 1); // Pointer authentication signs the rest.
#else
    return stored;
#endif
}

/**
 * The caller of the function that this is written in. Asking for the frame's address gives it a
 * frame record, which on x86-64 and aarch64 alike starts with the caller's frame pointer.
 */
#define CALLER()                                                                                   \
    ((struct heap_caller){ plain_return_addr((uintptr_t)__builtin_return_address(0)),              \
                           (uintptr_t)__builtin_dwarf_cfa(),                                       \
                           *(const uint64_t *)__builtin_frame_address(0) })

static inline uint64_t stack_word(uint64_t runtime_addr)
{
    return *(const uint64_t *)runtime_addr;
}
