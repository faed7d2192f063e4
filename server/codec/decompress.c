// The gzip and zstd layers. Both formats allow several members, one after another.
#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#include "codec/stream.h"

#define GZIP_MAGIC "\x1f\x8b"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, ZSTD_MAX_WINDOW_LOG = 27 };

static void fail_as_damaged(struct stream *stream, const char *format, const char *reason)
{
    stream_fail(stream,
                error_new(ERROR_BAD_INPUT,
                          "its %s data is damaged near byte %" PRIu64 " (%s); copy the file again",
                          format, stream_offset(stream->below), reason));
}

struct gzip {
    z_stream zlib;
    bool is_between_members;
};

/** Tapes and some editors pad a file, and gzip itself accepts that. */
static bool gzip_has_another_member(struct stream *below)
{
    struct slice next;
    while ((next = stream_peek(below, 1)).length && (!*next.at || char_is_space(*next.at)))
        stream_skip(below, 1);
    return next.length > 0;
}

static size_t gzip_produce(struct stream *stream, char *out, size_t room)
{
    struct gzip *gzip = stream->state;
    z_stream *zlib = &gzip->zlib;
    zlib->next_out = (Bytef *)out;
    zlib->avail_out = (uInt)room;
    while (zlib->avail_out == room) {
        if (gzip->is_between_members) {
            if (!gzip_has_another_member(stream->below))
                break;
            inflateReset(zlib);
        }
        struct slice packed = stream_peek(stream->below, 1);
        zlib->next_in = (const Bytef *)packed.at;
        zlib->avail_in = (uInt)packed.length;
        int result = inflate(zlib, Z_NO_FLUSH);
        stream_skip(stream->below, packed.length - zlib->avail_in);
        gzip->is_between_members = result == Z_STREAM_END;
        if (result == Z_BUF_ERROR) {
            stream->status->is_cut_short = true;
            break;
        }
        if (result != Z_OK && result != Z_STREAM_END) {
            fail_as_damaged(stream, "gzip", zlib->msg ? zlib->msg : zError(result));
            break;
        }
    }
    return room - zlib->avail_out;
}

static void gzip_release(void *state)
{
    inflateEnd(&((struct gzip *)state)->zlib);
}

static struct stream *gzip_over(struct stream *below)
{
    struct gzip *gzip = NEW(struct gzip);
    struct stream *stream = stream_over(below, gzip_produce, gzip);
    stream->release = gzip_release;
    if (inflateInit2(&gzip->zlib, GZIP_WINDOW_BITS) != Z_OK)
        stream_fail(stream, error_new(ERROR_SYSTEM, "cannot start zlib"));
    return stream;
}

struct zstd {
    ZSTD_DCtx *context;
    bool is_between_frames;
};

static size_t zstd_produce(struct stream *stream, char *out, size_t room)
{
    struct zstd *zstd = stream->state;
    ZSTD_outBuffer plain = { out, room, 0 };
    while (!plain.pos) {
        struct slice next = stream_peek(stream->below, 1);
        if (!next.length && zstd->is_between_frames)
            break;
        ZSTD_inBuffer packed = { next.at, next.length, 0 };
        size_t result = ZSTD_decompressStream(zstd->context, &plain, &packed);
        stream_skip(stream->below, packed.pos);
        if (ZSTD_isError(result)) {
            fail_as_damaged(stream, "zstd", ZSTD_getErrorName(result));
            break;
        }
        zstd->is_between_frames = result == 0;
        if (!next.length && !plain.pos) {
            stream->status->is_cut_short |= !zstd->is_between_frames;
            break;
        }
    }
    return plain.pos;
}

static void zstd_release(void *state)
{
    ZSTD_freeDCtx(((struct zstd *)state)->context);
}

static struct stream *zstd_over(struct stream *below)
{
    struct zstd *zstd = NEW(struct zstd);
    struct stream *stream = stream_over(below, zstd_produce, zstd);
    stream->release = zstd_release;
    zstd->context = ZSTD_createDCtx();
    if (zstd->context)
        ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, ZSTD_MAX_WINDOW_LOG);
    else
        stream_fail(stream, error_new(ERROR_SYSTEM, "cannot start zstd"));
    return stream;
}

static bool starts_zstd(struct slice head)
{
    // pzstd opens with a skippable frame, whose first byte may be any of sixteen.
    return slice_starts_with(head, "\x28\xb5\x2f\xfd") ||
           (slice_starts_with(slice_skip(head, 1), "\x2a\x4d\x18") && (*head.at & 0xf0) == 0x50);
}

struct stream *stream_decompressed(struct stream *stream)
{
    struct slice head = stream_peek(stream, 4);
    if (slice_starts_with(head, GZIP_MAGIC))
        return gzip_over(stream);
    return starts_zstd(head) ? zstd_over(stream) : stream;
}
