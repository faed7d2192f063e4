#include "store/store.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "analysis/selection.h"
#include "fireside/base/units.h"
#include "store/naming.h"

enum {
    TRASH_MS = 15 * 60 * 1000,
    // Uploads stop short of a full disk, so that the catalogue can still record a deletion.
    HEADROOM_BYTES = 512 << 10,
    OVERLAP_BYTES = 16 << 20, // A smaller file is copied before it is imported.
    COLLECT_ATTEMPTS = 25,
    COLLECT_PAUSE_US = 10000,
};

void store_options_deinit(struct store_options *options)
{
    free(options->root);
    string_list_deinit(&options->imports.flags);
}

static struct error *open_catalogue(const char *root, struct catalogue **out)
{
    AUTO(free) char *path = mem_format("%s/" STORE_CATALOGUE, root);
    AUTO(free) char *blobs = mem_format("%s/blobs", root);
    AUTO(free) char *mark = mem_format("%s/" STORE_BACKUP_MARK, root);
    TRY(folder_create(root));
    // Two processes that both create the store would race to switch its journal.
    AUTO(close) int turn = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(turn, LOCK_EX);
    struct stat status;
    if (access(blobs, F_OK) == 0 && (stat(path, &status) < 0 || !status.st_size))
        return error_new(ERROR_SYSTEM, "it has blobs/ but no " STORE_CATALOGUE
                                       "; restore a backup, or choose another folder with --dir");
    TRY(catalogue_open(path, CATALOGUE_UPGRADE, out));
    unlink(mark);
    return folder_sync_parent(path);
}

struct error *store_open(const struct store_options *options, struct store **out)
{
    signal(SIGXFSZ, SIG_IGN); // A limit on file size is then an error, as a full disk is.
    AUTO(catalogue_close) struct catalogue *catalogue = NULL;
    TRY(error_wrap(open_catalogue(options->root, &catalogue), "the store at %s", options->root));
    struct store *store = NEW(struct store);
    *store = (struct store){ options, { options->root }, TAKE(catalogue), .indexes = NULL };
    import_pool_init(&store->imports, &options->imports);
    store->indexes = indexes_create(&store->blobs, &store->imports, options->cache_bytes / 2);
    selection_cache_set_budget((uint64_t)options->cache_bytes / 2);
    *out = store;
    return NULL;
}

void store_close(struct store *store)
{
    indexes_destroy(store->indexes);
    catalogue_close(store->catalogue);
    free(store);
}

