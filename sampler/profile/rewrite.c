#include "fireside/profile/rewrite.h"

static void copy_metrics(const struct profile *from, struct builder *builder)
{
    for (metric_id id = 0; id < from->metric_count; id++) {
        const struct metric *metric = &from->metrics[id];
        metric_id copy = builder_metric(builder, profile_slice(from, metric->name),
                                        profile_metric_unit(from, id), metric->basis);
        builder->profile->metrics[copy].counts = metric->counts;
        builder->profile->metrics[copy].decimals = metric->decimals;
    }
    builder->profile->default_metric = from->default_metric;
    builder->profile->has_times = from->has_times;
}

static void copy_strings(const struct profile *from, const struct rewrite *rewrite,
                         enum table_id table, const struct column *column, struct builder *builder)
{
    AUTO(free) string_id *copies = NEW_ARRAY(string_id, from->strings.count);
    for (uint32_t row = 0; row < table_row_count(from, table); row++) {
        string_id id = (string_id)column_get(from, column, row);
        if (id && !copies[id]) {
            const char *text = profile_text(from, id);
            AUTO(free) char *edited =
                rewrite->edit ? rewrite->edit(rewrite->context, table, column->name, text) : NULL;
            copies[id] = builder_string(builder, slice_of(edited ? edited : text));
        }
        column_set(builder->profile, column, row, copies[id]);
    }
}

struct builder *rewrite_begin(const struct profile *from, const struct rewrite *rewrite)
{
    struct builder *builder = builder_create();
    builder->max_depth = builder->max_name_bytes = UINT32_MAX; // It passed the limits once.
    copy_metrics(from, builder);
    for (enum table_id table = TABLE_STRINGS + 1; table < TABLE_COUNT; table++) {
        uint32_t count = table_row_count(from, table);
        if (!count || rewrite->left_out & 1U << table)
            continue;
        table_resize(builder->profile, table, count);
        for (size_t i = 0; i < table_column_count(builder->profile, table); i++) {
            struct column column = table_column(table, i);
            if (column.type == COLUMN_ROW && column.target == TABLE_STRINGS)
                copy_strings(from, rewrite, table, &column, builder);
            else
                memcpy(*column_data(builder->profile, &column), *column_data(from, &column),
                       count * column_width(column.type));
        }
    }
    return builder;
}

struct error *profile_drop_code(struct profile **profile)
{
    if (!(*profile)->sources.count && !(*profile)->instructions.count)
        return NULL;
    AUTO(profile_release) struct profile *whole = TAKE(*profile);
    struct rewrite rewrite = { .left_out = 1U << TABLE_SOURCES | 1U << TABLE_INSTRUCTIONS };
    AUTO(builder_destroy) struct builder *builder = rewrite_begin(whole, &rewrite);
    json_object_update(builder->profile->header, whole->header);
    return builder_finish(builder, profile);
}
