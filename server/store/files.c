#include "store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fireside/base/sink.h"

DEFINE_AUTO(DIR, closedir)

struct error *error_as_system(struct error *error)
{
    if (error && error->kind != ERROR_NO_SPACE && error->kind != ERROR_UNAVAILABLE)
        error->kind = ERROR_SYSTEM;
    return error;
}

bool file_changed(const struct stat *before, const struct stat *after)
{
    return before->st_size != after->st_size || before->st_mtim.tv_sec != after->st_mtim.tv_sec ||
           before->st_mtim.tv_nsec != after->st_mtim.tv_nsec;
}

static char *parent_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? mem_strndup(path, (size_t)MAX(slash - path, 1)) : mem_strdup(".");
}

struct error *folder_sync_parent(const char *path)
{
    AUTO(free) char *parent = parent_of(path);
    AUTO(close) int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // EINVAL is a file system that has no such operation.
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        return store_error("cannot sync %s", parent);
    return NULL;
}

struct error *folder_create(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? NULL : error_new(ERROR_SYSTEM, "%s is not a folder", path);
    AUTO(free) char *parent = parent_of(path);
    if (strcmp(parent, path) != 0)
        TRY(folder_create(parent));
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return store_error("cannot create %s", path);
    return folder_sync_parent(path);
}

struct error *folder_list(const char *path, string_list *paths)
{
    AUTO(closedir) DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? NULL : store_error("cannot read %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            vec_push(paths, mem_format("%s/%s", path, entry->d_name));
    return NULL;
}

int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// On disk, temporary files are called drafts.
struct error *temp_file_create(const char *root, struct temp_file *out)
{
    AUTO(free) char *folder = mem_format("%s/drafts", root);
    TRY(folder_create(folder));
    for (;;) {
        out->path = mem_format("%s/draft-XXXXXX", folder);
        out->fd = mkostemp(out->path, O_CLOEXEC);
        struct stat status;
        if (out->fd < 0 || flock(out->fd, LOCK_EX) < 0 || fstat(out->fd, &status) < 0)
            return store_error("cannot create a file in %s", folder);
        if (status.st_nlink)
            return NULL;
        temp_file_deinit(out); // A clean-up removed it before it was locked.
    }
}

struct error *temp_file_append(void *file, struct slice bytes)
{
    const struct temp_file *self = file;
    bool is_written = fd_write_all(self->fd, bytes.at, bytes.length);
    return is_written ? NULL : store_error("cannot write %s", self->path);
}

struct error *temp_file_sync(const struct temp_file *file)
{
    return fsync(file->fd) < 0 ? store_error("cannot write %s", file->path) : NULL;
}

struct error *temp_file_open(const struct temp_file *file, int *fd)
{
    *fd = open(file->path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot read back a file that was written") : NULL;
}

struct error *temp_file_rename(struct temp_file *file, const char *path)
{
    AUTO(free) char *parent = parent_of(path);
    TRY(folder_create(parent));
    if (rename(file->path, path) < 0)
        return store_error("cannot write %s", path);
    free(TAKE(file->path));
    return NULL;
}

void temp_file_deinit(struct temp_file *file)
{
    if (file->path && file->fd >= 0)
        unlink(file->path);
    free(file->path);
    close_auto(&file->fd);
    *file = TEMP_FILE_NONE;
}

struct error *temp_files_clean_up(const char *root)
{
    AUTO(free) char *folder = mem_format("%s/drafts", root);
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(folder, &paths));
    vec_each (path, &paths) {
        if (!strstr(*path, "/drafts/draft-"))
            continue;
        AUTO(close) int fd = open(*path, O_RDWR | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            unlink(*path);
    }
    return NULL;
}

struct error *file_lock(const char *root, const char *name, int operation, int *fd)
{
    AUTO(free) char *path = mem_format("%s/%s", root, name);
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (*fd < 0 && (errno == EROFS || errno == EACCES))
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0)
        return store_error("cannot open %s", path);
    if (TEMP_FAILURE_RETRY(flock(*fd, operation)) == 0)
        return NULL;
    if (errno == EWOULDBLOCK)
        return error_new(ERROR_DENIED, "%s is locked", path);
    return store_error("cannot lock %s", path);
}
