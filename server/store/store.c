#include "store/store.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "store/local/blobs.h"
#include "store/naming.h"

enum {
    // Uploads stop short of a full disk, so that the catalogue can still record a deletion.
    HEADROOM_BYTES = 512 << 10,
    OVERLAP_BYTES = 16 << 20, // A smaller file is copied before it is imported.
};
static const int64_t CLEAN_UP_NS = 2 * NS_PER_SECOND;

void store_options_deinit(struct store_options *options)
{
    store_location_deinit(&options->location);
    string_list_deinit(&options->imports.flags);
}

struct error *store_open(const struct store_options *options, struct store **out)
{
    signal(SIGXFSZ, SIG_IGN); // A limit on file size is then an error, as a full disk is.
    AUTO(store_close) struct store *store = NEW(struct store);
    store->options = options;
    store->windows = WINDOW_QUEUE_EMPTY;
    store->cache = cache_create((size_t)options->cache_bytes);
    TRY(backend_open(&options->location, CATALOGUE_UPGRADE, &store->backend));
    store->blobs = store->backend.blobs;
    store->catalogue = store->blobs.catalogue;
    if (store->blobs.bucket) {
        store->backend.cache.max_bytes = options->disk_cache_bytes;
        TRY(folder_create(options->location.root));
        TRY(disk_cache_trim(&store->backend.cache));
    }
    import_pool_init(&store->imports, &options->imports);
    store->indexes = (struct indexes){ &store->blobs, &store->imports, store->cache };
    *out = TAKE(store);
    return NULL;
}

void store_close(struct store *store)
{
    cache_destroy(store->cache);
    backend_deinit(&store->backend);
    free(store);
}

