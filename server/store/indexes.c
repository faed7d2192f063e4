#include "store/indexes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/diff/cache.h"
#include "analysis/selection.h"
#include "fireside/profile/index.h"

enum { MAX_OPEN_PROFILES = 256 };

struct open_index {
    char *path;
    struct profile *profile; // Null while one thread opens it and the others wait.
    struct stat file;
    uint64_t last_use;
};

struct indexes {
    const struct blobs *blobs;
    struct import_pool *pool;
    int64_t max_mapped_bytes;

    pthread_mutex_t mutex;
    pthread_cond_t opened;
    VEC(struct open_index) open;
    uint64_t uses;
};

struct indexes *indexes_create(const struct blobs *blobs, struct import_pool *pool,
                               int64_t max_mapped_bytes)
{
    struct indexes *indexes = NEW(struct indexes);
    *indexes = (struct indexes){
        .blobs = blobs,
        .pool = pool,
        .max_mapped_bytes = max_mapped_bytes,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .opened = PTHREAD_COND_INITIALIZER,
    };
    return indexes;
}

/** Requests that are reading the profile keep it until they end. */
static void close_index(struct indexes *indexes, struct open_index *index)
{
    if (index->profile) {
        selection_cache_forget(index->profile);
        comparison_cache_forget(index->profile);
    }
    profile_release(index->profile);
    free(index->path);
    *index = vec_pop(&indexes->open);
}

void indexes_destroy(struct indexes *indexes)
{
    while (indexes->open.count)
        close_index(indexes, indexes->open.at);
    vec_deinit(&indexes->open);
    free(indexes);
}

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

static struct open_index *find_open(const struct indexes *indexes, const char *path)
{
    vec_each (index, &indexes->open)
        if (strcmp(index->path, path) == 0)
            return index;
    return NULL;
}

/** The newest stays even if it alone is over the budget. */
static void close_least_used(struct indexes *indexes)
{
    for (;;) {
        struct open_index *oldest = NULL;
        int64_t mapped_bytes = 0;
        vec_each (index, &indexes->open) {
            mapped_bytes += index->file.st_size;
            if (index->profile && index->last_use < (oldest ? oldest->last_use : indexes->uses))
                oldest = index;
        }
        if (!oldest ||
            (mapped_bytes <= indexes->max_mapped_bytes && indexes->open.count <= MAX_OPEN_PROFILES))
            return;
        close_index(indexes, oldest);
    }
}

static struct error *map_index(const char *path, struct stat *file, struct profile **out)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, file) < 0)
        return store_error("cannot open the profile's index");
    return store_blame(index_open(fd, out));
}

static struct error *rebuild(struct indexes *indexes, const struct content *content)
{
    AUTO(close) int blob = -1;
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    TRY(blobs_open(indexes->blobs, content->digest.text, &blob));
    TRY(import_job_start(indexes->pool, indexes->blobs->root, blob, content->format, &job));
    TRY(blobs_verify(indexes->blobs, content->digest.text));
    TRY(import_job_wait(&job, (struct import_watcher){ 0 }));
    return indexes_put(indexes, content, &job);
}

static struct error *map_or_rebuild(struct indexes *indexes, const struct content *content,
                                    const char *path, struct stat *file, struct profile **out)
{
    AUTO(error_free) struct error *unusable = map_index(path, file, out);
    if (!unusable)
        return NULL;
    TRY(rebuild(indexes, content));
    return map_index(path, file, out);
}

/** The profile if it is open. If not, the caller must open it and call finish_opening. */
static struct profile *use_or_claim(struct indexes *indexes, const char *path)
{
    struct stat file = { 0 };
    stat(path, &file);
    pthread_mutex_lock(&indexes->mutex);
    struct open_index *index;
    for (; (index = find_open(indexes, path)) && !index->profile; file.st_ino = 0)
        pthread_cond_wait(&indexes->opened, &indexes->mutex);
    // Reading a mapping whose file was cut short would raise SIGBUS.
    if (index && index->file.st_ino == file.st_ino && file_changed(&index->file, &file))
        close_index(indexes, TAKE(index));
    struct profile *profile = index ? profile_retain(index->profile) : NULL;
    if (index)
        index->last_use = ++indexes->uses;
    else
        vec_push(&indexes->open, (struct open_index){ .path = mem_strdup(path) });
    pthread_mutex_unlock(&indexes->mutex);
    return profile;
}

static void finish_opening(struct indexes *indexes, const char *path, const struct stat *file,
                           const struct profile *profile)
{
    pthread_mutex_lock(&indexes->mutex);
    struct open_index *index = find_open(indexes, path);
    if (profile) {
        *index =
            (struct open_index){ index->path, profile_retain(profile), *file, ++indexes->uses };
        close_least_used(indexes);
    } else {
        close_index(indexes, index);
    }
    pthread_cond_broadcast(&indexes->opened);
    pthread_mutex_unlock(&indexes->mutex);
}

struct error *indexes_get(struct indexes *indexes, const struct content *content,
                          struct profile **out)
{
    AUTO(free) char *path = index_path(indexes, content);
    if ((*out = use_or_claim(indexes, path)))
        return NULL;
    struct stat file;
    struct error *error = map_or_rebuild(indexes, content, path, &file, out);
    finish_opening(indexes, path, &file, *out);
    return error;
}

// An index is not synced: its checksum finds one that a loss of power left incomplete.
struct error *indexes_put(struct indexes *indexes, const struct content *content,
                          struct import_job *job)
{
    AUTO(free) char *path = index_path(indexes, content);
    return draft_publish(&job->index, path);
}

struct error *indexes_remove(struct indexes *indexes, const char *digest)
{
    AUTO(free) char *folder = index_folder(indexes, digest);
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(folder, &paths));
    vec_each (path, &paths) {
        if (!slice_starts_with(slice_of(path_basename(*path)), digest))
            continue;
        pthread_mutex_lock(&indexes->mutex);
        struct open_index *index = find_open(indexes, *path);
        if (index && index->profile)
            close_index(indexes, index);
        pthread_mutex_unlock(&indexes->mutex);
        if (unlink(*path) < 0 && errno != ENOENT)
            return store_error("cannot remove %s", *path);
    }
    return NULL;
}
