#include "heap/obstacles.h"

#include "binary/go_table.h"
#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "fireside/profile/header.h"
#include "runtime/program.h"

enum { MOST_NAMES = 3 };

#define GO_REASON                                                                                  \
    "it is a Go program, which manages its own memory and does not call malloc; open a heap "      \
    "profile from its runtime/pprof instead"

static bool is_go(const struct elf_image *image)
{
    struct go_table table;
    go_table_init(&table, image);
    return table.function_count;
}

/** Why the loader will not preload anything into the file, or null if that is not known. */
static const char *why_not_preloaded(const char *name)
{
    AUTO(close) int fd = program_open(name);
    AUTO(elf_image_close) struct elf_image *image = fd < 0 ? NULL : elf_image_open(fd);
    if (!image)
        return NULL;
    // The loader itself has no interpreter either, but it has a name as a library does.
    if (!elf_image_segment(image, PT_INTERP) && !elf_image_dynamic(image, DT_SONAME))
        return is_go(image) ? GO_REASON
                            : "it is statically linked, so its calls of malloc cannot be "
                              "intercepted; link it without -static";
    if ((image->status.st_mode & S_ISUID && image->status.st_uid != getuid()) ||
        (image->status.st_mode & S_ISGID && image->status.st_gid != getgid()))
        return "it runs as another user or group, so the loader preloads nothing into it";
    return NULL;
}

struct error *heap_check_command(const char *name)
{
    const char *reason = why_not_preloaded(name);
    return reason ? error_new(ERROR_USAGE,
                              "--heap cannot see the heap of %s: %s. To record only the programs "
                              "that it starts, put 'env' before it",
                              name, reason)
                  : NULL;
}

bool heap_warn_of_own_allocator(struct observer *observer, pid_t pid)
{
    AUTO(free) char *link = mem_format("/proc/%d/exe", pid);
    AUTO(close) int fd = open_regular_file(link);
    AUTO(elf_image_close) struct elf_image *image = fd < 0 ? NULL : elf_image_open(fd);
    GElf_Sym symbol;
    const char *reason =
        !image         ? NULL
        : is_go(image) ? GO_REASON ". What its C code allocates is recorded"
        : elf_image_export(image, "malloc", &symbol)
            ? "it has a malloc of its own built in, and only what that passes on to a shared "
              "library is recorded; link the allocator as a shared library"
            : NULL;
    if (reason)
        observer_warn(observer, "the heap of %s cannot be seen: %s", procfs_task_name(pid).text,
                      reason);
    return reason;
}

static void warn_of_failures(struct profile *profile, const struct heap_shared *shared)
{
    static const char *const reasons[] = {
        [HEAP_NO_CHANNEL] = "more than 512 were running at once",
        [HEAP_OTHER_NAMESPACE] =
            "of a PID namespace other than the recorder's; record from inside it",
        [HEAP_NO_MEMORY] = "no address space was left to keep the sizes of blocks (ulimit -v)",
    };
    _Static_assert(HEAP_MAX_CHANNELS == 512, "a reason says so");
    for (size_t i = 0; i < HEAP_FAILURE_COUNT; i++)
        if (shared->failures[i])
            header_warn(profile, "the heap of %s process%s is missing, or part of it, because %s",
                        format_count(shared->failures[i]).text, shared->failures[i] > 1 ? "es" : "",
                        reasons[i]);
}

void heap_warn_of_unseen(struct profile *profile, const struct process_log *log,
                         const struct map *started_ns, const struct heap_shared *shared)
{
    warn_of_failures(profile, shared);
    AUTO(map_deinit) struct map named = { 0 };
    vec_each (process, &log->all) {
        const uint64_t *started = map_find(started_ns, (uint64_t)process->pid);
        const char *name = process->name.text;
        if (!process->has_own_program || (started && (int64_t)*started >= process->exec_ns) ||
            (*map_slot(&named, hash_bytes(name, strlen(name))))++ || named.count > MOST_NAMES)
            continue;
        struct slice command = slice_of(process->command ?: "");
        struct slice first = slice_take_word(&command);
        AUTO(free) char *program = mem_strndup(first.at, first.length);
        header_warn(profile, "the heap of %s cannot be seen: %s", name,
                    why_not_preloaded(program)
                        ?: "the preloaded library never reported from it, as happens in a static "
                           "or Go program, in one that runs as another user, with a cleared "
                           "environment, and under a low ulimit -v");
    }
    if (named.count > MOST_NAMES)
        header_warn(profile, "the heaps of %s more programs cannot be seen either",
                    format_count((int64_t)named.count - MOST_NAMES).text);
}
