// The heaviest functions are often one long chain from main, which says little. So a function earns
// its place by the cost that ends, divides or joins at it.
#include "analysis/views/call_diagram.h"

#include "analysis/classify.h"

enum { CANDIDATES_BY_TOTAL = 200, LEAST_NODES = 12, MOST_MATCHES = 8 };
#define LEAST_SHARE 0.005  // Of a node or an edge, once there are too many to draw them all.
#define PASSING_WORTH 0.02 // What cost counts for where it only passes through.
#define EDGES_PER_NODE 1.6

/** An edge in one source. */
struct flow {
    struct cost cost;
    int64_t calls;
    node_id counted_until;
};

struct ranked {
    double worth;
    uint32_t index;
};
typedef VEC(struct ranked) ranking;

struct drawing {
    const struct source *sources;
    size_t source_count;
    const struct subjects *subjects;
    const struct diagram_request *request;
    struct call_diagram *out;
    cost_rows *rows;      // For each source.
    double *self, *total; // For each subject: scaled, and summed over the sources.
    uint16_t *node_after; // For each subject: its node's index plus one, or 0.
};

static double scaled(const struct source *source, int64_t weight)
{
    return (double)weight * (source->scale > 0 ? source->scale : 1);
}

static int best_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(b->worth, a->worth) ?: COMPARE(a->index, b->index);
}

static void add_node(struct drawing *drawing, subject_id subject)
{
    if (drawing->node_after[subject])
        return;
    vec_push(&drawing->out->nodes, (struct diagram_node){ .subject = subject });
    drawing->node_after[subject] = (uint16_t)drawing->out->nodes.count;
}

/** Adds the best `count` subjects of a ranking, which it sorts. */
static void add_best(struct drawing *drawing, ranking *subjects, size_t count)
{
    vec_sort(subjects, best_first);
    for (size_t i = 0; i < MIN(count, subjects->count); i++)
        add_node(drawing, subjects->at[i].index);
}

static bool is_present(const struct drawing *drawing, subject_id subject)
{
    for (size_t s = 0; s < drawing->source_count; s++)
        if (drawing->rows[s].at[subject].cost.total || drawing->rows[s].at[subject].calls)
            return true;
    return false;
}

/** Adds the `count` functions with the greatest `worth`, among those marked if `marks` is given. */
static void add_heaviest(struct drawing *drawing, const double *worth, const uint8_t *marks,
                         size_t count)
{
    AUTO(vec_deinit) ranking subjects = { 0 };
    for (subject_id s = 1; s < drawing->subjects->count; s++)
        if ((!marks || marks[s]) && is_present(drawing, s))
            vec_push(&subjects, (struct ranked){ worth[s], s });
    add_best(drawing, &subjects, count);
}

/** Flows lie in a table: the direct calls, then those that skip frames, by caller and callee. */
static size_t flow_index(size_t count, bool skips_frames, size_t caller, size_t callee)
{
    return (skips_frames * count + caller) * count + callee;
}

static void add_sampled_flows(const struct drawing *drawing, const struct source *source,
                              struct flow *flows)
{
    const struct selection *selection = source->selection;
    const struct call_tree *tree = &selection->tree;
    bool is_exact = costs_have_exact_edges(selection) && selection->profile->edges.count;
    size_t count = drawing->out->nodes.count;
    // For each tree node: twice the `node_after` of the nearest function at or above it that is
    // drawn, plus one if that is its own.
    AUTO(free) uint16_t *nearest = mem_alloc(tree->count, sizeof *nearest);
    nearest[0] = 0;
    for (node_id n = 1; (n = selection_next_weighted(selection, n)) < tree->count; n++) {
        unsigned above = nearest[tree->parent[n]];
        unsigned own = drawing->node_after[source_subject(source, n)];
        nearest[n] = (uint16_t)(own ? own << 1 | 1 : above & ~1U);
        bool skips_frames = !(above & 1);
        if (!own || !above || (is_exact && !skips_frames))
            continue;
        struct flow *flow = &flows[flow_index(count, skips_frames, (above >> 1) - 1, own - 1)];
        cost_add_node(&flow->cost, selection, n, &flow->counted_until);
    }
}

