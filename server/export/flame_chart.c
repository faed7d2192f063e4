#include "export/flame_chart.h"

#include "export/export.h"

struct chart {
    struct graph *graph;
    VEC(struct cost) costs;
    VEC(uint32_t) open;  // The boxes of the latest sample, the root first.
    struct cost elapsed; // An open box's cost is what had elapsed when it opened.
    double total, min_width;
};

static void close_boxes(struct chart *chart, size_t kept)
{
    while (chart->open.count > kept) {
        uint32_t index = vec_pop(&chart->open);
        struct cost *cost = &chart->costs.at[index];
        struct box *box = &chart->graph->boxes.at[index];
        box->x = (double)cost->total / chart->total;
        cost->total = chart->elapsed.total - cost->total;
        cost->total_samples = chart->elapsed.total_samples - cost->total_samples;
        box->width = index ? (double)cost->total / chart->total : 1;
        if (index && box->width < chart->min_width) // All that follow it lie within it.
            chart->graph->boxes.count = chart->costs.count = index;
    }
}

static void open_box(struct chart *chart, subject_id subject, bool inlined)
{
    struct box box = { .parent = chart->open.count ? vec_last(&chart->open) : 0,
                       .depth = (uint32_t)chart->open.count,
                       .subject = subject,
                       .inlined = inlined };
    vec_push(&chart->open, (uint32_t)chart->graph->boxes.count);
    vec_push(&chart->graph->boxes, box);
    vec_push(&chart->costs, chart->elapsed);
}

void flame_chart_build(const struct selection *selection, const struct graph_request *request,
                       struct graph *out)
{
    const struct profile *profile = selection->profile;
    const struct call_tree *tree = &selection->tree;
    metric_id counts = profile_counts_metric(profile, selection->metric);
    *out = (struct graph){ .source_count = 1, .zoom_found = true };
    struct chart chart = { out, .total = (double)MAX(selection_total(selection, 0), 1),
                           .min_width = request->min_width };
    AUTO(vec_deinit) VEC(node_id) path = { 0 };
    AUTO(free) uint32_t *rows = export_samples_by_thread(profile);
    open_box(&chart, 0, false);
    for (const uint32_t *row = rows; row < rows + profile->samples.count; row++) {
        node_id leaf = selection_node(selection, *row);
        int64_t weight = profile->samples.weight[selection->metric][*row];
        if (leaf == NODE_NONE || !weight)
            continue;
        path.count = 0;
        for (node_id node = leaf; node; node = tree->parent[node])
            vec_push(&path, node);
        if (!request->inverted)
            vec_reverse(&path);
        size_t shared = 0;
        while (shared < path.count && shared + 1 < chart.open.count &&
               out->boxes.at[chart.open.at[shared + 1]].subject == tree->function[path.at[shared]])
            shared++;
        close_boxes(&chart, shared + 1);
        for (const node_id *node = path.at + shared; shared < path.count; node++, shared++)
            open_box(&chart, tree->function[*node], profile->frames.inlined[tree->frame[*node]]);
        chart.elapsed.total += weight;
        chart.elapsed.total_samples +=
            counts == METRIC_NONE ? 0 : profile->samples.weight[counts][*row];
    }
    close_boxes(&chart, 0);
    out->costs = chart.costs.at;
    vec_deinit(&chart.open);
}
