// Blobs as files: blobs/ab/abcdef...
#include "store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static char *blob_path(const struct blobs *blobs, const char *digest)
{
    return mem_format("%s/blobs/%.2s/%s", blobs->root, digest, digest);
}

struct error *blobs_put(const struct blobs *blobs, const char *digest, struct temp_file *file)
{
    AUTO(free) char *path = blob_path(blobs, digest);
    TRY(temp_file_rename(file, path));
    return folder_sync_parent(path);
}

struct error *blobs_open(const struct blobs *blobs, const char *digest, int *fd)
{
    AUTO(free) char *path = blob_path(blobs, digest);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot open the stored file %s", digest) : NULL;
}

struct error *blobs_remove(const struct blobs *blobs, const char *digest)
{
    AUTO(free) char *path = blob_path(blobs, digest);
    if (unlink(path) == 0)
        return folder_sync_parent(path);
    return errno == ENOENT ? NULL : store_error("cannot remove %s", path);
}

struct error *blobs_list(const struct blobs *blobs, string_list *digests)
{
    AUTO(free) char *top = mem_format("%s/blobs", blobs->root);
    AUTO(string_list_deinit) string_list folders = { 0 };
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(top, &folders));
    vec_each (folder, &folders)
        if (strlen(path_basename(*folder)) == 2)
            TRY(folder_list(*folder, &paths));
    vec_each (path, &paths)
        vec_push(digests, mem_strdup(path_basename(*path)));
    return NULL;
}
