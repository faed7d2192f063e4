#include "store/store.h"

#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "store/naming.h"

enum {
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
    AUTO(close) int lock = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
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
    *store = (struct store){ options,
                             { options->root },
                             TAKE(catalogue),
                             .cache = cache_create((size_t)options->cache_bytes) };
    import_pool_init(&store->imports, &options->imports);
    store->indexes = (struct indexes){ &store->blobs, &store->imports, store->cache };
    *out = store;
    return NULL;
}

void store_close(struct store *store)
{
    cache_destroy(store->cache);
    catalogue_close(store->catalogue);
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
        AUTO(error_free) struct error *error =
            file_lock(store->options->root, STORE_BLOBS_LOCK, LOCK_EX | LOCK_NB, &lock);
        if (error && error->kind == ERROR_DENIED)
            continue;
        TRY(TAKE(error));
        AUTO(string_list_deinit) string_list loose = { 0 };
        TRY(catalogue_loose(store->catalogue, &loose));
        vec_each (digest, &loose) {
            TRY(indexes_remove(&store->indexes, *digest));
            TRY(blobs_remove(&store->blobs, *digest));
        }
        return loose.count ? catalogue_forget_loose(store->catalogue) : NULL;
    }
    return NULL;
}

static struct error *add_entry(struct store *store, const struct entry_options *options,
                               struct entry *entry, bool *is_new)
{
    TRY(import_watcher_notify(options->watcher, -1, 0)); // The last moment to cancel.
    entry->name = options->name ? mem_strdup(options->name) : name_from_summary(entry->summary);
    entry->labels = labels_with_summary(options->labels, entry->summary);
    return catalogue_add(store->catalogue, entry, is_new);
}

/** Adds the entry, giving it a summary, only if its content is in the store already and sound. */
static struct error *add_if_stored(struct store *store, const struct entry_options *options,
                                   struct entry *entry, bool *is_new)
{
    AUTO(close) int lock = -1;
    AUTO(json_decref) json_t *summary = NULL;
    TRY(file_lock(store->options->root, STORE_BLOBS_LOCK, LOCK_SH, &lock));
    TRY(catalogue_find_summary(store->catalogue, &entry->content, &summary));
    if (!summary)
        return NULL;
    AUTO(error_free) struct error *damage = blobs_verify(&store->blobs, entry->content.digest.text);
    if (damage)
        return NULL;
    entry->summary = TAKE(summary);
    return add_entry(store, options, entry, is_new);
}

static struct error *start_import(struct store *store, int fd, const struct entry *entry,
                                  const struct entry_options *options, struct import_job *job)
{
    return import_job_start(&store->imports, store->options->root, fd, entry->content.format,
                            options->watcher, job);
}

static struct error *sync_while_importing(struct blob_writer *bytes, struct import_job *job,
                                          const struct entry_options *options)
{
    TRY(blob_writer_sync(bytes));
    return import_job_wait(job, options->watcher);
}

/** `job` may have imported the same bytes already. */
static struct error *add_written(struct store *store, struct blob_writer *bytes,
                                 const struct entry_options *options, struct import_job *job,
                                 struct entry *entry, bool *is_new)
{
    entry->content.digest = blob_writer_finish(bytes, &entry->size);
    TRY(add_if_stored(store, options, entry, is_new));
    if (entry->summary)
        return NULL;
    if (!job->summary) {
        AUTO(close) int fd = -1;
        TRY(blob_writer_open(bytes, &fd));
        TRY(start_import(store, fd, entry, options, job));
        TRY(sync_while_importing(bytes, job, options));
    }
    entry->summary = json_incref(job->summary);
    TRY(store_check_space(store, 0));

    // In this order, a crash at any step leaves a whole entry or only a loose blob.
    AUTO(close) int lock = -1;
    TRY(file_lock(store->options->root, STORE_BLOBS_LOCK, LOCK_SH, &lock));
    TRY(catalogue_mark_loose(store->catalogue, entry->content.digest.text));
    TRY(blob_writer_commit(bytes));
    TRY(indexes_put(&store->indexes, &entry->content, job));
    return add_entry(store, options, entry, is_new);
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
    bool is_likely, is_new;
    TRY(catalogue_has_size(store->catalogue, entry->size, &is_likely));
    if (!is_likely)
        return NULL;
    TRY(digest_of_file(fd, start, &entry->content.digest));
    return add_if_stored(store, options, entry, &is_new);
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

struct error *store_remove(struct store *store, const char *id)
{
    TRY(catalogue_remove(store->catalogue, id));
    // The profile is gone either way; store_clean_up tries again, and reports what fails.
    error_free(collect_garbage(store));
    return NULL;
}

struct error *store_clean_up(struct store *store, int64_t *expired_count)
{
    int64_t now_ms = catalogue_now_ms(), keep_ns = store->options->keep_ns;
    TRY(temp_files_clean_up(store->options->root));
    TRY(catalogue_expire(store->catalogue, now_ms - store->options->trash_ns / NS_PER_MS,
                         keep_ns ? now_ms - keep_ns / NS_PER_MS : 0, expired_count));
    return collect_garbage(store);
}
