#include "store/local/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/catalogue.h"
#include "store/disk_cache.h"

/** Held shared while blobs are added or copied, and exclusively while they are removed. */
#define BLOBS_LOCK "blobs.lock"

enum { COLLECT_ATTEMPTS = 25, COLLECT_PAUSE_US = 10000 };

static char *blob_path(const char *root, const char *digest)
{
    return mem_format("%s/blobs/%.2s/%s", root, digest, digest);
}

struct error *local_blobs_hold(const char *root, struct blob_hold *hold)
{
    return file_lock(root, BLOBS_LOCK, LOCK_SH, &hold->lock);
}

struct error *local_blobs_write(const char *root, const char *digest, struct temp_file *file)
{
    AUTO(free) char *path = blob_path(root, digest);
    TRY(temp_file_sync(file));
    TRY(temp_file_rename(file, path));
    return folder_sync_parent(path);
}

// In this order, a crash at any step leaves a whole entry or only a loose blob.
static struct error *put(const struct blobs *blobs, const char *digest, struct temp_file *file,
                         struct blob_hold *hold)
{
    TRY(local_blobs_hold(blobs->root, hold));
    TRY(catalogue_mark_loose(blobs->catalogue, digest));
    return local_blobs_write(blobs->root, digest, file);
}

static struct error *open_blob(const struct blobs *blobs, const char *digest, int *fd)
{
    AUTO(free) char *path = blob_path(blobs->root, digest);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot open the stored file %s", digest) : NULL;
}

static struct error *read_blob(const struct blobs *blobs, const char *digest, chunk_callback *take,
                               void *context)
{
    AUTO(close) int fd = -1;
    TRY(open_blob(blobs, digest, &fd));
    return read_chunks(fd, 0, take, context);
}

static struct error *remove_blob(const char *root, const char *digest)
{
    AUTO(free) char *path = blob_path(root, digest);
    if (unlink(path) == 0)
        return folder_sync_parent(path);
    return errno == ENOENT ? NULL : store_error("cannot remove %s", path);
}

static struct error *remove_loose(const struct blobs *blobs, string_list *digests)
{
    TRY(catalogue_loose(blobs->catalogue, digests));
    vec_each (digest, digests) {
        TRY(disk_cache_remove(blobs->cache, *digest));
        TRY(remove_blob(blobs->root, *digest));
    }
    return digests->count ? catalogue_forget_loose(blobs->catalogue, digests) : NULL;
}

/** While an upload or a backup holds the blobs, it leaves them for later. */
static struct error *collect(const struct blobs *blobs, string_list *digests, bool *has_more)
{
    *has_more = false;
    for (int attempt = 0; attempt < COLLECT_ATTEMPTS; attempt++, usleep(COLLECT_PAUSE_US)) {
        AUTO(close) int lock = -1;
        AUTO(error_free) struct error *error =
            file_lock(blobs->root, BLOBS_LOCK, LOCK_EX | LOCK_NB, &lock);
        if (error && error->kind == ERROR_DENIED)
            continue;
        TRY(TAKE(error) ?: remove_loose(blobs, digests));
        *has_more = digests->count == LOOSE_AT_ONCE;
        break;
    }
    return NULL;
}

static struct error *find_unused(const char *root, const string_list *used, string_list *unused)
{
    AUTO(free) char *top = mem_format("%s/blobs", root);
    AUTO(string_list_deinit) string_list folders = { 0 };
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(top, &folders));
    vec_each (folder, &folders)
        if (strlen(path_basename(*folder)) == 2)
            TRY(folder_list(*folder, &paths));
    vec_each (path, &paths) {
        const char *digest = path_basename(*path);
        if (!used->count ||
            !bsearch(&digest, used->at, used->count, sizeof digest, compare_strings))
            vec_push(unused, mem_strdup(digest));
    }
    return NULL;
}

static struct error *count_unused(const struct blobs *blobs, const string_list *used,
                                  struct unused_blobs *out)
{
    AUTO(string_list_deinit) string_list unused = { 0 };
    TRY(find_unused(blobs->root, used, &unused));
    out->orphans = (int64_t)unused.count;
    return NULL;
}

struct error *local_blobs_remove_unused(const char *root, const string_list *used)
{
    AUTO(string_list_deinit) string_list unused = { 0 };
    TRY(find_unused(root, used, &unused));
    vec_each (digest, &unused)
        TRY(remove_blob(root, *digest));
    return NULL;
}

const struct blobs_kind local_blobs = { put, open_blob, read_blob, collect, count_unused };
