// Finds the functions that only changed their name or their file, by who calls them.
#pragma once

#include "analysis/diff/comparison.h"

/**
 * Needs the comparison's readings. Each renamed function's runs join the subject of its new name,
 * whose `renamed_from` is set. Returns whether there were any; then the readings are stale.
 * Functions below a renamed one are found by the next call.
 */
bool comparison_join_renames(struct comparison *comparison);
