// One gzip member or zstd frame, written a piece at a time.
#pragma once

#include "fireside/base/sink.h"

struct compressor;

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };
enum compressor_step { COMPRESSOR_CONTINUE, COMPRESSOR_FLUSH, COMPRESSOR_END };

/** For both formats, about the best ratio that is still fast. */
enum { COMPRESSOR_DEFAULT_LEVEL = 3 };

ALLOCATES struct compressor *compressor_create(enum compression compression, int level);
void compressor_destroy(struct compressor *compressor);
DEFINE_AUTO(struct compressor, compressor_destroy)

/** Appends to `packed` whatever the bytes and the step make ready. */
MUST_USE struct error *compressor_write(struct compressor *compressor, struct slice bytes,
                                        enum compressor_step step, struct sink *packed);
/** Appends `bytes` to `sink` as one gzip member, at zlib's `level`. */
void gzip_write(struct sink *sink, struct slice bytes, int level);
