// A page asks several questions of one comparison at once, and more on each zoom, so recent
// comparisons are kept. Any thread may call it.
#pragma once

#include "analysis/diff/compare.h"

/** Like comparison_create, through the first run's cache. */
MUST_USE struct error *comparison_get(const struct comparison_request *request,
                                      struct comparison **out);
