#include "import/call_graph.h"

struct row_lookup {
    const struct call_graph *graph;
    const void *row;
};

static bool node_equals(const void *key, uint32_t id)
{
    const struct row_lookup *lookup = key;
    const struct function_row *a = lookup->row, *b = &lookup->graph->nodes.at[id];
    return a->name == b->name && a->module == b->module && a->file == b->file;
}

uint32_t call_graph_node(struct call_graph *graph, string_id name, module_id module, string_id file)
{
    struct function_row node = { .name = name, .module = module, .file = file };
    uint32_t *slot =
        row_index_slot(&graph->node_index, hash_combine(hash_combine(name, module), file),
                       node_equals, &(struct row_lookup){ graph, &node });
    if (!*slot) {
        vec_resize(&graph->nodes, MAX(graph->nodes.count, 1));
        *slot = (uint32_t)graph->nodes.count;
        vec_push(&graph->nodes, node);
    }
    return *slot;
}

static bool site_equals(const void *key, uint32_t id)
{
    const struct row_lookup *lookup = key;
    const struct call_site *a = lookup->row, *b = &lookup->graph->sites.at[id];
    return a->node == b->node && a->file == b->file && a->line == b->line &&
           a->address == b->address;
}

uint32_t call_graph_site(struct call_graph *graph, struct call_site site)
{
    uint64_t hash =
        hash_combine(hash_combine(site.address, site.file), (uint64_t)site.node << 32 | site.line);
    uint32_t *slot =
        row_index_slot(&graph->site_index, hash, site_equals, &(struct row_lookup){ graph, &site });
    if (!*slot) {
        vec_resize(&graph->sites, MAX(graph->sites.count, 1));
        *slot = (uint32_t)graph->sites.count;
        vec_push(&graph->sites, site);
    }
    return *slot;
}

uint32_t call_graph_arc(struct call_graph *graph, uint32_t site, uint32_t target, bool is_recursive)
{
    uint64_t *slot =
        map_slot(&graph->arc_index, (uint64_t)site << 33 | (uint64_t)target << 1 | is_recursive);
    if (!*slot) {
        vec_resize(&graph->arcs, MAX(graph->arcs.count, 1));
        *slot = graph->arcs.count;
        vec_push(&graph->arcs,
                 (struct call_arc){ .site = site, .target = target, .is_recursive = is_recursive });
    }
    return (uint32_t)*slot;
}

static void intern_rows(struct call_graph *graph)
{
    struct builder *builder = graph->builder;
    AUTO(free) function_id *functions = NEW_ARRAY(function_id, graph->nodes.count);
    for (size_t node = 1; node < graph->nodes.count; node++)
        functions[node] = builder_function(builder, graph->nodes.at[node]);
    for (size_t i = 1; i < graph->sites.count; i++) {
        struct call_site *site = &graph->sites.at[i];
        site->function = functions[site->node];
        struct frame_row frame = { .function = site->function,
                                   .address = site->address,
                                   .file = site->file,
                                   .line = site->line };
        site->frame = builder_frame(builder, frame);
    }
    for (size_t i = 1; i < graph->arcs.count; i++) {
        struct call_arc *arc = &graph->arcs.at[i];
        arc->caller = graph->sites.at[arc->site].function;
        arc->callee = functions[arc->target];
    }
}

/** Memory that is freed, or a difference of two runs, costs less than nothing. */
static struct error *check_costs(struct call_graph *graph, metric_id metric)
{
    struct profile *profile = graph->builder->profile;
    int64_t total = 0;
    bool has_negative = false;
    vec_each (cost, &graph->self[metric]) {
        has_negative |= *cost < 0;
        *cost = MAX(*cost, 0);
        total = cost_sum(total, *cost);
    }
    vec_each (cost, &graph->inclusive[metric])
        *cost = MAX(*cost, 0);
    if (has_negative)
        header_warn(profile, "negative costs of %s were read as 0",
                    profile_metric_name(profile, metric));
    if (total > PROFILE_MAX_VALUE)
        return error_new(ERROR_BAD_INPUT, "the costs of %s add up to more than 2^62",
                         profile_metric_name(profile, metric));
    return NULL;
}

static void add_edges(struct call_graph *graph)
{
    struct profile *profile = graph->builder->profile;
    struct edge_table *edges = &profile->edges;
    AUTO(map_deinit) struct map rows = { 0 };
    for (uint32_t i = 1; i < graph->arcs.count; i++) {
        const struct call_arc *arc = &graph->arcs.at[i];
        uint64_t *slot = map_slot(&rows, (uint64_t)arc->caller << 32 | arc->callee);
        if (!*slot)
            *slot = 1 + builder_edge(graph->builder, arc->caller, arc->callee, 0);
        size_t row = *slot - 1;
        edges->calls[row] = cost_sum(edges->calls[row], arc->calls);
        for (metric_id m = 0; m < profile->metric_count; m++)
            edges->weight[m][row] =
                cost_sum(edges->weight[m][row], cost_column_get(&graph->inclusive[m], i));
    }
}

struct error *call_graph_finish(struct call_graph *graph)
{
    struct profile *profile = graph->builder->profile;
    for (metric_id metric = 0; metric < profile->metric_count; metric++)
        TRY(check_costs(graph, metric));
    intern_rows(graph);
    add_edges(graph);
    return NULL;
}

void call_graph_deinit(struct call_graph *graph)
{
    vec_deinit(&graph->nodes);
    vec_deinit(&graph->sites);
    vec_deinit(&graph->arcs);
    for (size_t metric = 0; metric < PROFILE_MAX_METRICS; metric++) {
        vec_deinit(&graph->self[metric]);
        vec_deinit(&graph->inclusive[metric]);
    }
    free(graph->is_in_cycle);
    row_index_deinit(&graph->node_index);
    row_index_deinit(&graph->site_index);
    map_deinit(&graph->arc_index);
}
