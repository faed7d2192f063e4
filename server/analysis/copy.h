// Makes one profile out of selections: a filtered copy, or the sum of several runs.
#pragma once

#include "analysis/selection.h"

/**
 * The samples that the selections keep, on their reshaped stacks, in every metric. Metrics of the
 * same name add up; the header and the default metric are the first selection's. ERROR_USAGE if a
 * name has two units.
 */
MUST_USE struct error *profile_from_selections(struct selection *const *selections, size_t count,
                                               struct profile **out);
