// What is inlined of x86-64. Only cpu.h includes it.
#pragma once

#define CPU_USES_LIBUNWIND 1

/** Where the kernel's id of a thread is in its pthread_t. */
enum { CPU_GLIBC_TID = 0x2d0, CPU_MUSL_TID = 0x30 };

#define CPU_CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

static inline uint64_t cpu_plain_return_addr(uint64_t stored)
{
    return stored;
}