struct error *entry_options_check(const struct entry_options *options)
{
    // The format becomes part of a file's name. The child knows which ones exist.
    const char *format = options->format ? options->format : "";
    size_t length = strspn(format, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (format[length] || length >= sizeof(((struct content *)NULL)->format))
        return error_new(ERROR_USAGE, "'%s' is not the name of a format", format);
    return options->name ? name_check(options->name) : NULL;
}

struct error *store_check_space(const struct store *store, int64_t bytes)
{
    struct statvfs disk;
    if (statvfs(store->blobs.root, &disk) < 0 || !disk.f_blocks)
        return NULL;
    double free_bytes = (double)(geteuid() ? disk.f_bavail : disk.f_bfree) * (double)disk.f_frsize;
    if (free_bytes >= (double)bytes + HEADROOM_BYTES)
        return NULL;
    return error_new(ERROR_NO_SPACE,
                     "not enough space is left on the store's disk; delete profiles or free some");
}

static struct error *add_entry(struct store *store, const struct entry_options *options,
                               const struct blob_hold *hold, struct entry *entry, bool *is_new)
{
    TRY(import_watcher_notify(options->watcher, -1, 0)); // The last moment to cancel.
    entry->name = options->name ? mem_strdup(options->name) : name_from_summary(entry->summary);
    entry->labels = labels_with_summary(options->labels, entry->summary);
    return catalogue_add(store->catalogue, entry, hold, is_new);
}

static struct error *start_import(struct store *store, int fd, const struct entry *entry,
                                  const struct entry_options *options, struct import_job *job)
{
    return import_job_start(&store->imports, store->blobs.root, fd, entry->content.format,
                            options->watcher, job);
}

static struct error *sync_while_importing(struct blob_writer *bytes, struct import_job *job,
                                          const struct entry_options *options)
{
    TRY(blob_writer_sync(bytes));
    return import_job_wait(job, options->watcher);
}

/** `job` may have imported the same bytes already. Storing known bytes again mends any damage. */
static struct error *add_written(struct store *store, struct blob_writer *bytes,
                                 const struct entry_options *options, struct import_job *job,
                                 struct entry *entry, bool *is_new)
{
    entry->content.digest = blob_writer_finish(bytes, &entry->size);
    if (!job->summary)
        TRY(catalogue_find_summary(store->catalogue, &entry->content, &entry->summary));
    if (!job->summary && !entry->summary) {
        AUTO(close) int fd = -1;
        TRY(blob_writer_open(bytes, &fd));
        TRY(start_import(store, fd, entry, options, job));
        TRY(sync_while_importing(bytes, job, options));
    }
    TRY(store_check_space(store, 0));
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    TRY(blob_writer_commit(bytes, &hold));
    if (job->summary) {
        entry->summary = json_incref(job->summary);
        TRY(indexes_put(&store->indexes, &entry->content, job, &hold));
    }
    TRY(add_entry(store, options, &hold, entry, is_new));
    blob_hold_deinit(&hold);
    indexes_update_summary(&store->indexes, entry);
    return NULL;
}

static struct error *begin_entry(const struct entry_options *options, struct entry *entry)
{
    snprintf(entry->content.format, sizeof entry->content.format, "%s",
             options->format ? options->format : "");
    return entry_options_check(options);
}

struct error *store_add(struct store *store, struct blob_writer *bytes,
                        const struct entry_options *options, struct entry *out, bool *is_new)
{
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    TRY(begin_entry(options, out));
    return add_written(store, bytes, options, &job, out, is_new);
}

/** People open the same file again and again, and its size says when that is worth finding out. */
static struct error *add_file_if_stored(struct store *store, int fd, off_t start,
                                        const struct entry_options *options, struct entry *entry)
{
    bool is_likely = false, is_new;
    if (!store->blobs.bucket)
        TRY(catalogue_has_size(store->catalogue, entry->size, &is_likely));
    if (!is_likely)
        return NULL;
    TRY(digest_of_file(fd, start, &entry->content.digest));
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    TRY(local_blobs_hold(store->blobs.root, &hold));
    AUTO(error_free) struct error *unsound =
        blobs_read(&store->blobs, entry->content.digest.text, NULL, NULL);
    if (!unsound)
        TRY(catalogue_find_summary(store->catalogue, &entry->content, &entry->summary));
    return entry->summary ? add_entry(store, options, &hold, entry, &is_new) : NULL;
}

struct error *store_add_file(struct store *store, int fd, const struct entry_options *options,
                             struct entry *out)
{
    struct stat before, after;
    off_t start = lseek(fd, 0, SEEK_CUR);
    if (start < 0 || fstat(fd, &before) < 0)
        return error_from_errno("cannot read it");
    out->size = before.st_size - start;
    TRY(begin_entry(options, out));
    TRY(add_file_if_stored(store, fd, start, options, out));
    if (out->summary)
        return NULL;

    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    AUTO(blob_writer_destroy) struct blob_writer *bytes = NULL;
    TRY(store_check_space(store, out->size));
    if (out->size >= OVERLAP_BYTES)
        TRY(start_import(store, fd, out, options, &job));
    TRY(blob_writer_create(&store->blobs, &bytes));
    TRY(blob_writer_append_file(bytes, fd, start));
    if (job.pid)
        TRY(sync_while_importing(bytes, &job, options));
    // The index must be of the bytes that were copied, and a recording may still be growing.
    if (fstat(fd, &after) < 0 || file_changed(&before, &after))
        import_job_deinit(&job);
    return add_written(store, bytes, options, &job, out, &(bool){ false });
}

static struct error *collect_garbage(struct store *store, bool *has_more)
{
    AUTO(string_list_deinit) string_list digests = { 0 };
    struct error *error = store->blobs.kind->collect(&store->blobs, &digests, has_more);
    vec_each (digest, &digests)
        cache_forget(store->cache, *digest);
    return error;
}

struct error *store_remove(struct store *store, const char *id)
{
    TRY(catalogue_remove(store->catalogue, id));
    // The profile is gone either way; store_clean_up tries again, and reports what fails.
    error_free(collect_garbage(store, &(bool){ false }));
    return NULL;
}

/** What another server has deleted does not stay on this one's disk. */
static struct error *sweep_disk_cache(struct store *store)
{
    AUTO(string_list_deinit) string_list cached = { 0 };
    AUTO(string_list_deinit) string_list unused = { 0 };
    TRY(disk_cache_next_digests(store->blobs.cache, &cached));
    if (cached.count)
        TRY(catalogue_find_unused(store->catalogue, &cached, &unused));
    vec_each (digest, &unused) {
        cache_forget(store->cache, *digest);
        TRY(disk_cache_remove(store->blobs.cache, *digest));
    }
    return NULL;
}

// It moves in steps, so that the sum of a range that reaches it can be kept for a while.
int64_t store_oldest_window(const struct store *store)
{
    int64_t keep = store->options->keep_ns / NS_PER_SECOND, now = catalogue_now_ms() / 1000;
    int64_t step = MIN(keep / 100 + 1, LEVELS[LEVEL_FINE].span);
    return store->options->keep_ns ? round_down(MAX(now - keep, 0), step) : 0;
}

struct error *store_clean_up_windows(struct store *store, bool *has_more)
{
    // A backup of a shared store holds nothing, and needs time to copy the blocks that it found.
    int64_t grace = store->blobs.bucket ? LEVELS[LEVEL_FINE].span : -1;
    *has_more = false;
    TRY(windows_expire(store->catalogue, store_oldest_window(store),
                       catalogue_now_ms() / 1000 - grace));
    return collect_garbage(store, has_more);
}

struct error *store_clean_up(struct store *store, int64_t *expired_count, bool *has_more)
{
    const struct store_options *options = store->options;
    int64_t now_ms = catalogue_now_ms(), deadline_ns = clock_now_ns() + CLEAN_UP_NS;
    TRY(temp_files_clean_up(store->blobs.root));
    if (store->blobs.bucket)
        TRY(sweep_disk_cache(store));
    do {
        bool has_more_garbage = false;
        TRY(catalogue_expire(store->catalogue, now_ms - options->trash_ns / NS_PER_MS,
                             options->keep_ns ? now_ms - options->keep_ns / NS_PER_MS : 0,
                             expired_count, has_more));
        TRY(store_clean_up_windows(store, &has_more_garbage));
        *has_more |= has_more_garbage;
    } while (*has_more && clock_now_ns() < deadline_ns);
    return NULL;
}
