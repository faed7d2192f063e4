// Things that a file refers to by number, often before it defines them. A zeroed one is empty.
#pragma once

#include "fireside/base/sink.h"
#include "fireside/profile/builder.h"

/** From a file's ids to rows. Most writers count from 1, and those ids are not hashed. */
struct id_map {
    VEC(uint32_t) dense;
    struct map sparse;
    size_t count;
};

void id_map_set(struct id_map *map, uint64_t id, uint32_t row);
void id_map_deinit(struct id_map *map);

/** 0 if the id was never set. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t id)
{
    if (id < map->dense.count && map->dense.at[id])
        return map->dense.at[id];
    const uint64_t *row = map_find(&map->sparse, id);
    return row ? (uint32_t)*row : 0;
}

struct pooled_string {
    size_t start, length;
    string_id id;
};

/** A file's table of strings. Only those that are used enter the profile and meet its limits. */
struct string_pool {
    struct sink bytes;
    VEC(struct pooled_string) strings;
};

void string_pool_add(struct string_pool *pool, struct slice text);
/** A string that does not exist is empty. */
struct slice string_pool_get(const struct string_pool *pool, uint64_t index);
string_id string_pool_intern(struct string_pool *pool, struct builder *builder, uint64_t index);
void string_pool_deinit(struct string_pool *pool);

struct tree_node {
    frame_id frame; // 0 for a root that stands for no code.
    uint32_t parent;
    stack_id stack;
    enum { NODE_MENTIONED, NODE_DEFINED, NODE_VISITING, NODE_RESOLVED } state;
};

/** A call tree whose nodes and links come in any order. */
struct node_tree {
    struct id_map row_of_id;
    VEC(struct tree_node) nodes;
    VEC(uint32_t) path;
    size_t faults; // Nodes met that were never defined, or that are their own ancestors.
};

/** The node's place in `nodes`, which it is given when first mentioned. Never 0. */
uint32_t node_tree_row(struct node_tree *tree, uint64_t id);
void node_tree_define(struct node_tree *tree, uint64_t id, frame_id frame);
void node_tree_link(struct node_tree *tree, uint64_t parent_id, uint64_t child_id);
/** Call it once the tree is whole. */
stack_id node_tree_stack(struct node_tree *tree, struct builder *builder, uint32_t row);
void node_tree_deinit(struct node_tree *tree);
DEFINE_AUTO_IN_PLACE(struct node_tree, node_tree_deinit)

/** A line as the profile holds it: 0 for what cannot be one, such as -1. */
static inline uint32_t line_number(int64_t line)
{
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

/** What stands for a frame that is referred to and never defined, as in a file cut short. */
frame_id undefined_frame(struct builder *builder);
/** Warns that `count` of them were met, if any were. */
void warn_of_undefined(struct builder *builder, size_t count);
/** Warns of something that happened `count` times, if it did. */
void warn_of_count(struct builder *builder, size_t count, const char *what);
