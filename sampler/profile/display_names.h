// The names that people see, which are worked out once, when a profile is finished.
#pragma once

#include "fireside/profile/builder.h"

/** Fills in each function's `display`, and the `signature` of one whose name is mangled. */
void builder_add_display_names(struct builder *builder);
