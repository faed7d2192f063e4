#include "fireside/base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CHECK_EVERY_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };

static _Atomic uint64_t budget_bytes, unchecked_bytes;
static atomic_int budget_exit_status = 2;

void memory_set_budget(uint64_t bytes, int exit_status)
{
    budget_bytes = bytes;
    budget_exit_status = exit_status;
}

static void (*allocation_check)(size_t bytes);

void memory_set_check(void (*check)(size_t bytes))
{
    allocation_check = check;
}

static _Noreturn void out_of_memory(void)
{
    fputs("fireside: out of memory\n", stderr);
    _exit(2);
}

// Asking the kernel, rather than counting frees, covers the libraries' memory too.
static uint64_t private_bytes(void)
{
    char text[128] = "";
    AUTO(close) int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return 0;
    char *cursor = strchrnul(text, ' ');
    uint64_t resident = strtoull(cursor, &cursor, 10), shared = strtoull(cursor, NULL, 10);
    return (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE);
}

/** The size of an array that replaces `old`, if any, once it is known to fit the budget. */
static size_t admit(void *old, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        out_of_memory();
    uint64_t budget = budget_bytes;
    if ((budget || allocation_check) &&
        atomic_fetch_add(&unchecked_bytes, bytes) + bytes >= CHECK_EVERY_BYTES) {
        unchecked_bytes = 0;
        if (allocation_check)
            allocation_check(bytes - MIN(bytes, malloc_usable_size(old)));
        if (budget && (bytes > budget || private_bytes() > budget - bytes)) {
            fprintf(stderr,
                    "fireside: this profile needs more than the memory limit of %" PRIu64
                    " MiB; raise it with --max-memory\n",
                    budget >> 20);
            _exit(budget_exit_status);
        }
    }
    return bytes ? bytes : 1;
}

// Filling a column of millions of rows is mostly page faults, unless the pages are huge.
static void *prepare(void *block, size_t bytes)
{
    if (!block)
        out_of_memory();
    if (bytes >= (size_t)2 * HUGE_PAGE_BYTES) {
        size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - lead, bytes + lead, MADV_HUGEPAGE);
    }
    return block;
}

void *mem_alloc(size_t count, size_t size)
{
    size_t bytes = admit(NULL, count, size);
    return prepare(malloc(bytes), bytes);
}

void *mem_zalloc(size_t count, size_t size)
{
    size_t bytes = admit(NULL, count, size);
    return prepare(calloc(1, bytes), bytes);
}

void *mem_resize(void *block, size_t count, size_t size)
{
    size_t bytes = admit(block, count, size);
    return prepare(realloc(block, bytes), bytes);
}

void *mem_copy(const void *block, size_t count, size_t size)
{
    void *copy = mem_alloc(count, size);
    return count ? memcpy(copy, block, count * size) : copy;
}

char *mem_strndup(const char *text, size_t length)
{
    char *copy = mem_alloc(length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *mem_strdup(const char *text)
{
    return mem_strndup(text, strlen(text));
}

char *mem_vformat(const char *format, va_list args)
{
    char *text;
    int length = vasprintf(&text, format, args);
    if (length < 0)
        out_of_memory();
    admit(NULL, (size_t)length, 1);
    return text;
}

char *mem_format(const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    return text;
}

void free_auto(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void close_auto(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}