/** The flows among the present nodes in one source. The caller frees them. */
static struct flow *measure_flows(const struct drawing *drawing, const struct source *source)
{
    const struct edge_table *edges = &source->selection->profile->edges;
    size_t count = drawing->out->nodes.count;
    struct flow *flows = NEW_ARRAY(struct flow, 2 * count * count);
    add_sampled_flows(drawing, source, flows);
    for (uint32_t i = 0; i < edges->count && selection_keeps_all(source->selection); i++) {
        size_t caller = drawing->node_after[source_function(source, edges->caller[i])];
        size_t callee = drawing->node_after[source_function(source, edges->callee[i])];
        if (!caller || !callee)
            continue;
        struct flow *flow = &flows[flow_index(count, false, caller - 1, callee - 1)];
        costs_add_counted_edge(source->selection, i, &flow->cost, &flow->calls);
    }
    return flows;
}

/** Each candidate's worth, from the direct calls among them. */
static void judge_candidates(const struct drawing *drawing, ranking *out)
{
    size_t count = drawing->out->nodes.count;
    AUTO(free) double *weights = NEW_ARRAY(double, count *count);
    for (size_t s = 0; s < drawing->source_count; s++) {
        AUTO(free) struct flow *flows = measure_flows(drawing, &drawing->sources[s]);
        for (size_t i = 0; i < count * count; i++)
            weights[i] += scaled(&drawing->sources[s], flows[i].cost.total);
    }
    for (size_t node = 0; node < count; node++) {
        subject_id subject = drawing->out->nodes.at[node].subject;
        double total = drawing->total[subject], most_in = 0, most_out = 0;
        for (size_t other = 0; other < count; other++) {
            if (other == node)
                continue;
            most_in = MAX(most_in, weights[flow_index(count, false, other, node)]);
            most_out = MAX(most_out, weights[flow_index(count, false, node, other)]);
        }
        double joining = most_in > 0 ? MAX(total - most_in, 0) : 0;
        double worth = drawing->self[subject] + MAX(total - most_out, 0) + joining;
        const struct subject *function = &drawing->subjects->at[subject];
        worth += total * (strcmp(function->name, "main") == 0 ? 1 : PASSING_WORTH);
        if (!subject_start_up(function) || drawing->self[subject] > total * PASSING_WORTH)
            vec_push(out, (struct ranked){ worth, subject });
    }
}

static void choose_overview(struct drawing *drawing)
{
    struct call_diagram *out = drawing->out;
    size_t most = drawing->request->max_nodes;
    add_heaviest(drawing, drawing->total, NULL, MAX(most, CANDIDATES_BY_TOTAL));
    if (out->function_count <= most)
        return;
    add_heaviest(drawing, drawing->self, NULL, most);
    AUTO(vec_deinit) ranking candidates = { 0 };
    judge_candidates(drawing, &candidates);
    vec_sort(&candidates, best_first);

    out->nodes.count = 0;
    memset(drawing->node_after, 0, drawing->subjects->count * sizeof *drawing->node_after);
    if (drawing->request->matches)
        add_heaviest(drawing, drawing->total, drawing->request->matches,
                     MIN(most, (size_t)MOST_MATCHES));
    // Asking for more than the usual nodes also lets lighter ones in.
    double least = drawing->total[0] * LEAST_SHARE * DIAGRAM_USUAL_NODES / (double)most;
    vec_each (candidate, &candidates)
        if (out->nodes.count < most && drawing->total[candidate->index] >= least)
            add_node(drawing, candidate->index);
    // Where the cost is spread thin, a few light functions show what the rest are like.
    double held = 0;
    vec_each (node, &out->nodes)
        held += drawing->self[node->subject];
    vec_each (candidate, &candidates)
        if (held < drawing->total[0] / 2 && out->nodes.count < MIN(most, (size_t)LEAST_NODES))
            add_node(drawing, candidate->index);
}

/** The callers or callees of the marked functions that are not marked themselves. */
static void rank_neighbours(const struct drawing *drawing, const uint8_t *marks, ranking *callers,
                            ranking *callees)
{
    uint32_t count = drawing->subjects->count;
    ranking *lists[] = { callers, callees };
    AUTO(free) uint32_t *row_after = NEW_ARRAY(uint32_t, 2 * (size_t)count);
    for (size_t s = 0; s < drawing->source_count; s++) {
        AUTO(neighbours_deinit) struct neighbours found = { 0 };
        neighbours_find(&drawing->sources[s], drawing->subjects, marks, &found);
        for (size_t side = 0; side < COUNT_OF(lists); side++)
            vec_each (row, side ? &found.callees : &found.callers) {
                uint32_t *after = &row_after[side * count + row->subject];
                if (!lists[side] || marks[row->subject])
                    continue;
                if (!*after) {
                    vec_push(lists[side], (struct ranked){ 0, row->subject });
                    *after = (uint32_t)lists[side]->count;
                }
                lists[side]->at[*after - 1].worth += scaled(&drawing->sources[s], row->cost.total);
            }
    }
}

