#include "codec/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fireside/base/units.h"

struct output {
    struct sink sink;
    struct compressor *compressor; // Null for plain output.
    int fd;
    bool owns_fd;
    char *name;
    // For a file written beside its place. With O_TMPFILE it gets a name only when it is whole, so
    // that an interrupted run leaves nothing behind.
    char *final_path, *temporary_path;
    bool temporary_is_linked;
};

enum compression compression_for_path(const char *path)
{
    struct slice name = slice_of(path ? path : "");
    if (slice_ends_with(name, ".gz"))
        return COMPRESSION_GZIP;
    return slice_ends_with(name, ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

static struct error *cannot_write(const char *name)
{
    return error_from_errno("cannot write %s", name);
}

static struct error *write_out(struct output *output, struct slice bytes, enum compressor_step step)
{
    AUTO(sink_deinit) struct sink packed = { 0 };
    if (output->compressor) {
        TRY(compressor_write(output->compressor, bytes, step, &packed));
        bytes = sink_contents(&packed);
    }
    return fd_write_all(output->fd, bytes.at, bytes.length) ? NULL : cannot_write(output->name);
}

static struct error *drain(void *output, struct slice bytes, bool flush)
{
    return write_out(output, bytes, flush ? COMPRESSOR_FLUSH : COMPRESSOR_CONTINUE);
}

struct output *output_to_fd(int fd, const char *name, enum compression compression)
{
    struct output *output = NEW(struct output);
    output->sink = sink_to_callback(drain, output);
    output->fd = fd;
    output->name = mem_strdup(name);
    if (compression != COMPRESSION_NONE)
        output->compressor = compressor_create(compression, COMPRESSOR_DEFAULT_LEVEL);
    return output;
}

/** /dev/stdout may lead to a regular file, which its opener would lose sight of if replaced. */
static bool names_a_descriptor(const char *path)
{
    struct slice name = slice_of(path);
    return slice_starts_with(name, "/dev/std") || slice_starts_with(name, "/dev/fd/") ||
           slice_starts_with(name, "/proc/");
}

static int open_temporary(struct output *output, const char *path)
{
    char *resolved = realpath(path, NULL); // A symbolic link stays, and its target is replaced.
    output->final_path = resolved ? resolved : mem_strdup(path);
    AUTO(free) char *copy = mem_strdup(output->final_path);
    const char *folder = dirname(copy);
    output->temporary_path =
        mem_format("%s/.fireside-%d-%llx", folder, getpid(), (long long)clock_now_ns());
    int fd = -1;
    if (access("/proc/self/fd", X_OK) == 0)
        fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0) {
        fd = open(output->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
        output->temporary_is_linked = fd >= 0;
    }
    return fd;
}

struct error *output_open(const char *path, struct output **out)
{
    if (!path || strcmp(path, "-") == 0) {
        *out = output_to_fd(STDOUT_FILENO, "standard output", COMPRESSION_NONE);
        return NULL;
    }
    AUTO(output_destroy) struct output *output = output_to_fd(-1, path, compression_for_path(path));
    output->owns_fd = true;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0
               : errno != ENOENT || !*path || slice_ends_with(slice_of(path), "/"))
        return cannot_write(path);
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path)))
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else
        output->fd = open_temporary(output, path);
    if (output->fd < 0)
        return cannot_write(path);
    if (exists && output->temporary_path)
        fchmod(output->fd, old.st_mode & ACCESSPERMS);
    *out = TAKE(output);
    return NULL;
}

struct sink *output_sink(struct output *output)
{
    return &output->sink;
}

static struct error *rename_into_place(struct output *output)
{
    if (!output->temporary_is_linked) {
        AUTO(free) char *unnamed = mem_format("/proc/self/fd/%d", output->fd);
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, output->temporary_path, AT_SYMLINK_FOLLOW) != 0)
            return cannot_write(output->name);
        output->temporary_is_linked = true;
    }
    // A network file system may report a full disk only at close.
    output->owns_fd = false;
    if (close(output->fd) != 0 || rename(output->temporary_path, output->final_path) != 0)
        return cannot_write(output->name);
    output->temporary_is_linked = false;
    return NULL;
}

struct error *output_finish(struct output *output)
{
    TRY(sink_flush(&output->sink));
    TRY(write_out(output, SLICE(""), COMPRESSOR_END));
    return output->temporary_path ? rename_into_place(output) : NULL;
}

void output_destroy(struct output *output)
{
    if (output->temporary_is_linked)
        unlink(output->temporary_path);
    if (output->owns_fd && output->fd >= 0)
        close(output->fd);
    if (output->compressor)
        compressor_destroy(output->compressor);
    sink_deinit(&output->sink);
    free(output->name);
    free(output->final_path);
    free(output->temporary_path);
    free(output);
}
