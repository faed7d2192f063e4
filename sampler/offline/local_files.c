#include "offline/local_files.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "binary/build_id.h"
#include "binary/elf_image.h"

struct local_files local_files_of(struct saved_machine machine)
{
    struct utsname here = { 0 };
    uname(&here);
    return (struct local_files){
        .ended = machine.ended,
        .is_allowed = machine.opens_files,
        .is_same_machine =
            strcmp(machine.host, here.nodename) == 0 && strcmp(machine.release, here.release) == 0,
        .is_same_architecture =
            !*machine.architecture || strcmp(machine.architecture, here.machine) == 0,
    };
}

char *build_id_cache_path(const char *build_id, const char *name)
{
    const char *folder = getenv("PERF_BUILDID_DIR");
    return mem_format("%s%s/.build-id/%.2s/%s%s", folder ?: getenv("HOME") ?: "", folder ? "" : "/.debug",
                      build_id, build_id + MIN(strlen(build_id), 2), name);
}

static int keep_if(int fd, bool is_wanted)
{
    if (!is_wanted)
        close_auto(&fd);
    return is_wanted ? fd : -1;
}

static int keep_if_build(int fd, const char *build_id)
{
    struct elf_image *image = elf_image_open(fd);
    AUTO(free) char *actual = image ? elf_image_build_id(image) : NULL;
    elf_image_close(image);
    return keep_if(fd, actual && build_ids_match(build_id, actual));
}

static int open_cached(const char *build_id)
{
    // Before Linux 4.8 the entry was the file itself.
    static const char *const names[] = { "/elf", "/vdso", "" };
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(names); i++) {
        AUTO(free) char *path = build_id_cache_path(build_id, names[i]);
        fd = keep_if_build(open_regular_file(path), build_id);
    }
    return fd;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return (COMPARE(a.tv_sec, b.tv_sec) ?: COMPARE(a.tv_nsec, b.tv_nsec)) > 0;
}

/** Pipes and compressed recordings have no build ids. A linker may reuse an inode, but not a time.
 */
static bool is_unchanged(const struct local_files *files, const struct mapping_event *event, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    // overlayfs and btrfs give a mapping other high bits of the inode than they give stat.
    if (event->inode && (uint32_t)status.st_ino == (uint32_t)event->inode)
        return !is_later(status.st_mtim, files->ended);
    return files->is_same_machine && !is_later(status.st_ctim, files->ended);
}

int local_files_open(const struct local_files *files, const struct mapping_event *event,
                     bool *is_another_build)
{
    if (!files->is_allowed)
        return -1;
    struct slice name = slice_of(event->path);
    bool is_deleted = slice_take_suffix(&name, " (deleted)"), is_vdso = slice_is(name, "[vdso]");
    bool has_id = event->build_id && *event->build_id;
    if (slice_starts_with(name, "/tmp/perf-") && slice_ends_with(name, ".map"))
        return files->is_same_machine ? open_regular_file(event->path) : -1;
    AUTO(free) char *path = mem_strndup(name.at, name.length);
    int fd = is_vdso ? open_vdso() : open_regular_file(path);
    bool exists = fd >= 0;
    if (has_id)
        fd = keep_if_build(fd, event->build_id);
    else // A 32-bit process has a vdso of its own.
        fd = keep_if(fd, is_vdso ? files->is_same_machine && event->start > UINT32_MAX
                                 : !is_deleted && is_unchanged(files, event, fd));
    if (fd < 0 && has_id)
        fd = open_cached(event->build_id);
    *is_another_build = exists && fd < 0 && !is_vdso;
    return fd;
}
