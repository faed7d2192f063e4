#include "store/indexes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "fireside/profile/index.h"

struct open_index {
    struct profile *profile;
    int fd;
    struct stat file; // As it was when it was mapped.
};

struct index_request {
    const struct indexes *indexes;
    const struct content *content;
    const char *path;
};

static char *index_folder(const struct indexes *indexes, const char *digest)
{
    return mem_format("%s/cache/%.2s", indexes->blobs->root, digest);
}

static char *index_path(const struct indexes *indexes, const struct content *content)
{
    AUTO(free) char *folder = index_folder(indexes, content->digest.text);
    return mem_format("%s/%s%s%s.index", folder, content->digest.text, *content->format ? "." : "",
                      content->format);
}

static struct error *map_index(const char *path, struct open_index *index)
{
    close_auto(&index->fd);
    index->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (index->fd < 0 || fstat(index->fd, &index->file) < 0)
        return store_error("cannot open the profile's index");
    return error_as_system(index_open(index->fd, &index->profile));
}

static struct error *rebuild(const struct indexes *indexes, const struct content *content)
{
    AUTO(close) int blob = -1;
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    TRY(blobs_open(indexes->blobs, content->digest.text, &blob));
    job.is_stored = true;
    TRY(import_job_start(indexes->pool, indexes->blobs->root, blob, content->format,
                         (struct import_watcher){ 0 }, &job));
    TRY(blobs_verify(indexes->blobs, content->digest.text));
    TRY(import_job_wait(&job, (struct import_watcher){ 0 }));
    return indexes_put(indexes, content, &job);
}

/** Requests that are reading the profile keep it until they end. */
static void close_index(void *value)
{
    AUTO(free) struct open_index *index = value;
    if (index->profile) {
        AUTO(free) char *address = mem_format("%p ", (void *)index->profile);
        cache_forget(index->profile->cache, address);
    }
    profile_release(index->profile);
    close_auto(&index->fd);
}
DEFINE_AUTO(struct open_index, close_index)

static struct error *open_index(const void *context, void **value, size_t *bytes)
{
    const struct index_request *request = context;
    AUTO(close_index) struct open_index *index = NEW(struct open_index);
    index->fd = -1;
    AUTO(error_free) struct error *unusable = map_index(request->path, index);
    if (unusable) {
        TRY(rebuild(request->indexes, request->content));
        TRY(map_index(request->path, index));
    }
    index->profile->cache = request->indexes->cache;
    *bytes = index->profile->mapping_bytes;
    *value = TAKE(index);
    return NULL;
}

static void *retain_profile(void *index)
{
    return profile_retain(((struct open_index *)index)->profile);
}

// Reading a mapping whose file was cut short would raise SIGBUS.
static bool was_overwritten(const void *value)
{
    const struct open_index *index = value;
    struct stat now;
    return fstat(index->fd, &now) < 0 || file_changed(&index->file, &now);
}

struct error *indexes_get(const struct indexes *indexes, const struct content *content,
                          struct profile **out)
{
    static const struct cache_kind kind = { open_index, retain_profile, close_index,
                                            was_overwritten };
    AUTO(free) char *path = index_path(indexes, content);
    return cache_get(indexes->cache, &kind, path, &(struct index_request){ indexes, content, path },
                     out);
}

// An index is not synced: its checksum finds one that a loss of power left incomplete.
struct error *indexes_put(const struct indexes *indexes, const struct content *content,
                          struct import_job *job)
{
    AUTO(free) char *path = index_path(indexes, content);
    return temp_file_rename(&job->index, path);
}

struct error *indexes_remove(const struct indexes *indexes, const char *digest)
{
    AUTO(free) char *folder = index_folder(indexes, digest);
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(folder, &paths));
    cache_forget(indexes->cache, digest);
    vec_each (path, &paths)
        if (slice_starts_with(slice_of(path_basename(*path)), digest) && unlink(*path) < 0 &&
            errno != ENOENT)
            return store_error("cannot remove %s", *path);
    return NULL;
}
