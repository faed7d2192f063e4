#include "analysis/views/path_tree.h"

#include "analysis/copy.h"

void path_tree_init(struct path_tree *tree)
{
    *tree = (struct path_tree){ 0 };
    vec_push(&tree->paths, (struct path){ 0 });
}

void path_tree_deinit(struct path_tree *tree)
{
    vec_deinit(&tree->paths);
    map_deinit(&tree->later_children);
}

path_id path_tree_child(struct path_tree *tree, path_id parent, uint32_t key)
{
    path_id first = tree->paths.at[parent].first_child, added = (path_id)tree->paths.count;
    struct path path = { .key = key, .parent = parent };
    if (!first) {
        tree->paths.at[parent].first_child = added;
    } else if (tree->paths.at[first].key == key) {
        return first;
    } else {
        uint64_t *slot = map_slot(&tree->later_children, (uint64_t)parent << 32 | key);
        if (*slot)
            return (path_id)*slot;
        *slot = added;
        path.next_sibling = tree->paths.at[first].next_sibling;
        tree->paths.at[first].next_sibling = added;
    }
    vec_push(&tree->paths, path);
    return added;
}

path_id *path_tree_add_selection(struct path_tree *tree, const struct selection *selection,
                                 const uint32_t *key_of_subject)
{
    const struct call_tree *nodes = &selection->tree;
    path_id *path_of = NEW_ARRAY(path_id, nodes->count);
    tree->paths.at[0].self += selection_self(selection, 0);
    for (node_id node = 1; node < nodes->count; node++) {
        if (!selection_total(selection, node))
            continue;
        subject_id subject = nodes->function[node];
        path_of[node] = path_tree_child(tree, path_of[nodes->parent[node]],
                                        key_of_subject ? key_of_subject[subject] : subject);
        tree->paths.at[path_of[node]].self += selection_self(selection, node);
    }
    return path_of;
}

static int by_self(const void *a, const void *b, void *context)
{
    const struct path *paths = context;
    path_id x = *(const path_id *)a, y = *(const path_id *)b;
    return paths[x].self != paths[y].self ? COMPARE(paths[y].self, paths[x].self) : COMPARE(x, y);
}

path_id *path_tree_rank(const struct path_tree *tree, size_t *count)
{
    path_id *ranked = NEW_ARRAY(path_id, tree->paths.count);
    *count = 0;
    for (path_id path = 0; path < tree->paths.count; path++)
        if (tree->paths.at[path].self)
            ranked[(*count)++] = path;
    qsort_r(ranked, *count, sizeof *ranked, by_self, tree->paths.at);
    return ranked;
}

struct error *profile_of_heaviest_stacks(const struct selection *selection, size_t count,
                                         struct profile **out)
{
    AUTO(path_tree_deinit) struct path_tree tree;
    path_tree_init(&tree);
    AUTO(free) path_id *path_of = path_tree_add_selection(&tree, selection, NULL);
    size_t stack_count;
    AUTO(free) path_id *ranked = path_tree_rank(&tree, &stack_count);
    AUTO(free) bool *is_kept = NEW_ARRAY(bool, tree.paths.count);
    for (size_t i = 0; i < MIN(count, stack_count); i++)
        is_kept[ranked[i]] = true;

    uint32_t sample_count = selection->profile->samples.count;
    AUTO(free) stack_id *stacks = mem_copy(selection->kept_stacks, sample_count, sizeof *stacks);
    for (uint32_t i = 0; i < sample_count; i++) {
        node_id node = selection_node(selection, i);
        if (node != NODE_NONE && !(selection_self(selection, node) && is_kept[path_of[node]]))
            stacks[i] = NODE_NONE;
    }
    struct selection narrowed = *selection; // Borrows the rest.
    narrowed.kept_stacks = stacks;
    narrowed.is_plain = false;
    return profile_from_selections((struct selection *[]){ &narrowed }, 1, out);
}
