#include "store/backend.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "fireside/base/units.h"
#include "store/local/blobs.h"
#include "store/s3/blobs.h"
#include "store/s3/bucket.h"

enum { RETRY_PAUSE_US = 250000 };
static const int64_t PATIENCE_NS = 10 * NS_PER_SECOND;

void store_location_deinit(struct store_location *location)
{
    free(location->root);
    free(location->database);
    free(location->bucket);
}

char *store_find_server(const char *root)
{
    AUTO(free) char *path = mem_format("%s/" STORE_ADDRESS_FILE, root);
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char url[2048];
    ssize_t length = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 ? read(fd, url, sizeof url) : 0;
    return length > 0 ? mem_strndup(url, (size_t)length) : NULL;
}

/** A server of an older release could not go on once the catalogue was migrated. */
static struct error *refuse_older_server(const char *root, const char *path)
{
    AUTO(free) char *url = store_find_server(root);
    AUTO(catalogue_close) struct catalogue *catalogue = NULL;
    if (url)
        TRY(catalogue_open_file(path, CATALOGUE_AS_IS, &catalogue));
    if (!catalogue || !catalogue_is_old(catalogue))
        return NULL;
    return error_new(ERROR_SYSTEM, "an older release is serving it at %s/; stop that first", url);
}

static struct error *create_or_upgrade(const char *root, const char *path, struct catalogue **out)
{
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
    TRY(refuse_older_server(root, path));
    TRY(catalogue_open_file(path, CATALOGUE_UPGRADE, out));
    unlink(mark);
    return folder_sync_parent(path);
}

static struct error *open_local(const char *root, enum catalogue_mode mode, struct backend *out)
{
    AUTO(free) char *path = mem_format("%s/" STORE_CATALOGUE, root);
    out->id = mem_strdup(root);
    if (mode == CATALOGUE_AS_IS && access(path, F_OK) < 0)
        return error_from_errno("%s is not a store; name one with --dir: " STORE_CATALOGUE, root);
    struct catalogue **catalogue = &out->blobs.catalogue;
    return error_wrap(mode == CATALOGUE_AS_IS ? catalogue_open_file(path, mode, catalogue)
                                              : create_or_upgrade(root, path, catalogue),
                      "the store at %s", root);
}

static struct error *try_shared(const char *database, enum catalogue_mode mode, struct backend *out)
{
    if (!out->blobs.catalogue)
        TRY(catalogue_open_database(database, mode, &out->blobs.catalogue));
    free(TAKE(out->id));
    return out->blobs.bucket ? bucket_blobs_attach(&out->blobs, mode != CATALOGUE_AS_IS, &out->id)
                             : NULL;
}

static struct error *open_shared(const struct store_location *location, enum catalogue_mode mode,
                                 struct backend *out)
{
    if (location->bucket)
        TRY(bucket_create(location->bucket, &out->blobs.bucket));
    for (int64_t deadline_ns = clock_now_ns() + PATIENCE_NS;; usleep(RETRY_PAUSE_US)) {
        AUTO(error_free) struct error *error = try_shared(location->database, mode, out);
        if (!error || error->kind != ERROR_UNAVAILABLE || clock_now_ns() > deadline_ns)
            return TAKE(error);
    }
}

struct error *backend_open(const struct store_location *location, enum catalogue_mode mode,
                           struct backend *out)
{
    disk_cache_init(&out->cache, location->root, 0);
    out->blobs = (struct blobs){ location->database ? &bucket_blobs : &local_blobs, location->root,
                                 .cache = &out->cache };
    return location->database ? open_shared(location, mode, out)
                              : open_local(location->root, mode, out);
}

void backend_deinit(struct backend *backend)
{
    if (backend->blobs.catalogue)
        catalogue_close(backend->blobs.catalogue);
    if (backend->blobs.bucket)
        bucket_destroy(backend->blobs.bucket);
    free(backend->id);
}
