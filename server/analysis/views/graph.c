// A box stands for a set of nodes. Expanding it steps each of them to its children (or, inverted,
// to its parent) and groups the results by subject. Boxes are formed widest first, from a heap.
#include "analysis/views/graph.h"

#include <math.h>

#include "analysis/views/path.h"
#include "fireside/base/tree.h"

enum { LOOK_AHEAD = 16 };
// An inverted walk steps each node once for each of its ancestors, which deep recursion makes
// quadratic. Ordinary profiles stay far below these bounds.
enum { FREE_STEPS = 50 * 1000 * 1000, STEPS_PER_NODE = 64 };

/** A node within a box, with the weight that it brings. */
struct item {
    node_id node;
    uint32_t source;
    int64_t weight, samples;
    float variance;
    node_id match; // Top down: the first match in its subtree, or NODE_NONE.
};

/** A box that is wanted and not yet formed. Its x and width are in scaled weight until the end. */
struct candidate {
    struct box box;
    uint32_t rank; // Among its siblings.
    bool on_zoom_path, on_keep_path, in_zoom;
    struct item *items;
    uint32_t item_count;
};

/** The items of one subject, among the children of the box being expanded. */
struct group {
    const struct subject *subject;
    double width;
    uint32_t count;
    bool leads_to_match;
    struct item *next; // Where its next item goes, if it is wanted.
};

struct walk {
    const struct source *sources;
    const struct subjects *subjects;
    const struct graph_request *request;
    struct graph *graph;
    key_path zoom_path, keep_path;
    uint8_t **is_under_match; // In an inverted search: for each source, a byte for each node.
    bool only_toward_matches;
    bool is_depth_first; // Then `heap` is a stack.

    double left, right, min_width; // Of the part in view.
    uint32_t deepest;
    int64_t steps_left;

    VEC(struct candidate) heap;
    VEC(struct cost) costs;
    VEC(uint32_t) ranks;
    VEC(struct item) children;
    VEC(subject_id) child_subjects;
    VEC(struct group) groups;
    uint32_t *group_of; // For each subject: its position in `groups`, plus one.
};

static double scale_of(const struct walk *walk, uint32_t source)
{
    return walk->sources[source].scale > 0 ? walk->sources[source].scale : 1;
}

static double priority(const struct candidate *candidate)
{
    return candidate->on_zoom_path || candidate->on_keep_path ? INFINITY : candidate->box.width;
}