/** Adds the best `count` of the centre's callers or callees, then half as many of theirs. */
static void add_two_steps(struct drawing *drawing, ranking *near, size_t count, bool is_upward)
{
    add_best(drawing, near, count);
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, drawing->subjects->count);
    for (size_t i = 0; i < MIN(count, near->count); i++)
        marks[near->at[i].index] = true;
    AUTO(vec_deinit) ranking far = { 0 };
    if (near->count)
        rank_neighbours(drawing, marks, is_upward ? &far : NULL, is_upward ? NULL : &far);
    add_best(drawing, &far, count / 2);
}

static void choose_neighbourhood(struct drawing *drawing)
{
    AUTO(free) uint8_t *marks = NEW_ARRAY(uint8_t, drawing->subjects->count);
    marks[drawing->out->nodes.at[0].subject] = true;
    AUTO(vec_deinit) ranking callers = { 0 };
    AUTO(vec_deinit) ranking callees = { 0 };
    rank_neighbours(drawing, marks, &callers, &callees);
    drawing->out->caller_count = callers.count;
    drawing->out->callee_count = callees.count;
    add_two_steps(drawing, &callers, drawing->request->max_nodes * 3 / 20, true);
    add_two_steps(drawing, &callees, drawing->request->max_nodes / 5, false);
}

static struct diagram_edge edge_at(size_t count, size_t index)
{
    return (struct diagram_edge){ .caller = (uint32_t)(index / count % count),
                                  .callee = (uint32_t)(index % count),
                                  .skips_frames = index >= count * count };
}

/**
 * The heaviest way into each node of a cycle may come from within it. This adds to `is_needed` the
 * heaviest edges that lead to such nodes from those that nothing calls.
 */
static void tie_cycles_in(size_t count, const ranking *edges, const bool *has_way_in,
                          bool *is_needed)
{
    AUTO(free) bool *is_reached = NEW_ARRAY(bool, count);
    for (size_t node = 0; node < count; node++)
        is_reached[node] = !has_way_in[node];
    for (;;) {
        size_t best = edges->count;
        for (size_t i = 0; i < edges->count; i++) {
            struct diagram_edge edge = edge_at(count, edges->at[i].index);
            if (is_reached[edge.caller] && !is_reached[edge.callee] &&
                (best == edges->count || is_needed[i] > is_needed[best]))
                best = i;
        }
        if (best == edges->count)
            return;
        is_needed[best] = is_reached[edge_at(count, edges->at[best].index).callee] = true;
    }
}

/** Adds to `is_needed` the heaviest call of each node that would have no edge. */
static void tie_lone_nodes_in(size_t count, const ranking *edges, bool *is_needed)
{
    AUTO(free) bool *has_edge = NEW_ARRAY(bool, count);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < edges->count; i++) {
            struct diagram_edge edge = edge_at(count, edges->at[i].index);
            if (edge.caller != edge.callee && (is_needed[i] || (pass && !has_edge[edge.caller])))
                is_needed[i] = has_edge[edge.caller] = has_edge[edge.callee] = true;
        }
}

/** Keeps the centre's edges and those that tie each node in, then the heaviest that fit. */
static void thin_edges(struct drawing *drawing, ranking *edges)
{
    size_t count = drawing->out->nodes.count, kept = 0, needed = 0;
    AUTO(free) bool *has_way_in = NEW_ARRAY(bool, count);
    AUTO(free) bool *has_way_out = NEW_ARRAY(bool, count);
    AUTO(free) bool *is_needed = NEW_ARRAY(bool, edges->count);
    for (size_t i = 0; i < edges->count; i++) {
        struct diagram_edge edge = edge_at(count, edges->at[i].index);
        bool is_loop = edge.caller == edge.callee;
        is_needed[i] = (drawing->out->has_centre && (!edge.caller || !edge.callee)) ||
                       (!is_loop && (!has_way_in[edge.callee] ||
                                     (drawing->out->has_centre && !has_way_out[edge.caller])));
        has_way_in[edge.callee] |= !is_loop;
        has_way_out[edge.caller] |= !is_loop;
    }
    tie_cycles_in(count, edges, has_way_in, is_needed);
    tie_lone_nodes_in(count, edges, is_needed);
    for (size_t i = 0; i < edges->count; i++)
        needed += is_needed[i];
    size_t room = (size_t)(EDGES_PER_NODE * (double)MAX(count, (size_t)LEAST_NODES));
    bool all_fit = edges->count <= room && drawing->out->function_count == count;
    for (size_t i = 0; i < edges->count; i++) {
        bool skips_frames = edge_at(count, edges->at[i].index).skips_frames;
        bool is_heavy = edges->at[i].worth >= drawing->total[0] * LEAST_SHARE * (1 + skips_frames);
        if (is_needed[i] || all_fit || (is_heavy && needed++ < room))
            edges->at[kept++] = edges->at[i];
    }
    drawing->out->edges_left_out = edges->count - kept;
    edges->count = kept;
}

