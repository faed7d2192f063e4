#include "fireside/base/tree.h"
#include "fireside/profile/schema.h"

static struct error *validate_strings(const struct string_table *strings)
{
    bool good = strings->start[0] == 0 && strings->start[1] == 1;
    for (string_id s = 0; good && s < strings->count; s++) {
        uint64_t end = strings->start[s + 1];
        good = end > strings->start[s] && end <= strings->byte_capacity && !strings->bytes[end - 1];
    }
    return good ? NULL : error_new(ERROR_BAD_INPUT, "the strings are damaged");
}

static struct error *validate_metrics(const struct profile *profile)
{
    if (profile->default_metric >= profile->metric_count)
        return error_new(ERROR_BAD_INPUT, "the default metric does not exist");
    for (metric_id m = 0; m < profile->metric_count; m++) {
        const struct metric *metric = &profile->metrics[m];
        if (metric->name >= profile->strings.count || metric->unit >= profile->strings.count ||
            metric->basis > BASIS_EXACT || metric->decimals > PROFILE_MAX_DECIMALS ||
            (metric->counts != METRIC_NONE && metric->counts >= profile->metric_count))
            return error_new(ERROR_BAD_INPUT, "metric %u is not valid", m);
    }
    return NULL;
}

static struct error *validate_rows(const uint32_t *rows, uint32_t count, uint32_t limit)
{
    uint32_t bad = 0; // No early exit, so that the loop is vectorised.
    for (uint32_t i = 0; i < count; i++)
        bad |= rows[i] >= limit;
    for (uint32_t i = 0; bad && i < count; i++)
        if (rows[i] >= limit)
            return error_new(ERROR_BAD_INPUT, "row %u refers to %u, which does not exist", i,
                             rows[i]);
    return NULL;
}

static struct error *validate_amounts(const int64_t *amounts, uint32_t count, bool are_summed)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (amounts[i] < 0)
            return error_new(ERROR_BAD_INPUT, "row %u is negative", i);
        if (amounts[i] > PROFILE_MAX_VALUE - sum)
            return error_new(ERROR_BAD_INPUT, "at row %u the %s passes 2^62", i,
                             are_summed ? "total" : "value");
        if (are_summed)
            sum += amounts[i];
    }
    return NULL;
}

static struct error *validate_column(const struct profile *profile, enum table_id table,
                                     const struct column *column)
{
    const void *data = *column_data(profile, column);
    uint32_t count = table_row_count(profile, table);
    if (profile_tables[table].has_none_row && column_get(profile, column, 0))
        return error_new(ERROR_BAD_INPUT, "row 0 is not empty");
    if (column->type == COLUMN_ROW)
        return validate_rows(data, count, table_row_count(profile, column->target));
    if (column->type != COLUMN_AMOUNT)
        return NULL;
    bool are_times = data == profile->samples.time || data == profile->spans.start ||
                     data == profile->frees.allocated || data == profile->frees.freed ||
                     table == TABLE_LIFETIMES;
    return validate_amounts(data, count, !are_times && table != TABLE_MEMORY);
}

static struct error *validate_stacks(const struct profile *profile)
{
    const struct stack_table *stacks = &profile->stacks;
    if (!stacks->end) {
        for (stack_id s = 1; s < stacks->count; s++)
            if (stacks->parent[s] >= s)
                return error_new(ERROR_BAD_INPUT, "stack %u comes before its parent", s);
        return NULL;
    }
    if (!tree_is_preorder(stacks->parent, stacks->end, stacks->count))
        return error_new(ERROR_BAD_INPUT, "the stacks are out of order");
    return validate_rows(stacks->function, stacks->count, profile->functions.count);
}

struct error *profile_validate(const struct profile *profile)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (profile_tables[table].has_none_row && !table_row_count(profile, table))
            return error_new(ERROR_BAD_INPUT, "there are no %s", profile_tables[table].name);
    TRY(validate_strings(&profile->strings));
    TRY(validate_metrics(profile));
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        for (size_t i = 0; i < table_column_count(profile, table); i++) {
            struct column column = table_column(table, i);
            TRY(error_wrap(validate_column(profile, table, &column), "%s.%s",
                           profile_tables[table].name, column.name));
        }
    for (uint32_t span = 0; span < profile->spans.count; span++)
        if (profile->spans.kind[span] >= SPAN_KIND_COUNT)
            return error_new(ERROR_BAD_INPUT, "span %u is of an unknown kind", span);
    return validate_stacks(profile);
}
