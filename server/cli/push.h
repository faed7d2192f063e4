// Pushing, for the commands that do it on the way to something else.
#pragma once

#include "cli/command.h"

/** Where and how to push. They go with `token_flags`. */
extern const struct flag server_flags[];

/** Finds a mistake in those flags before any work is done. */
MUST_USE struct error *push_check_flags(const struct arguments *arguments);
/** Uploads two files or folders of runs, and gives the link to their diff, to free. */
MUST_USE struct error *push_diff(const struct arguments *arguments, const char *const paths[2],
                                 char **link);
