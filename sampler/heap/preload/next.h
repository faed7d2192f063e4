// The functions that ours stand in front of, and setting the library up.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

#include "heap/preload/channel.h"

#pragma GCC visibility push(hidden)

// Every form of C++'s `new` and `delete` takes up to three words. Each `new` is followed by whether
// its second is an alignment.
#define EACH_NEW(DO)                                                                               \
    DO(_Znwm, false)                                                                               \
    DO(_Znam, false)                                                                               \
    DO(_ZnwmRKSt9nothrow_t, false)                                                                 \
    DO(_ZnamRKSt9nothrow_t, false)                                                                 \
    DO(_ZnwmSt11align_val_t, true)                                                                 \
    DO(_ZnamSt11align_val_t, true)                                                                 \
    DO(_ZnwmSt11align_val_tRKSt9nothrow_t, true)                                                   \
    DO(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define EACH_DELETE_LIKE(DO, prefix)                                                               \
    DO(prefix)                                                                                     \
    DO(prefix##m)                                                                                  \
    DO(prefix##RKSt9nothrow_t)                                                                     \
    DO(prefix##St11align_val_t)                                                                    \
    DO(prefix##mSt11align_val_t)                                                                   \
    DO(prefix##St11align_val_tRKSt9nothrow_t)
#define EACH_DELETE(DO) EACH_DELETE_LIKE(DO, _ZdlPv) EACH_DELETE_LIKE(DO, _ZdaPv)
#define EACH_C_FUNCTION(DO)                                                                        \
    DO(free)                                                                                       \
    DO(malloc)                                                                                     \
    DO(calloc)                                                                                     \
    DO(realloc)                                                                                    \
    DO(posix_memalign)                                                                             \
    DO(aligned_alloc)                                                                              \
    DO(memalign)                                                                                   \
    DO(valloc)                                                                                     \
    DO(pvalloc)                                                                                    \
    DO(strdup)                                                                                     \
    DO(strndup)                                                                                    \
    DO(dlclose)                                                                                    \
    DO(execve)                                                                                     \
    DO(execvpe)                                                                                    \
    DO(posix_spawn)                                                                                \
    DO(posix_spawnp)

typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *block, uintptr_t second, uintptr_t third);

/** Those of C++ are null unless the program started with its library. */
extern struct next_functions {
#define C_MEMBER(name) __typeof__(name) *name;
#define NEW_MEMBER(name, is_aligned) new_function *name;
#define DELETE_MEMBER(name) delete_function *name;
    EACH_C_FUNCTION(C_MEMBER)
    EACH_NEW(NEW_MEMBER)
    EACH_DELETE(DELETE_MEMBER)
} next;

extern bool is_set_up;
extern const char *library_path; // As it stands in LD_PRELOAD.

void set_up(void);

/** Other libraries' constructors may call a hook before ours has run. */
INLINE void ensure_set_up(void)
{
    if (!LIKELY(is_set_up))
        set_up();
}

#pragma GCC visibility pop