static void heap_push(struct walk *walk, struct candidate candidate)
{
    vec_push(&walk->heap, candidate);
    if (walk->is_depth_first)
        return;
    struct candidate *heap = walk->heap.at;
    size_t i = walk->heap.count - 1;
    for (; i && priority(&heap[(i - 1) / 2]) < priority(&candidate); i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = candidate;
}

static struct candidate heap_pop(struct walk *walk)
{
    struct candidate *heap = walk->heap.at, top = heap[0], last = vec_pop(&walk->heap);
    size_t i = 0, count = walk->heap.count;
    for (size_t child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && priority(&heap[child + 1]) > priority(&heap[child]);
        if (priority(&heap[child]) <= priority(&last))
            break;
        heap[i] = heap[child];
    }
    heap[i] = last;
    return top;
}

/** For each node, whether a match lies at it or above it. */
static uint8_t *find_under_match(const struct source *source, const uint8_t *matches)
{
    const struct call_tree *tree = &source->selection->tree;
    uint8_t *is_under = NEW_ARRAY(uint8_t, tree->count);
    for (node_id n = 1; n < tree->count; n++)
        is_under[n] = is_under[tree->parent[n]] | matches[source_subject(source, n)];
    return is_under;
}

/** Each item carries its first match on to its children, so a walk looks at no node twice. */
static node_id first_match(const struct walk *walk, uint32_t index, node_id from, node_id end)
{
    const struct source *source = &walk->sources[index];
    const uint8_t *matches = walk->request->matches;
    for (node_id n = from; (n = source_next_marked(source, matches, n, end)) < end; n++)
        if (selection_total(source->selection, n))
            return n;
    return NODE_NONE;
}

static inline void add_child(struct walk *walk, struct item item)
{
    subject_id subject = source_subject(&walk->sources[item.source], item.node);
    if (!walk->group_of[subject]) {
        vec_push(&walk->groups, (struct group){ .subject = &walk->subjects->at[subject] });
        walk->group_of[subject] = (uint32_t)walk->groups.count;
    }
    struct group *group = &walk->groups.at[walk->group_of[subject] - 1];
    group->width += (double)item.weight * scale_of(walk, item.source);
    group->count++;
    group->leads_to_match |= walk->is_under_match ? walk->is_under_match[item.source][item.node]
                                                  : item.match != NODE_NONE;
    vec_push(&walk->children, item);
    vec_push(&walk->child_subjects, subject);
}

static void add_children_of(struct walk *walk, struct item item)
{
    const struct selection *selection = walk->sources[item.source].selection;
    const struct call_tree *tree = &selection->tree;
    if (!walk->request->inverted) {
        for (node_id n = item.node + 1; n < tree->end[item.node]; n = tree->end[n]) {
            struct cost cost = selection_cost(selection, n);
            if (item.match < n)
                item.match = first_match(walk, item.source, n, tree->end[item.node]);
            if (cost.total)
                add_child(walk,
                          (struct item){ n, item.source, cost.total, cost.total_samples,
                                         cost.total_variance,
                                         item.match < tree->end[n] ? item.match : NODE_NONE });
        }
    } else if (!item.node) {
        for (node_id n = 1; n < tree->count; n++)
            if (selection_self(selection, n)) {
                struct cost cost = selection_cost(selection, n);
                add_child(walk, (struct item){ n, item.source, cost.self, cost.self_samples,
                                               cost.self_variance, NODE_NONE });
            }
    } else if ((item.node = tree->parent[item.node])) {
        add_child(walk, item);
    }
}

static int widest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (a->width != b->width)
        return COMPARE(b->width, a->width);
    int order = strcmp(a->subject->name, b->subject->name);
    return order ? order : COMPARE(a->subject, b->subject);
}

/** The group that the path goes on to below a box at `depth`, or null if it ends there. */
static const struct group *next_on_path(const struct walk *walk, const key_path *path,
                                        uint32_t depth)
{
    if (depth < path->count)
        vec_each (group, &walk->groups)
            if (strcmp(subject_key(group->subject).text, path->at[depth].text) == 0)
                return group;
    return NULL;
}

static void enter_zoom(struct walk *walk, const struct box *box, uint32_t index)
{
    const struct graph_request *request = walk->request;
    bool found = box->depth == walk->zoom_path.count,
         is_part = found && request->to > request->from;
    walk->graph->zoom = index;
    walk->graph->zoom_found = found;
    double from = is_part ? request->from : 0, to = is_part ? request->to : 1;
    walk->left = box->x + from * box->width;
    walk->right = box->x + to * box->width;
    walk->min_width = request->min_width * (to - from) * box->width;
    walk->deepest = request->max_depth ? box->depth + request->max_depth : UINT32_MAX;
}

static bool is_in_view(const struct walk *walk, const struct box *box, const struct group *group)
{
    return box->depth <= walk->deepest && box->width >= walk->min_width && box->x <= walk->right &&
           box->x + box->width >= walk->left &&
           (!walk->only_toward_matches || group->leads_to_match);
}

static void note_left_out(struct walk *walk, uint32_t parent, bool leads_to_match)
{
    walk->graph->boxes.at[parent].has_more = true;
    walk->graph->boxes.at[parent].hidden_matches |= leads_to_match;
}

