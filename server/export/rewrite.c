#include "export/rewrite.h"

#include <inttypes.h>

#include "export/export.h"
#include "fireside/profile/rewrite.h"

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
