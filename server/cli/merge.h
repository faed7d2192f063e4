// --merge, for the commands that make one profile out of many runs.
#pragma once

#include "cli/command.h"
#include "fireside/profile/profile.h"

extern const struct flag merge_flags[];

/** The sum of the files, and of the folders of runs, that the operands name. */
MUST_USE struct error *merge_operands(const struct arguments *arguments, struct profile **out);