static void choose_children(struct walk *walk, struct candidate *parent, uint32_t index)
{
    uint32_t depth = parent->box.depth;
    const struct group *to_zoom = NULL, *to_keep = NULL;
    if (parent->on_zoom_path && !(to_zoom = next_on_path(walk, &walk->zoom_path, depth))) {
        enter_zoom(walk, &parent->box, index);
        parent->in_zoom = true;
    }
    if (parent->on_keep_path && !(to_keep = next_on_path(walk, &walk->keep_path, depth))) {
        walk->graph->keep = index;
        walk->graph->keep_found = depth == walk->keep_path.count;
    }
    double x = parent->box.x;
    vec_each (group, &walk->groups) {
        subject_id subject = (subject_id)(group->subject - walk->subjects->at);
        uint32_t rank = (uint32_t)(group - walk->groups.at);
        struct candidate child = {
            .box = { index, depth + 1, subject, x, group->width,
                     .hidden_matches = group->leads_to_match },
            .rank = rank,
            .on_zoom_path = group == to_zoom,
            .on_keep_path = group == to_keep,
            .in_zoom = parent->in_zoom && !(walk->request->heaviest_path && rank),
            .item_count = group->count,
        };
        x += group->width;
        walk->group_of[subject] = rank + 1;
        if (child.on_zoom_path || child.on_keep_path ||
            (parent->in_zoom && is_in_view(walk, &child.box, group))) {
            child.items = group->next = mem_alloc(group->count, sizeof(struct item));
            heap_push(walk, child);
        } else {
            note_left_out(walk, index, group->leads_to_match);
        }
    }
}

/** Items lie far apart in the tree, and in preorder the next step is usually a neighbouring row. */
static inline __attribute__((always_inline)) void prefetch(const struct walk *walk,
                                                           struct item item)
{
    const struct call_tree *tree = &walk->sources[item.source].selection->tree;
    __builtin_prefetch(&tree->parent[item.node]);
    __builtin_prefetch(&tree->function[item.node]);
}

static void expand(struct walk *walk, struct candidate *parent, uint32_t index)
{
    walk->children.count = walk->child_subjects.count = walk->groups.count = 0;
    for (uint32_t i = 0; i < parent->item_count; i++) {
        if (i + LOOK_AHEAD < parent->item_count)
            prefetch(walk, parent->items[i + LOOK_AHEAD]);
        add_children_of(walk, parent->items[i]);
    }
    vec_sort(&walk->groups, widest_first);
    choose_children(walk, parent, index);
    for (size_t i = 0; i < walk->children.count; i++) {
        struct group *group = &walk->groups.at[walk->group_of[walk->child_subjects.at[i]] - 1];
        if (group->next)
            *group->next++ = walk->children.at[i];
    }
    vec_each (group, &walk->groups)
        walk->group_of[group->subject - walk->subjects->at] = 0;
}

/** Returns the index of the box. */
static uint32_t form(struct walk *walk, struct candidate candidate)
{
    struct graph *graph = walk->graph;
    uint32_t index = (uint32_t)graph->boxes.count;
    vec_resize(&walk->costs, (index + 1) * graph->source_count);
    candidate.box.inlined = index > 0;
    candidate.box.hidden_matches = false; // Until now it said whether the box leads to a match.
    for (uint32_t i = 0; i < candidate.item_count; i++) {
        struct item item = candidate.items[i];
        const struct selection *selection = walk->sources[item.source].selection;
        struct cost cost = { 0 };
        if (!walk->request->inverted || candidate.box.depth <= 1)
            cost = selection_cost(selection, item.node);
        cost.total = item.weight;
        cost.total_samples = item.samples;
        cost.total_variance = item.variance;
        cost_add(&walk->costs.at[index * graph->source_count + item.source], cost);
        candidate.box.inlined =
            candidate.box.inlined &&
            selection->profile->frames.inlined[selection->tree.frame[item.node]];
    }
    walk->steps_left -= candidate.item_count;
    vec_push(&graph->boxes, candidate.box);
    vec_push(&walk->ranks, candidate.rank);
    expand(walk, &candidate, index);
    free(candidate.items);
    return index;
}

static void walk_start(struct walk *walk)
{
    size_t count = walk->graph->source_count;
    struct candidate root = { .on_zoom_path = true, .on_keep_path = true };
    root.items = NEW_ARRAY(struct item, root.item_count = (uint32_t)count);
    walk->group_of = NEW_ARRAY(uint32_t, walk->subjects->count);
    const uint8_t *matches = walk->request->matches;
    walk->is_under_match = matches && walk->request->inverted ? NEW_ARRAY(uint8_t *, count) : NULL;
    walk->steps_left = FREE_STEPS;
    for (uint32_t s = 0; s < count; s++) {
        walk->steps_left += (int64_t)STEPS_PER_NODE * walk->sources[s].selection->tree.count;
        struct cost cost = selection_cost(walk->sources[s].selection, 0);
        // The root stands as a match, so that the search starts with its first child.
        root.items[s] = (struct item){
            0, s, cost.total, cost.total_samples, cost.total_variance, matches ? 0 : NODE_NONE
        };
        root.box.width += (double)cost.total * scale_of(walk, s);
        if (walk->is_under_match)
            walk->is_under_match[s] = find_under_match(&walk->sources[s], matches);
    }
    heap_push(walk, root);
}

