// A comparison as a differential flame graph, in a file that needs no server.
#pragma once

#include "export/export.h"
#include "report/diff.h"

MUST_USE struct error *diff_write_svg(const struct comparison *comparison,
                                      const struct diff_view *view, struct export_options layout,
                                      struct sink *sink);
MUST_USE struct error *diff_write_html(const struct comparison *comparison,
                                       const struct diff_view *view,
                                       const struct export_options *layout, struct sink *sink);
