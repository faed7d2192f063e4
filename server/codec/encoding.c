// The layer that turns UTF-16 into UTF-8. Latin-1 needs none: names are mended when interned.
#include <unistr.h>

#include "codec/stream.h"

enum { PAIR_BYTES = 4, MAX_UTF8_BYTES = 4, GUESS_BYTES = 128 };

static uint16_t unit_at(const char *at, bool is_big_endian)
{
    return (uint16_t)((uint8_t)at[!is_big_endian] << 8 | (uint8_t)at[is_big_endian]);
}

static size_t utf16_produce(struct stream *stream, char *out, size_t room)
{
    bool is_big_endian = *(bool *)stream->state;
    struct slice *unread = &stream->below->unread;
    if (stream_peek(stream->below, PAIR_BYTES).length < 2) {
        stream->status->is_cut_short |= unread->length == 1;
        return 0;
    }
    size_t length = 0;
    do {
        bool has_two = unread->length >= PAIR_BYTES;
        uint16_t units[] = { unit_at(unread->at, is_big_endian),
                             has_two ? unit_at(unread->at + 2, is_big_endian) : 0 };
        ucs4_t character; // U+FFFD for a surrogate that stands alone.
        stream_skip(stream->below, 2 * (size_t)u16_mbtouc(&character, units, 1 + has_two));
        length += (size_t)u8_uctomb((uint8_t *)out + length, character, MAX_UTF8_BYTES);
    } while (unread->length >= PAIR_BYTES && room - length >= MAX_UTF8_BYTES);
    return length;
}

/** Without a byte-order mark, UTF-16 shows itself as text with every other byte zero. */
static bool reads_as_utf16(struct slice head, bool is_big_endian)
{
    size_t units = head.length / 2, ascii = 0;
    for (size_t i = 0; i < units; i++) {
        int unit = unit_at(head.at + 2 * i, is_big_endian);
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
