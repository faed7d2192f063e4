// Makes a comparison from two sets of runs.
#pragma once

#include "analysis/diff/comparison.h"

enum weights { WEIGHTS_AS_DECLARED, WEIGHTS_SAMPLES, WEIGHTS_EXACT };

struct comparison_request {
    struct profile *const *runs; // The base's, then the new.
    size_t run_counts[SIDE_COUNT];
    const struct query *query;
    enum weights weights;
    bool by_share;     // Scale every run to the base's mean total.
    bool swap_columns; // Of a two-sided profile.
    double min_effect; // As in struct design.
};

/** Sides that cannot be compared are ERROR_USAGE. It keeps what it needs of the request. */
MUST_USE struct error *comparison_create(const struct comparison_request *request,
                                         struct comparison **out);
