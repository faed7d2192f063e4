// The files that a diff's page offers.
#pragma once

#include "analysis/diff/comparison.h"
#include "fireside/base/sink.h"
#include "page/params.h"

struct diff_format {
    const char *name, *extension, *media_type;
};

/** "svg", "html" or "markdown"; null for any other. */
const struct diff_format *diff_format_find(const char *name);
/** `params` are the page's. `names` say what the sides are, and `link` opens the page. */
MUST_USE struct error *diff_export(const struct comparison *comparison,
                                   const struct diff_format *format,
                                   const char *const names[SIDE_COUNT], const char *link,
                                   const struct params *params, struct sink *sink);
