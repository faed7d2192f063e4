// Blobs as files: blobs/ab/abcdef...
#include "store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <unistd.h>

#include "fireside/base/sink.h"
#include "store/files.h"

enum { SHA256_BYTES = 32, READ_BYTES = 256 << 10, WRITEBACK_BYTES = 8 << 20 };

struct blob_writer {
    const struct blobs *blobs;
    struct draft draft;
    gnutls_hash_hd_t hash; // Null once sealed.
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

static char *blob_path(const struct blobs *blobs, const char *digest)
{
    return mem_format("%s/blobs/%.2s/%s", blobs->root, digest, digest);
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

typedef struct error *piece_taker(void *context, struct slice bytes);

static struct error *read_in_pieces(int fd, int64_t offset, piece_taker *take, void *context)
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
    *writer = (struct blob_writer){ .blobs = blobs, .draft = DRAFT_NONE };
    TRY(draft_create(blobs->root, &writer->draft));
    TRY(hash_begin(&writer->hash));
    *out = TAKE(writer);
    return NULL;
}

struct error *blob_writer_append(struct blob_writer *writer, struct slice bytes)
{
    if (!fd_write_all(writer->draft.fd, bytes.at, bytes.length))
        return store_error("cannot write to the store");
    gnutls_hash(writer->hash, bytes.at, bytes.length);
    writer->size += (int64_t)bytes.length;
    // The disk works while the rest arrives, which leaves little for the final sync to wait for.
    if (writer->size - writer->written_back >= WRITEBACK_BYTES) {
        sync_file_range(writer->draft.fd, writer->written_back, WRITEBACK_BYTES,
                        SYNC_FILE_RANGE_WRITE);
        writer->written_back += WRITEBACK_BYTES;
    }
    return NULL;
}

static struct error *append_piece(void *writer, struct slice bytes)
{
    return blob_writer_append(writer, bytes);
}

struct error *blob_writer_append_file(struct blob_writer *writer, int fd, int64_t offset)
{
    return read_in_pieces(fd, offset, append_piece, writer);
}

struct digest blob_writer_seal(struct blob_writer *writer, int64_t *size)
{
    if (writer->hash)
        writer->digest = hash_end(TAKE(writer->hash));
    *size = writer->size;
    return writer->digest;
}

struct error *blob_writer_open(const struct blob_writer *writer, int *fd)
{
    *fd = open(writer->draft.path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot read the upload back") : NULL;
}

struct error *blob_writer_sync(struct blob_writer *writer)
{
    return fsync(writer->draft.fd) < 0 ? store_error("cannot write to the store") : NULL;
}

struct error *blob_writer_commit(struct blob_writer *writer)
{
    AUTO(free) char *path = blob_path(writer->blobs, writer->digest.text);
    TRY(blob_writer_sync(writer));
    TRY(draft_publish(&writer->draft, path));
    return folder_sync_parent(path);
}

void blob_writer_destroy(struct blob_writer *writer)
{
    if (writer->hash)
        gnutls_hash_deinit(writer->hash, NULL);
    draft_deinit(&writer->draft);
    free(writer);
}

struct error *blobs_open(const struct blobs *blobs, const char *digest, int *fd)
{
    AUTO(free) char *path = blob_path(blobs, digest);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? store_error("cannot open the stored file %s", digest) : NULL;
}

static struct error *hash_piece(void *hash, struct slice bytes)
{
    gnutls_hash(hash, bytes.at, bytes.length);
    return NULL;
}

struct error *digest_of_file(int fd, int64_t offset, struct digest *out)
{
    gnutls_hash_hd_t hash;
    TRY(hash_begin(&hash));
    struct error *error = read_in_pieces(fd, offset, hash_piece, hash);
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

struct error *blobs_remove(const struct blobs *blobs, const char *digest)
{
    AUTO(free) char *path = blob_path(blobs, digest);
    if (unlink(path) == 0)
        return folder_sync_parent(path);
    return errno == ENOENT ? NULL : store_error("cannot remove %s", path);
}

struct error *blobs_list(const struct blobs *blobs, string_list *digests)
{
    AUTO(free) char *top = mem_format("%s/blobs", blobs->root);
    AUTO(string_list_deinit) string_list folders = { 0 };
    AUTO(string_list_deinit) string_list paths = { 0 };
    TRY(folder_list(top, &folders));
    vec_each (folder, &folders)
        if (strlen(path_basename(*folder)) == 2)
            TRY(folder_list(*folder, &paths));
    vec_each (path, &paths)
        vec_push(digests, mem_strdup(path_basename(*path)));
    return NULL;
}
