// The parameters of a question from the page, already decoded. They are borrowed.
#pragma once

#include "analysis/query.h"

struct param {
    const char *key, *value;
};

struct params {
    const struct param *at;
    size_t count;
};

/** The last value given for the key, or null. */
const char *params_text(const struct params *params, const char *key);
/** Whether the key is there with a value other than "0". */
bool params_flag(const struct params *params, const char *key);
/** Leave `*value` alone if the key is absent. ERROR_USAGE names the key and the bounds. */
MUST_USE struct error *params_integer(const struct params *params, const char *key, int64_t min,
                                      int64_t max, int64_t *value);
MUST_USE struct error *params_real(const struct params *params, const char *key, double min,
                                   double max, double *value);
MUST_USE struct error *params_choice(const struct params *params, const char *key,
                                     const char *const *choices, size_t count, size_t *index);
/** Passes the query's own keys to query_set, in order. */
MUST_USE struct error *params_query(const struct params *params, struct query *query);
