#include "analysis/transform.h"

#include "fireside/base/tree.h"

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->parent);
    free(tree->end);
    free(tree->frame);
    free(tree->function);
}

static struct call_tree tree_with_room(uint32_t count)
{
    struct call_tree tree = {
        .count = 1,
        .parent = mem_alloc(count, sizeof(node_id)),
        .frame = mem_alloc(count, sizeof(frame_id)),
        .function = mem_alloc(count, sizeof(subject_id)),
    };
    tree.parent[0] = tree.frame[0] = tree.function[0] = 0;
    return tree;
}

/** Most transforms only leave nodes out, which keeps the rest in preorder. */
static node_id *thin_out(const struct profile *profile, const struct call_tree *old,
                         enum transform_kind kind, const uint8_t *marks, struct call_tree *out)
{
    node_id *went = mem_alloc(old->count, sizeof *went);
    went[0] = kind == TRANSFORM_FOCUS ? NODE_NONE : 0;
    for (node_id n = 1; n < old->count; n++) {
        node_id up = went[old->parent[n]];
        subject_id function = old->function[n];
        bool joins_caller = false;
        switch (kind) {
        case TRANSFORM_FOCUS:
            up = up == NODE_NONE && marks[function] ? 0 : up;
            break;
        case TRANSFORM_DROP:
            up = marks[function] ? NODE_NONE : up;
            break;
        case TRANSFORM_MERGE:
            joins_caller = marks[function];
            break;
        case TRANSFORM_COLLAPSE:
            joins_caller = marks[out->function[up]];
            break;
        case TRANSFORM_COLLAPSE_LIBRARY:
            if (function < profile->functions.count) {
                subject_id library = profile->functions.count + profile->functions.module[function];
                function = marks[library] ? library : function;
            }
            joins_caller = marks[function] && out->function[up] == function;
            break;
        default:
            joins_caller = profile->frames.inlined[old->frame[n]];
        }
        if (joins_caller || up == NODE_NONE) {
            went[n] = up;
            continue;
        }
        node_id kept = went[n] = out->count++;
        out->parent[kept] = up;
        out->frame[kept] = old->frame[n];
        out->function[kept] = function;
    }
    return went;
}

/** A node on the path through the old tree, and what entering it replaced. */
struct visit {
    node_id node, replaced_on_path;
    uint32_t new_depth, replaced_depth;
};

/**
 * A node whose function is already on its new path moves up beside that one. As siblings they share
 * a box, and each keeps its own line.
 */
static node_id *parents_without_recursion(const struct profile *profile,
                                          const struct call_tree *old, const uint8_t *marks)
{
    node_id *parent = NEW_ARRAY(node_id, old->count);
    AUTO(free) uint32_t *depth_of =
        NEW_ARRAY(uint32_t, profile->functions.count + profile->modules.count);
    AUTO(vec_deinit) VEC(node_id) path = { 0 }; // By new depth; stale past the present one.
    AUTO(vec_deinit) VEC(struct visit) visits = { 0 };
    vec_push(&visits, (struct visit){ 0 });
    for (node_id n = 1; n < old->count; n++) {
        while (vec_last(&visits).node != old->parent[n]) {
            struct visit left = vec_pop(&visits);
            path.at[left.new_depth] = left.replaced_on_path;
            depth_of[old->function[left.node]] = left.replaced_depth;
        }
        subject_id function = old->function[n];
        uint32_t depth = vec_last(&visits).new_depth + 1, earlier = depth_of[function];
        if (path.count <= depth)
            vec_resize(&path, depth + 1);
        if (marks[function] && earlier && earlier < depth &&
            old->function[path.at[earlier]] == function)
            depth = earlier;
        vec_push(&visits, (struct visit){ n, path.at[depth], depth, earlier });
        parent[n] = path.at[depth - 1];
        path.at[depth] = n;
        depth_of[function] = depth;
    }
    return parent;
}

/**
 * Merges the marked functions into their callers. A stack that has no others keeps its outermost
 * frame, so that all weight still belongs to some function.
 */
static node_id *fold_into_callers(const struct call_tree *old, const uint8_t *marks,
                                  struct call_tree *out)
{
    node_id *went = mem_alloc(old->count, sizeof *went);
    went[0] = 0;
    for (node_id n = 1; n < old->count; n++) {
        node_id up = went[old->parent[n]];
        if (marks[old->function[n]] && old->parent[n]) {
            went[n] = up;
            continue;
        }
        node_id kept = went[n] = out->count++;
        out->parent[kept] = marks[out->function[up]] ? 0 : up;
        out->frame[kept] = old->frame[n];
        out->function[kept] = old->function[n];
    }
    return went;
}

/**
 * The interpreter's frames join the Python function that they run. Where there is none yet, each
 * run of them keeps its first, so that starting up is not charged to the C library.
 */
static node_id *fold_interpreter(const struct profile *profile, const struct call_tree *old,
                                 const uint8_t *marks, struct call_tree *out)
{
    node_id *went = NEW_ARRAY(node_id, old->count);
    AUTO(free) bool *is_in_python = NEW_ARRAY(bool, old->count);
    for (node_id n = 1; n < old->count; n++) {
        node_id up = went[old->parent[n]];
        is_in_python[n] = is_in_python[old->parent[n]] ||
                          profile->functions.flags[old->function[n]] & FUNCTION_PYTHON;
        if (marks[old->function[n]] && (is_in_python[n] || marks[out->function[up]])) {
            went[n] = up;
            continue;
        }
        node_id kept = went[n] = out->count++;
        out->parent[kept] = up;
        out->frame[kept] = old->frame[n];
        out->function[kept] = old->function[n];
    }
    return went;
}

static node_id *fold_recursion(const struct profile *profile, const struct call_tree *old,
                               const uint8_t *marks, struct call_tree *out)
{
    AUTO(free) node_id *parent = parents_without_recursion(profile, old, marks);
    node_id *went = tree_preorder_places(parent, old->count);
    out->count = old->count;
    for (node_id n = 1; n < old->count; n++) {
        out->parent[went[n]] = went[parent[n]];
        out->frame[went[n]] = old->frame[n];
        out->function[went[n]] = old->function[n];
    }
    return went;
}

node_id *transform_tree(const struct profile *profile, const struct call_tree *old,
                        enum transform_kind kind, const uint8_t *marks, struct call_tree *out)
{
    *out = tree_with_room(old->count);
    bool is_by_file = kind == TRANSFORM_HIDE_FILE || kind == TRANSFORM_ONLY_FILE ||
                      kind == TRANSFORM_ONLY_MY_CODE;
    node_id *went = kind == TRANSFORM_FOLD_RECURSION ? fold_recursion(profile, old, marks, out)
                    : is_by_file                     ? fold_into_callers(old, marks, out)
                                                     : thin_out(profile, old, kind, marks, out);
    out->end = tree_subtree_ends(out->parent, out->count);
    return went;
}

node_id *transform_fold_interpreter(const struct profile *profile, const struct call_tree *old,
                                    const uint8_t *marks, struct call_tree *out)
{
    *out = tree_with_room(old->count);
    node_id *went = fold_interpreter(profile, old, marks, out);
    out->end = tree_subtree_ends(out->parent, out->count);
    return went;
}
