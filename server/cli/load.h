// Reads the profiles that a command names, with the flags that all such commands share.
#pragma once

#include "cli/command.h"
#include "import/import.h"

/** --from, and the limits: --max-memory, --max-size, --max-line, --max-depth and --max-name. */
extern const struct flag import_flags[];

/** The options that those flags give. `*max_memory` is for memory_set_budget. */
MUST_USE struct error *load_options(const struct arguments *arguments, struct import_options *out,
                                    int64_t *max_memory);
/**
 * Imports a file, or standard input for "-", within the limits. It shows progress, prints the
 * profile's warnings, and names a perf.data from this machine's programs. Errors name the file.
 */
MUST_USE struct error *load_profile(const struct arguments *arguments, const char *path,
                                    struct profile **out);
/** As load_profile, for a file whose warnings were printed while it was recorded. */
MUST_USE struct error *load_without_warnings(const struct arguments *arguments, const char *path,
                                             struct profile **out);
/** Appends the path itself, or for a folder of runs its visible regular files but *.old, sorted. */
MUST_USE struct error *load_list_runs(const char *path, string_list *paths);
/** The same for a side of a diff; see link_list_side. */
MUST_USE struct error *load_list_side(const char *path, string_list *paths);
/**
 * Opens a file or "-" for its bytes, as an upload needs them. The descriptor is seekable, and the
 * caller closes it.
 */
MUST_USE struct error *load_open(const char *path, int *fd);
/** As load_profile, from a descriptor for `path`. `format` applies without --from, and may be null.
 */
MUST_USE struct error *load_opened(const struct arguments *arguments, const char *path, int fd,
                                   const char *format, struct profile **out);
