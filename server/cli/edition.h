// What differs between the full program and the portable recorder. cli/edition.c is the full one's
// side, and portable/ is linked in its place.
#pragma once

#include "cli/command.h"

/** The end of the overview: an example, and what this build leaves out. */
extern const char edition_example[];
/** Follows the commit in the version: "" or ", portable". */
extern const char edition_suffix[];

/** Refuses a command that this build lacks, and says where to get it. */
MUST_USE struct error *edition_check_command(const struct command *command);
/** The same for a flag, before any work is done. */
MUST_USE struct error *edition_check_flags(const struct arguments *arguments);
