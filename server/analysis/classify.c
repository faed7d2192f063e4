#include "analysis/classify.h"

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

static bool is_foreign_file(const char *path)
{
    static const char *const roots[] = {
        "/usr/include/",   "/usr/lib/",      "/usr/lib64/", "/usr/local/include/",
        "/usr/local/lib/", "/usr/local/go/", "/usr/share/", "/rustc/",
        "/usr/src/rustc",  "node:",          "<frozen ",    NULL,
    };
    static const char *const folders[] = {
        "site-packages/", "dist-packages/", "node_modules/", "/lib/python3", "/include/c++/",
        "/.cargo/",       "/.rustup/",      "/pkg/mod/",     "/.conan",      "/_deps/",
        "/third_party/",  "/vendor/",       ".sdk/usr/",     "/gems/",
    };
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return starts_with_any(path, roots);
}

static bool is_foreign_module(const char *path)
{
    static const char *const roots[] = { "/usr/", "/lib", "/opt/", "/System/", "/nix/", NULL };
    enum subject_kind kind = kind_of_module(path);
    // A library with no folder to judge by is far more often the system's.
    return kind == KIND_KERNEL ||
           (kind == KIND_LIBRARY &&
            (!strchr(path, '/') || starts_with_any(path, roots) || is_foreign_file(path)));
}

bool subject_is_own(const struct subject *subject)
{
    static const char *const runtimes[] = {
        "std::",   "<std::",   "__gnu_cxx::", "__cxxabiv1::", "core::",          "<core::",
        "alloc::", "<alloc::", "runtime.",    "operator new", "operator delete", NULL,
    };
    bool has_place = *subject->module || *subject->file;
    if (subject->kind == KIND_KERNEL || (!has_place && subject->kind != KIND_PROGRAM))
        return false;
    return !is_foreign_module(subject->module) && !is_foreign_file(subject->file) &&
           !starts_with_any(subject->display, runtimes) &&
           !starts_with_any(subject->name, runtimes) && strcmp(subject->name, "_start") != 0 &&
           !slice_ends_with(slice_of(subject->name), "@plt");
}

enum start_up subject_start_up(const struct subject *subject)
{
    static const char *const entries[] = { "start",   "_start",   "clone",       "clone3",
                                           "__clone", "__clone3", "thread_start" };
    static const char *const whole_names[] = { "start_thread", "_pthread_start", "_pthread_body",
                                               "call_main" };
    static const char *const prefixes[] = {
        "__libc_start",
        "execute_native_thread_routine",
        "std::rt::",
        "std::panic::",
        "std::panicking::",
        "std::sys",
        "std::thread::",
        "core::ops::function::",
        NULL,
    };
    static const char *const libraries[] = { "libc.", "libc-", "libstdc++.", NULL };
    const char *name = subject->name;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(name, entries[i]) == 0)
            return START_UP_ENTRY;
    for (size_t i = 0; i < COUNT_OF(whole_names); i++)
        if (strcmp(name, whole_names[i]) == 0)
            return START_UP_RUNTIME;
    // The C library's own frames before main have no names without its debug file.
    bool is_unnamed = starts_with_any(name, libraries) && strstr(name, "+0x");
    return is_unnamed || starts_with_any(name, prefixes) ? START_UP_RUNTIME : START_UP_NONE;
}
