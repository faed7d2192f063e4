#include "export/sample_tree.h"

#include "export/export.h"

struct tree_builder {
    const struct profile *profile;
    struct sample_tree *tree;
    frame_id *first_on_line; // For each frame: the first of its function on the same line.
    // For each stack: its row as a caller, and the thread's row that it was last found under.
    path_id *path_of, *thread_of;
    VEC(stack_id) missing;
};

static frame_id *find_first_on_line(const struct frame_table *frames)
{
    frame_id *first = NEW_ARRAY(frame_id, frames->count);
    AUTO(map_deinit) struct map known = { 0 };
    for (frame_id frame = 1; frame < frames->count; frame++) {
        uint64_t location = hash_combine(frames->file[frame], frames->line[frame]);
        uint64_t *slot = map_slot(&known, hash_combine(location, frames->function[frame]));
        first[frame] = (frame_id)(*slot = *slot ? *slot : frame);
    }
    return first;
}

static path_id add_row(struct tree_builder *builder, path_id parent, frame_id frame, bool is_leaf)
{
    const struct frame_table *frames = &builder->profile->frames;
    // Without lines, a caller's address is all that tells its calls apart.
    frame_id alike = is_leaf || frames->line[frame] ? builder->first_on_line[frame] : frame;
    bool ends_apart = is_leaf && frames->address[frame];
    path_id path = path_tree_child(&builder->tree->paths, parent, 2 * alike + ends_apart);
    vec_resize(&builder->tree->locations, builder->tree->paths.paths.count);
    struct sample_location *location = &builder->tree->locations.at[path];
    if (!location->first)
        location->first = frame;
    else if (frames->address[frame] == frames->address[location->first])
        return path;
    else if (!location->second)
        location->second = frame;
    else
        location->has_more |= frames->address[frame] != frames->address[location->second];
    return path;
}

static path_id caller_row(struct tree_builder *builder, path_id thread, stack_id stack)
{
    const struct stack_table *stacks = &builder->profile->stacks;
    for (; stack && builder->thread_of[stack] != thread; stack = stacks->parent[stack])
        vec_push(&builder->missing, stack);
    path_id path = stack ? builder->path_of[stack] : thread;
    while (builder->missing.count) {
        stack = vec_pop(&builder->missing);
        path = builder->path_of[stack] = add_row(builder, path, stacks->frame[stack], false);
        builder->thread_of[stack] = thread;
    }
    return path;
}

static void add_sample(struct tree_builder *builder, uint32_t row, int64_t count)
{
    const struct profile *profile = builder->profile;
    stack_id stack = profile->samples.stack[row];
    path_id path = path_tree_child(&builder->tree->paths, 0, profile->samples.thread[row]);
    if (stack)
        path = add_row(builder, caller_row(builder, path, profile->stacks.parent[stack]),
                       profile->stacks.frame[stack], true);
    builder->tree->paths.paths.at[path].self += count;
}

void sample_tree_init(struct sample_tree *tree, const struct profile *profile,
                      const int64_t *counts)
{
    *tree = (struct sample_tree){ 0 };
    path_tree_init(&tree->paths);
    AUTO(free) frame_id *first_on_line = find_first_on_line(&profile->frames);
    AUTO(free) path_id *path_of = NEW_ARRAY(path_id, profile->stacks.count);
    AUTO(free) path_id *thread_of = NEW_ARRAY(path_id, profile->stacks.count);
    struct tree_builder builder = { profile, tree, first_on_line, path_of, thread_of, { 0 } };
    AUTO(free) uint32_t *rows = export_samples_by_thread(profile);
    for (const uint32_t *row = rows; row < rows + profile->samples.count; row++)
        if (counts[*row])
            add_sample(&builder, *row, counts[*row]);
    vec_deinit(&builder.missing);

    const struct path *paths = tree->paths.paths.at;
    vec_resize(&tree->locations, tree->paths.paths.count);
    for (size_t path = tree->locations.count - 1; path > 0; path--) {
        tree->locations.at[path].total += paths[path].self;
        tree->locations.at[paths[path].parent].total += tree->locations.at[path].total;
    }
}

void sample_tree_deinit(struct sample_tree *tree)
{
    path_tree_deinit(&tree->paths);
    vec_deinit(&tree->locations);
}
