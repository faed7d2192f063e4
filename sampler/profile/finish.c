// Turns a builder's tables into a finished profile.
#include "fireside/base/tree.h"
#include "fireside/base/units.h"
#include "fireside/profile/builder.h"
#include "profile/display_names.h"

static int64_t earliest_time(const struct profile *profile)
{
    int64_t earliest = INT64_MAX;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        earliest = MIN(earliest, profile->samples.time[i]);
    for (uint32_t i = 0; i < profile->spans.count; i++)
        earliest = MIN(earliest, profile->spans.start[i]);
    return earliest;
}

void builder_rebase_times(struct builder *builder)
{
    // Unsigned, so that an absurd range wraps and validation names it.
    struct profile *profile = builder->profile;
    uint64_t origin = (uint64_t)earliest_time(profile);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        profile->samples.time[i] = (int64_t)((uint64_t)profile->samples.time[i] - origin);
    for (uint32_t i = 0; i < profile->spans.count; i++)
        profile->spans.start[i] = (int64_t)((uint64_t)profile->spans.start[i] - origin);
}

/** `depth` is scratch space with a cell for each stack. */
static struct error *check_depth(const struct stack_table *stacks, uint32_t limit, uint32_t *depth)
{
    depth[0] = 0;
    for (stack_id s = 1; s < stacks->count; s++)
        if ((depth[s] = depth[stacks->parent[s]] + 1) > limit)
            return error_new(ERROR_LIMIT,
                             "a stack passes the limit of %s frames; raise it with --max-depth",
                             format_count(limit).text);
    return NULL;
}

/** Sorted input arrives in preorder. Then this gives each subtree's end, and otherwise null. */
static stack_id *ends_if_in_preorder(const struct stack_table *stacks)
{
    AUTO(free) stack_id *end = mem_alloc(stacks->count, sizeof *end);
    for (stack_id s = 1; s <= stacks->count; s++) {
        stack_id above = s - 1, parent = s < stacks->count ? stacks->parent[s] : 0;
        for (; above > parent; above = stacks->parent[above])
            end[above] = s;
        if (above != parent)
            return NULL;
    }
    end[0] = stacks->count;
    return TAKE(end);
}

static void renumber_in_preorder(struct profile *profile)
{
    struct stack_table *stacks = &profile->stacks;
    AUTO(free) stack_id *place = tree_preorder_places(stacks->parent, stacks->count);
    uint32_t *moved = mem_alloc(stacks->count, sizeof *moved);
    for (stack_id s = 0; s < stacks->count; s++)
        moved[place[s]] = place[stacks->parent[s]];
    uint32_t *spare = stacks->parent;
    stacks->parent = moved;
    for (stack_id s = 0; s < stacks->count; s++)
        spare[place[s]] = stacks->frame[s];
    free(stacks->frame);
    stacks->frame = spare;
    stacks->capacity = stacks->count;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        profile->samples.stack[i] = place[profile->samples.stack[i]];
    for (uint32_t i = 0; i < profile->frees.count; i++)
        profile->frees.stack[i] = place[profile->frees.stack[i]];
}

struct error *builder_finish(struct builder *builder, struct profile **out)
{
    struct profile *profile = builder->profile;
    struct stack_table *stacks = &profile->stacks;
    if (!profile->metric_count)
        builder_metric(builder, SLICE("samples"), UNIT_SAMPLES, BASIS_COUNTED);
    if (earliest_time(profile) < 0)
        builder_rebase_times(builder);
    TRY(builder_check(builder));
    TRY(profile_validate(profile));
    builder_add_display_names(builder);

    vec_reserve(&builder->first_child, stacks->count);
    TRY(check_depth(stacks, builder->max_depth, builder->first_child.at));
    vec_deinit(&builder->first_child);
    row_index_deinit(&builder->stacks);

    if (!(stacks->end = ends_if_in_preorder(stacks))) {
        renumber_in_preorder(profile);
        stacks->end = tree_subtree_ends(stacks->parent, stacks->count);
    }
    stacks->function = mem_alloc(stacks->count, sizeof *stacks->function);
    for (stack_id s = 0; s < stacks->count; s++)
        stacks->function[s] = profile->frames.function[stacks->frame[s]];
    *out = TAKE(builder->profile);
    return NULL;
}
