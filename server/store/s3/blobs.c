#include "store/s3/blobs.h"

#include <inttypes.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "store/catalogue.h"
#include "store/catalogue/objects.h"
#include "store/disk_cache.h"
#include "store/s3/bucket.h"

#define BLOBS_FOLDER "blobs"
#define DERIVED_FOLDER "derived"

enum { KEY_RANDOM_BYTES = 8, COLLECTED_AT_ONCE = 16, LISTED_AT_ONCE = 1000, DOWNLOAD_LOCKS = 256 };
static const int64_t RENEW_EVERY_NS = OBJECT_LEASE_SECONDS * NS_PER_SECOND / 4;

struct error *bucket_blobs_attach(const struct blobs *blobs, bool may_move, char **id)
{
    AUTO(free) char *cursor = NULL;
    AUTO(free) char *last_url = NULL;
    AUTO(string_list_deinit) string_list keys = { 0 };
    AUTO(string_list_deinit) string_list sample = { 0 };
    const char *url = bucket_url(blobs->bucket);
    TRY(bucket_list(blobs->bucket, BLOBS_FOLDER, 1, &cursor, &keys));
    TRY(objects_describe(blobs->catalogue, id, &last_url, &sample));
    if (strcmp(url, last_url) == 0)
        return NULL;
    bool found = !sample.count;
    vec_each (key, &sample)
        if (!found)
            TRY(bucket_has(blobs->bucket, *key, &found));
    if (!found)
        return error_new(ERROR_USAGE,
                         "this database's files are in %s, and %s lacks them; name that bucket, or "
                         "copy it whole first",
                         last_url, url);
    return may_move ? objects_set_bucket(blobs->catalogue, url) : NULL;
}

struct lease {
    struct catalogue *catalogue;
    const string_list *keys;
    int64_t renewed_ns;
};

static struct error *renew_lease(void *context)
{
    struct lease *lease = context;
    if (clock_now_ns() - lease->renewed_ns < RENEW_EVERY_NS)
        return NULL;
    lease->renewed_ns = clock_now_ns();
    return objects_renew(lease->catalogue, lease->keys);
}

// After a failure the store may yet finish the PUT, so the key is left until its lease runs out.
struct error *bucket_blobs_put(const struct blobs *blobs, const struct blob_name *name, int fd,
                               struct blob_hold *hold)
{
    char random[2 * KEY_RANDOM_BYTES + 1];
    struct digest derived;
    TRY(hex_random(KEY_RANDOM_BYTES, random));
    if (*name->variant)
        TRY(digest_of_file(fd, 0, &derived));
    AUTO(free) char *key = *name->variant
                               ? mem_format(DERIVED_FOLDER "/%s.%s.%" PRId64 ".%s", name->digest,
                                            name->variant, name->version, random)
                               : mem_format(BLOBS_FOLDER "/%s.%s", name->digest, random);
    struct lease lease = { blobs->catalogue, &hold->keys, clock_now_ns() };
    TRY(objects_reserve(blobs->catalogue, bucket_url(blobs->bucket), name, key));
    vec_push(&hold->keys, mem_strdup(key));
    struct error *error =
        bucket_put(blobs->bucket, key,
                   &(struct bucket_upload){ fd, *name->variant ? derived.text : name->digest,
                                            renew_lease, &lease });
    if (error)
        free(vec_pop(&hold->keys));
    return error;
}

struct error *bucket_blobs_share(const struct blobs *blobs, const struct blob_name *name, int fd)
{
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    TRY(bucket_blobs_put(blobs, name, fd, &hold));
    return objects_claim_derived(blobs->catalogue, name->digest, &hold.keys);
}

// The key that was looked up may be replaced, and deleted, before it is fetched.
struct error *bucket_blobs_read(const struct blobs *blobs, const struct blob_name *name,
                                chunk_callback *take, void *context)
{
    AUTO(free) char *missing = mem_strdup("");
    for (;;) {
        AUTO(free) char *key = NULL;
        bool is_used;
        TRY(objects_find(blobs->catalogue, name, &key, &is_used));
        if (!is_used)
            return error_new(ERROR_NOT_FOUND, "the profile has just been deleted");
        if (!key || strcmp(key, missing) == 0)
            return error_new(*name->variant ? ERROR_NOT_FOUND : ERROR_SYSTEM,
                             "the stored file %s is missing from the bucket", key ?: name->digest);
        AUTO(error_free) struct error *error = bucket_get(blobs->bucket, key, take, context);
        if (!error || error->kind != ERROR_NOT_FOUND)
            return TAKE(error);
        free(missing);
        missing = TAKE(key);
    }
}

