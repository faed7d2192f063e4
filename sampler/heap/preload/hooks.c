// The malloc family and C++'s `new` and `delete`. Each passes its call on unchanged to whichever
// allocator the program has, and counts the result.
//
// The recorder tells our cost from the allocator's by the frames: a hook calls the allocator
// itself, and anything else through another function of this library.
#include <errno.h>

#include "heap/preload/next.h"
#include "heap/preload/sampler.h"

/** Whether this call is one to count. If so, `leave` must follow. */
INLINE bool enter(void)
{
    ensure_set_up();
    uint8_t state = self.state;
    self.state = state == HOOK_WRAPPED ? HOOK_IDLE : HOOK_BUSY;
    return state == HOOK_IDLE;
}

INLINE void *leave(void *block, size_t size, struct heap_caller caller)
{
    if (block)
        count_block(block, size, caller);
    self.state = HOOK_IDLE;
    return block;
}

#define ALLOCATE(call, size) (LIKELY(enter()) ? leave(call, size, CALLER()) : call)

EXPORTED void *malloc(size_t size)
{
    return ALLOCATE(next.malloc(size), size);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    return ALLOCATE(next.calloc(nmemb, size), nmemb * size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return ALLOCATE(next.aligned_alloc(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    return ALLOCATE(next.memalign(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
    return ALLOCATE(next.valloc(size), size);
}

EXPORTED void *pvalloc(size_t size)
{
    return ALLOCATE(next.pvalloc(size), size);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!enter())
        return next.posix_memalign(memptr, alignment, size);
    int failure = next.posix_memalign(memptr, alignment, size);
    leave(failure ? NULL : *memptr, size, CALLER());
    return failure;
}

INLINE void release(void *block)
{
    ensure_set_up();
    forget_block(block);
    if (block)
        next.free(block);
}

EXPORTED void free(void *ptr)
{
    release(ptr);
}

// C23's, which an allocator may have before the C library does.
EXPORTED void free_sized(void *block, size_t size) __attribute__((alias("free_with_size")));
EXPORTED void free_aligned_sized(void *block, size_t size) __attribute__((alias("free_with_size")));

static void free_with_size(void *block, size_t size)
{
    (void)size;
    release(block);
}

/** It counts as a free and a new allocation. One that fails keeps its block. */
INLINE void *resize(void *old, size_t size, struct heap_caller caller)
{
    if (!enter())
        return next.realloc(old, size);
    uint8_t *cell = old ? size_cell(old) : NULL;
    if (!cell || !*cell || !(thread_is_connected() || channel_connect()))
        return leave(next.realloc(old, size), size, caller);
    bool was_sampled = *cell & CELL_SAMPLED, reports = was_sampled || !self.sampler;
    size_t old_size = cell_take(cell);
    if (reports) // No other thread may report the old address before this one has given it up.
        pthread_mutex_lock(&process->lock);
    void *block = next.realloc(old, size);
    if (!block && size)
        cell_set(cell, old_size, was_sampled);
    else if (reports)
        report_free(old, old_size, was_sampled);
    else
        self.sampler->level.change -= (int64_t)old_size;
    if (reports)
        pthread_mutex_unlock(&process->lock);
    return leave(block, size, caller);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    return resize(ptr, size, CALLER());
}

EXPORTED void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    size_t bytes;
    if (!__builtin_mul_overflow(nmemb, size, &bytes))
        return resize(ptr, bytes, CALLER());
    errno = ENOMEM;
    return NULL;
}

// What follows may or may not go through malloc, depending on the allocator. It may also throw, so
// the state that it runs under is one that the exception's own allocation ends.

INLINE bool enter_wrapper(void)
{
    ensure_set_up();
    if (self.state != HOOK_IDLE)
        return false;
    self.state = HOOK_WRAPPED;
    return true;
}

INLINE void *leave_wrapper(void *block, size_t size, struct heap_caller caller)
{
    // A `new` that had to try again was counted by malloc.
    const uint8_t *cell = self.state == HOOK_IDLE ? size_cell(block) : NULL;
    self.state = HOOK_BUSY;
    return leave(cell && *cell ? NULL : block, size, caller) ?: block;
}

EXPORTED char *strdup(const char *s)
{
    return enter_wrapper() ? leave_wrapper(next.strdup(s), strlen(s) + 1, CALLER())
                           : next.strdup(s);
}

EXPORTED char *strndup(const char *string, size_t n)
{
    return enter_wrapper()
               ? leave_wrapper(next.strndup(string, n), strnlen(string, n) + 1, CALLER())
               : next.strndup(string, n);
}

/**
 * A C program can load a C++ library, which then finds our `new` with none behind it. Only a
 * failure needs the real one, to call the handler and throw, and the caller's own libraries have
 * it.
 */
static new_function *new_of_caller(const char *name, const void *return_addr)
{
    Dl_info object;
    void *handle =
        dladdr(return_addr, &object) ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    Dl_info found;
    new_function *real = handle ? dlsym(handle, name) : NULL;
    if (!real || (dladdr(real, &found) && found.dli_fname == library_path))
        abort();
    return real;
}

#define DEFINE_NEW(name, is_aligned)                                                               \
    EXPORTED new_function name;                                                                    \
    void *name(size_t size, uintptr_t second, uintptr_t third)                                     \
    {                                                                                              \
        ensure_set_up();                                                                           \
        if (LIKELY(next.name))                                                                     \
            return enter_wrapper() ? leave_wrapper(next.name(size, second, third), size, CALLER()) \
                                   : next.name(size, second, third);                               \
        void *block = ALLOCATE(                                                                    \
            (is_aligned ? next.memalign(second, size ?: 1) : next.malloc(size ?: 1)), size);       \
        return block ?: new_of_caller(#name, __builtin_return_address(0))(size, second, third);    \
    }

#define DEFINE_DELETE(name)                                                                        \
    EXPORTED delete_function name;                                                                 \
    void name(void *block, uintptr_t second, uintptr_t third)                                      \
    {                                                                                              \
        ensure_set_up();                                                                           \
        forget_block(block);                                                                       \
        if (LIKELY(next.name))                                                                     \
            next.name(block, second, third);                                                       \
        else                                                                                       \
            next.free(block);                                                                      \
    }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)
