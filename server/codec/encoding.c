// The layer that turns UTF-16 into UTF-8. Latin-1 needs none: names are mended when interned.
#include "codec/stream.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0xfc00,
    REPLACEMENT = 0xfffd,
    PAIR_BYTES = 4, // Also the longest UTF-8 character.
    GUESS_BYTES = 128,
};

static uint32_t unit_at(struct slice bytes, size_t offset, bool is_big_endian)
{
    const uint8_t *at = (const uint8_t *)bytes.at + offset;
    return is_big_endian ? (uint32_t)at[0] << 8 | at[1] : (uint32_t)at[1] << 8 | at[0];
}

/** Decodes the character that starts `bytes`, and returns its length. */
static size_t utf16_decode(struct slice bytes, bool is_big_endian, uint32_t *code_point)
{
    uint32_t first = unit_at(bytes, 0, is_big_endian), kind = first & SURROGATE_MASK;
    uint32_t second = bytes.length >= PAIR_BYTES ? unit_at(bytes, 2, is_big_endian) : 0;
    if (kind == HIGH_SURROGATE && (second & SURROGATE_MASK) == LOW_SURROGATE) {
        *code_point = 0x10000 + ((first - HIGH_SURROGATE) << 10) + (second - LOW_SURROGATE);
        return PAIR_BYTES;
    }
    *code_point = kind == HIGH_SURROGATE || kind == LOW_SURROGATE ? REPLACEMENT : first;
    return 2;
}

static size_t utf16_produce(struct stream *stream, char *out, size_t room)
{
    bool is_big_endian = *(bool *)stream->state;
    struct stream *below = stream->below;
    size_t length = 0;
    while (length + PAIR_BYTES <= room) {
        if (below->unread.length < PAIR_BYTES && stream_peek(below, PAIR_BYTES).length < 2) {
            stream->status->is_cut_short |= below->unread.length == 1;
            break;
        }
        uint32_t code_point;
        stream_skip(below, utf16_decode(below->unread, is_big_endian, &code_point));
        length += utf8_encode(code_point, out + length);
    }
    return length;
}

/** Without a byte-order mark, UTF-16 shows itself as text with every other byte zero. */
static bool reads_as_utf16(struct slice head, bool is_big_endian)
{
    size_t units = head.length / 2, ascii = 0;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = unit_at(head, 2 * i, is_big_endian);
        if (unit < ' ' && !char_is_space((char)unit))
            return false;
        ascii += unit < 0x7f;
    }
    return units >= 2 && ascii * 4 >= units * 3;
}

struct stream *stream_as_utf8(struct stream *stream)
{
    struct slice head = slice_head(stream_peek(stream, GUESS_BYTES), GUESS_BYTES);
    bool is_big_endian = slice_starts_with(head, "\xfe\xff") || reads_as_utf16(head, true);
    if (is_big_endian || slice_starts_with(head, "\xff\xfe") || reads_as_utf16(head, false))
        stream = stream_over(stream, utf16_produce, mem_copy(&is_big_endian, 1, sizeof(bool)));
    // A second mark comes from converting a file that already had one.
    while (slice_starts_with(stream_peek(stream, 3), "\xef\xbb\xbf"))
        stream_skip(stream, 3);
    return stream;
}
