// Any supported file becomes a profile. The format is judged by content, never by name.
#pragma once

#include "fireside/profile/builder.h"
#include "import/options.h"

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
/**
 * The same without builder_finish, whose display names can cost more than the reading. The caller
 * destroys the builder, after an error too.
 */
MUST_USE struct error *import_unfinished(struct slice bytes, const struct import_options *options,
                                         struct builder **out);
/** Whether a seekable file holds addresses that `opens_programs` would name. Its offset is kept. */
bool import_needs_programs(int fd);
