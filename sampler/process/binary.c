#include "process/binary.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "process/mapped_file.h"
#include "process/procfs.h"

void binary_set_deinit(struct binary_set *set)
{
    vec_each (entry, &set->all) {
        struct binary *binary = *entry;
        elf_image_close(binary->image);
        close_auto(&binary->fd);
        free(binary->path);
        free(binary);
    }
    vec_deinit(&set->all);
    map_deinit(&set->by_identity);
}

static struct binary *add(struct binary_set *set, struct binary fields, struct slice path,
                          const char *build_id)
{
    if (BINARY_FIRST + set->all.count == BINARY_LIMIT) {
        elf_image_close(fields.image);
        close_auto(&fields.fd);
        return NULL;
    }
    struct binary *binary = mem_copy(&fields, 1, sizeof fields);
    binary->id = BINARY_FIRST + (binary_id)set->all.count;
    binary->path = mem_strndup(path.at, path.length);
    vec_push(&set->all, binary);

    struct binary_info info = { binary->id, binary->kind, binary->pid,
                                .inner_pid = binary->inner_pid };
    snprintf(info.build_id, sizeof info.build_id, "%s", build_id);
    snprintf(info.path, sizeof info.path, "%s", binary->path);
    if (set->listener)
        set->listener(set->context, &info, binary->fd);
    return binary;
}

pid_t inner_id_of(pid_t pid)
{
    AUTO(free) char *status = procfs_read(NULL, "/proc/%d/status", pid);
    uint64_t inner = (uint64_t)pid;
    for (struct slice line = procfs_field(status ?: "", "NSpid"); line.length;) {
        struct slice word = slice_take_word(&line);
        slice_take_decimal(&word, &inner);
    }
    return (pid_t)inner;
}

struct binary *binary_set_add_jit(struct binary_set *set, pid_t pid)
{
    struct binary jit = { .kind = BINARY_JIT, .fd = -1 };
    if (set->opener) {
        AUTO(free) char *path = mem_format("/tmp/perf-%d.map", pid);
        jit.fd = set->opener(set->context, &(struct mapping_event){ .path = path });
    } else {
        jit.pid = pid;
        jit.inner_pid = inner_id_of(pid);
    }
    return add(set, jit, SLICE("[jit]"), "");
}

int open_perf_map(pid_t pid, pid_t inner_pid)
{
    if (!pid)
        return -1;
    AUTO(free) char *process = mem_format("/proc/%d", pid);
    struct stat owner, file;
    bool alive = stat(process, &owner) == 0;
    AUTO(free) char *path = mem_format("%s/root/tmp/perf-%d.map", process, inner_pid);
    if (lstat(path, &file) != 0) {
        free(path);
        path = mem_format("/tmp/perf-%d.map", pid);
        if (pid != inner_pid || lstat(path, &file) != 0)
            return -1;
    }
    // Anyone can write to /tmp.
    bool trusted = file.st_uid == geteuid() || (alive && file.st_uid == owner.st_uid);
    return trusted && S_ISREG(file.st_mode) ? open_regular_file(path) : -1;
}

static bool is_anonymous(struct slice path)
{
    return !slice_starts_with(path, "/") || slice_starts_with(path, "//anon") ||
           slice_starts_with(path, "/anon_hugepage") || slice_starts_with(path, "/dev/zero") ||
           slice_starts_with(path, "/SYSV");
}

/** A file that we hold open keeps its inode, so only writing over it makes this one stale. */
static bool is_still_good(const struct binary *binary, const struct mapping_event *event)
{
    return binary && binary->image && (event->inode || !binary->pid) &&
           !elf_image_changed(binary->image);
}

/** Then the file holds other code than was mapped. A time in the future is another clock's. */
static bool was_written_since(int fd, int64_t mapped_at_ns)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || file.st_mtim.tv_sec > time(NULL))
        return false;
    int64_t written_ns = MAX(file.st_mtim.tv_sec, 0) * NS_PER_SECOND + file.st_mtim.tv_nsec;
    return written_ns > mapped_at_ns;
}

struct binary *binary_set_file(struct binary_set *set, pid_t tid, const struct mapping_event *event)
{
    struct slice path = slice_of(event->path);
    slice_take_suffix(&path, " (deleted)");
    bool vdso = slice_is(path, "[vdso]");
    if (!vdso && is_anonymous(path))
        return NULL;
    const char *build_id = event->build_id ?: "";
    uint64_t identity = hash_combine(hash_bytes(path.at, path.length),
                                     event->inode ^ hash_bytes(build_id, strlen(build_id)));
    uint64_t *slot = map_slot(&set->by_identity, identity);
    struct binary *known = (struct binary *)(uintptr_t)*slot;
    if (is_still_good(known, event) || (known && vdso))
        return known;

    int64_t mapped_at_ns = clock_read_ns(CLOCK_REALTIME) - event->age_ns;
    int fd = set->opener ? set->opener(set->context, event)
             : vdso      ? open_vdso()
                         : open_mapped_file(tid, event, path);
    // Code that is generated into a memfd is written after it has been mapped.
    if (event->age_ns && !vdso && !slice_starts_with(path, "/memfd:") &&
        was_written_since(fd, mapped_at_ns)) {
        close_auto(&fd);
        fd = -1;
    }
    if (fd < 0 && known && !known->image)
        return known;
    struct elf_image *image = elf_image_open(fd);
    if (!image && (fd >= 0 || slice_starts_with(path, "/memfd:"))) {
        close_auto(&fd);
        return NULL;
    }
    struct binary file = {
        .kind = BINARY_FILE, .fd = fd, .image = image, .pid = set->opener ? 0 : tid
    };
    struct binary *binary = add(set, file, path, build_id);
    *slot = (uintptr_t)binary;
    return binary;
}

uint64_t binary_bias(const struct binary *binary, const struct mapping_event *event)
{
    if (binary->kind == BINARY_JIT)
        return 0;
    uint64_t file_start = event->start - event->file_offset;
    return file_start -
           (binary->image ? elf_image_code_shift(binary->image, event->file_offset, event->length)
                          : 0);
}
