// Cuts a range into the runs of a comparison. Windows that follow each other are alike, so as runs
// they would show far less noise than there is. A few long periods show it.
#pragma once

#include "series/range.h"

enum { PERIOD_COUNT = 5, PERIOD_STEPS = 240 };

/**
 * Writes a list of {from, until}: up to PERIOD_COUNT periods, with as many steps that hold samples
 * in each. They are cut at multiples of `step`.
 */
MUST_USE struct error *periods_write(const struct range *range, int64_t step, struct slice blocks,
                                     struct sink *out);
