// A service's cost over wall-clock time, from the totals that its blocks keep.
#pragma once

#include "series/levels.h"
#include "series/range.h"

struct chart_request {
    int64_t step;         // In seconds. It is raised to the length of windows that have no times.
    const char *split;    // A label's key, or null.
    const char *function; // One to follow (see analysis/subject.h), or null.
    bool is_gauge;
};

/** The least round step that cuts the time into at most so many. */
int64_t chart_step(int64_t seconds, int64_t most_steps);
/** The highest level that is fine enough. */
enum series_level chart_level(const struct chart_request *request);

/**
 * Writes {from, step, groups: [{value, totals}], followed}. Each list of totals has one for
 * each step from `from`, null where there is no window. The
 * `value` is null for the group that pools the smallest.
 */
MUST_USE struct error *chart_write(const struct range *range, struct chart_request request,
                                   struct slice blocks, struct sink *out);
