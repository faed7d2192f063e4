// The call tree, from the root down or from the leaves up.
#include "analysis/graph.h"
#include "fireside/profile/header.h"
#include "report/report.h"

// Deeper rows say their level, lest the text grow as the square of the depth.
enum { MOST_PREFIX_LEVELS = 200 };

/** Where a box's row stands among the lines of the tree. */
struct branch {
    uint32_t level; // Of indentation, from 0.
    uint32_t children, last_child;
};

/** With `packs_chains`, an only child stands right below its parent. The caller frees it. */
static struct branch *find_branches(const struct graph *graph, bool packs_chains)
{
    struct branch *branches = NEW_ARRAY(struct branch, graph->boxes.count);
    for (uint32_t box = 1; box < graph->boxes.count; box++) {
        branches[graph->boxes.at[box].parent].children++;
        branches[graph->boxes.at[box].parent].last_child = box;
    }
    for (uint32_t box = 1; box < graph->boxes.count; box++) {
        uint32_t parent = graph->boxes.at[box].parent;
        bool is_indented = packs_chains ? branches[parent].children > 1 : parent != 0;
        branches[box].level = branches[parent].level + is_indented;
    }
    return branches;
}

/** `bars` holds what each level draws beside the rows below it, and follows the rows in order. */
static char *branch_prefix(const struct branch *branches, uint32_t box, uint32_t parent,
                           const char *bars[MOST_PREFIX_LEVELS])
{
    uint32_t level = branches[box].level;
    if (level > MOST_PREFIX_LEVELS)
        return mem_format("[level %u] ", level);
    bool forks = level > branches[parent].level, is_last = branches[parent].last_child == box;
    struct sink prefix = { 0 };
    for (uint32_t above = 0; above < level - forks; above++)
        sink_text(&prefix, bars[above]);
    if (forks) {
        sink_text(&prefix, is_last ? "└ " : "├ ");
        bars[level - 1] = is_last ? "  " : "│ ";
    }
    return sink_take_string(&prefix);
}

static void write_tree(struct report *report, const struct graph *graph)
{
    AUTO(text_table_deinit) struct text_table table = report_table(report);
    text_table_column(&table, (struct text_column){ .key = "depth", .kind = CELL_NUMBER });
    report_key_columns(&table);
    report_cost_columns(report, &table);
    report_name_columns(report, &table, NULL);
    AUTO(free) struct branch *branches = find_branches(graph, report->width);
    const char *bars[MOST_PREFIX_LEVELS];
    bool is_drawn = text_format_is_for_people(report->format);
    for (uint32_t row = 1; row < graph->boxes.count; row++) {
        const struct box *box = &graph->boxes.at[row];
        AUTO(free) char *prefix = is_drawn ? branch_prefix(branches, row, box->parent, bars) : NULL;
        text_table_count(&table, box->depth - 1);
        report_key_cells(&table, &report->runs.subjects->at[box->subject]);
        report_cost_cells(report, &table, &graph->costs[row * graph->source_count]);
        report_name_cells(report, &table, prefix ? prefix : "", box->subject);
    }
    report_write_table(report, "tree", &table);
}

struct error *report_tree(struct report *report)
{
    struct graph_request request = report->tree;
    AUTO(graph_deinit) struct graph graph = { 0 };
    TRY(graph_build(report->runs.sources, report->runs.each.count, report->runs.subjects, &request,
                    &graph));
    report_begin(report, request.inverted
                             ? "Callers hang below the functions that samples end in. Total is the "
                               "cost that came by that path."
                             : "Callees hang below their callers. Self is the cost that ends "
                               "there; total adds what hangs below.");
    if (report->width)
        report_say(report, "An only child is not indented.");
    if (header_flag(report_selection(report)->profile, "estimated"))
        report_say(report, "The file has a call graph and no stacks, so this tree is an estimate.");
    write_tree(report, &graph);
    bool is_pruned = false;
    vec_each (box, &graph.boxes)
        is_pruned |= box->has_more;
    if (is_pruned && request.min_width > 0)
        report_say(report, "\nBranches under %g%% are hidden; --min-share 0 shows them.",
                   request.min_width * 100);
    else if (is_pruned && request.max_boxes)
        report_say(report, "\nThese are the heaviest rows; --top 0 shows all.");
    return NULL;
}
