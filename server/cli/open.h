// Shows profiles in a browser, for `open` and for the --open of other commands.
#pragma once

#include "cli/command.h"

/** --listen, --dir and --no-browser. A command that calls open_paths may list them. */
extern const struct flag open_flags[];

/**
 * Stores files, folders of runs or "-", and prints their links; two paths make a diff. It returns
 * at once if a server is running already, and otherwise serves until SIGINT or SIGTERM.
 */
MUST_USE struct error *open_paths(const struct arguments *arguments, const char *const *paths,
                                  size_t count);
/** The same for a diff, whose link ends in `query`: "" or "?cost=total". */
MUST_USE struct error *open_diff(const struct arguments *arguments, const char *base,
                                 const char *new, const char *query);
/** Shows a page of the store's server, and writes that server's URL to `url_fd`, which it closes.
 */
MUST_USE struct error *open_page(const struct arguments *arguments, const char *page, int url_fd);
