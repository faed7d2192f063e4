// The names of system calls, whose numbers differ from one processor to the next.
#include <asm/unistd.h>

#include "unwind/cpu.h"

const char *cpu_syscall_name(int64_t number)
{
    static const char *const names[] = {
#include "../../build/generated/syscall_names.inc"
    };
    return (uint64_t)number < COUNT_OF(names) ? names[number] : NULL;
}
