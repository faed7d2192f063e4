// What `diff` and `compare` share: their flags, and everything from the runs' files onwards.
#pragma once

#include "analysis/diff/comparison.h"
#include "cli/command.h"
#include "report/text_table.h"

extern const struct flag diff_flags[];

struct diff_options {
    struct query query;
    struct comparison_request request; // Without runs or query.
    enum cost_kind kind;
    enum text_format format;
    int64_t limit;     // Of rows; 0 for the default.
    bool lists_noise;  // People are shown the unchanged functions too.
    double fail_above; // A fraction of the base's total, or NAN.
    const char *output;
    const char *names[SIDE_COUNT]; // What to call the sides.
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

/** The verdict and the ranked changes. `terminal` is the descriptor behind the sink, or -1. */
void diff_write_report(const struct comparison *comparison, const struct diff_options *options,
                       int terminal, struct sink *sink);
MUST_USE struct error *diff_write_svg(const struct comparison *comparison,
                                      const struct diff_options *options,
                                      const struct arguments *arguments, struct sink *sink);
MUST_USE struct error *diff_write_html(const struct comparison *comparison,
                                       const struct diff_options *options, struct sink *sink);
