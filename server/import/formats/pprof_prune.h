// A pprof file may name frames, such as its allocator's, whose cost belongs to their callers.
#pragma once

#include "fireside/profile/profile.h"

/** Cuts each stack above its first function that matches `drop` and not `keep`, as pprof does. */
void pprof_prune(struct profile *profile, struct slice drop, struct slice keep);
