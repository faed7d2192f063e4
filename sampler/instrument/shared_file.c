#include "instrument/shared_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

struct error *shared_file_init(struct shared_file *file, const char *name, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) // It would raise SIGXFSZ.
        return error_new(ERROR_LIMIT, "cannot create %s: raise the limit on file size (ulimit -f)",
                         name);
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    // The seal keeps a target from shrinking the file under our mapping.
    bool sized =
        fd >= 0 && ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
    void *bytes = sized ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        struct error *error = error_from_errno("cannot create %s in memory", name);
        close_auto(&fd);
        return error;
    }
    char self[16] = "self"; // /proc may be that of an outer pid namespace.
    ssize_t length = readlink("/proc/self", self, sizeof self);
    *file = (struct shared_file){ fd, mem_format("/proc/%.*s/fd/%d", (int)length, self, fd), bytes,
                                  size };
    return NULL;
}

void shared_file_deinit(struct shared_file *file)
{
    if (!file->bytes)
        return;
    munmap(file->bytes, file->size);
    close(file->fd);
    free(file->path);
}
