// What is inlined of aarch64. Only cpu.h includes it.
#pragma once

// libunwind 1.6 refuses the tables of code that is built with -mbranch-protection. libdw reads
// them.
#define CPU_USES_LIBUNWIND 0

/** Where the kernel's id of a thread is in its pthread_t. */
enum { CPU_GLIBC_TID = 0xd0, CPU_MUSL_TID = 0x20 };

#ifdef __clang__ // Its __builtin_dwarf_cfa is the frame record, which may be anywhere in the frame.
#define CPU_CALLER_SP() ((uintptr_t)__builtin_sponentry())
#else
#define CPU_CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#endif

/** Pointer authentication keeps a signature in the high bits. How many is up to the kernel. */
static inline uint64_t cpu_plain_return_addr(uint64_t stored)
{
    register uint64_t link __asm__("x30") = stored;
    __asm__("hint #7" : "+r"(link)); // xpaclri, which does nothing on a CPU that signs nothing.
    return link & ((UINT64_C(1) << 48) - 1); // For samples that were saved on one that does.
}
