#include "store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <unistd.h>

#include "fireside/base/sink.h"

enum { SHA256_BYTES = 32, READ_BYTES = 256 << 10, WRITEBACK_BYTES = 8 << 20 };

struct blob_writer {
    const struct blobs *blobs;
    struct temp_file file;
    gnutls_hash_hd_t hash; // Null once finished.
    struct digest digest;
    int64_t size, written_back;
};

void hex_encode(const void *bytes, size_t length, char *out)
{
    for (const uint8_t *byte = bytes; length--; byte++) {
        *out++ = "0123456789abcdef"[*byte >> 4];
        *out++ = "0123456789abcdef"[*byte & 15];
    }
    *out = '\0';
}

static struct error *hash_begin(gnutls_hash_hd_t *hash)
{
    int code = gnutls_hash_init(hash, GNUTLS_DIG_SHA256);
    return code < 0 ? error_new(ERROR_SYSTEM, "SHA-256: %s", gnutls_strerror(code)) : NULL;
}

static struct digest hash_end(gnutls_hash_hd_t hash)
{
    uint8_t bytes[SHA256_BYTES];
    gnutls_hash_deinit(hash, bytes);
    struct digest digest;
    hex_encode(bytes, sizeof bytes, digest.text);
    return digest;
}

typedef struct error *chunk_callback(void *context, struct slice bytes);

static struct error *read_chunks(int fd, int64_t offset, chunk_callback *take, void *context)
{
    AUTO(free) char *buffer = mem_alloc(READ_BYTES, 1);
    for (ssize_t length; (length = TEMP_FAILURE_RETRY(pread(fd, buffer, READ_BYTES, offset)));) {
        if (length < 0)
            return store_error("cannot read it");
        TRY(take(context, (struct slice){ buffer, (size_t)length }));
        offset += length;
    }
    return NULL;
}

struct error *blob_writer_create(const struct blobs *blobs, struct blob_writer **out)
{
    AUTO(blob_writer_destroy) struct blob_writer *writer = NEW(struct blob_writer);
    *writer = (struct blob_writer){ .blobs = blobs, .file = TEMP_FILE_NONE };
    TRY(temp_file_create(blobs->root, &writer->file));
    TRY(hash_begin(&writer->hash));
    *out = TAKE(writer);
    return NULL;
}

struct error *blob_writer_append(struct blob_writer *writer, struct slice bytes)
{
    if (!fd_write_all(writer->file.fd, bytes.at, bytes.length))
        return store_error("cannot write to the store");
    gnutls_hash(writer->hash, bytes.at, bytes.length);
    writer->size += (int64_t)bytes.length;
    // The disk works while the rest arrives, which leaves little for the final sync to wait for.
    if (writer->size - writer->written_back >= WRITEBACK_BYTES) {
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
    if (writer->hash)
        writer->digest = hash_end(TAKE(writer->hash));
    *size = writer->size;
    return writer->digest;
}

struct error *blob_writer_open(const struct blob_writer *writer, int *fd)
{
    *fd = open(writer->file.path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot read the upload back") : NULL;
}

struct error *blob_writer_sync(struct blob_writer *writer)
{
    return fsync(writer->file.fd) < 0 ? store_error("cannot write to the store") : NULL;
}

struct error *blob_writer_commit(struct blob_writer *writer)
{
    TRY(blob_writer_sync(writer));
    return blobs_put(writer->blobs, writer->digest.text, &writer->file);
}

void blob_writer_destroy(struct blob_writer *writer)
{
    if (writer->hash)
        gnutls_hash_deinit(writer->hash, NULL);
    temp_file_deinit(&writer->file);
    free(writer);
}

static struct error *hash_chunk(void *hash, struct slice bytes)
{
    gnutls_hash(hash, bytes.at, bytes.length);
    return NULL;
}

struct error *digest_of_file(int fd, int64_t offset, struct digest *out)
{
    gnutls_hash_hd_t hash;
    TRY(hash_begin(&hash));
    struct error *error = read_chunks(fd, offset, hash_chunk, hash);
    *out = hash_end(hash);
    return error;
}

struct error *blobs_verify(const struct blobs *blobs, const char *digest)
{
    AUTO(close) int fd = -1;
    TRY(blobs_open(blobs, digest, &fd));
    struct digest found;
    struct error *error = digest_of_file(fd, 0, &found);
    if (!error && strcmp(found.text, digest) != 0)
        error = error_new(ERROR_SYSTEM, "it no longer matches its SHA-256");
    return error_wrap(error, "the stored file %s is damaged", digest);
}
