#include "store/maintenance.h"

#include <sys/file.h>
#include <unistd.h>

#include "fireside/base/sink.h"
#include "fireside/base/units.h"
#include "store/indexes.h"
#include "store/local/blobs.h"
#include "store/s3/blobs.h"

/**
 * A store that is only read. No blob is removed from a local one meanwhile; a shared one says that
 * a blob is ERROR_NOT_FOUND if its profiles have been deleted.
 */
struct source {
    struct backend backend;
    struct blob_hold hold;
    string_list digests;
    struct maintenance_watcher watcher;
    struct maintenance_counts *counts;
};

static struct source source_none(struct maintenance_watcher watcher,
                                 struct maintenance_counts *counts)
{
    return (struct source){ .hold = BLOB_HOLD_NONE, .watcher = watcher, .counts = counts };
}

static void source_deinit(struct source *source)
{
    backend_deinit(&source->backend);
    blob_hold_deinit(&source->hold);
    string_list_deinit(&source->digests);
}
DEFINE_AUTO_IN_PLACE(struct source, source_deinit)

char *maintenance_describe_contents(const struct maintenance_counts *counts)
{
    struct sink text = { 0 };
    sink_printf(&text, "%s profile%s", format_count(counts->profiles).text,
                counts->profiles == 1 ? "" : "s");
    if (counts->services)
        sink_printf(&text, " and the windows of %s service%s", format_count(counts->services).text,
                    counts->services == 1 ? "" : "s");
    return sink_take_string(&text);
}

static struct error *open_source(const struct store_location *location, struct source *out)
{
    TRY(backend_open(location, CATALOGUE_AS_IS, &out->backend));
    if (location->database)
        return NULL;
    TRY(error_wrap(catalogue_verify_file(out->backend.blobs.catalogue), "the store at %s",
                   location->root));
    return local_blobs_hold(location->root, &out->hold);
}

static struct error *read_digests(struct catalogue *catalogue, struct source *source)
{
    string_list_deinit(&source->digests);
    TRY(catalogue_digests(catalogue, &source->digests, &source->counts->profiles,
                          &source->counts->services));
    source->counts->files = (int64_t)source->digests.count;
    return NULL;
}

/** Takes the error of reading a blob. Damage is reported, and is no reason to stop. */
static struct error *report_damage(const struct source *source, const char *digest,
                                   struct error *error)
{
    if (error && error->kind == ERROR_UNAVAILABLE)
        return error;
    AUTO(error_free) struct error *damage = error;
    if (!damage || damage->kind == ERROR_NOT_FOUND)
        return NULL;
    AUTO(string_list_deinit) string_list users = { 0 };
    TRY(catalogue_users(source->backend.blobs.catalogue, digest, &users));
    source->counts->damaged_files++;
    vec_each (user, &users) {
        AUTO(free) char *sentence = mem_format("%s: %s", *user, damage->message);
        source->watcher.problem(sentence);
    }
    return NULL;
}

struct error *store_verify(const struct store_location *location,
                           struct maintenance_watcher watcher, struct maintenance_counts *out)
{
    AUTO(source_deinit) struct source source = source_none(watcher, out);
    const struct blobs *blobs = &source.backend.blobs;
    TRY(open_source(location, &source));
    TRY(read_digests(blobs->catalogue, &source));
    vec_sort(&source.digests, compare_strings);
    TRY(blobs->kind->count_unused(blobs, &source.digests, &out->unused));
    for (size_t i = 0; i < source.digests.count; i++) {
        const char *digest = source.digests.at[i];
        watcher.progress(i, source.digests.count);
        TRY(report_damage(&source, digest, blobs_read(blobs, digest, NULL, NULL)));
    }
    return NULL;
}