static void choose_edges(struct drawing *drawing)
{
    struct call_diagram *out = drawing->out;
    size_t count = out->nodes.count, sources = drawing->source_count;
    AUTO(free) struct flow **flows = NEW_ARRAY(struct flow *, sources);
    for (size_t s = 0; s < sources; s++)
        flows[s] = measure_flows(drawing, &drawing->sources[s]);
    AUTO(vec_deinit) ranking edges = { 0 };
    for (size_t i = 0; i < (out->has_centre ? 1 : 2) * count * count; i++) {
        double weight = 0;
        bool is_called = false;
        for (size_t s = 0; s < sources; s++) {
            weight += scaled(&drawing->sources[s], flows[s][i].cost.total);
            is_called |= flows[s][i].calls > 0;
        }
        if (weight > 0 || is_called)
            vec_push(&edges, (struct ranked){ weight, (uint32_t)i });
    }
    vec_sort(&edges, best_first);
    thin_edges(drawing, &edges);

    out->edge_costs = NEW_ARRAY(struct cost, edges.count * sources);
    for (size_t i = 0; i < edges.count; i++) {
        vec_push(&out->edges, edge_at(count, edges.at[i].index));
        for (size_t s = 0; s < sources; s++) {
            out->edge_costs[i * sources + s] = flows[s][edges.at[i].index].cost;
            out->edges.at[i].calls += flows[s][edges.at[i].index].calls;
        }
    }
    for (size_t s = 0; s < sources; s++)
        free(flows[s]);
}

static void drawing_deinit(struct drawing *drawing)
{
    for (size_t s = 0; s < drawing->source_count; s++)
        vec_deinit(&drawing->rows[s]);
    free(drawing->rows);
    free(drawing->self);
    free(drawing->total);
    free(drawing->node_after);
}
DEFINE_AUTO_IN_PLACE(struct drawing, drawing_deinit)

static void weigh_functions(struct drawing *drawing)
{
    for (size_t s = 0; s < drawing->source_count; s++) {
        costs_by_subject(&drawing->sources[s], drawing->subjects->count, &drawing->rows[s]);
        vec_each (row, &drawing->rows[s]) {
            drawing->self[row->subject] += scaled(&drawing->sources[s], row->cost.self);
            drawing->total[row->subject] += scaled(&drawing->sources[s], row->cost.total);
        }
    }
    for (subject_id s = 1; s < drawing->subjects->count; s++)
        drawing->out->function_count += is_present(drawing, s);
}

void call_diagram_build(const struct source *sources, size_t source_count,
                        const struct subjects *subjects, const struct diagram_request *request,
                        struct call_diagram *out)
{
    *out = (struct call_diagram){ 0 };
    AUTO(drawing_deinit) struct drawing drawing = {
        .sources = sources,
        .source_count = source_count,
        .subjects = subjects,
        .request = request,
        .out = out,
        .rows = NEW_ARRAY(cost_rows, source_count),
        .self = NEW_ARRAY(double, subjects->count),
        .total = NEW_ARRAY(double, subjects->count),
        .node_after = NEW_ARRAY(uint16_t, subjects->count),
    };
    weigh_functions(&drawing);
    if (request->centre)
        add_heaviest(&drawing, drawing.total, request->centre, 1);
    out->has_centre = out->nodes.count > 0;
    (out->has_centre ? choose_neighbourhood : choose_overview)(&drawing);
    choose_edges(&drawing);

    out->node_costs = NEW_ARRAY(struct cost, out->nodes.count * source_count);
    for (size_t i = 0; i < out->nodes.count; i++)
        for (size_t s = 0; s < source_count; s++) {
            const struct cost_row *row = &drawing.rows[s].at[out->nodes.at[i].subject];
            out->node_costs[i * source_count + s] = row->cost;
            out->nodes.at[i].calls += row->calls;
        }
}

void call_diagram_deinit(struct call_diagram *diagram)
{
    vec_deinit(&diagram->nodes);
    vec_deinit(&diagram->edges);
    free(TAKE(diagram->node_costs));
    free(TAKE(diagram->edge_costs));
}
