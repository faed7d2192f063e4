// Finds self cost that only moved between functions and their callers, as when inlining changed.
#pragma once

#include "analysis/diff/comparison.h"

/** Sets what `moved` of the self costs in the comparison's functions, which have been judged. */
void comparison_find_moves(struct comparison *comparison);
