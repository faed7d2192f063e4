// The call tree, from the root down or from the leaves up.
#include "analysis/views/graph.h"
#include "fireside/profile/header.h"
#include "report/report.h"

// Deeper rows say their level, lest the text grow as the square of the depth.
enum { MOST_PREFIX_LEVELS = 200 };

// Most rows of a large tree have one of a few small costs, which are worded once.
enum { REMEMBERED_COSTS = 8 };

/** A row on the way to the present one. */
struct ancestor {
    uint32_t level;     // Of indentation, from 0.
    bool forks;         // Its children are indented.
    size_t bars_length; // Of what is drawn beside the rows below it.
};

struct tree {
    struct report *report;
    struct text_table table;
    VEC(struct ancestor) path;
    struct sink prefix;
    size_t cost_cells[REMEMBERED_COSTS][REMEMBERED_COSTS]; // 0 if there are none.
};

static void tree_deinit(struct tree *tree)
{
    text_table_deinit(&tree->table);
    vec_deinit(&tree->path);
    sink_deinit(&tree->prefix);
}
DEFINE_AUTO_IN_PLACE(struct tree, tree_deinit)

static void add_cost_cells(struct tree *tree, const struct cost *costs)
{
    struct text_table *table = &tree->table;
    const struct report *report = tree->report;
    bool is_common = !report_has_many_runs(report) && !report_selection(report)->variance_before &&
                     costs->total < REMEMBERED_COSTS && costs->self <= costs->total;
    size_t *known = is_common ? &tree->cost_cells[costs->total][costs->self] : &(size_t){ 0 };
    if (*known) {
        text_table_repeat(table, *known, report_cost_column_count(report));
    } else {
        *known = table->cells.count;
        report_cost_cells(report, table, costs);
    }
}

/** Leaves in `prefix` what is drawn beside the rows below this one. */
static void add_name_cells(struct tree *tree, const struct graph_row *row, struct ancestor parent)
{
    struct sink *prefix = &tree->prefix;
    uint32_t level = parent.level + parent.forks;
    bool is_drawn = level <= MOST_PREFIX_LEVELS;
    AUTO(free) char *numbered = is_drawn ? NULL : mem_format("[level %u] ", level);
    prefix->length = parent.bars_length;
    sink_text(prefix, !parent.forks ? "" : row->is_last ? "└ " : "├ ");
    sink_char(prefix, '\0');
    report_name_cells(tree->report, &tree->table, numbered ?: prefix->buffer, row->subject);
    prefix->length = parent.bars_length;
    if (parent.forks && is_drawn)
        sink_text(prefix, row->is_last ? "  " : "│ ");
}

/** On a terminal an only child stands right below its parent. */
static void add_row(void *context, const struct graph_row *row)
{
    struct tree *tree = context;
    struct report *report = tree->report;
    struct ancestor own = { .forks = report->width ? row->child_count > 1 : row->depth > 0 };
    tree->path.count = row->depth;
    if (row->depth) {
        struct ancestor parent = vec_last(&tree->path);
        text_table_count(&tree->table, row->depth - 1);
        report_key_cells(&tree->table, &report->runs.subjects->at[row->subject]);
        add_cost_cells(tree, row->costs);
        add_name_cells(tree, row, parent);
        own.level = parent.level + parent.forks;
        own.bars_length = tree->prefix.length;
    }
    vec_push(&tree->path, own);
    if (report_write_part(report, "tree", &tree->table))
        memset(tree->cost_cells, 0, sizeof tree->cost_cells);
}

static struct error *write_tree(struct report *report, bool *is_pruned)
{
    AUTO(tree_deinit) struct tree tree = { .report = report, .table = report_table(report) };
    text_table_column(&tree.table, (struct text_column){ .key = "depth", .kind = CELL_NUMBER });
    report_key_columns(&tree.table);
    report_cost_columns(report, &tree.table);
    report_name_columns(report, &tree.table, NULL);
    TRY(graph_visit(report->runs.sources, report->runs.each.count, report->runs.subjects,
                    &report->tree, (struct graph_visitor){ add_row, &tree }, is_pruned));
    report_write_table(report, "tree", &tree.table);
    return NULL;
}

struct error *report_tree(struct report *report)
{
    struct graph_request request = report->tree;
    report_begin(report, request.inverted
                             ? "Callers hang below the functions that samples end in. Total is the "
                               "cost that came by that path."
                             : "Callees hang below their callers. Self is the cost that ends "
                               "there; total adds what hangs below.");
    if (report->width)
        report_say(report, "An only child is not indented.");
    if (header_flag(report_selection(report)->profile, "estimated"))
        report_say(report, "The file has a call graph and no stacks, so this tree is an estimate.");
    bool is_pruned;
    TRY(write_tree(report, &is_pruned));
    if (is_pruned && request.min_width > 0)
        report_say(report, "\nBranches under %g%% are hidden; --min-share 0 shows them.",
                   request.min_width * 100);
    else if (is_pruned && request.max_boxes)
        report_say(report, "\nThese are the heaviest rows; --top 0 shows all.");
    return NULL;
}
