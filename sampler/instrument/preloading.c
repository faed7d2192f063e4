#include "instrument/preloading.h"

#include <unistd.h>

/** Of two settings of a name, the later one holds. */
static void prepend(string_list *settings, const char *name, const char *addition)
{
    const char *before = getenv(name);
    vec_each (setting, settings) {
        struct slice rest = slice_of(*setting);
        if (slice_is(slice_take_until(&rest, '='), name))
            before = rest.at;
    }
    vec_push(settings, before && *before ? mem_format("%s=%s:%s", name, addition, before)
                                         : mem_format("%s=%s", name, addition));
}

struct error *preload_library(struct shared_file *file, const char *name, struct slice bytes,
                              string_list *settings)
{
    if (access("/proc/self/fd", F_OK) != 0)
        return error_new(ERROR_DENIED,
                         "the program must load a library through /proc, which is absent; mount "
                         "one here, as 'unshare --mount-proc' does");
    TRY(shared_file_init(file, name, bytes.length));
    memcpy(file->bytes, bytes.at, bytes.length);
    prepend(settings, "LD_PRELOAD", file->path);
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    prepend(settings, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return NULL;
}
