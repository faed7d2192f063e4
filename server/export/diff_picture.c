#include "export/diff_picture.h"

#include <math.h>

#include "analysis/amount.h"
#include "analysis/diff/boxes.h"
#include "analysis/diff/wording.h"
#include "codec/json_writer.h"
#include "export/html_answers.h"
#include "export/html_page.h"
#include "export/palette.h"
#include "export/svg_graph.h"
#include "page/diff.h"

struct picture {
    const struct comparison *comparison;
    const struct box_change *boxes;
    enum cost_kind kind;
    bool negate;
};

static void write_change(struct sink *sink, const char *label, const struct diff_metric *metric,
                         const struct change *change, bool is_changed)
{
    sink_printf(sink, "%s %s to %s, %s", label, format_value(change->base, metric->unit).text,
                format_value(change->new, metric->unit).text, change_format_relative(change).text);
    if (!is_changed)
        sink_text(sink, isnan(change->low) ? ", noise unknown" : ", within noise");
}

static void describe(void *context, uint32_t index, struct svg_paint *paint, struct sink *details)
{
    const struct picture *picture = context;
    const struct box_change *box = &picture->boxes[index];
    const struct change *total = &box->cost[COST_TOTAL], *chosen = &box->cost[picture->kind];
    double extent = fmax(total->base, total->new), net = box->more - box->less;
    uint32_t more = picture->negate ? LESS_FAINT : MORE_FAINT,
             less = picture->negate ? MORE_FAINT : LESS_FAINT;
    *paint = (struct svg_paint){ .fill = SAME_GREY };
    if (box->own != 0) {
        paint->fill = (picture->kind == COST_SELF ? net : box->own) > 0 ? more : less;
        paint->mark_fill = picture->negate ? palette_change(chosen->new, chosen->base)
                                           : palette_change(chosen->base, chosen->new);
        paint->marked = fabs(box->own) / extent;
        paint->sign = box->own > 0 ? "+ " : "\u2212 ";
    } else if (net != 0) {
        paint->mark_fill = net > 0 ? more : less;
        paint->marked = fmin(1, fabs(net) / extent);
    }
    enum presence presence = presence_of(total);
    paint->outlined = presence == PRESENCE_REMOVED && (box->own != 0 || net != 0);

    const struct diff_metric *metric = &picture->comparison->metric;
    if (presence == PRESENCE_ADDED || presence == PRESENCE_REMOVED)
        sink_printf(details, "%s; ", presence_name(presence));
    write_change(details, "total", metric, total,
                 total->verdict || (picture->kind == COST_TOTAL && box->own != 0));
    const struct change *self = &box->cost[COST_SELF];
    if (self->base + self->new > 0)
        write_change(details, "; self", metric, self,
                     self->verdict || (picture->kind == COST_SELF && box->own != 0));
}

static char *title_of(const struct diff_view *view)
{
    return mem_format("%s \u2192 %s", view->names[SIDE_BASE], view->names[SIDE_NEW]);
}

struct error *diff_write_svg(const struct comparison *comparison, const struct diff_view *view,
                             struct export_options layout, struct sink *sink)
{
    AUTO(vec_deinit) subject_list ranked = { 0 };
    comparison_rank(comparison, view->kind, &ranked);
    AUTO(free) char *title = title_of(view);
    AUTO(free) char *verdict = wording_verdict(comparison, view->kind, &ranked);
    layout.title = layout.title ?: title;
    AUTO(free) char *scope = wording_scope(comparison);
    layout.scope = layout.subtitle ? scope : NULL; // The verdict names the filters itself.
    layout.subtitle = layout.subtitle ?: verdict;

    struct graph_request request = svg_graph_request(&layout);
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(graph_build(comparison->sources, comparison->run_count, comparison_subjects(comparison),
                    &request, &graph));
    AUTO(free) struct box_change *boxes = boxes_judge(comparison, &graph, view->kind);
    struct picture picture = { comparison, boxes, view->kind, layout.negate };
    uint32_t less = layout.negate ? MORE_STRONG : LESS_STRONG;
    const struct svg_legend_entry legend[] = {
        { "half the cost or less", { .fill = less } },
        { "less", { .fill = layout.negate ? MORE_FAINT : LESS_FAINT } },
        { "within noise", { .fill = SAME_GREY } },
        { "more", { .fill = layout.negate ? LESS_FAINT : MORE_FAINT } },
        { "twice the cost or more", { .fill = layout.negate ? LESS_STRONG : MORE_STRONG } },
        { "gone", { .fill = less, .outlined = true } },
        { 0 },
    };
    svg_graph_write(&(struct svg_graph){ &graph, comparison_subjects(comparison), describe,
                                         &picture, legend, NULL },
                    &layout, sink);
    return NULL;
}

struct embedding {
    const struct comparison *comparison;
    const char *cost;
};

static struct error *ask(const void *context, const char *question, const struct params *params,
                         struct sink *out)
{
    const struct embedding *embedding = context;
    AUTO(vec_deinit) VEC(struct param) all = { 0 };
    vec_push(&all, (struct param){ "cost", embedding->cost });
    for (size_t i = 0; i < params->count; i++)
        vec_push(&all, params->at[i]);
    return page_answer_comparison(embedding->comparison, question,
                                  &(struct params){ all.at, all.count }, out);
}

struct error *diff_write_html(const struct comparison *comparison, const struct diff_view *view,
                              const struct export_options *layout, struct sink *sink)
{
    struct embedding embedding = { comparison, view->kind == COST_SELF ? "self" : "total" };
    AUTO(vec_deinit) subject_list ranked = { 0 };
    comparison_rank(comparison, view->kind, &ranked);
    struct html_source source = {
        ask, &embedding, comparison_subjects(comparison), ranked.at, ranked.count, 0, "change",
    };
    for (size_t run = 0; run < comparison->run_count; run++)
        source.tree_nodes += comparison->sources[run].selection->tree.count;
    AUTO(sink_deinit) struct sink answers = { 0 };
    struct json_writer json = { .sink = &answers };
    json_open_object(&json, NULL);
    json_put_text(&json, "cost", embedding.cost);
    json_put_text(&json, "title", layout->title);
    json_put_text(&json, "subtitle", layout->subtitle);
    json_put_column (&json, "names", side, SIDE_COUNT)
        json_put_text(&json, NULL, view->names[side]);
    TRY(ask(&embedding, "summary", &(struct params){ 0 }, json_put_raw(&json, "summary")));
    TRY(html_put_answers(&json, &source, layout));
    json_close_object(&json);

    AUTO(free) char *title = title_of(view);
    struct html_page page = { layout->title ?: title, "diff/diff.css", "diff/export.js",
                              sink_contents(&answers) };
    return html_page_write(&page, sink);
}
