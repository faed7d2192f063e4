// Any supported file becomes a profile. The format is judged by content, never by name.
#pragma once

#include "codec/input.h"
#include "fireside/profile/profile.h"

struct import_options {
    const char *format; // An importer's name, or null to detect it.
    struct input_limits limits;
    uint32_t max_depth, max_name_bytes;
    /** Optional. Called now and then with the bytes read, and the file's size or 0. */
    void (*progress)(void *context, uint64_t done, uint64_t size);
    void *progress_context;
};

/** Detection, the default limits and no progress. */
struct import_options import_defaults(void);

/**
 * The header's "source_format" names the importer, and "warnings" says what could not be read.
 * Errors name the place within the input; the caller adds the file's name.
 */
MUST_USE struct error *import_fd(int fd, const struct import_options *options,
                                 struct profile **out);
MUST_USE struct error *import_memory(struct slice bytes, const struct import_options *options,
                                     struct profile **out);
