// Says which modules leave much of a profile without names, and what would name them.
#pragma once

#include "symbols/locations.h"

/**
 * As profile_naming_advice, for a recording on this machine. It notes in the header which Debian
 * package each such module is from.
 */
void locations_naming_advice(const struct locations *locations, const char *file,
                             string_list *lines);
