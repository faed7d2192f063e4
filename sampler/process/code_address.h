// The plain data in which the unwinding side tells the naming side about code. It is
// copied through a queue from one thread to the other.
#pragma once

#include <limits.h>

#include "fireside/base/memory.h"

/** Binaries are numbered from BINARY_FIRST in the order in which they are first mapped. */
typedef uint32_t binary_id;
enum { BINARY_NONE, BINARY_KERNEL, BINARY_PYTHON, BINARY_FIRST, BINARY_LIMIT = 1 << 16 };

enum binary_kind {
    BINARY_FILE, // An ELF file or the vdso. Addresses are its own, as objdump shows them.
    BINARY_JIT,  // The anonymous code of one process. Addresses are those at run time.
};

struct binary_info {
    binary_id id;
    enum binary_kind kind;
    int32_t pid;         // The first process to map it, whose root `path` is relative to; or 0.
    int32_t inner_pid;   // That process's id in its own namespace, which names its perf map.
    char build_id[65];   // As the mapping gave it, or "".
    char path[PATH_MAX]; // Only the bytes up to the NUL need be sent.
};

/** An address in a binary, the same in every process: the id above 48 bits of address. */
typedef uint64_t code_address;

static inline code_address code_address_make(binary_id binary, uint64_t address)
{
    return (uint64_t)binary << 48 | (address & ((UINT64_C(1) << 48) - 1));
}

static inline binary_id code_address_binary(code_address code)
{
    return (binary_id)(code >> 48);
}

static inline uint64_t code_address_offset(code_address code)
{
    uint64_t address = code_address_make(BINARY_NONE, code);
    return code_address_binary(code) == BINARY_KERNEL ? address | UINT64_C(0xffff) << 48 : address;
}

/** What an address in BINARY_PYTHON stands for. It borrows its strings. */
struct script_line {
    code_address address;
    const char *name, *file;
    uint32_t first_line, line;
};
