// Nets the functions that came against those that went, under their common caller: a split or a
// merge changes the names of costs, and not the costs.
#pragma once

#include "analysis/diff/comparison.h"

/** Follows comparison_find_moves, and sets the rest of what `moved`, in self and total costs. */
void comparison_net_by_caller(struct comparison *comparison);
