// The call graph that the page draws, for Graphviz.
#include <math.h>

#include "analysis/amount.h"
#include "analysis/views/call_diagram.h"
#include "export/export.h"
#include "export/palette.h"
#include "fireside/base/escape.h"
#include "report/text_width.h"

enum { LONGEST_NAME = 60, LONGEST_TITLE = 160 };

/** Within quotes. A backslash would start one of Graphviz's escapes, and '&' an entity. */
static void write_text(struct sink *sink, const char *text, size_t most_columns)
{
    AUTO(sink_deinit) struct sink line = { 0 };
    escape_terminal(&line, text);
    AUTO(free) char *shown = text_cut(sink_contents(&line), most_columns);
    for (const char *c = shown; *c; c++) {
        sink_text(sink, *c == '"' || *c == '\\' ? "\\" : "");
        sink_char(sink, *c);
        sink_text(sink, *c == '&' ? "amp;" : "");
    }
}

static void write_cost(struct sink *sink, const struct selection *selection, int64_t weight)
{
    sink_printf(sink, "%s (%s)",
                amount_format(selection->profile, selection->metric, (double)weight).text,
                format_share((double)weight, (double)selection_total(selection, 0)).text);
}

static void write_calls(struct sink *sink, int64_t calls)
{
    if (calls)
        sink_printf(sink, "\\n%s call%s", format_count(calls).text, calls == 1 ? "" : "s");
}

static double share_of(const struct selection *selection, int64_t weight)
{
    return MIN((double)weight / (double)MAX(selection_total(selection, 0), 1), 1);
}

static void write_node(struct sink *sink, const struct selection *selection,
                       const struct call_diagram *diagram, size_t index)
{
    const struct subject *subject = &selection->subjects.at[diagram->nodes.at[index].subject];
    struct cost cost = diagram->node_costs[index];
    sink_printf(sink, "  n%zu [label=\"", index);
    write_text(sink, subject->display, LONGEST_NAME);
    sink_text(sink, "\\nself ");
    write_cost(sink, selection, cost.self);
    sink_text(sink, "\\ntotal ");
    write_cost(sink, selection, cost.total);
    write_calls(sink, diagram->nodes.at[index].calls);
    sink_printf(sink, "\", fontsize=%.0f, fillcolor=\"#%06x\"];\n",
                10 + 14 * sqrt(share_of(selection, cost.self)),
                palette_fill(subject->kind, subject_colour(subject), false));
}

static void write_edge(struct sink *sink, const struct selection *selection,
                       const struct diagram_edge *edge, struct cost cost)
{
    double share = share_of(selection, cost.total);
    sink_printf(sink, "  n%u -> n%u [label=\" ", edge->caller, edge->callee);
    write_cost(sink, selection, cost.total);
    write_calls(sink, edge->calls);
    sink_printf(sink, "\", penwidth=%.1f, weight=%.0f%s];\n", 1 + 5 * sqrt(share), 1 + 20 * share,
                edge->skips_frames ? ", style=dotted" : "");
}

static void write_caption(struct sink *sink, const struct selection *selection,
                          const struct call_diagram *diagram, const struct export_options *options)
{
    AUTO(free) char *name = export_profile_name(selection->profile, options);
    AUTO(free) char *scope = export_scope(selection, options);
    AUTO(free) char *total = amount_with_unit(selection->profile, selection->metric,
                                              (double)selection_total(selection, 0));
    AUTO(free) char *extent =
        mem_format("%s in all; %zu of %s functions. A dotted edge skips frames.", total,
                   diagram->nodes.count, format_count((int64_t)diagram->function_count).text);
    const char *lines[] = { options->title ?: name, options->subtitle, scope, extent };
    sink_text(sink, "  label=\"");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (!lines[i])
            continue;
        write_text(sink, lines[i], i ? 8000 : LONGEST_TITLE); // Graphviz reads 16 KB in a string.
        sink_text(sink, "\\l");
    }
    sink_text(sink, "\";\n");
}

static struct error *dot_write(const struct selection *selection,
                               const struct export_options *options, struct sink *sink)
{
    AUTO(free) uint8_t *centre = NEW_ARRAY(uint8_t, selection->subjects.count);
    if (options->function)
        error_free(subjects_resolve(&selection->subjects, options->function, false, centre));
    AUTO(call_diagram_deinit) struct call_diagram diagram = { 0 };
    call_diagram_build(&(struct source){ .selection = selection }, 1, &selection->subjects,
                       &(struct diagram_request){ (uint32_t)options->nodes, centre, NULL },
                       &diagram);
    sink_text(sink, "digraph calls {\n");
    write_caption(sink, selection, &diagram, options);
    sink_text(sink, "  labelloc=t; labeljust=l; fontname=\"sans-serif\";\n"
                    "  node [shape=box, style=\"filled,rounded\", penwidth=0, "
                    "fontname=\"sans-serif\"];\n"
                    "  edge [color=\"#8d867e\", fontsize=10, fontname=\"sans-serif\"];\n");
    for (size_t i = 0; i < diagram.nodes.count; i++)
        write_node(sink, selection, &diagram, i);
    for (size_t i = 0; i < diagram.edges.count; i++)
        write_edge(sink, selection, &diagram.edges.at[i], diagram.edge_costs[i]);
    sink_text(sink, "}\n");
    return NULL;
}

const struct exporter dot_exporter = {
    .name = "dot",
    .extensions = ".dot .gv",
    .media_type = "text/vnd.graphviz; charset=utf-8",
    .knows_estimates = true,
    .write = dot_write,
};
