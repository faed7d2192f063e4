// A page asks several questions of one comparison at once, and more on each zoom, so the last few
// comparisons are kept. Any thread may call these.
#pragma once

#include "analysis/diff/comparison.h"

/** Like comparison_create, through the cache. */
MUST_USE struct error *comparison_get(const struct comparison_request *request,
                                      struct comparison **out);
/** Drops the idle comparisons that retain a profile. */
void comparison_cache_forget(const struct profile *profile);
