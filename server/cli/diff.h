// What `diff` and `compare` share: their flags, and everything from the runs' files onwards.
#pragma once

#include "analysis/diff/gate.h"
#include "cli/command.h"
#include "report/diff.h"

extern const struct flag diff_flags[];

struct diff_options {
    struct query query;
    struct comparison_request request; // Without runs or query.
    struct diff_view view;
    struct gate gate; // Its limit is NAN if there is none.
    char *note;       // One more caveat, or null.
    const char *output;
    bool were_warnings_shown; // Those of the runs, while they were recorded.
};

/** Checks the flags, so that a mistake is found before any run is made or read. */
MUST_USE struct error *diff_options_read(const struct arguments *arguments,
                                         struct diff_options *out);
/** Reads a flag such as "3%" as a fraction, which it leaves alone if the flag is absent. */
MUST_USE struct error *diff_read_percent(const struct arguments *arguments, const char *name,
                                         double *fraction);
void diff_options_deinit(struct diff_options *options);
DEFINE_AUTO_IN_PLACE(struct diff_options, diff_options_deinit)

/**
 * Compares two files or folders, prints the result, and opens it if asked. With no second path, the
 * first must be a two-column file.
 */
MUST_USE struct error *diff_paths(const struct arguments *arguments,
                                  const struct diff_options *options,
                                  const char *const paths[SIDE_COUNT], int *status);
