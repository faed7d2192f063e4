// The ends of the jumps are the nodes of a control-flow graph. A loop is what can reach a back edge
// without passing its header. What leaves a loop must have entered it, so exits count its entries.
#include "profile/loops.h"

#include "fireside/base/vec.h"

enum { MAX_JUMPS = 1000 };
#define OUTSIDE SIZE_MAX

struct node {
    uint64_t place;
    struct jump *jump; // The first that starts here, or null.
    double runs, jumps_in, jumps_out;
    size_t first_edge, last_edge_in; // The second is an index plus 1.
    size_t next_edge, entered, left; // Of the depth-first search; its times start at 1.
    size_t loop;                     // The header whose loop was last found to hold it, plus 1.
};

struct edge {
    size_t from, to, previous_in;
    double count;
};

struct flow {
    VEC(struct node) nodes;
    VEC(struct edge) edges; // By `from`.
    VEC(size_t) work;
};

static int by_place(const void *left, const void *right)
{
    return COMPARE(((const struct node *)left)->place, ((const struct node *)right)->place);
}

static struct node *node_at(const struct flow *flow, uint64_t place)
{
    return bsearch(&(struct node){ .place = place }, flow->nodes.at, flow->nodes.count,
                   sizeof(struct node), by_place);
}

static void add_nodes(struct flow *flow, struct jump *jumps, size_t count)
{
    for (const struct jump *jump = jumps; jump < jumps + count; jump++) {
        vec_push(&flow->nodes, (struct node){ .place = jump->from });
        vec_push(&flow->nodes, (struct node){ .place = jump->leaves ? jump->from : jump->to });
    }
    vec_sort(&flow->nodes, by_place);
    size_t kept = 0;
    vec_each (node, &flow->nodes)
        if (!kept || node->place != flow->nodes.at[kept - 1].place)
            flow->nodes.at[kept++] = *node;
    flow->nodes.count = kept;
    for (struct jump *jump = jumps; jump < jumps + count; jump++) {
        struct node *source = node_at(flow, jump->from);
        source->jump = source->jump ?: jump;
        source->jumps_out += (double)jump->taken;
        source->runs = MAX((double)jump->executed, source->jumps_out);
        if (!jump->leaves)
            node_at(flow, jump->to)->jumps_in += (double)jump->taken;
    }
    // A mere target runs as often as the next node is reached without a jump: never, after a
    // return.
    for (size_t i = kept; i-- > 1;)
        if (!flow->nodes.at[i - 1].jump)
            flow->nodes.at[i - 1].runs =
                MAX(flow->nodes.at[i].runs - flow->nodes.at[i].jumps_in, 0);
}

static void add_edge(struct flow *flow, size_t from, size_t to, double count)
{
    if (count <= 0)
        return;
    bool is_inside = to < flow->nodes.count;
    vec_push(&flow->edges, (struct edge){ from, is_inside ? to : OUTSIDE,
                                          is_inside ? flow->nodes.at[to].last_edge_in : 0, count });
    if (is_inside)
        flow->nodes.at[to].last_edge_in = flow->edges.count;
}

static void add_edges(struct flow *flow, const struct jump *end)
{
    for (size_t i = 0; i < flow->nodes.count; i++) {
        struct node *node = &flow->nodes.at[i];
        node->first_edge = node->next_edge = flow->edges.count;
        add_edge(flow, i, i + 1, node->runs - node->jumps_out);
        for (const struct jump *jump = node->jump; jump && jump < end && jump->from == node->place;
             jump++)
            add_edge(flow, i,
                     jump->leaves ? OUTSIDE : (size_t)(node_at(flow, jump->to) - flow->nodes.at),
                     (double)jump->taken);
    }
}

static void search_depth_first(struct flow *flow)
{
    size_t time = 0;
    for (size_t root = 0; root < flow->nodes.count; root++) {
        if (!flow->nodes.at[root].entered)
            vec_push(&flow->work, root);
        while (flow->work.count) {
            size_t at = vec_last(&flow->work);
            struct node *node = &flow->nodes.at[at];
            node->entered = node->entered ?: ++time;
            if (node->next_edge < flow->edges.count && flow->edges.at[node->next_edge].from == at) {
                size_t to = flow->edges.at[node->next_edge++].to;
                if (to != OUTSIDE && !flow->nodes.at[to].entered)
                    vec_push(&flow->work, to);
            } else {
                node->left = ++time;
                flow->work.count--;
            }
        }
    }
}

/** Lists the loop's nodes in `work`. False if there is no loop, or it has a second way in. */
static bool find_body(struct flow *flow, size_t header)
{
    struct node *head = &flow->nodes.at[header];
    bool has_back_edge = false;
    head->loop = header + 1;
    flow->work.count = 0;
    vec_push(&flow->work, header);
    for (size_t i = 0; i < flow->work.count; i++) {
        for (size_t in = flow->nodes.at[flow->work.at[i]].last_edge_in; in;
             in = flow->edges.at[in - 1].previous_in) {
            size_t from = flow->edges.at[in - 1].from;
            struct node *node = &flow->nodes.at[from];
            bool is_below = node->entered >= head->entered && node->left <= head->left;
            if (!is_below && i)
                return false;
            has_back_edge |= is_below;
            if (is_below && node->loop != head->loop) {
                node->loop = head->loop;
                vec_push(&flow->work, from);
            }
        }
    }
    return has_back_edge;
}

static void count_trips(struct flow *flow, size_t header)
{
    const struct node *nodes = flow->nodes.at;
    double exits = 0, most = 0;
    size_t main_exit = header, first_test = header;
    bool is_tested_last = false;
    while (first_test + 1 < flow->nodes.count && !nodes[first_test].jump)
        first_test++;
    vec_each (member, &flow->work) {
        for (size_t i = nodes[*member].first_edge; i < nodes[*member].next_edge; i++) {
            const struct edge *edge = &flow->edges.at[i];
            is_tested_last |= *member == first_test && edge->to == header;
            if (edge->to != OUTSIDE && nodes[edge->to].loop == header + 1)
                continue;
            exits += edge->count;
            main_exit = edge->count > most ? *member : main_exit;
            most = MAX(most, edge->count);
        }
    }
    // A loop that tests before its body, as unoptimised code does, runs the test once more.
    double trips = nodes[header].runs - (main_exit == first_test && !is_tested_last ? most : 0);
    struct jump *jump = nodes[main_exit].jump;
    if (jump && !jump->loop_entries && exits > 0 && trips > 0 && MAX(trips, exits) < 0x1p61) {
        jump->loop_entries = (int64_t)exits;
        jump->loop_trips = (int64_t)trips;
    }
}

void loops_count_trips(struct jump *jumps, size_t count)
{
    if (!count || count > MAX_JUMPS)
        return;
    struct flow flow = { 0 };
    add_nodes(&flow, jumps, count);
    add_edges(&flow, jumps + count);
    search_depth_first(&flow);
    for (size_t header = flow.nodes.count; header--;)
        if (find_body(&flow, header))
            count_trips(&flow, header);
    vec_deinit(&flow.nodes);
    vec_deinit(&flow.edges);
    vec_deinit(&flow.work);
}
