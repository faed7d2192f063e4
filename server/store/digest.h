// SHA-256, and random names.
#pragma once

#include "fireside/base/error.h"
#include "fireside/base/slice.h"

/** A SHA-256, in hexadecimal. */
struct digest {
    char text[65];
};

/** Writes two digits for each byte, and a NUL. */
void hex_encode(const void *bytes, size_t length, char *out);
/** The same for up to 32 bytes that nobody can guess. */
MUST_USE struct error *hex_random(size_t length, char *out);

/** Takes the next piece of a stream. */
typedef struct error *chunk_callback(void *context, struct slice bytes);
/** Reads a file from `offset` to its end. The descriptor does not move. */
MUST_USE struct error *read_chunks(int fd, int64_t offset, chunk_callback *take, void *context);

/** A digest in the making. A zeroed one has seen nothing. */
struct hasher {
    void *state;
};
/** A chunk_callback. */
MUST_USE struct error *hasher_add(void *hasher, struct slice bytes);
/** Leaves it zeroed. */
struct digest hasher_finish(struct hasher *hasher);
DEFINE_AUTO_IN_PLACE(struct hasher, hasher_finish)

struct digest digest_of_bytes(struct slice bytes);
/** Of a file from `offset` to its end. The descriptor does not move. */
MUST_USE struct error *digest_of_file(int fd, int64_t offset, struct digest *out);
