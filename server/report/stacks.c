// The most common whole stacks, innermost frame first, as a debugger would show them.
#include "analysis/amount.h"
#include "analysis/views/path_tree.h"
#include "analysis/views/timeline.h"
#include "fireside/base/escape.h"
#include "fireside/profile/header.h"
#include "report/report.h"

enum { DEFAULT_STACK_COUNT = 10, MOST_THREADS_NAMED = 4 };

/** The samples that have the same functions on the stack. */
struct stack {
    int64_t weight, samples, waiting;
    node_id example; // Its heaviest node, which gives the lines.
    VEC(thread_id) threads;
};

struct stacks {
    VEC(struct stack) shown;
    size_t left_out;
};

static void stacks_deinit(struct stacks *stacks)
{
    vec_each (stack, &stacks->shown)
        vec_deinit(&stack->threads);
    vec_deinit(&stacks->shown);
}
DEFINE_AUTO_IN_PLACE(struct stacks, stacks_deinit)

/** `rank_of_node` counts from 1, and is 0 for a node that is not shown. */
static void add_threads(struct stacks *stacks, const struct selection *selection,
                        const uint32_t *rank_of_node)
{
    const struct sample_table *samples = &selection->profile->samples;
    AUTO(map_deinit) struct map seen = { 0 };
    for (uint32_t row = 0; row < samples->count; row++) {
        node_id node = selection_node(selection, row);
        int64_t weight = samples->weight[selection->metric][row];
        if (node == NODE_NONE || !rank_of_node[node] || !weight)
            continue;
        struct stack *stack = &stacks->shown.at[rank_of_node[node] - 1];
        stack->waiting += samples->waiting[row] ? weight : 0;
        thread_id thread = samples->thread[row];
        if (thread && !(*map_slot(&seen, (uint64_t)rank_of_node[node] << 32 | thread))++)
            vec_push(&stack->threads, thread);
    }
}

static void find_stacks(const struct report *report, struct stacks *stacks)
{
    const struct selection *selection = report_selection(report);
    AUTO(path_tree_deinit) struct path_tree tree;
    path_tree_init(&tree);
    AUTO(free) path_id *path_of = path_tree_add_selection(&tree, selection, NULL);
    size_t count;
    AUTO(free) path_id *ranked = path_tree_rank(&tree, &count);
    size_t limit =
        report->top < 0 ? MIN(count, DEFAULT_STACK_COUNT) : report_row_limit(report, count);
    stacks->left_out = count - limit;
    vec_resize(&stacks->shown, limit);
    AUTO(free) uint32_t *rank_of_path = NEW_ARRAY(uint32_t, tree.paths.count);
    for (uint32_t i = 0; i < limit; i++)
        rank_of_path[ranked[i]] = i + 1;

    AUTO(free) uint32_t *rank_of_node = NEW_ARRAY(uint32_t, selection->tree.count);
    for (node_id node = 0; node < selection->tree.count; node++) {
        struct cost cost = selection_cost(selection, node);
        if (!cost.self || !(rank_of_node[node] = rank_of_path[path_of[node]]))
            continue;
        struct stack *stack = &stacks->shown.at[rank_of_node[node] - 1];
        if (!stack->weight || cost.self > selection_self(selection, stack->example))
            stack->example = node;
        stack->weight += cost.self;
        stack->samples += cost.self_samples;
    }
    add_threads(stacks, selection, rank_of_node);
}

static void say_stack(struct report *report, const struct stack *stack, size_t rank)
{
    const struct selection *selection = report_selection(report);
    const struct profile *profile = selection->profile;
    double weight = (double)stack->weight;
    AUTO(sink_deinit) struct sink line = { 0 };
    sink_printf(&line, "Stack %zu: %s, %s", rank,
                format_share(weight, (double)selection_total(selection, 0)).text,
                amount_format(profile, selection->metric, weight).text);
    if (profile_counts_metric(profile, selection->metric) == selection->metric)
        sink_text(&line, stack->weight == 1 ? " sample" : " samples");
    else if (stack->samples)
        sink_printf(&line, ", %s sample%s", format_count(stack->samples).text,
                    stack->samples == 1 ? "" : "s");
    if (stack->waiting == stack->weight)
        sink_text(&line, ", waiting");
    else if (stack->waiting)
        sink_printf(&line, ", waiting for %s of it",
                    format_share((double)stack->waiting, weight).text);
    for (size_t i = 0; i < MIN(stack->threads.count, MOST_THREADS_NAMED); i++) {
        AUTO(free) char *label = profile_thread_label(profile, stack->threads.at[i]);
        sink_printf(&line, "%s%s",
                    i                          ? ", "
                    : stack->threads.count > 1 ? ", in threads "
                                               : ", in thread ",
                    label);
    }
    if (stack->threads.count > MOST_THREADS_NAMED)
        sink_printf(&line, " and %zu more", stack->threads.count - MOST_THREADS_NAMED);
    report_say(report, "\n%.*s", SLICE_ARGS(sink_contents(&line)));
}

