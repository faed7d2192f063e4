// Bounds-checked reading of binary data, little-endian unless it says otherwise. Past the end every
// read gives 0, and `failed` is set, so a parser checks once.
#pragma once

#include "fireside/base/slice.h"

struct cursor {
    struct slice rest;
    bool failed;
    bool is_big_endian;
};

static inline struct cursor cursor_at(struct slice bytes, uint64_t offset)
{
    return (struct cursor){ slice_skip(bytes, offset), offset > bytes.length, false };
}

/** A number of `size` bytes, at most 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    cursor->failed |= cursor->rest.length < size;
    if (!cursor->failed)
        memcpy(&value, cursor->rest.at, size);
    cursor->rest = slice_skip(cursor->rest, size);
    return cursor->is_big_endian && size ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/** The number of `size` bytes at `offset`. */
static inline uint64_t bytes_unsigned(struct slice bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_unsigned(&cursor, size);
}

/** The string at `offset`, or "" if it has no end. */
static inline const char *bytes_string(struct slice bytes, uint64_t offset)
{
    struct slice rest = slice_skip(bytes, offset);
    return rest.length && memchr(rest.at, '\0', rest.length) ? rest.at : "";
}
