// What `diff` and `compare` share: their flags, and everything from the runs' files onwards.
#pragma once

#include "analysis/diff/compare.h"
#include "cli/command.h"
#include "report/diff.h"

extern const struct flag diff_flags[];

struct diff_options {
    struct query query;
    struct comparison_request request; // Without runs or query.
    struct diff_view view;
    double fail_above; // A fraction of the base's total, or NAN.
    const char *output;
};

/** Checks the flags, so that a mistake is found before any run is made or read. */
MUST_USE struct error *diff_options_read(const struct arguments *arguments,
                                         struct diff_options *out);
void diff_options_deinit(struct diff_options *options);
DEFINE_AUTO_IN_PLACE(struct diff_options, diff_options_deinit)

/**
 * Compares two files or folders, prints the result, and opens it if asked. With no second path, the
 * first must be a two-column file.
 */
MUST_USE struct error *diff_paths(const struct arguments *arguments,
                                  const struct diff_options *options,
                                  const char *const paths[SIDE_COUNT], int *status);
