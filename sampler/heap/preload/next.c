#include "heap/preload/next.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>

#include "heap/preload/sizes.h"
#include "heap/preload/stacks.h"

struct next_functions next;
bool is_set_up;
const char *library_path = "";

/** dlsym may allocate, and before glibc 2.34 always does, but it can do without. */
static void *no_memory(size_t size)
{
    (void)size;
    return NULL;
}

static void *no_zeroed_memory(size_t count, size_t size)
{
    return no_memory(count * size);
}

static Dl_info object_of(const void *address)
{
    Dl_info object = { .dli_fname = "" };
    dladdr(address, &object);
    return object;
}

#define FIND(name, ...) next.name = dlsym(RTLD_NEXT, #name);

/** No second thread can exist yet, since starting one allocates. */
void set_up(void)
{
    int saved_errno = errno;
    uint8_t state = self.state;
    self.state = HOOK_BUSY;
    next.malloc = no_memory;
    next.calloc = no_zeroed_memory;
    is_set_up = true;
    EACH_C_FUNCTION(FIND)
    FIND(_Znwm)
    if (next._Znwm) {
        EACH_NEW(FIND)
        EACH_DELETE(FIND)
    }
    while (dlerror()) // The program must not find an error of ours.
        continue;
    library_path = object_of(&next).dli_fname;
    void *allocator = object_of(next.malloc).dli_fbase;
    bool has_other_new = next._Znwm && !strstr(object_of(next._Znwm).dli_fname, "c++.so");
    if (allocator == object_of(gnu_get_libc_version).dli_fbase && !has_other_new)
        size_cell_bits = 4;
    channel_open_shared();
    self.state = state;
    errno = saved_errno;
}

/** A program that never allocates is then known to have been seen. */
__attribute__((constructor)) static void announce(void)
{
    ensure_set_up();
    self.state = HOOK_BUSY;
    if (!thread_is_connected())
        channel_connect();
    self.state = HOOK_IDLE;
}

static int read_unloads(struct dl_phdr_info *object, size_t size, void *unloads)
{
    (void)size;
    *(unsigned long long *)unloads = object->dlpi_subs;
    return 1;
}

EXPORTED int dlclose(void *handle)
{
    ensure_set_up();
    unsigned long long before = 0, after = 0;
    dl_iterate_phdr(read_unloads, &before);
    int result = next.dlclose(handle);
    dl_iterate_phdr(read_unloads, &after);
    if (after != before)
        stack_forget_rules();
    return result;
}
