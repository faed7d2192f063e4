#include "export/rewrite.h"

#include <inttypes.h>

#include "export/export.h"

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

/** Threads of one name share a root, as they do in stackcollapse-perf.pl. */
static stack_id thread_root(struct builder *builder, const struct profile *from, thread_id thread)
{
    const char *name = profile_text(from, from->threads.name[thread]);
    AUTO(free) char *label =
        *name ? mem_strdup(name) : mem_format("Thread_%" PRId64, from->threads.tid[thread]);
    struct function_row function = { .name = builder_string(builder, slice_of(label)),
                                     .flags = FUNCTION_SYNTHETIC };
    struct frame_row frame = { .function = builder_function(builder, function) };
    return builder_stack(builder, 0, builder_frame(builder, frame));
}

struct error *profile_rooted_in_threads(const struct profile *profile, struct profile **out)
{
    if (profile->threads.count < 2)
        return error_new(ERROR_USAGE,
                         "this profile does not say which thread its samples are from");
    AUTO(builder_destroy) struct builder *builder =
        rewrite_begin(profile, &(struct rewrite){ .left_out = 1U << TABLE_STACKS });
    json_object_update(builder->profile->header, profile->header);
    const struct stack_table *stacks = &profile->stacks;
    // For each stack: its copy, and the root that the copy lies under.
    AUTO(free) stack_id *copy_of = NEW_ARRAY(stack_id, stacks->count);
    AUTO(free) stack_id *root_of = NEW_ARRAY(stack_id, stacks->count);
    AUTO(vec_deinit) VEC(stack_id) missing = { 0 };
    AUTO(free) uint32_t *rows = export_samples_by_thread(profile);
    for (const uint32_t *row = rows; row < rows + profile->samples.count; row++) {
        thread_id thread = profile->samples.thread[*row];
        if (row == rows || thread != profile->samples.thread[row[-1]])
            copy_of[0] = root_of[0] = thread_root(builder, profile, thread);
        for (stack_id stack = profile->samples.stack[*row]; root_of[stack] != root_of[0];
             stack = stacks->parent[stack])
            vec_push(&missing, stack);
        while (missing.count) {
            stack_id stack = vec_pop(&missing);
            copy_of[stack] =
                builder_stack(builder, copy_of[stacks->parent[stack]], stacks->frame[stack]);
            root_of[stack] = root_of[0];
        }
        builder->profile->samples.stack[*row] = copy_of[profile->samples.stack[*row]];
    }
    return builder_finish(builder, out);
}
