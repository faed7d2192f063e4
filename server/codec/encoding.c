// The layer that turns UTF-16 into UTF-8. Latin-1 needs none: names are mended when interned.
#include <iconv.h>

#include "codec/stream.h"

enum { PAIR_BYTES = 4, GUESS_BYTES = 128 };

static size_t utf16_produce(struct stream *stream, char *out, size_t room)
{
    struct slice *unread = &stream->below->unread;
    if (stream_peek(stream->below, PAIR_BYTES).length < 2) {
        stream->status->is_cut_short |= unread->length == 1;
        return 0;
    }
    char *end = out;
    iconv(*(iconv_t *)stream->state, (char **)&unread->at, &unread->length, &end, &room);
    if (end == out) { // A surrogate stands alone.
        end = stpcpy(out, "\ufffd");
        stream_skip(stream->below, 2);
    }
    return (size_t)(end - out);
}

static void utf16_release(void *converter)
{
    iconv_close(*(iconv_t *)converter);
}

static struct stream *stream_from_utf16(struct stream *below, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        stream_fail(below, error_from_errno("cannot convert from %s", encoding));
        return below;
    }
    struct stream *stream =
        stream_over(below, utf16_produce, mem_copy(&converter, 1, sizeof converter));
    stream->release = utf16_release;
    return stream;
}

/** Without a byte-order mark, UTF-16 shows itself as text with every other byte zero. */
static bool reads_as_utf16(struct slice head, bool is_big_endian)
{
    size_t units = head.length / 2, ascii = 0;
    for (size_t i = 0; i < units; i++) {
        const uint8_t *at = (const uint8_t *)head.at + 2 * i;
        int unit = at[!is_big_endian] << 8 | at[is_big_endian];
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
        stream = stream_from_utf16(stream, is_big_endian ? "UTF-16BE" : "UTF-16LE");
    // A second mark comes from converting a file that already had one.
    while (slice_starts_with(stream_peek(stream, 3), "\xef\xbb\xbf"))
        stream_skip(stream, 3);
    return stream;
}
