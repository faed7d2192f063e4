// A comparison as text, Markdown, CSV or JSON.
#pragma once

#include "analysis/diff/comparison.h"
#include "report/text_table.h"

/** How to show a comparison. Strings are borrowed. */
struct diff_view {
    enum cost_kind kind;
    enum text_format format;
    int64_t limit;                 // Of rows; 0 for the default.
    bool lists_noise;              // People are shown the unchanged functions too.
    const char *names[SIDE_COUNT]; // What to call the sides.
    const char *link;              // To its page, or null.
    string_list failures;          // Of the gate, for Markdown.
    size_t width;                  // Of the terminal, or 0.
    bool has_colour;
};

/** The verdict and the ranked changes. What CSV has no room for is added to `asides`. */
void diff_write_report(const struct comparison *comparison, const struct diff_view *view,
                       struct sink *sink, string_list *asides);
