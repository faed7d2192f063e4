// The sum of stored blocks, as a profile.
#pragma once

#include "series/range.h"

/**
 * The profile has the range's metric, as its default, and those that came with it in every window.
 * A gauge is the mean of the windows. `metric` is as a kind has it, for a range with no windows.
 */
MUST_USE struct error *series_merge(const struct range *range, const json_t *metric,
                                    struct slice blocks, struct profile **out);