static struct error *put(const struct blobs *blobs, const char *digest, struct temp_file *file,
                         struct blob_hold *hold)
{
    return bucket_blobs_put(blobs, &(struct blob_name){ digest, "", 0 }, file->fd, hold);
}

static struct error *read_blob(const struct blobs *blobs, const char *digest, chunk_callback *take,
                               void *context)
{
    return bucket_blobs_read(blobs, &(struct blob_name){ digest, "", 0 }, take, context);
}

static struct error *open_or_download(const struct blobs *blobs, const char *digest, int *fd)
{
    AUTO(free) char *path = disk_cache_path(blobs->cache, digest, "blob");
    if ((*fd = disk_cache_open(path)) >= 0)
        return NULL;
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    TRY(temp_file_create(blobs->root, &file));
    TRY(blobs_read(blobs, digest, temp_file_append, &file));
    TRY(temp_file_sync(&file));
    TRY(temp_file_open(&file, fd));
    return disk_cache_put(blobs->cache, &file, path);
}

/** Those who want the same blob at once wait for the first to download it. */
static struct error *open_blob(const struct blobs *blobs, const char *digest, int *fd)
{
    enum { WAIT_SECONDS = 30 };
    static pthread_mutex_t locks[DOWNLOAD_LOCKS] = { [0 ... DOWNLOAD_LOCKS - 1] =
                                                         PTHREAD_MUTEX_INITIALIZER };
    uint64_t folder = 0;
    slice_take_hex(&(struct slice){ digest, 2 }, &folder);
    pthread_mutex_t *lock = &locks[folder % DOWNLOAD_LOCKS];
    if (pthread_mutex_timedlock(lock, &(struct timespec){ time(NULL) + WAIT_SECONDS, 0 }))
        return error_new(ERROR_UNAVAILABLE,
                         "a file is still on its way from the bucket; try again");
    struct error *error = open_or_download(blobs, digest, fd);
    pthread_mutex_unlock(lock);
    return error;
}

static struct error *collect(const struct blobs *blobs, string_list *digests, bool *has_more)
{
    AUTO(string_list_deinit) string_list keys = { 0 };
    AUTO(string_list_deinit) string_list owners = { 0 };
    TRY(objects_find_dead(blobs->catalogue, COLLECTED_AT_ONCE, &keys, &owners));
    *has_more = keys.count == COLLECTED_AT_ONCE;
    if (!keys.count)
        return NULL;
    // A key also dies when it is replaced, and its digest's cached files are then still good.
    TRY(catalogue_find_unused(blobs->catalogue, &owners, digests));
    vec_each (digest, digests)
        TRY(disk_cache_remove(blobs->cache, *digest));
    vec_each (key, &keys)
        TRY(bucket_delete(blobs->bucket, *key));
    return objects_forget(blobs->catalogue, &keys);
}

/** A key that was listed may have been deleted, and forgotten, before its row was looked for. */
static struct error *count_orphans(const struct blobs *blobs, const char *folder, int64_t *count)
{
    AUTO(free) char *cursor = NULL;
    do {
        AUTO(string_list_deinit) string_list keys = { 0 };
        AUTO(string_list_deinit) string_list unknown = { 0 };
        TRY(bucket_list(blobs->bucket, folder, LISTED_AT_ONCE, &cursor, &keys));
        TRY(objects_find_unknown(blobs->catalogue, &keys, &unknown));
        vec_each (key, &unknown) {
            bool is_there = true;
            if (bucket_key_is_plain(*key))
                TRY(bucket_has(blobs->bucket, *key, &is_there));
            *count += is_there;
        }
    } while (cursor);
    return NULL;
}

static struct error *count_unused(const struct blobs *blobs,
                                  __attribute__((unused)) const string_list *used,
                                  struct unused_blobs *out)
{
    TRY(objects_count_unused(blobs->catalogue, &out->pending, &out->orphans));
    TRY(count_orphans(blobs, BLOBS_FOLDER, &out->orphans));
    return count_orphans(blobs, DERIVED_FOLDER, &out->orphans);
}

const struct blobs_kind bucket_blobs = { put, open_blob, read_blob, collect, count_unused };
