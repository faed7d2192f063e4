#include "process/mapped_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/elf_image.h"

enum { BLOCK_BYTES = 16 << 10 };

/** overlayfs and btrfs give stat another device than the mapping, and other high bits of the inode.
 */
PRINTF_LIKE(2) static int open_if_inode(uint64_t inode, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *path = mem_vformat(format, args);
    va_end(args);
    struct stat status;
    if (stat(path, &status) != 0 || (inode && (uint32_t)status.st_ino != (uint32_t)inode))
        return -1;
    return open_regular_file(path);
}

/** A file with no name may still be open in some process. */
static int open_among_descriptors(pid_t pid, uint64_t inode, struct slice path)
{
    AUTO(free) char *folder = mem_format("/proc/%d/fd", pid);
    DIR *listing = opendir(folder);
    if (!listing)
        return -1;
    int fd = -1;
    for (const struct dirent *entry; fd < 0 && (entry = readdir(listing));) {
        char link[PATH_MAX];
        ssize_t length = readlinkat(dirfd(listing), entry->d_name, link, sizeof link);
        if (length >= (ssize_t)path.length && memcmp(link, path.at, path.length) == 0)
            fd = open_if_inode(inode, "%s/%s", folder, entry->d_name);
    }
    closedir(listing);
    return fd;
}

/** Some file systems give a mapping another inode than they give stat; the code itself cannot lie.
 */
static int open_if_same_code(pid_t tid, const struct mapping_event *event, struct slice path)
{
    int fd = open_if_inode(0, "/proc/%d/root%.*s", tid, SLICE_ARGS(path));
    char ours[BLOCK_BYTES], theirs[BLOCK_BYTES];
    for (uint64_t at = 0; fd >= 0 && at < event->length; at += sizeof ours) {
        ssize_t count =
            pread(fd, ours, MIN(sizeof ours, event->length - at), (off_t)(event->file_offset + at));
        if (count <= 0 ||
            read_process_memory(tid, event->start + at, theirs, (size_t)count) != (size_t)count ||
            memcmp(ours, theirs, (size_t)count) != 0) {
            close(fd);
            return -1;
        }
    }
    return fd;
}

static void copy_mapping(pid_t tid, const struct mapping_event *mapping, int fd)
{
    char block[BLOCK_BYTES];
    for (uint64_t at = 0; at < mapping->length; at += sizeof block) {
        size_t count = read_process_memory(tid, mapping->start + at, block,
                                           MIN(sizeof block, mapping->length - at));
        if (!count || pwrite(fd, block, count, (off_t)(mapping->file_offset + at)) < 0)
            return;
    }
}

/**
 * A library that was upgraded under a running program is left only in that program's memory. What
 * is loaded has no sections, but has the unwind tables, the exported symbols and the build id.
 */
static int copy_from_memory(pid_t tid, const struct mapping_event *event)
{
    AUTO(maps_reader_deinit) struct maps_reader maps = { 0 };
    if (!event->inode || slice_starts_with(slice_of(event->path), "/memfd:") ||
        !maps_reader_init(&maps, tid))
        return -1;
    AUTO(close) int fd = memfd_create("library", MFD_CLOEXEC);
    struct mapping_event mapping;
    for (bool executable; maps_reader_next(&maps, &mapping, &executable);)
        if (mapping.inode == event->inode)
            copy_mapping(tid, &mapping, fd);
    return elf_drop_sections(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
}

int open_mapped_file(pid_t tid, const struct mapping_event *event, struct slice path)
{
    uint64_t inode = event->inode;
    int fd = open_if_inode(inode, "/proc/%d/root%.*s", tid, SLICE_ARGS(path));
    if (fd < 0) // The process may have ended already.
        fd = open_if_inode(inode, "%.*s", SLICE_ARGS(path));
    if (fd < 0 && inode)
        fd = open_if_inode(inode, "/proc/%d/exe", tid);
    if (fd < 0) // Only a privileged user may follow these.
        fd = open_if_inode(0, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, event->start,
                           event->start + event->length);
    if (fd < 0)
        fd = open_among_descriptors(getpid(), inode, path);
    if (fd < 0)
        fd = open_among_descriptors(tid, inode, path);
    if (fd < 0 && slice_is(path, event->path))
        fd = open_if_same_code(tid, event, path);
    return fd < 0 ? copy_from_memory(tid, event) : fd;
}
