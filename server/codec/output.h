// A sink that leads to a file or to standard output. A name ending in .gz or .zst is compressed,
// and sink_flush makes everything written so far readable from the file.
#pragma once

#include "codec/compress.h"

struct output;

enum compression compression_for_path(const char *path);

/**
 * Null or "-" is standard output. A regular file is written beside its place and takes it only at
 * output_finish, so a failure leaves what was there.
 */
MUST_USE struct error *output_open(const char *path, struct output **out);
/** Writes straight to a descriptor, which stays the caller's. `name` is for messages. */
ALLOCATES struct output *output_to_fd(int fd, const char *name, enum compression compression);
struct sink *output_sink(struct output *output);
MUST_USE struct error *output_finish(struct output *output);
/** Discards a file that output_open began and output_finish did not complete. */
void output_destroy(struct output *output);
DEFINE_AUTO(struct output, output_destroy)
