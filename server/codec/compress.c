#include "codec/compress.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

enum {
    PIECE_BYTES = 16 << 10,
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    GZIP_MEMORY_LEVEL = 8,
    GZIP_MAX_INPUT_BYTES = 1 << 30, // zlib counts in 32 bits.
};

struct compressor {
    bool is_ready;
    z_stream gzip;
    ZSTD_CCtx *zstd; // Null for gzip.
};

struct compressor *compressor_create(enum compression compression, int level)
{
    struct compressor *compressor = NEW(struct compressor);
    if (compression == COMPRESSION_GZIP) {
        compressor->is_ready = deflateInit2(&compressor->gzip, level, Z_DEFLATED, GZIP_WINDOW_BITS,
                                            GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    } else if ((compressor->zstd = ZSTD_createCCtx())) {
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
        compressor->is_ready = true;
    }
    return compressor;
}

void compressor_destroy(struct compressor *compressor)
{
    if (compressor->zstd)
        ZSTD_freeCCtx(compressor->zstd);
    else
        deflateEnd(&compressor->gzip);
    free(compressor);
}

static void write_gzip(z_stream *zlib, struct slice bytes, enum compressor_step step,
                       struct sink *packed)
{
    static const int flushes[] = { Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH };
    do {
        zlib->next_in = (const Bytef *)bytes.at;
        zlib->avail_in = (uInt)MIN(bytes.length, GZIP_MAX_INPUT_BYTES);
        bytes = slice_skip(bytes, zlib->avail_in);
        do {
            Bytef piece[PIECE_BYTES];
            zlib->next_out = piece;
            zlib->avail_out = sizeof piece;
            deflate(zlib, bytes.length ? Z_NO_FLUSH : flushes[step]);
            sink_write(packed, piece, sizeof piece - zlib->avail_out);
        } while (!zlib->avail_out);
    } while (bytes.length);
}

static struct error *write_zstd(ZSTD_CCtx *zstd, struct slice bytes, enum compressor_step step,
                                struct sink *packed)
{
    static const ZSTD_EndDirective directives[] = { ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end };
    ZSTD_inBuffer in = { bytes.at, bytes.length, 0 };
    size_t pending;
    do {
        char piece[PIECE_BYTES];
        ZSTD_outBuffer out = { piece, sizeof piece, 0 };
        pending = ZSTD_compressStream2(zstd, &out, &in, directives[step]);
        if (ZSTD_isError(pending))
            return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(pending));
        sink_write(packed, piece, out.pos);
    } while (in.pos < in.size || (pending && step != COMPRESSOR_CONTINUE));
    return NULL;
}

struct error *compressor_write(struct compressor *compressor, struct slice bytes,
                               enum compressor_step step, struct sink *packed)
{
    if (!compressor->is_ready)
        return error_new(ERROR_SYSTEM, "cannot compress: out of memory");
    if (compressor->zstd)
        return write_zstd(compressor->zstd, bytes, step, packed);
    write_gzip(&compressor->gzip, bytes, step, packed);
    return NULL;
}

void gzip_write(struct sink *sink, struct slice bytes, int level)
{
    AUTO(compressor_destroy) struct compressor *compressor =
        compressor_create(COMPRESSION_GZIP, level);
    AUTO(error_free) struct error *error =
        compressor_write(compressor, bytes, COMPRESSOR_END, sink);
    if (!sink->error)
        sink->error = TAKE(error);
}
