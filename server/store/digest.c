#include "store/digest.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <unistd.h>

#include "store/files.h"

enum { SHA256_BYTES = 32, READ_BYTES = 256 << 10 };

void hex_encode(const void *bytes, size_t length, char *out)
{
    for (const uint8_t *byte = bytes; length--; byte++) {
        *out++ = "0123456789abcdef"[*byte >> 4];
        *out++ = "0123456789abcdef"[*byte & 15];
    }
    *out = '\0';
}

struct error *hex_random(size_t length, char *out)
{
    uint8_t bytes[32] = { 0 };
    int code = gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes);
    hex_encode(bytes, MIN(length, sizeof bytes), out);
    return code < 0 ? error_new(ERROR_SYSTEM, "the system has no random numbers") : NULL;
}

struct error *read_chunks(int fd, int64_t offset, chunk_callback *take, void *context)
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

struct error *hasher_add(void *hasher, struct slice bytes)
{
    struct hasher *self = hasher;
    gnutls_hash_hd_t hash = self->state;
    int code = hash ? 0 : gnutls_hash_init(&hash, GNUTLS_DIG_SHA256);
    if (code < 0)
        return error_new(ERROR_SYSTEM, "SHA-256: %s", gnutls_strerror(code));
    self->state = hash;
    gnutls_hash(hash, bytes.at, bytes.length);
    return NULL;
}

struct digest hasher_finish(struct hasher *hasher)
{
    if (!hasher->state)
        return digest_of_bytes(SLICE(""));
    uint8_t bytes[SHA256_BYTES];
    gnutls_hash_deinit(TAKE(hasher->state), bytes);
    struct digest digest;
    hex_encode(bytes, sizeof bytes, digest.text);
    return digest;
}

struct digest digest_of_bytes(struct slice bytes)
{
    uint8_t hash[SHA256_BYTES];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes.at, bytes.length, hash) < 0)
        abort(); // Going on would let every secret match every other.
    struct digest digest;
    hex_encode(hash, sizeof hash, digest.text);
    return digest;
}

struct error *digest_of_file(int fd, int64_t offset, struct digest *out)
{
    struct hasher hasher = { 0 };
    struct error *error = read_chunks(fd, offset, hasher_add, &hasher);
    *out = hasher_finish(&hasher);
    return error;
}
