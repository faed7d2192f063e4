// The sum of stored blocks, as a larger block.
#pragma once

#include "fireside/base/sink.h"
#include "series/levels.h"

/** Writes a block of that level, whose span begins at `start`; or several, if one would be huge. */
MUST_USE struct error *series_compact(enum series_level level, int64_t start, struct slice blocks,
                                      struct sink *out);
