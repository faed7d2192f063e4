// Records one run of a shell command for `compare`, in a recorder process of its own.
#pragma once

#include "cli/command.h"

/** The flags of `record` that `compare` passes on. */
extern const struct flag compare_record_flags[];

/**
 * The command reads nothing and its output is dropped; if it fails, the end of what it wrote to
 * standard error is shown. An interrupt is an error too. `path` may exist afterwards either way.
 */
MUST_USE struct error *compare_record(const struct arguments *arguments, const char *command,
                                      const char *path);
