#include "store/maintenance.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/store.h"

/** A store that is only read, and from which no blob is removed meanwhile. */
struct locked_store {
    struct blobs blobs;
    struct catalogue *catalogue;
    int lock;
};
#define LOCKED_STORE_NONE ((struct locked_store){ .lock = -1 })

static void locked_store_deinit(struct locked_store *store)
{
    if (store->catalogue)
        catalogue_close(store->catalogue);
    close_auto(&store->lock);
}
DEFINE_AUTO_IN_PLACE(struct locked_store, locked_store_deinit)

static struct error *lock_store(const char *root, struct locked_store *out)
{
    AUTO(free) char *path = mem_format("%s/" STORE_CATALOGUE, root);
    if (access(path, F_OK) < 0)
        return error_from_errno("%s is not a store; name one with --dir: " STORE_CATALOGUE, root);
    out->blobs.root = root;
    TRY(error_wrap(catalogue_open(path, CATALOGUE_AS_IS, &out->catalogue), "%s", root));
    TRY(error_wrap(catalogue_verify(out->catalogue), "%s", root));
    return file_lock(root, STORE_BLOBS_LOCK, LOCK_SH, &out->lock);
}

static struct error *read_contents(struct catalogue *catalogue, string_list *digests,
                                   struct maintenance_counts *counts)
{
    AUTO(entry_list_deinit) struct entry_list list = { 0 };
    TRY(catalogue_list(catalogue, &(struct entry_filter){ .limit = 0 }, &list));
    TRY(catalogue_digests(catalogue, digests));
    counts->profiles = list.total;
    counts->files = (int64_t)digests->count;
    return NULL;
}