static void frame_columns(const struct report *report, struct text_table *table)
{
    const struct text_column before[] = {
        { NULL, report_csv_key(report, "stack"), CELL_NUMBER, 0 },
        { NULL, report_csv_key(report, "weight"), CELL_NUMBER, 0 },
        { "#", report_csv_key(report, "frame"), CELL_NUMBER, 0 },
    };
    const struct text_column after[] = {
        { NULL, "file", CELL_PATH, 0 },
        { NULL, "line", CELL_NUMBER, 0 },
        { "function", NULL, CELL_NAME, 0 },
        { "at", NULL, CELL_PATH, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(before); i++)
        text_table_column(table, before[i]);
    report_key_columns(table);
    for (size_t i = 0; i < COUNT_OF(after); i++)
        text_table_column(table, after[i]);
}

static void frame_rows(const struct report *report, struct text_table *table,
                       const struct stack *stack, size_t rank)
{
    const struct selection *selection = report_selection(report);
    const struct profile *profile = selection->profile;
    int64_t number = 0;
    for (node_id node = stack->example; node; node = selection->tree.parent[node]) {
        const struct subject *subject = &selection->subjects.at[selection->tree.function[node]];
        frame_id frame = selection->tree.frame[node];
        uint32_t line = profile->frames.line[frame];
        const char *file = profile_text(profile, profile->frames.file[frame]);
        AUTO(free) char *location =
            line ? mem_format("%s:%u%s", path_basename(file), line,
                              profile->frames.inlined[frame] ? " (inlined)" : "")
                 : mem_strdup(path_basename(subject->module));
        text_table_count(table, (int64_t)rank);
        report_weight_cell(report, table, stack->weight);
        text_table_count(table, number++);
        report_key_cells(table, subject);
        text_table_cell(table, file);
        if (line)
            text_table_count(table, line);
        else
            text_table_cell(table, "");
        text_table_cell(table, subject->signature);
        text_table_cell(table, location);
        text_table_style(table, STYLE_DIM);
    }
}

static void open_json_stack(struct report *report, const struct stack *stack)
{
    const struct selection *selection = report_selection(report);
    const struct metric *metric = &selection->profile->metrics[selection->metric];
    sink_text(report->out, "\n{\"weight\":");
    amount_write(report->out, metric, stack->weight);
    sink_text(report->out, ",\"waiting\":");
    amount_write(report->out, metric, stack->waiting);
    sink_text(report->out, ",\"threads\":[");
    vec_each (thread, &stack->threads) {
        AUTO(free) char *label = profile_thread_label(selection->profile, *thread);
        sink_text(report->out, thread == stack->threads.at ? "" : ",");
        escape_json(report->out, label);
    }
    sink_text(report->out, "],\"frames\":");
}

/** A table for each stack, under a line about it. */
static void write_each(struct report *report, const struct stacks *stacks)
{
    bool is_json = report->format == FORMAT_JSON;
    sink_text(report->out, is_json ? ",\"stacks\":[" : "");
    for (size_t i = 0; i < stacks->shown.count; i++) {
        sink_text(report->out, is_json && i ? "," : "");
        if (is_json)
            open_json_stack(report, &stacks->shown.at[i]);
        say_stack(report, &stacks->shown.at[i], i + 1);
        AUTO(text_table_deinit) struct text_table table = report_table(report);
        frame_columns(report, &table);
        frame_rows(report, &table, &stacks->shown.at[i], i + 1);
        text_table_write(&table, report->out);
        sink_text(report->out, is_json ? "}" : "");
    }
    sink_text(report->out, is_json ? "]" : "");
}

struct error *report_stacks(struct report *report)
{
    AUTO(stacks_deinit) struct stacks stacks = { 0 };
    find_stacks(report, &stacks);
    report_begin(report, "The most common stacks, innermost frame first, at their most common "
                         "lines.");
    if (header_flag(report_selection(report)->profile, "estimated"))
        report_say(report, "The file has a call graph and no stacks, so these are estimates.");
    if (report->format == FORMAT_CSV || !stacks.shown.count) {
        AUTO(text_table_deinit) struct text_table table = report_table(report);
        frame_columns(report, &table);
        for (size_t i = 0; i < stacks.shown.count; i++)
            frame_rows(report, &table, &stacks.shown.at[i], i + 1);
        report_write_table(report, "stacks", &table);
    } else {
        write_each(report, &stacks);
    }
    report_say_left_out(report, stacks.left_out, "stack");
    return NULL;
}
