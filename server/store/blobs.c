#include "store/blobs.h"

#include <fcntl.h>
#include <unistd.h>

#include "fireside/base/sink.h"

enum { WRITEBACK_BYTES = 8 << 20 };

struct blob_writer {
    const struct blobs *blobs;
    struct temp_file file;
    struct hasher hasher;
    struct digest digest; // Empty until it is finished.
    int64_t size, written_back;
};

void blob_hold_deinit(struct blob_hold *hold)
{
    close_auto(&hold->lock);
    string_list_deinit(&hold->keys);
    *hold = BLOB_HOLD_NONE;
}

struct error *blob_writer_create(const struct blobs *blobs, struct blob_writer **out)
{
    AUTO(blob_writer_destroy) struct blob_writer *writer = NEW(struct blob_writer);
    *writer = (struct blob_writer){ .blobs = blobs, .file = TEMP_FILE_NONE };
    TRY(temp_file_create(blobs->root, &writer->file));
    *out = TAKE(writer);
    return NULL;
}

/** A file on its way to a bucket need never reach the disk. */
static bool stays_on_disk(const struct blob_writer *writer)
{
    return !writer->blobs->bucket;
}

struct error *blob_writer_append(struct blob_writer *writer, struct slice bytes)
{
    TRY(temp_file_append(&writer->file, bytes));
    TRY(hasher_add(&writer->hasher, bytes));
    writer->size += (int64_t)bytes.length;
    // The disk works while the rest arrives, which leaves little for the final sync to wait for.
    if (stays_on_disk(writer) && writer->size - writer->written_back >= WRITEBACK_BYTES) {
        sync_file_range(writer->file.fd, writer->written_back, WRITEBACK_BYTES,
                        SYNC_FILE_RANGE_WRITE);
        writer->written_back += WRITEBACK_BYTES;
    }
    return NULL;
}

static struct error *append_chunk(void *writer, struct slice bytes)
{
    return blob_writer_append(writer, bytes);
}

struct error *blob_writer_append_file(struct blob_writer *writer, int fd, int64_t offset)
{
    return read_chunks(fd, offset, append_chunk, writer);
}

struct digest blob_writer_finish(struct blob_writer *writer, int64_t *size)
{
    if (!*writer->digest.text)
        writer->digest = hasher_finish(&writer->hasher);
    *size = writer->size;
    return writer->digest;
}

struct error *blob_writer_open(const struct blob_writer *writer, int *fd)
{
    return temp_file_open(&writer->file, fd);
}

struct error *blob_writer_sync(struct blob_writer *writer)
{
    return stays_on_disk(writer) ? temp_file_sync(&writer->file) : NULL;
}

struct error *blob_writer_commit(struct blob_writer *writer, struct blob_hold *hold)
{
    return writer->blobs->kind->put(writer->blobs, writer->digest.text, &writer->file, hold);
}

void blob_writer_destroy(struct blob_writer *writer)
{
    hasher_finish(&writer->hasher);
    temp_file_deinit(&writer->file);
    free(writer);
}

struct error *blobs_open(const struct blobs *blobs, const char *digest, int *fd)
{
    return blobs->kind->open(blobs, digest, fd);
}

static struct error *require_match(struct digest found, const char *digest)
{
    if (strcmp(found.text, digest) == 0)
        return NULL;
    return error_new(ERROR_SYSTEM,
                     "the stored file %s is damaged: it no longer matches its SHA-256", digest);
}

struct checked_read {
    struct hasher hasher;
    chunk_callback *take;
    void *context;
};

static struct error *hash_and_take(void *context, struct slice bytes)
{
    struct checked_read *read = context;
    TRY(hasher_add(&read->hasher, bytes));
    return read->take ? read->take(read->context, bytes) : NULL;
}

struct error *blobs_read(const struct blobs *blobs, const char *digest, chunk_callback *take,
                         void *context)
{
    struct checked_read read = { .take = take, .context = context };
    struct error *error = blobs->kind->read(blobs, digest, hash_and_take, &read);
    struct digest found = hasher_finish(&read.hasher);
    return error ? error : require_match(found, digest);
}

struct error *blobs_verify_open(int fd, const char *digest)
{
    struct digest found;
    TRY(error_wrap(digest_of_file(fd, 0, &found), "the stored file %s is damaged", digest));
    return require_match(found, digest);
}
