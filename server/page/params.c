#include "page/params.h"

#include <inttypes.h>

#include "fireside/base/decimal.h"
#include "fireside/base/units.h"

const char *params_text(const struct params *params, const char *key)
{
    for (size_t i = params->count; i-- > 0;)
        if (strcmp(params->at[i].key, key) == 0)
            return params->at[i].value;
    return NULL;
}

bool params_flag(const struct params *params, const char *key)
{
    const char *text = params_text(params, key);
    return text && strcmp(text, "0") != 0;
}

struct error *params_integer(const struct params *params, const char *key, int64_t min, int64_t max,
                             int64_t *value)
{
    const char *text = params_text(params, key);
    if (text && !parse_integer(slice_of(text), min, max, value))
        return error_new(ERROR_USAGE,
                         "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", key,
                         min, max, text);
    return NULL;
}

struct error *params_real(const struct params *params, const char *key, double min, double max,
                          double *value)
{
    const char *text = params_text(params, key);
    if (!text)
        return NULL;
    struct slice rest = slice_of(text);
    struct decimal written = { 0 };
    bool is_number = decimal_take(&rest, &written) && !rest.length;
    double number = decimal_to_double(written);
    if (!is_number || !(number >= min && number <= max))
        return error_new(ERROR_USAGE, "%s must be a number from %g to %g, not '%s'", key, min, max,
                         text);
    *value = number;
    return NULL;
}

struct error *params_choice(const struct params *params, const char *key,
                            const char *const *choices, size_t count, size_t *index)
{
    const char *text = params_text(params, key);
    for (size_t i = 0; text && i < count; i++)
        if (strcmp(text, choices[i]) == 0) {
            *index = i;
            return NULL;
        }
    return text ? error_new(ERROR_USAGE, "%s cannot be '%s'", key, text) : NULL;
}

struct error *params_query(const struct params *params, struct query *query)
{
    for (size_t i = 0; i < params->count; i++)
        if (query_has_key(params->at[i].key))
            TRY(query_set(query, params->at[i].key, params->at[i].value));
    return NULL;
}
