// Runs that are periods of a service's life, as series/periods.h cuts them. Their headers have
// `range`.
#pragma once

#include "analysis/statistics/noise.h"
#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

/** Whether they all are, and weigh something that grows with load and time, as memory in use does
 * not. */
bool ranges_need_scaling(struct profile *const *runs, size_t count);
/** If they all are, says where the sides are too short or too unlike to judge. */
void caveats_of_ranges(const struct design *design, struct profile *const *runs,
                       string_list *caveats);
/** If they all are, what sets the sides so far apart that a verdict must begin with it; or null. */
char *ranges_first_clause(const struct design *design, struct profile *const *runs);
