#include "store/indexes.h"

#include <unistd.h>

#include "fireside/profile/index.h"
#include "store/s3/blobs.h"
#include "store/symbols.h"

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
    TRY(open_index_map_file(index, file));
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

static struct error *open_unnamed(const void *context, struct open_index *index)
{
    const struct index_request *request = context;
    error_free(open_index_map(index, disk_cache_open(request->path)));
    if (!index->profile && request->indexes->blobs->bucket)
        TRY(fetch(request, index));
    return index->profile ? NULL : rebuild(request, index);
}

struct error *indexes_get(const struct indexes *indexes, const struct content *content,
                          struct profile **out)
{
    AUTO(free) char *variant = index_variant(content);
    AUTO(free) char *path = disk_cache_path(indexes->blobs->cache, content->digest.text, variant);
    struct index_request request = {
        indexes, content, { content->digest.text, variant, PROFILE_INDEX_VERSION }, path
    };
    AUTO(profile_release) struct profile *profile = NULL;
    TRY(open_index_get(indexes->cache, path, open_unnamed, &request, &profile));
    TRY(symbols_apply(indexes, content, &profile));
    *out = TAKE(profile);
    return NULL;
}

static struct error *update_summary(const struct indexes *indexes, struct entry *entry)
{
    bool gains_names;
    TRY(symbols_would_help(indexes, entry->summary, &gains_names));
    if (!gains_names)
        return NULL;
    AUTO(profile_release) struct profile *named = NULL;
    json_t *summary = NULL;
    TRY(indexes_get(indexes, &entry->content, &named));
    TRY(catalogue_find_summary(indexes->blobs->catalogue, &entry->content, &summary));
    if (summary) {
        json_decref(entry->summary);
        entry->summary = summary;
    }
    return NULL;
}

// The upload has succeeded either way, and opening the profile tries again.
void indexes_update_summary(const struct indexes *indexes, struct entry *entry)
{
    error_free(update_summary(indexes, entry));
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
