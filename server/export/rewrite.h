// Copies of a profile with its stacks changed.
#pragma once

#include "fireside/profile/profile.h"

/** A copy in which each stack starts with a frame named after its thread. */
MUST_USE struct error *profile_rooted_in_threads(const struct profile *profile,
                                                 struct profile **out);
