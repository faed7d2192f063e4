#include "store/disk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum { FOLDERS = 256, DIGEST_LENGTH = 64, BLOCK_BYTES = 512, TOUCH_SECONDS = 60 };

void disk_cache_init(struct disk_cache *cache, const char *root, int64_t max_bytes)
{
    *cache = (struct disk_cache){ root, max_bytes, .mutex = PTHREAD_MUTEX_INITIALIZER };
}

char *disk_cache_path(const struct disk_cache *cache, const char *digest, const char *suffix)
{
    return mem_format("%s/cache/%.2s/%s.%s", cache->root, digest, digest, suffix);
}

// Mounts seldom keep the time of access, so this does.
int disk_cache_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && time(NULL) - status.st_atime > TOUCH_SECONDS)
        futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } });
    return fd;
}

/** Only files with names like ours, since the folder may have been given by mistake. */
static struct error *list_folders(const struct disk_cache *cache, unsigned first, unsigned count,
                                  string_list *paths)
{
    for (unsigned i = first; i < first + count; i++) {
        AUTO(free) char *folder = mem_format("%s/cache/%02x", cache->root, i % FOLDERS);
        AUTO(string_list_deinit) string_list all = { 0 };
        TRY(folder_list(folder, &all));
        vec_each (path, &all)
            if (strspn(path_basename(*path), "0123456789abcdef") == DIGEST_LENGTH)
                vec_push(paths, TAKE(*path));
    }
    return NULL;
}

static struct error *remove_file(const char *path)
{
    return unlink(path) < 0 && errno != ENOENT ? store_error("cannot remove %s", path) : NULL;
}

struct cached_file {
    const char *path;
    struct timespec used;
    int64_t bytes;
};

static int compare_use(const void *left, const void *right)
{
    const struct cached_file *a = left, *b = right;
    return COMPARE(a->used.tv_sec, b->used.tv_sec) ?: COMPARE(a->used.tv_nsec, b->used.tv_nsec);
}

/** Frees a tenth more than it must, so that the files are not counted at every addition. */
static struct error *make_room(struct disk_cache *cache, int64_t wanted_bytes)
{
    AUTO(string_list_deinit) string_list paths = { 0 };
    AUTO(vec_deinit) VEC(struct cached_file) files = { 0 };
    TRY(list_folders(cache, 0, FOLDERS, &paths));
    cache->bytes = 0;
    vec_each (path, &paths) {
        struct stat status;
        if (stat(*path, &status) < 0)
            continue;
        vec_push(&files,
                 (struct cached_file){ *path, status.st_atim, status.st_blocks * BLOCK_BYTES });
        cache->bytes += vec_last(&files).bytes;
    }
    vec_sort(&files, compare_use);
    vec_each (file, &files) {
        if (cache->bytes + wanted_bytes <= cache->max_bytes / 10 * 9)
            break;
        TRY(remove_file(file->path));
        cache->bytes -= file->bytes;
    }
    return NULL;
}

struct error *disk_cache_trim(struct disk_cache *cache)
{
    pthread_mutex_lock(&cache->mutex);
    struct error *error = cache->max_bytes ? make_room(cache, 0) : NULL;
    pthread_mutex_unlock(&cache->mutex);
    return error;
}

struct error *disk_cache_put(struct disk_cache *cache, struct temp_file *file, const char *path)
{
    struct stat status;
    if (!cache->max_bytes || fstat(file->fd, &status) < 0)
        return temp_file_rename(file, path);
    int64_t bytes = MAX(status.st_size, status.st_blocks * BLOCK_BYTES);
    pthread_mutex_lock(&cache->mutex);
    struct error *error = cache->bytes + bytes > cache->max_bytes ? make_room(cache, bytes) : NULL;
    if (!error && !(error = temp_file_rename(file, path)))
        cache->bytes += bytes;
    pthread_mutex_unlock(&cache->mutex);
    return error;
}

struct error *disk_cache_remove(const struct disk_cache *cache, const char *digest)
{
    AUTO(free) char *folder = mem_format("%s/cache/%.2s", cache->root, digest);
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(folder, &paths));
    vec_each (path, &paths)
        if (slice_starts_with(slice_of(path_basename(*path)), digest))
            TRY(remove_file(*path));
    return NULL;
}

struct error *disk_cache_next_digests(struct disk_cache *cache, string_list *digests)
{
    pthread_mutex_lock(&cache->mutex);
    unsigned first = cache->next_folder;
    cache->next_folder += FOLDERS / 16;
    pthread_mutex_unlock(&cache->mutex);
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(list_folders(cache, first, FOLDERS / 16, &paths));
    vec_each (path, &paths)
        vec_push(digests, mem_strndup(path_basename(*path), DIGEST_LENGTH));
    return NULL;
}
