// What a reader must know about the runs before trusting a verdict on them.
#pragma once

#include "analysis/statistics/noise.h"
#include "fireside/base/vec.h"
#include "fireside/profile/profile.h"

/** Adds a sentence for each doubt: too few runs, other commands or hosts, runs that failed. */
void caveats_of_runs(const struct design *design, struct profile *const *runs,
                     string_list *caveats);
