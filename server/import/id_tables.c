#include "import/id_tables.h"

#include "fireside/base/units.h"

void id_map_set(struct id_map *map, uint64_t id, uint32_t row)
{
    enum { SPARE_IDS = 1024, MAX_SPREAD = 8 };
    if (id >= SPARE_IDS + MAX_SPREAD * ++map->count) {
        *map_slot(&map->sparse, id) = row;
        return;
    }
    if (id >= map->dense.count)
        vec_resize(&map->dense, id + 1);
    map->dense.at[id] = row;
}

void id_map_deinit(struct id_map *map)
{
    vec_deinit(&map->dense);
    map_deinit(&map->sparse);
}

void string_pool_add(struct string_pool *pool, struct slice text)
{
    vec_push(&pool->strings, (struct pooled_string){ pool->bytes.length, text.length, 0 });
    sink_slice(&pool->bytes, text);
}

struct slice string_pool_get(const struct string_pool *pool, uint64_t index)
{
    if (index >= pool->strings.count)
        return SLICE("");
    const struct pooled_string *string = &pool->strings.at[index];
    return (struct slice){ pool->bytes.buffer + string->start, string->length };
}

string_id string_pool_intern(struct string_pool *pool, struct builder *builder, uint64_t index)
{
    if (index >= pool->strings.count)
        return 0;
    string_id *id = &pool->strings.at[index].id;
    if (!*id)
        *id = builder_string(builder, string_pool_get(pool, index));
    return *id;
}

void string_pool_deinit(struct string_pool *pool)
{
    sink_deinit(&pool->bytes);
    vec_deinit(&pool->strings);
}

uint32_t node_tree_row(struct node_tree *tree, uint64_t id)
{
    uint32_t row = id_map_get(&tree->row_of_id, id);
    if (row)
        return row;
    if (!tree->nodes.count)
        vec_push(&tree->nodes, (struct tree_node){ .state = NODE_RESOLVED });
    row = (uint32_t)tree->nodes.count;
    vec_push(&tree->nodes, (struct tree_node){ .state = NODE_MENTIONED });
    id_map_set(&tree->row_of_id, id, row);
    return row;
}

void node_tree_define(struct node_tree *tree, uint64_t id, frame_id frame)
{
    uint32_t row = node_tree_row(tree, id);
    tree->nodes.at[row].frame = frame;
    tree->nodes.at[row].state = NODE_DEFINED;
}

void node_tree_link(struct node_tree *tree, uint64_t parent_id, uint64_t child_id)
{
    uint32_t parent = node_tree_row(tree, parent_id), child = node_tree_row(tree, child_id);
    tree->nodes.at[child].parent = parent;
}

stack_id node_tree_stack(struct node_tree *tree, struct builder *builder, uint32_t row)
{
    struct tree_node *nodes = tree->nodes.at;
    for (; nodes[row].state < NODE_VISITING; row = nodes[row].parent) {
        if (nodes[row].state == NODE_MENTIONED) {
            nodes[row].frame = undefined_frame(builder);
            tree->faults++;
        }
        nodes[row].state = NODE_VISITING;
        vec_push(&tree->path, row);
    }
    tree->faults += nodes[row].state == NODE_VISITING; // A cycle, which is cut here.
    stack_id stack = nodes[row].stack;
    while (tree->path.count) {
        struct tree_node *node = &nodes[vec_pop(&tree->path)];
        if (node->frame)
            stack = builder_stack(builder, stack, node->frame);
        node->stack = stack;
        node->state = NODE_RESOLVED;
    }
    return stack;
}

void node_tree_deinit(struct node_tree *tree)
{
    id_map_deinit(&tree->row_of_id);
    vec_deinit(&tree->nodes);
    vec_deinit(&tree->path);
}

frame_id undefined_frame(struct builder *builder)
{
    struct function_row row = { .name = builder_string(builder, SLICE("[unknown]")),
                                .flags = FUNCTION_UNKNOWN };
    return builder_frame(builder, (struct frame_row){ .function = builder_function(builder, row) });
}

void warn_of_undefined(struct builder *builder, size_t count)
{
    warn_of_count(builder, count,
                  "frames that have no name because the file never properly defines them");
}

void warn_of_count(struct builder *builder, size_t count, const char *what)
{
    if (count)
        header_warn(builder->profile, "%s: %s", what, format_count((int64_t)count).text);
}
