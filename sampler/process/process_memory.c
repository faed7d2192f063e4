#include "process/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "process/procfs.h"

size_t read_process_memory(pid_t tid, uint64_t runtime_addr, void *out, size_t length)
{
    struct iovec local = { out, length }, remote = { (void *)runtime_addr, length };
    ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    if (count < 0 && (errno == EPERM || errno == ENOSYS)) { // Some containers filter that call.
        AUTO(free) char *path = mem_format("/proc/%d/mem", tid);
        AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
        count = pread(fd, out, length, (off_t)runtime_addr);
    }
    return count < 0 ? 0 : (size_t)count;
}

bool maps_reader_init(struct maps_reader *reader, pid_t tid)
{
    reader->text = reader->rest = procfs_read(NULL, "/proc/%d/maps", tid) ?: mem_strdup("");
    return reader->text[0];
}

void maps_reader_deinit(struct maps_reader *reader)
{
    free(reader->text);
}

bool maps_reader_next(struct maps_reader *reader, struct mapping_event *out, bool *executable)
{
    // "start-end permissions offset device inode path"
    struct slice line = slice_of(strsep(&reader->rest, "\n") ?: "");
    struct slice range = slice_take_word(&line), permissions = slice_take_word(&line);
    struct slice offset = slice_take_word(&line);
    slice_take_word(&line);
    struct slice inode = slice_take_word(&line);
    uint64_t end = 0;
    if (!slice_take_hex(&range, &out->start) || !slice_take_prefix(&range, "-") ||
        !slice_take_hex(&range, &end) || !slice_take_hex(&offset, &out->file_offset) ||
        !slice_take_decimal(&inode, &out->inode))
        return false;
    out->build_id = NULL;
    out->age_ns = 0;
    out->length = end - out->start;
    out->path = slice_trim_start(line).at;
    *executable = slice_find(permissions, "x");
    return true;
}
