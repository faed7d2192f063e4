// What is inlined where nothing can be recorded. Only cpu.h includes it.
#pragma once

#define CPU_IS_OTHER 1
#define CPU_USES_LIBUNWIND 0

enum { CPU_GLIBC_TID, CPU_MUSL_TID };

#define CPU_CALLER_SP() ((uintptr_t)0)

static inline uint64_t cpu_plain_return_addr(uint64_t stored)
{
    return stored;
}
