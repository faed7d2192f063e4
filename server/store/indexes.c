#include "store/indexes.h"

#include <unistd.h>

#include "fireside/profile/index.h"
#include "store/s3/blobs.h"

struct open_index {
    struct profile *profile;
    int fd;
    struct stat file; // As it was when it was mapped.
};

struct index_request {
    const struct indexes *indexes;
    const struct content *content;
    struct blob_name name;
    const char *path;
};

/** What tells an index from the others of its blob, in the cache and in the bucket. */
static char *index_variant(const struct content *content)
{
    return mem_format("%s%sindex", content->format, *content->format ? "." : "");
}

/** Takes the descriptor. */
static struct error *map_index(int fd, struct open_index *index)
{
    close_auto(&index->fd);
    index->fd = fd;
    if (fd < 0 || fstat(fd, &index->file) < 0)
        return store_error("cannot open the profile's index");
    return error_as_system(index_open(fd, &index->profile));
}

// An index is not synced: its checksum finds one that a loss of power left incomplete.
static struct error *keep(const struct blobs *blobs, const struct blob_name *name,
                          struct temp_file *file)
{
    AUTO(free) char *path = disk_cache_path(blobs->cache, name->digest, name->variant);
    return disk_cache_put(blobs->cache, file, path);
}

/** It is opened first, since the cache may drop it at once. */
static struct error *map_and_keep(const struct index_request *request, struct temp_file *file,
                                  struct open_index *index)
{
    int fd = -1;
    TRY(temp_file_open(file, &fd));
    TRY(map_index(fd, index));
    return keep(request->indexes->blobs, &request->name, file);
}

/** Leaves the index without a profile if the bucket has none that this build can read. */
static struct error *fetch(const struct index_request *request, struct open_index *index)
{
    const struct blobs *blobs = request->indexes->blobs;
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    TRY(temp_file_create(blobs->root, &file));
    AUTO(error_free) struct error *error =
        bucket_blobs_read(blobs, &request->name, temp_file_append, &file);
    if (error)
        return error->kind == ERROR_NOT_FOUND ? NULL : TAKE(error);
    error = map_and_keep(request, &file, index);
    return index->profile ? TAKE(error) : NULL;
}

static struct error *rebuild(const struct index_request *request, struct open_index *index)
{
    const struct blobs *blobs = request->indexes->blobs;
    const struct content *content = request->content;
    AUTO(close) int blob = -1;
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    TRY(blobs_open(blobs, content->digest.text, &blob));
    job.is_stored = true;
    TRY(import_job_start(request->indexes->pool, blobs->root, blob, content->format,
                         (struct import_watcher){ 0 }, &job));
    TRY(blobs_verify_open(blob, content->digest.text));
    TRY(import_job_wait(&job, (struct import_watcher){ 0 }));
    TRY(map_and_keep(request, &job.index, index));
    // The profile opens without these. A later release may read it better than the library says.
    error_free(catalogue_set_summary(blobs->catalogue, content, job.summary));
    if (blobs->bucket)
        error_free(bucket_blobs_share(blobs, &request->name, index->fd));
    return NULL;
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
    error_free(map_index(disk_cache_open(request->path), index));
    if (!index->profile && request->indexes->blobs->bucket)
        TRY(fetch(request, index));
    if (!index->profile)
        TRY(rebuild(request, index));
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
    AUTO(free) char *variant = index_variant(content);
    AUTO(free) char *path = disk_cache_path(indexes->blobs->cache, content->digest.text, variant);
    struct index_request request = {
        indexes, content, { content->digest.text, variant, PROFILE_INDEX_VERSION }, path
    };
    return cache_get(indexes->cache, &kind, path, &request, out);
}

/** One that is too large for a bucket is made again by each server that needs it. */
static struct error *send_index(const struct blobs *blobs, const struct blob_name *name, int fd,
                                struct blob_hold *hold)
{
    AUTO(error_free) struct error *error = bucket_blobs_put(blobs, name, fd, hold);
    return error && error->kind != ERROR_LIMIT ? TAKE(error) : NULL;
}

struct error *indexes_put(const struct indexes *indexes, const struct content *content,
                          struct import_job *job, struct blob_hold *hold)
{
    AUTO(free) char *variant = index_variant(content);
    struct blob_name name = { content->digest.text, variant, PROFILE_INDEX_VERSION };
    if (indexes->blobs->bucket)
        TRY(send_index(indexes->blobs, &name, job->index.fd, hold));
    return keep(indexes->blobs, &name, &job->index);
}

struct error *indexes_send_cached(const struct disk_cache *cache, const struct blobs *to,
                                  const char *digest, struct blob_hold *hold)
{
    AUTO(free) char *variant = index_variant(&(struct content){ 0 });
    AUTO(free) char *path = disk_cache_path(cache, digest, variant);
    AUTO(close) int fd = disk_cache_open(path);
    AUTO(profile_release) struct profile *profile = NULL;
    if (fd >= 0)
        error_free(index_open(fd, &profile));
    struct blob_name name = { digest, variant, PROFILE_INDEX_VERSION };
    return profile ? send_index(to, &name, fd, hold) : NULL;
}