/** Locks the destination against another backup, once it is known to be fit to overwrite. */
static struct error *claim_destination(const char *root, const char *destination, int *lock)
{
    struct stat from, to;
    if (root && stat(root, &from) == 0 && stat(destination, &to) == 0 && from.st_dev == to.st_dev &&
        from.st_ino == to.st_ino)
        return error_new(ERROR_USAGE, "it is the store itself; choose a new folder");
    AUTO(free) char *mark = mem_format("%s/" STORE_BACKUP_MARK, destination);
    AUTO(string_list_deinit) string_list contents = { 0 };
    TRY(folder_create(destination));
    TRY(folder_list(destination, &contents));
    bool is_empty = !contents.count || (contents.count == 1 &&
                                        strcmp(path_basename(contents.at[0]), "lost+found") == 0);
    if (!is_empty && access(mark, F_OK) < 0)
        return error_new(ERROR_USAGE,
                         "it is neither empty nor an unused backup; choose a new folder");
    TRY(file_lock(destination, STORE_BACKUP_MARK, LOCK_EX, lock));
    return temp_files_clean_up(destination);
}

/** A copy that is being written. Its own failure is kept apart from that of the original. */
struct blob_copy {
    struct temp_file file;
    struct error *error;
};

static struct error *write_copy(void *context, struct slice bytes)
{
    struct blob_copy *copy = context;
    if (!copy->error)
        copy->error = temp_file_append(&copy->file, bytes);
    return NULL;
}

/** Sets `*unread` if the fault is the original's. */
static struct error *copy_blob(const struct blobs *from, const char *destination,
                               const char *digest, struct error **unread)
{
    struct blob_copy copy = { .file = TEMP_FILE_NONE };
    if (!(copy.error = temp_file_create(destination, &copy.file)))
        *unread = blobs_read(from, digest, write_copy, &copy);
    if (!copy.error && !*unread)
        copy.error = local_blobs_write(destination, digest, &copy.file);
    temp_file_deinit(&copy.file);
    return copy.error;
}

#define TRY_WRITING(expression) TRY(error_wrap(expression, "cannot back up to %s", destination))

/** A profile that is deleted from a shared store before its bytes are copied leaves the snapshot.
 */
static struct error *copy_blobs(const struct source *source, struct catalogue *snapshot,
                                const char *destination)
{
    struct blobs copies = { .kind = &local_blobs, .root = destination };
    for (size_t i = 0; i < source->digests.count; i++) {
        const char *digest = source->digests.at[i];
        source->watcher.progress(i, source->digests.count);
        AUTO(error_free) struct error *absent = blobs_read(&copies, digest, NULL, NULL);
        if (!absent)
            continue;
        AUTO(error_free) struct error *unread = NULL;
        TRY_WRITING(copy_blob(&source->backend.blobs, destination, digest, &unread));
        source->counts->copied_files += !unread;
        if (unread && unread->kind == ERROR_NOT_FOUND)
            TRY_WRITING(catalogue_remove_users(snapshot, digest));
        TRY(report_damage(source, digest, TAKE(unread)));
    }
    return NULL;
}

/** A backup of an old store stays old, so that the release that wrote it can still serve it. */
static struct error *fill_backup(struct source *source, const char *destination,
                                 const struct temp_file *file)
{
    AUTO(catalogue_close) struct catalogue *snapshot = NULL;
    struct error *error = catalogue_snapshot(source->backend.blobs.catalogue, file->path);
    if (error && error->kind == ERROR_UNAVAILABLE)
        return error;
    TRY_WRITING(error);
    TRY_WRITING(catalogue_open_file(file->path, CATALOGUE_AS_IS, &snapshot));
    TRY_WRITING(read_digests(snapshot, source));
    TRY(copy_blobs(source, snapshot, destination));
    TRY_WRITING(read_digests(snapshot, source));
    return NULL;
}

struct error *store_back_up(const struct store_location *location, const char *destination,
                            struct maintenance_watcher watcher, struct maintenance_counts *out)
{
    AUTO(source_deinit) struct source source = source_none(watcher, out);
    AUTO(close) int lock = -1;
    AUTO(temp_file_deinit) struct temp_file snapshot = TEMP_FILE_NONE;
    TRY(open_source(location, &source));
    TRY_WRITING(claim_destination(location->database ? NULL : location->root, destination, &lock));
    TRY_WRITING(temp_file_create(destination, &snapshot));
    TRY(fill_backup(&source, destination, &snapshot));