static struct error *report_damage(struct catalogue *catalogue, const char *digest,
                                   const struct error *damage, struct maintenance_watcher watcher)
{
    AUTO(string_list_deinit) string_list users = { 0 };
    TRY(catalogue_users(catalogue, digest, &users));
    vec_each (user, &users) {
        AUTO(free) char *sentence = mem_format("%s: %s", *user, damage->message);
        watcher.problem(sentence);
    }
    return NULL;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/** Appends the blobs that are not among `used`, which is sorted. */
static struct error *find_unused(const struct blobs *blobs, const string_list *used,
                                 string_list *unused)
{
    AUTO(string_list_deinit) string_list all = { 0 };
    TRY(blobs_list(blobs, &all));
    vec_each (digest, &all)
        if (!used->count ||
            !bsearch(digest, used->at, used->count, sizeof *digest, compare_strings))
            vec_push(unused, TAKE(*digest));
    return NULL;
}

struct error *store_verify(const char *root, struct maintenance_watcher watcher,
                           struct maintenance_counts *out)
{
    AUTO(locked_store_deinit) struct locked_store store = LOCKED_STORE_NONE;
    AUTO(string_list_deinit) string_list digests = { 0 };
    AUTO(string_list_deinit) string_list unused = { 0 };
    TRY(lock_store(root, &store));
    TRY(read_contents(store.catalogue, &digests, out));
    TRY(find_unused(&store.blobs, &digests, &unused));
    out->unused_files = (int64_t)unused.count;
    for (size_t i = 0; i < digests.count; i++) {
        watcher.progress(i, digests.count);
        AUTO(error_free) struct error *damage = blobs_verify(&store.blobs, digests.at[i]);
        out->damaged_files += damage != NULL;
        if (damage)
            TRY(report_damage(store.catalogue, digests.at[i], damage, watcher));
    }
    return NULL;
}

/** Locks the destination against another backup, once it is known to be fit to overwrite. */
static struct error *claim_destination(const char *root, const char *destination, int *lock)
{
    struct stat from, to;
    if (stat(root, &from) == 0 && stat(destination, &to) == 0 && from.st_dev == to.st_dev &&
        from.st_ino == to.st_ino)
        return error_new(ERROR_USAGE, "%s is the store itself; choose a new folder", destination);
    AUTO(free) char *mark = mem_format("%s/" STORE_BACKUP_MARK, destination);
    AUTO(string_list_deinit) string_list contents = { 0 };
    TRY(folder_create(destination));
    TRY(folder_list(destination, &contents));
    bool is_empty = !contents.count || (contents.count == 1 &&
                                        strcmp(path_basename(contents.at[0]), "lost+found") == 0);
    if (!is_empty && access(mark, F_OK) < 0)
        return error_new(ERROR_USAGE,
                         "%s is neither empty nor an unused backup; choose a new folder",
                         destination);
    TRY(file_lock(destination, STORE_BACKUP_MARK, LOCK_EX, lock));
    return temp_files_clean_up(destination);
}

/** A blob that is damaged or missing is ERROR_BAD_INPUT, and is not copied. */
static struct error *copy_blob(const struct blobs *from, const struct blobs *to, const char *digest)
{
    AUTO(close) int fd = -1;
    AUTO(blob_writer_destroy) struct blob_writer *writer = NULL;
    AUTO(error_free) struct error *missing = blobs_open(from, digest, &fd);
    if (missing)
        return error_new(ERROR_BAD_INPUT, "%s", missing->message);
    TRY(blob_writer_create(to, &writer));
    TRY(blob_writer_append_file(writer, fd, 0));
    if (strcmp(blob_writer_finish(writer, &(int64_t){ 0 }).text, digest) != 0)
        return error_new(ERROR_BAD_INPUT, "the stored file %s is damaged", digest);
    return blob_writer_commit(writer);
}

static struct error *copy_blobs(const struct locked_store *store, const struct blobs *to,
                                const string_list *digests, struct maintenance_watcher watcher,
                                struct maintenance_counts *counts)
{
    for (size_t i = 0; i < digests->count; i++) {
        watcher.progress(i, digests->count);
        AUTO(error_free) struct error *absent = blobs_verify(to, digests->at[i]);
        if (!absent)
            continue;
        AUTO(error_free) struct error *error = copy_blob(&store->blobs, to, digests->at[i]);
        if (error && error->kind != ERROR_BAD_INPUT)
            return error_wrap(TAKE(error), "%s", to->root);
        ++*(error ? &counts->damaged_files : &counts->copied_files);
        if (error)
            TRY(report_damage(store->catalogue, digests->at[i], error, watcher));
    }
    return NULL;
}

static struct error *take_snapshot(struct catalogue *catalogue, const struct temp_file *file,
                                   string_list *digests, struct maintenance_counts *counts)
{
    AUTO(catalogue_close) struct catalogue *snapshot = NULL;
    TRY(catalogue_snapshot(catalogue, file->path));
    TRY(catalogue_open(file->path, CATALOGUE_AS_IS, &snapshot));
    TRY(read_contents(snapshot, digests, counts));
    return fsync(file->fd) < 0 ? store_error("cannot write the catalogue") : NULL;
}

struct error *store_back_up(const char *root, const char *destination,
                            struct maintenance_watcher watcher, struct maintenance_counts *out)
{
    AUTO(locked_store_deinit) struct locked_store store = LOCKED_STORE_NONE;
    AUTO(close) int lock = -1;
    AUTO(temp_file_deinit) struct temp_file snapshot = TEMP_FILE_NONE;
    AUTO(string_list_deinit) string_list digests = { 0 };
    TRY(lock_store(root, &store));
    TRY(claim_destination(root, destination, &lock));
    TRY(temp_file_create(destination, &snapshot));
    TRY(error_wrap(take_snapshot(store.catalogue, &snapshot, &digests, out), "%s", destination));

    // The catalogue takes its place only after its blobs, and the old one's blobs go only then.
    struct blobs copies = { destination };
    AUTO(free) char *path = mem_format("%s/" STORE_CATALOGUE, destination);
    TRY(copy_blobs(&store, &copies, &digests, watcher, out));
    TRY(temp_file_rename(&snapshot, path));
    TRY(folder_sync_parent(path));
    AUTO(string_list_deinit) string_list unused = { 0 };
    TRY(find_unused(&copies, &digests, &unused));
    vec_each (digest, &unused)
        TRY(blobs_remove(&copies, *digest));
    return NULL;
}
