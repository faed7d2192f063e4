#include "import/call_order.h"

static struct row_groups group_rows(const struct call_graph *graph, size_t row_count,
                                    function_id (*function_of)(const struct call_graph *, uint32_t))
{
    uint32_t count = graph->builder->profile->functions.count;
    struct row_groups groups = { NEW_ARRAY(struct row_group, count),
                                 NEW_ARRAY(uint32_t, row_count) };
    for (uint32_t row = 1; row < row_count; row++)
        groups.of[function_of(graph, row)].count++;
    uint32_t *next = groups.rows;
    for (struct row_group *group = groups.of; group < groups.of + count; group++) {
        group->at = next;
        next += group->count;
        group->count = 0;
    }
    for (uint32_t row = 1; row < row_count; row++) {
        struct row_group *group = &groups.of[function_of(graph, row)];
        group->at[group->count++] = row;
    }
    return groups;
}

static function_id caller_of(const struct call_graph *graph, uint32_t arc)
{
    return graph->arcs.at[arc].caller;
}

static function_id callee_of(const struct call_graph *graph, uint32_t arc)
{
    return graph->arcs.at[arc].callee;
}

static function_id owner_of(const struct call_graph *graph, uint32_t site)
{
    return graph->sites.at[site].function;
}

struct row_groups arcs_by_caller(const struct call_graph *graph)
{
    return group_rows(graph, graph->arcs.count, caller_of);
}

struct row_groups arcs_by_callee(const struct call_graph *graph)
{
    return group_rows(graph, graph->arcs.count, callee_of);
}

struct row_groups sites_by_function(const struct call_graph *graph)
{
    return group_rows(graph, graph->sites.count, owner_of);
}

void row_groups_deinit(struct row_groups *groups)
{
    free(groups->of);
    free(groups->rows);
}

struct vertex {
    uint32_t visit, lowest; // Tarjan's numbers, from 1.
    uint32_t next_arc;
    uint32_t component; // From 1. A caller's is never lower than its callee's.
    uint32_t unplaced_arcs;
    double entering, leaving; // Weight from the callers placed so far, and cost of all its calls.
    bool is_placed;
};

/** A function that could break a cycle, as it stood when it was queued. */
struct candidate {
    function_id function;
    uint32_t component;
    double entering, leaving;
};

struct order_search {
    const struct call_graph *graph;
    struct row_groups calls;
    struct vertex *vertices;
    uint32_t visits, components;
    VEC(function_id) path, unassigned, ready;
    VEC(struct candidate) heap;
};

static void enter(struct order_search *order_search, function_id function)
{
    struct vertex *vertex = &order_search->vertices[function];
    vertex->visit = vertex->lowest = ++order_search->visits;
    vec_push(&order_search->path, function);
    vec_push(&order_search->unassigned, function);
}

static void close_component(struct order_search *order_search, function_id root, bool *is_in_cycle)
{
    bool is_cycle = vec_last(&order_search->unassigned) != root;
    order_search->components++;
    for (function_id member = UINT32_MAX; member != root;) {
        member = vec_pop(&order_search->unassigned);
        order_search->vertices[member].component = order_search->components;
        is_in_cycle[member] = is_cycle;
    }
}

/** Tarjan's algorithm for strongly connected components. */
static void find_components(struct order_search *order_search, function_id root, bool *is_in_cycle)
{
    for (enter(order_search, root); order_search->path.count;) {
        function_id function = vec_last(&order_search->path);
        struct vertex *vertex = &order_search->vertices[function];
        if (vertex->next_arc == order_search->calls.of[function].count) {
            order_search->path.count--;
            if (vertex->lowest == vertex->visit)
                close_component(order_search, function, is_in_cycle);
            continue;
        }
        function_id callee =
            callee_of(order_search->graph, order_search->calls.of[function].at[vertex->next_arc]);
        if (!order_search->vertices[callee].visit) {
            enter(order_search, callee); // This arc is looked at again on the way back.
            continue;
        }
        if (!order_search->vertices[callee].component)
            vertex->lowest = MIN(vertex->lowest, order_search->vertices[callee].lowest);
        vertex->next_arc++;
    }
}

static bool is_better(struct candidate a, struct candidate b)
{
    if (a.component != b.component)
        return a.component > b.component;
    return a.entering != b.entering ? a.entering > b.entering : a.leaving > b.leaving;
}

static void queue(struct order_search *order_search, function_id function)
{
    const struct vertex *vertex = &order_search->vertices[function];
    if (!vertex->unplaced_arcs) {
        vec_push(&order_search->ready, function);
        return;
    }
    struct candidate added = { function, vertex->component, vertex->entering, vertex->leaving };
    vec_push(&order_search->heap, added);
    struct candidate *heap = order_search->heap.at;
    size_t place = order_search->heap.count - 1;
    for (; place && is_better(added, heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = added;
}

/** A function whose callers are all placed, or else the best candidate. It may be placed already.
 */
static function_id dequeue(struct order_search *order_search)
{
    if (order_search->ready.count)
        return vec_pop(&order_search->ready);
    struct candidate *heap = order_search->heap.at, best = heap[0],
                     moved = vec_pop(&order_search->heap);
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < order_search->heap.count; place = child) {
        child += child + 1 < order_search->heap.count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
    return best.function;
}

static bool leads_onward(const struct call_arc *arc)
{
    return !arc->is_recursive && arc->caller != arc->callee;
}

static void place(struct order_search *order_search, function_id function)
{
    const struct call_graph *graph = order_search->graph;
    order_search->vertices[function].is_placed = true;
    vec_each (row, &order_search->calls.of[function]) {
        const struct call_arc *arc = &graph->arcs.at[*row];
        struct vertex *callee = &order_search->vertices[arc->callee];
        if (!leads_onward(arc) || callee->is_placed)
            continue;
        // The 1 makes a function that is reached at no cost better than one that is not reached.
        callee->entering += 1 + (double)cost_column_get(&graph->inclusive[0], *row);
        callee->unplaced_arcs--;
        queue(order_search, arc->callee);
    }
}

function_id *call_order(const struct call_graph *graph, bool *is_in_cycle)
{
    uint32_t count = graph->builder->profile->functions.count;
    AUTO(free) struct vertex *vertices = NEW_ARRAY(struct vertex, count);
    struct order_search order_search = { .graph = graph,
                                         .calls = arcs_by_caller(graph),
                                         .vertices = vertices };
    for (uint32_t row = 1; row < graph->arcs.count; row++) {
        const struct call_arc *arc = &graph->arcs.at[row];
        vertices[arc->callee].unplaced_arcs += leads_onward(arc);
        vertices[arc->caller].leaving += (double)cost_column_get(&graph->inclusive[0], row);
    }
    for (function_id function = 0; function < count; function++) {
        if (!vertices[function].visit)
            find_components(&order_search, function, is_in_cycle);
        queue(&order_search, function);
    }
    function_id *order = NEW_ARRAY(function_id, count);
    for (uint32_t placed = 0; placed < count;) {
        function_id function = dequeue(&order_search);
        if (!vertices[function].is_placed)
            place(&order_search, order[placed++] = function);
    }
    row_groups_deinit(&order_search.calls);
    vec_deinit(&order_search.path);
    vec_deinit(&order_search.unassigned);
    vec_deinit(&order_search.ready);
    vec_deinit(&order_search.heap);
    return order;
}