    // The catalogue takes its place only after its blobs, and the old one's blobs go only then.
    AUTO(free) char *path = mem_format("%s/" STORE_CATALOGUE, destination);
    TRY_WRITING(temp_file_sync(&snapshot));
    TRY_WRITING(temp_file_rename(&snapshot, path));
    TRY_WRITING(folder_sync_parent(path));
    vec_sort(&source.digests, compare_strings);
    TRY_WRITING(local_blobs_remove_unused(destination, &source.digests));
    return NULL;
}

static void copy_report_deinit(struct copy_report *report)
{
    string_list_deinit(&report->conflicts);
    *report = (struct copy_report){ 0 };
}
DEFINE_AUTO_IN_PLACE(struct copy_report, copy_report_deinit)

/** Leaves the hold empty if the bytes are damaged. */
static struct error *migrate_bytes(const struct source *source, const struct blobs *to,
                                   const char *digest, struct blob_hold *hold)
{
    AUTO(close) int fd = -1;
    struct error *damage =
        blobs_open(&source->backend.blobs, digest, &fd) ?: blobs_verify_open(fd, digest);
    if (damage)
        return report_damage(source, digest, damage);
    TRY(bucket_blobs_put(to, &(struct blob_name){ digest, "", 0 }, fd, hold));
    source->counts->copied_files++;
    return indexes_send_cached(&source->backend.cache, to, digest, hold);
}

static struct error *migrate_users(const struct source *source, struct catalogue *from,
                                   const struct blobs *to, const char *digest)
{
    AUTO(blob_hold_deinit) struct blob_hold hold = BLOB_HOLD_NONE;
    AUTO(copy_report_deinit) struct copy_report report = { 0 };
    TRY(catalogue_copy_users(from, to->catalogue, digest, &hold, &report));
    if (report.needs_bytes) {
        copy_report_deinit(&report);
        TRY(migrate_bytes(source, to, digest, &hold));
        if (hold.keys.count)
            TRY(catalogue_copy_users(from, to->catalogue, digest, &hold, &report));
    }
    for (size_t i = 0; i < COPY_OUTCOME_COUNT; i++)
        source->counts->outcomes[i] += report.counts[i];
    vec_each (id, &report.conflicts) {
        AUTO(free) char *sentence = mem_format(
            "%s: it was changed in both stores, and the shared one's version stays", *id);
        source->watcher.problem(sentence);
    }
    AUTO(free) char *left = mem_format("%s windows: they are stored together with "
                                       "ones that an earlier migration copied",
                                       format_count(report.windows_left).text);
    source->counts->windows_left += report.windows_left;
    if (report.windows_left)
        source->watcher.problem(left);
    return NULL;
}

/**
 * The original stays as it is, so that the release that wrote it can still serve it. The copy holds
 * still while a running server moves windows from one blob to another.
 */
static struct error *upgrade_copy(const struct blobs *store, struct temp_file *file,
                                  struct catalogue **out)
{
    TRY(temp_files_clean_up(store->root));
    TRY(temp_file_create(store->root, file));
    TRY(catalogue_snapshot(store->catalogue, file->path));
    return catalogue_open_file(file->path, CATALOGUE_TEMPORARY, out);
}

struct error *store_migrate(const struct store_location *location,
                            struct maintenance_watcher watcher, struct maintenance_counts *out)
{
    AUTO(source_deinit) struct source source = source_none(watcher, out);
    AUTO(backend_deinit) struct backend shared = { 0 };
    AUTO(temp_file_deinit) struct temp_file file = TEMP_FILE_NONE;
    AUTO(catalogue_close) struct catalogue *from = NULL;
    TRY(open_source(&(struct store_location){ .root = location->root }, &source));
    TRY(backend_open(location, CATALOGUE_UPGRADE, &shared));
    TRY(error_wrap(upgrade_copy(&source.backend.blobs, &file, &from), "the store at %s",
                   location->root));
    TRY(catalogue_copy_lists(from, shared.blobs.catalogue));
    TRY(read_digests(from, &source));
    for (size_t i = 0; i < source.digests.count; i++) {
        watcher.progress(i, source.digests.count);
        TRY(migrate_users(&source, from, &shared.blobs, source.digests.at[i]));
    }
    return NULL;
}