static void walk_deinit(struct walk *walk)
{
    for (size_t s = 0; walk->is_under_match && s < walk->graph->source_count; s++)
        free(walk->is_under_match[s]);
    vec_each (candidate, &walk->heap)
        free(candidate->items);
    void *blocks[] = { walk->zoom_path.at, walk->keep_path.at, walk->is_under_match,
                       walk->heap.at,      walk->costs.at,     walk->ranks.at,
                       walk->children.at,  walk->groups.at,    walk->child_subjects.at,
                       walk->group_of };
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}
DEFINE_AUTO_IN_PLACE(struct walk, walk_deinit)

static int by_depth_then_rank(const void *left, const void *right, void *context)
{
    const struct walk *walk = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct box *boxes = walk->graph->boxes.at;
    return boxes[a].depth != boxes[b].depth ? COMPARE(boxes[a].depth, boxes[b].depth)
                                            : COMPARE(walk->ranks.at[a], walk->ranks.at[b]);
}

/** Each box's position in preorder. The caller frees it. */
static uint32_t *preorder_positions(struct walk *walk)
{
    uint32_t count = (uint32_t)walk->graph->boxes.count;
    AUTO(free) uint32_t *order = mem_alloc(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_depth_then_rank, walk);
    uint32_t *position = mem_alloc(count, sizeof *position);
    AUTO(free) uint32_t *parent = mem_alloc(count, sizeof *parent);
    for (uint32_t i = 0; i < count; i++) {
        position[order[i]] = i;
        parent[i] = position[walk->graph->boxes.at[order[i]].parent];
    }
    AUTO(free) uint32_t *in_preorder = tree_preorder_places(parent, count);
    for (uint32_t i = 0; i < count; i++)
        position[i] = in_preorder[position[i]];
    return position;
}

static void arrange(struct walk *walk)
{
    struct graph *graph = walk->graph;
    AUTO(free) uint32_t *position = preorder_positions(walk);
    AUTO(free) struct box *formed = graph->boxes.at;
    size_t count = graph->boxes.capacity = graph->boxes.count, sources = graph->source_count;
    graph->boxes.at = mem_alloc(count, sizeof(struct box));
    graph->costs = mem_alloc(count * sources, sizeof(struct cost));
    for (size_t i = 0; i < count; i++) {
        struct box *box = &graph->boxes.at[position[i]];
        *box = formed[i];
        box->parent = position[box->parent];
        box->x = i ? box->x / formed[0].width : 0;
        box->width = i ? box->width / formed[0].width : 1;
        memcpy(graph->costs + position[i] * sources, walk->costs.at + i * sources,
               sources * sizeof(struct cost));
    }
    graph->zoom = position[graph->zoom];
    graph->keep = position[graph->keep];
}

struct error *graph_build(const struct source *sources, size_t source_count,
                          const struct subjects *subjects, const struct graph_request *request,
                          struct graph *out)
{
    *out = (struct graph){ .source_count = source_count };
    AUTO(walk_deinit) struct walk walk = {
        .sources = sources, .subjects = subjects, .request = request, .graph = out
    };
    TRY(path_parse(request->zoom, &walk.zoom_path));
    TRY(path_parse(request->keep, &walk.keep_path));
    walk_start(&walk);
    for (uint32_t formed = 0; walk.heap.count; form(&walk, heap_pop(&walk)))
        if (isfinite(priority(&walk.heap.at[0])) && request->max_boxes &&
            (++formed >= request->max_boxes || walk.steps_left < 0))
            break;
    out->is_cut = walk.heap.count > 0;
    vec_each (candidate, &walk.heap)
        note_left_out(&walk, candidate->box.parent, candidate->box.hidden_matches);
    arrange(&walk);
    return NULL;
}

