// Makes a profile fit to leave the team.
#pragma once

#include "fireside/profile/profile.h"

/**
 * A copy with no source text, disassembly, arguments, host or user name, and with each home folder
 * as "~", in every string and in the header. Its numbers are unchanged.
 */
MUST_USE struct error *profile_redact(const struct profile *profile, struct profile **out);
