// Puts a query about matched functions into the words of one run, which may spell them otherwise.
#pragma once

#include "analysis/diff/comparison.h"

/** The query's filters on samples, in the run's metric, with no stack reshaped. */
void query_for_run(const struct comparison *comparison, const struct query *query,
                   const struct profile *profile, size_t run, struct query *out);
/**
 * Replaces each run's selection, which came from query_for_run, with one under the whole query.
 * Targets that no run has become notices.
 */
MUST_USE struct error *comparison_reshape(struct comparison *comparison, const struct query *query);
