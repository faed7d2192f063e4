// Allocation that never returns null, and scoped clean-up. Everything here is released with plain
// free(). Any thread may call it.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_USE __attribute__((warn_unused_result))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
/** -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Calls `release` on the variable when it leaves scope. Initialise it where it is declared. */
#define AUTO(release) __attribute__((cleanup(release##_auto), unused))
/** Makes `AUTO(release)` available for pointers to `type`. Null pointers are left alone. */
#define DEFINE_AUTO(type, release)                                                                 \
    static inline void release##_auto(type **pointer)                                              \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }
/** Makes `AUTO(deinit)` available for a `type` that lives in the variable itself. */
#define DEFINE_AUTO_IN_PLACE(type, deinit)                                                         \
    static inline void deinit##_auto(type *value)                                                  \
    {                                                                                              \
        deinit(value);                                                                             \
    }
/** Yields a pointer and nulls its variable, so that AUTO no longer releases it. */
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/** For `AUTO(free) char *text` and `AUTO(close) int fd`. */
void free_auto(void *pointer_to_pointer);
void close_auto(const int *fd);

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
ALLOCATES void *mem_alloc(size_t count, size_t size);
ALLOCATES void *mem_zalloc(size_t count, size_t size);
ALLOCATES void *mem_resize(void *block, size_t count, size_t size);
ALLOCATES void *mem_copy(const void *block, size_t count, size_t size);
ALLOCATES char *mem_strdup(const char *text);
ALLOCATES char *mem_strndup(const char *text, size_t length);
ALLOCATES PRINTF_LIKE(1) char *mem_format(const char *format, ...);
ALLOCATES __attribute__((format(printf, 1, 0))) char *mem_vformat(const char *format, va_list args);
/** In a function that takes `format, ...`: the text that they give, to free. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    ({                                                                                             \
        va_list args_;                                                                             \
        va_start(args_, format);                                                                   \
        char *text_ = mem_vformat(format, args_);                                                  \
        va_end(args_);                                                                             \
        text_;                                                                                     \
    })

/** A zeroed `type`, or a zeroed array of them. */
#define NEW(type) ((type *)mem_zalloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)mem_zalloc((count), sizeof(type)))

/**
 * Ends the process with a message and `exit_status` once its private memory would pass `bytes`
 * (0 for no limit). The allocator does this because RLIMIT_AS breaks the sanitizers.
 */
void memory_set_budget(uint64_t bytes, int exit_status);
/** Calls `check` before about each MiB that is allocated, with the size of the next block. */
void memory_set_check(void (*check)(size_t bytes));