/** Only the boxes on the way to the present one are held, so a box's index is its depth. */
static void visit_depth_first(struct walk *walk, struct graph_visitor visitor, bool *is_pruned)
{
    struct graph *graph = walk->graph;
    for (walk_start(walk); walk->heap.count;) {
        struct candidate candidate = vec_pop(&walk->heap);
        size_t depth = candidate.box.depth, waiting = walk->heap.count;
        graph->boxes.count = walk->ranks.count = depth;
        walk->costs.count = depth * graph->source_count;
        form(walk, candidate);
        struct candidate *heap = walk->heap.at;
        for (size_t low = waiting, high = walk->heap.count; low + 1 < high; low++, high--) {
            struct candidate swapped = heap[low];
            heap[low] = heap[high - 1];
            heap[high - 1] = swapped;
        }
        *is_pruned |= graph->boxes.at[depth].has_more;
        visitor.visit(visitor.context,
                      &(struct graph_row){
                          .depth = (uint32_t)depth,
                          .child_count = (uint32_t)(walk->heap.count - waiting),
                          .subject = candidate.box.subject,
                          .is_last = !waiting || heap[waiting - 1].box.depth != depth,
                          .costs = &walk->costs.at[depth * graph->source_count],
                      });
    }
}

static void visit_boxes(const struct graph *graph, struct graph_visitor visitor, bool *is_pruned)
{
    const struct box *boxes = graph->boxes.at;
    AUTO(free) uint32_t *children = NEW_ARRAY(uint32_t, graph->boxes.count);
    for (size_t box = 1; box < graph->boxes.count; box++)
        children[boxes[box].parent]++;
    for (size_t box = 0; box < graph->boxes.count; box++) {
        *is_pruned |= boxes[box].has_more;
        visitor.visit(visitor.context, &(struct graph_row){
                                           .depth = boxes[box].depth,
                                           .child_count = children[box],
                                           .subject = boxes[box].subject,
                                           .is_last = !box || !--children[boxes[box].parent],
                                           .costs = &graph->costs[box * graph->source_count],
                                       });
    }
}

struct error *graph_visit(const struct source *sources, size_t source_count,
                          const struct subjects *subjects, const struct graph_request *request,
                          struct graph_visitor visitor, bool *is_pruned)
{
    AUTO(graph_deinit) struct graph graph = { .source_count = source_count };
    *is_pruned = false;
    if (request->max_boxes || request->zoom || request->keep) {
        TRY(graph_build(sources, source_count, subjects, request, &graph));
        visit_boxes(&graph, visitor, is_pruned);
        return NULL;
    }
    AUTO(walk_deinit) struct walk walk = { .sources = sources,
                                           .subjects = subjects,
                                           .request = request,
                                           .graph = &graph,
                                           .is_depth_first = true };
    visit_depth_first(&walk, visitor, is_pruned);
    return NULL;
}

void graph_deinit(struct graph *graph)
{
    vec_deinit(&graph->boxes);
    free(TAKE(graph->costs));
}

static char *path_of_box(const struct graph *graph, const struct subjects *subjects, uint32_t box)
{
    AUTO(vec_deinit) key_path path = { 0 };
    vec_resize(&path, graph->boxes.at[box].depth);
    for (size_t i = path.count; i-- > 0; box = graph->boxes.at[box].parent)
        path.at[i] = subject_key(&subjects->at[graph->boxes.at[box].subject]);
    return path_format(&path);
}

void graph_locate(const struct source *sources, size_t source_count,
                  const struct subjects *subjects, const uint8_t *marks, size_t limit,
                  string_list *paths)
{
    AUTO(graph_deinit) struct graph graph = { .source_count = source_count };
    struct graph_request request = { .matches = marks };
    AUTO(walk_deinit) struct walk walk = { .sources = sources,
                                           .subjects = subjects,
                                           .request = &request,
                                           .graph = &graph,
                                           .only_toward_matches = true };
    for (walk_start(&walk); walk.heap.count && paths->count < limit;) {
        uint32_t box = form(&walk, heap_pop(&walk));
        if (box && marks[graph.boxes.at[box].subject])
            vec_push(paths, path_of_box(&graph, subjects, box));
    }
}
