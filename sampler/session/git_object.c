// Reads one small object, as gitformat-pack(5) describes them.
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "fireside/base/cursor.h"
#include "fireside/base/sink.h"
#include "session/git.h"

enum { MAX_OBJECT_BYTES = 64 << 10, MAX_DELTA_DEPTH = 64, MAX_ID_BYTES = 32, OFFSET_DELTA = 6 };

static struct slice read_at(int fd, uint64_t offset, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size, (off_t)offset);
    return (struct slice){ buffer, (size_t)MAX(length, 0) };
}

static uint64_t read_big_endian(int fd, uint64_t offset, size_t size)
{
    char buffer[sizeof(uint64_t)];
    struct slice bytes = read_at(fd, offset, buffer, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | (uint8_t)bytes.at[i];
    return value;
}

static void inflate_start(struct slice packed, struct sink *out)
{
    AUTO(free) Bytef *bytes = mem_alloc(MAX_OBJECT_BYTES, 1);
    uLongf length = MAX_OBJECT_BYTES;
    if (uncompress(bytes, &length, (const Bytef *)packed.at, packed.length) != Z_MEM_ERROR)
        sink_write(out, bytes, length);
}

static void apply_delta(struct slice base, struct slice delta, struct sink *out)
{
    struct cursor cursor = cursor_at(delta, 0);
    cursor_varint(&cursor); // The sizes before and after.
    cursor_varint(&cursor);
    while (cursor.rest.length && out->length < MAX_OBJECT_BYTES) {
        uint64_t code = cursor_unsigned(&cursor, 1), fields = 0;
        struct slice piece = slice_head(cursor.rest, code);
        if (code & 0x80) { // A copy: each other bit announces a byte of its offset or its size.
            for (unsigned i = 0; i < 7; i++)
                fields |= cursor_unsigned(&cursor, code >> i & 1) << 8 * i;
            piece = slice_head(slice_skip(base, (uint32_t)fields), fields >> 32 ?: 1 << 16);
        } else {
            cursor.rest = slice_skip(cursor.rest, code);
        }
        if (piece.length)
            sink_write(out, piece.at, piece.length);
    }
}

static void read_packed(int pack, uint64_t offset, int depth, struct sink *out)
{
    AUTO(free) char *buffer = mem_alloc(MAX_OBJECT_BYTES, 1);
    struct cursor cursor = cursor_at(read_at(pack, offset, buffer, MAX_OBJECT_BYTES), 0);
    bool is_delta = (cursor_varint(&cursor) >> 4 & 7) == OFFSET_DELTA;
    if (!is_delta) {
        inflate_start(cursor.rest, out);
        return;
    }
    uint64_t distance = UINT64_MAX;
    for (uint64_t byte = 0x80; byte & 0x80;) {
        byte = cursor_unsigned(&cursor, 1);
        distance = (distance + 1) << 7 | (byte & 0x7f);
    }
    AUTO(sink_deinit) struct sink base = { 0 };
    AUTO(sink_deinit) struct sink delta = { 0 };
    if (depth < MAX_DELTA_DEPTH)
        read_packed(pack, offset - distance, depth + 1, &base);
    inflate_start(cursor.rest, &delta);
    if (base.length && delta.length)
        apply_delta(sink_contents(&base), sink_contents(&delta), out);
}

/** By a version 2 index: where the object is in the pack, or 0. */
static uint64_t find_in_index(int index, struct slice id)
{
    enum { FAN_OUT = 8, IDS = FAN_OUT + 256 * 4 };
    const uint64_t count = read_big_endian(index, IDS - 4, 4), is_large = UINT64_C(1) << 31;
    for (uint64_t low = 0, high = count; low < high;) {
        uint64_t middle = (low + high) / 2, offsets = IDS + count * (id.length + 4);
        char other[MAX_ID_BYTES] = { 0 };
        read_at(index, IDS + middle * id.length, other, id.length);
        int order = memcmp(id.at, other, id.length);
        if (order == 0) {
            uint64_t offset = read_big_endian(index, offsets + middle * 4, 4);
            return offset & is_large
                       ? read_big_endian(index, offsets + count * 4 + (offset - is_large) * 8, 8)
                       : offset;
        }
        *(order < 0 ? &high : &low) = middle + (order > 0);
    }
    return 0;
}

static void search_packs(const char *git_folder, const char *hex, struct sink *out)
{
    char id[MAX_ID_BYTES];
    size_t length = MIN(strlen(hex) / 2, sizeof id);
    for (size_t i = 0; i < length; i++)
        id[i] = (char)strtol((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
    AUTO(free) char *pattern = mem_format("%s/objects/pack/*.idx", git_folder);
    glob_t found = { 0 };
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !out->length; i++) {
        struct slice stem = slice_of(found.gl_pathv[i]);
        slice_take_suffix(&stem, ".idx");
        AUTO(free) char *path = mem_format("%.*s.pack", SLICE_ARGS(stem));
        AUTO(close) int index = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        AUTO(close) int pack = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        uint64_t offset = find_in_index(index, (struct slice){ id, length });
        if (offset)
            read_packed(pack, offset, 0, out);
    }
    globfree(&found);
}

char *git_read_object(const char *git_folder, const char *id)
{
    AUTO(free) char *path = mem_format("%s/objects/%.2s/%s", git_folder, id, id + 2);
    AUTO(close) int loose = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO(free) char *buffer = mem_alloc(MAX_OBJECT_BYTES, 1);
    AUTO(sink_deinit) struct sink object = { 0 };
    if (loose >= 0)
        inflate_start(read_at(loose, 0, buffer, MAX_OBJECT_BYTES), &object);
    else
        search_packs(git_folder, id, &object);
    if (!object.length)
        return NULL;
    // A loose object starts with its type and size, which a NUL ends.
    struct slice text = sink_contents(&object);
    if (loose >= 0)
        slice_take_until(&text, '\0');
    return mem_strndup(text.at, text.length);
}