struct error *arrival_check(const struct arrival *arrival)
{
    // The format becomes part of a file's name. The child knows which ones exist.
    const char *format = arrival->format ? arrival->format : "";
    size_t length = strspn(format, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (format[length] || length >= sizeof(((struct content *)NULL)->format))
        return error_new(ERROR_USAGE, "'%s' is not the name of a format", format);
    return arrival->name ? name_check(arrival->name) : NULL;
}

struct error *store_check_space(const struct store *store, int64_t bytes)
{
    struct statvfs disk;
    if (statvfs(store->options->root, &disk) < 0 || !disk.f_blocks)
        return NULL;
    double free_bytes = (double)(geteuid() ? disk.f_bavail : disk.f_bfree) * (double)disk.f_frsize;
    if (free_bytes >= (double)bytes + HEADROOM_BYTES)
        return NULL;
    return error_new(ERROR_NO_SPACE,
                     "not enough space is left on the store's disk; delete profiles or free some");
}

/** Removes the loose blobs. While an upload or a backup holds them, it leaves them for later. */
static struct error *collect_garbage(struct store *store)
{
    for (int attempt = 0; attempt < COLLECT_ATTEMPTS; attempt++, usleep(COLLECT_PAUSE_US)) {
        AUTO(close) int lock = -1;
        AUTO(error_free)
        struct error *error =
            file_lock(store->options->root, STORE_BLOBS_LOCK, LOCK_EX | LOCK_NB, &lock);
        if (error && error->kind == ERROR_DENIED)
            continue;
        TRY(TAKE(error));
        AUTO(string_list_deinit) string_list loose = { 0 };
        TRY(catalogue_loose(store->catalogue, &loose));
        vec_each (digest, &loose) {
            TRY(indexes_remove(store->indexes, *digest));
            TRY(blobs_remove(&store->blobs, *digest));
        }
        return loose.count ? catalogue_forget_loose(store->catalogue) : NULL;
    }
    return NULL;
}

/** Sets the entry's summary if its content is in the store already, and sound. */
static struct error *find_stored(struct store *store, struct entry *entry)
{
    TRY(catalogue_find_summary(store->catalogue, &entry->content, &entry->summary));
    AUTO(error_free)
    struct error *damage =
        entry->summary ? blobs_verify(&store->blobs, entry->content.digest.text) : NULL;
    if (damage)
        json_decref(TAKE(entry->summary));
    return NULL;
}

static struct error *add_entry(struct store *store, const struct arrival *arrival,
                               struct entry *entry, bool *is_new)
{
    entry->name = arrival->name ? mem_strdup(arrival->name) : name_from_summary(entry->summary);
    entry->labels = labels_with_summary(arrival->labels, entry->summary);
    return catalogue_add(store->catalogue, entry, is_new);
}

static struct error *finish_import(struct store *store, struct blob_writer *bytes,
                                   const struct arrival *arrival, struct import_job *job,
                                   struct entry *entry)
{
    if (!job->pid) {
        AUTO(close) int fd = -1;
        TRY(blob_writer_open(bytes, &fd));
        TRY(import_job_start(&store->imports, store->options->root, fd, entry->content.format,
                             job));
    }
    TRY(blob_writer_sync(bytes));
    TRY(import_job_wait(job, arrival->watcher, &entry->summary));
    return store_check_space(store, 0);
}

/** `job` may have been started on the same bytes already. */
static struct error *add(struct store *store, struct blob_writer *bytes,
                         const struct arrival *arrival, struct import_job *job, struct entry *entry,
                         bool *is_new)
{
    entry->content.digest = blob_writer_seal(bytes, &entry->size);
    snprintf(entry->content.format, sizeof entry->content.format, "%s",
             arrival->format ? arrival->format : "");
    AUTO(close) int lock = -1;
    TRY(file_lock(store->options->root, STORE_BLOBS_LOCK, LOCK_SH, &lock));
    TRY(find_stored(store, entry));
    if (!entry->summary) {
        flock(lock, LOCK_UN);
        TRY(finish_import(store, bytes, arrival, job, entry));
        if (TEMP_FAILURE_RETRY(flock(lock, LOCK_SH)) < 0)
            return store_error("cannot lock the store");
        TRY(catalogue_mark_loose(store->catalogue, entry->content.digest.text));
        TRY(blob_writer_commit(bytes));
        TRY(indexes_put(store->indexes, &entry->content, job));
    }
    return add_entry(store, arrival, entry, is_new);
}

struct error *store_add(struct store *store, struct blob_writer *bytes,
                        const struct arrival *arrival, struct entry *out, bool *is_new)
{
    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    return add(store, bytes, arrival, &job, out, is_new);
}

struct error *store_add_file(struct store *store, int fd, const struct arrival *arrival,
                             struct entry *out)
{
    struct stat before, after;
    off_t start = lseek(fd, 0, SEEK_CUR);
    if (start < 0 || fstat(fd, &before) < 0)
        return error_from_errno("cannot read it");
    TRY(arrival_check(arrival));
    TRY(store_check_space(store, before.st_size - start));

    AUTO(import_job_deinit) struct import_job job = IMPORT_JOB_NONE;
    AUTO(blob_writer_destroy) struct blob_writer *bytes = NULL;
    if (before.st_size >= OVERLAP_BYTES)
        TRY(import_job_start(&store->imports, store->options->root, fd,
                             arrival->format ? arrival->format : "", &job));
    TRY(blob_writer_create(&store->blobs, &bytes));
    TRY(blob_writer_append_file(bytes, fd, start));
    // The index must be of the bytes that were copied, and a recording may still be growing.
    if (fstat(fd, &after) < 0 || file_changed(&before, &after))
        import_job_deinit(&job);
    bool is_new;
    return add(store, bytes, arrival, &job, out, &is_new);
}

struct error *store_remove(struct store *store, const char *id)
{
    TRY(catalogue_remove(store->catalogue, id));
    // The profile is gone either way; store_tidy tries again, and reports what fails.
    error_free(collect_garbage(store));
    return NULL;
}

struct error *store_tidy(struct store *store, int64_t *expired_count)
{
    int64_t now_ms = catalogue_now_ms(), keep_ns = store->options->keep_ns;
    TRY(drafts_sweep(store->options->root));
    TRY(catalogue_expire(store->catalogue, now_ms - TRASH_MS,
                         keep_ns ? now_ms - keep_ns / NS_PER_MS : 0, expired_count));
    return collect_garbage(store);
}
